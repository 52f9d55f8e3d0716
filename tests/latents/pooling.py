"""A network that needs no torch, so that the quick suite covers all but the VAE itself.

tests/clients/test_latents.py runs diffusers' own. An encoder's process imports this module.
"""

import dataclasses
import json
import os
import time
from pathlib import Path

import numpy as np

from imagenet_ilsvrc_tfds.latents import model, reader
from imagenet_ilsvrc_tfds.latents.vae import VaeSettings


def moments(crop, divisor, offset):
    """The means of R, G and B in each block of 8 by 8, and their least; then the same plus 2."""
    side = len(crop) // 8
    blocks = (crop / divisor - offset).reshape(side, 8, side, 8, 3).mean(axis=(1, 3))
    channels = np.concatenate([blocks.transpose(2, 0, 1), blocks.min(axis=2)[None]])
    return np.concatenate([channels, channels + 2]).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Settings(VaeSettings):
    def load(self, device, number):
        return Pooling(self, number)


class Pooling:
    """The model's config says how it behaves. It notes each batch in the model's folder."""

    device_name = "pooling"

    def __init__(self, settings, number):
        self._settings, self._number = settings, number
        self._folder = Path(settings.model.folder)
        self._habits = json.loads((self._folder / model.CONFIG).read_text())
        self.gpus, self.batch = self._habits.get("gpus", 0), 8
        self.seconds_allowed = self._habits.get("seconds_allowed", 60)

    def encode(self, crops):
        if (self._folder / "crash").exists():
            os.abort()
        time.sleep(self._habits.get("sleeps", 0))
        if len(crops) > self._habits.get("room", 8):
            raise MemoryError
        with open(self._folder / "batches", "a") as notes:
            print(self._number, len(crops), file=notes)
        made = [moments(crop, self._settings.divisor, self._settings.offset) for crop in crops]
        return np.stack(made) * self._habits.get("factor", 1)


def save(folder, **habits):
    folder.mkdir(exist_ok=True)
    config = {"_class_name": "AutoencoderKL", "block_out_channels": [8, 8, 8, 8], **habits}
    (folder / model.CONFIG).write_text(json.dumps(config))
    (folder / model.WEIGHTS).write_bytes(b"weights")
    return folder


def install(replace=setattr):
    replace(model, "_NEEDED", ())
    replace(reader, "VaeSettings", Settings)
