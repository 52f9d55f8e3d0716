"""Reading a dataset of latents, which needs no torch."""

import hashlib
import io
import math
import shlex
from typing import NamedTuple

import numpy as np

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.places import Place
from imagenet_ilsvrc_tfds.records import example

MOMENTS, MIRRORED = "moments", "moments_mirrored"
CHANNELS = 8  # Four of means, and then four of standard deviations.
SHRINKS_BY = 8  # A crop of 256 gives a latent of 32.
DTYPE = np.dtype("<f4")


class Latent(NamedTuple):
    name: str
    label: int
    moments: list[bytes]  # Of the crop and, if that is stored, of the mirrored crop.

    @classmethod
    def parse(cls, record: bytes, unnamed: str) -> "Latent":
        features = example.decode(record)
        moments = features[MOMENTS] + features.get(MIRRORED, [])
        return cls(features["name"][0].decode(), features["label"][0], moments)


def are_in(dataset: Dataset) -> bool:
    return "latents" in dataset.metadata


def as_npy(moments: bytes) -> bytes:
    values = np.frombuffer(moments, DTYPE)
    side = math.isqrt(len(values) // CHANNELS)
    file = io.BytesIO()
    np.save(file, values.reshape(CHANNELS, side, side))
    return file.getvalue()


def require_recipe(dataset: Dataset, recipe: str) -> None:
    """Latents of the other input range are 77% off, and a trainer would not notice."""
    options = dataset.metadata["options"]
    if options.get("recipe") == recipe:
        return
    has, source, size, flags = "images", dataset.folder, 256, []
    if are_in(dataset):
        has = f"those of {options['recipe']}, whose input has another range"
        source, size = dataset.metadata["latents"]["made_from"]["folder"], options["size"]
        flags = ["--vae", options["vae"], "--precision", options["precision"]]
        if options["mirror"]:
            flags.append("--mirror")
    if dataset.data_dir:
        flags += ["--data-dir", dataset.data_dir]
    command = ["latents", source, "--recipe", recipe, "--size", size, "--name", f"{recipe}-{size}"]
    raise DatasetError(
        f"The {recipe} format needs latents of the recipe {recipe}, and {dataset.name} has {has}. "
        f"Build them:\n  imagenet-ilsvrc {shlex.join(map(str, command + flags))}"
    )


def described(images: Dataset) -> dict[str, str]:
    """What latents store of the dataset that they are made from."""
    shards = [(file, summary.digest) for file, summary in images.manifest.shards]
    digest = hashlib.sha256(repr((images.class_names, shards)).encode()).hexdigest()
    return {"name": images.name, "folder": images.folder, "digest": digest}


def made_from(latents: Dataset) -> Dataset:
    """It is looked for by its name in the latents' data_dir, and then where it lay at the time."""
    stored = latents.metadata["latents"]["made_from"]
    version = stored["folder"].rpartition("/")[2]
    beside = f"{Place(latents.folder).data_dir}/{stored['name']}/{version}"
    faults = []
    for folder in dict.fromkeys([beside, stored["folder"]]):
        try:
            images = Dataset(folder)
        except DatasetError as error:
            faults.append(str(error).partition("\n")[0])
            continue
        if described(images)["digest"] == stored["digest"]:
            return images
        faults.append(f"{folder} has been built again since, and holds other records.")
    raise DatasetError(
        f"{latents.name} was made from {stored['name']}, whose images this format needs too:\n"
        f"{listing(faults)}\nPut that dataset back, or build the latents again with --overwrite."
    )
