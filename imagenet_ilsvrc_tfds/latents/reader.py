"""A built dataset as the source of latents.

Nothing is listed: the manifest says how many records each shard has, and the latents keep their
order. So each byte is read once, front to back, and record n of the latents is that of image n.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import ClassVar

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, OptionError
from imagenet_ilsvrc_tfds.files.blobs import Container, Member, damaged
from imagenet_ilsvrc_tfds.files.folders import Source, open_file
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.latents import model
from imagenet_ilsvrc_tfds.latents.options import RECIPES, LatentsOptions
from imagenet_ilsvrc_tfds.latents.recipe import LatentsRecipe
from imagenet_ilsvrc_tfds.latents.vae import VaeSettings
from imagenet_ilsvrc_tfds.published import exact_crops, stored_latents
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.shards import Span
from imagenet_ilsvrc_tfds.records import FILE_FORMATS
from imagenet_ilsvrc_tfds.sources.reading import Earlier, Reader


@dataclasses.dataclass
class LatentsCatalog(Catalog):
    vae: model.Model = dataclasses.field(kw_only=True)


def read(source: Source, options: LatentsOptions, like: Earlier | None) -> LatentsCatalog:
    if not (options.recipe and options.size):
        raise OptionError('Latents need a recipe and a size, such as recipe="repa", size=256.')
    images = Dataset(source.path)
    _require_images_of_classes(images)
    exact_crops.require_croppable(images, options.size)
    images.require_shards()
    vae = model.find(options.vae)

    about = {
        "recipe": options.recipe,
        "crop": images.metadata["options"].get("crop") or exact_crops.USUAL_CROP,
        "vae": options.vae,
        "vae_sha256": vae.weights_sha256,
        "made_from": stored_latents.described(images),
    }
    reason = f"{images.name} holds it encoded anew, so its latent differs from the original's"
    return LatentsCatalog(
        f"the dataset {images.name}",
        dict(zip(images.class_names, images.metadata["readable_names"], strict=True)),
        {split: Entries.of(_entries(span)) for split, span in images.splits.items()},
        notes=[Note("repaired", name, reason) for name in exact_crops.encoded_anew(images)],
        class_ids=images.metadata["class_ids"],
        metadata={"latents": about},
        is_shuffled=True,
        made_with=f"the VAE of weights {vae.weights_sha256} and config {vae.config_sha256}",
        vae=vae,
    )


def _require_images_of_classes(dataset: Dataset) -> None:
    dataset.require_images()
    if not dataset.has_labels:
        raise DatasetError(f"Latents need one class for each image, and {dataset.name} has none.")


def recipe(catalog: Catalog, options: LatentsOptions) -> LatentsRecipe:
    assert isinstance(catalog, LatentsCatalog) and options.recipe and options.size
    divisor, offset = RECIPES[options.recipe]
    settings = VaeSettings(
        catalog.vae, options.size, divisor, offset, options.mirror, options.precision
    )
    treatment = Treatment(options.size, 0, crop=exact_crops.USUAL_CROP)
    return LatentsRecipe(catalog.labels, treatment, options.size, settings)


def _entries(split: Span) -> Iterator[Entry]:
    """An entry's blob is a whole record. Its name and label become known when that is read."""
    for span in split.by_shard():
        (shard,) = span.shards
        container = _Shard(open_file(span.path(shard)), span.file_format, shard.summary.digest)
        usual_size = span.size // max(len(span), 1)
        for position, place in enumerate(span.places):
            name = f"{span.split}_{place}"
            yield Entry(name, None, Member(name, usual_size, container, position))


@dataclasses.dataclass(eq=False)
class _Shard(Container):
    """A member's position counts records."""

    SEEKABLE: ClassVar = False
    file_format: str
    digest: str

    def stamp(self, member: Member) -> str:
        return self.digest[:16]

    def block(self, position: int) -> int:
        return position

    @contextlib.contextmanager
    def opened(self) -> Iterator["_Cursor"]:
        yield _Cursor()
        assert self.blob.file
        self.blob.file.require_unchanged()

    def extract(self, cursor: "_Cursor", member: Member) -> bytes:
        if cursor.records is None:
            records = FILE_FORMATS[self.file_format].read(self.where, member.position)
            cursor.records = enumerate(records, member.position)
        try:
            for position, record in cursor.records:
                if position == member.position:
                    return record
        except BadFile as error:
            raise damaged(self.blob, error.reason) from None
        raise damaged(self.blob, "records are missing")


@dataclasses.dataclass
class _Cursor:
    """It starts at the first record that is asked for, and only moves on."""

    records: Iterator[tuple[int, bytes]] | None = None


READER = Reader(read, recipe, changes_often=False)
