"""Latents beside the bare encoder, and with an encoder that does nothing beside our own crops."""

import contextlib
import dataclasses
import functools
from pathlib import Path

import numpy as np

from benchmarks import page_cache
from benchmarks.contenders import Job
from imagenet_ilsvrc_tfds.latents import encoders, model
from imagenet_ilsvrc_tfds.latents.options import USUAL_VAE
from imagenet_ilsvrc_tfds.latents.serving import Moments, Network
from imagenet_ilsvrc_tfds.latents.vae import VaeSettings

_SIDE, _IMAGES = 64, 256  # A core takes a quarter of a second to encode one of these.
_BARE_BATCH = 16


@dataclasses.dataclass(frozen=True)
class IdleSettings(VaeSettings):
    def load(self, device: str, number: int) -> Network:
        return IdleNetwork(self.size // 8)


@dataclasses.dataclass
class IdleNetwork:
    """It is given the batches of a GPU."""

    side: int
    device_name: str = "nothing"
    gpus: int = 1
    batch: int = 32
    seconds_allowed: float = 60

    def encode(self, crops: np.ndarray) -> Moments:
        return np.zeros((len(crops), 8, self.side, self.side), np.float32)


def _building(kind: type[VaeSettings], side: int, most: int | None, source: Path, out: Path) -> Job:
    """The encoder is started first, since start-up is not timed."""
    import tensorflow_datasets as tfds

    from imagenet_ilsvrc_tfds import IlsvrcConfig, ImageLatents, ImagenetIlsvrc, LatentsConfig

    config = IlsvrcConfig(name="images", test_size=0, stats=False)
    images = ImagenetIlsvrc(data_dir=out, config=config)
    images.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=source))
    page_cache.prepare(out, cold=False)

    vae, stack = model.find(USUAL_VAE), contextlib.ExitStack()
    settings = kind(vae, side, 127.5, 1, mirror=False, precision="float32")
    started = stack.enter_context(encoders.running(settings, "auto"))
    model.find = lambda name: vae
    encoders.running = lambda settings, device: contextlib.nullcontext(started)
    latents = LatentsConfig(name="timed", recipe="repa", size=side)
    builder = ImageLatents(data_dir=out, config=latents)

    def job() -> int:
        download = tfds.download.DownloadConfig(
            manual_dir=images.data_dir, max_examples_per_split=most
        )
        with stack:
            builder.download_and_prepare(download_config=download)
        return builder.info.splits.total_num_examples

    return job


with_the_vae = functools.partial(_building, VaeSettings, _SIDE, _IMAGES)
with_no_encoder = functools.partial(_building, IdleSettings, 256, None)


def bare_encoder(source: Path, out: Path) -> Job:
    import diffusers
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    vae = diffusers.AutoencoderKL.from_pretrained(model.find(USUAL_VAE).folder).to(device)
    batches = torch.rand(_IMAGES, 3, _SIDE, _SIDE, device=device).split(_BARE_BATCH)

    def job() -> int:
        with torch.inference_mode():
            for batch in batches:
                vae.encode(batch).latent_dist.std.cpu()
        return _IMAGES

    return job
