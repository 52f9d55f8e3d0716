"""The `image_latents` builder: a built dataset's images, as diffusion trainers take them."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.latents import reader
from imagenet_ilsvrc_tfds.latents.options import USUAL_VAE, LatentsOptions
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.places import DatasetLike
from imagenet_ilsvrc_tfds.published.stored_latents import CHANNELS, MIRRORED, MOMENTS, SHRINKS_BY


@dataclasses.dataclass(eq=False, kw_only=True)
class LatentsConfig(LatentsOptions, Config):
    """Options of `ImageLatents`. See docs/diffusion.md."""


class ImageLatents(Builder):
    """The mean and the standard deviation that a VAE's encoder gives for each image's crop."""

    READER = reader.READER
    BUILDER_CONFIGS: ClassVar = [LatentsConfig(name="default")]
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir is a dataset of classes that this package built."

    def _content(self) -> dict[str, Any]:
        config = self.builder_config
        side = (config.size or 0) // SHRINKS_BY
        features = {}
        for name in (MOMENTS, MIRRORED) if config.mirror else (MOMENTS,):
            features[name] = tfds.features.Tensor(
                shape=(CHANNELS, side, side), dtype=np.float32, encoding="bytes"
            )
        return features

    def request(self, download: Any, permissions: object = None) -> Request:
        request = super().request(download, permissions)
        if request.spec.beam or self._settings["writer"] == "stock":
            raise OptionError(
                "Latents are encoded on this machine, and written by our own writer. Leave Beam "
                "and the stock writer out."
            )
        return request


def build_latents(
    dataset: DatasetLike,
    *,
    recipe: str,
    size: int,
    name: str,
    mirror: bool = False,
    vae: storage.PathLike = USUAL_VAE,
    precision: str = "float32",
    data_dir: storage.PathLike | None = None,
    overwrite: bool = False,
    num_shards: int | None = None,
    max_examples_per_split: int | None = None,
    **settings: Any,
) -> ImageLatents:
    """Builds `image_latents/<name>`, and returns its builder.

    The `settings` are those of any builder, such as `workers`, `device` and `file_format`.
    """
    options: dict[str, Any] = {"mirror": mirror, "vae": vae, "precision": precision}
    config = LatentsConfig(name=name, recipe=recipe, size=size, **options)
    builder = ImageLatents(data_dir=data_dir, config=config, **settings)
    modes = tfds.download.GenerateMode
    download = tfds.download.DownloadConfig(
        manual_dir=places.find(dataset, data_dir).folder,
        download_mode=modes.REUSE_CACHE_IF_EXISTS if overwrite else modes.REUSE_DATASET_IF_EXISTS,
        num_shards=num_shards,
        max_examples_per_split=max_examples_per_split,
    )
    builder.download_and_prepare(download_config=download, compare_source=True)
    return builder
