"""A published dataset. All that runs after a build reads this, and never the source.

It goes to worker processes, so TFDS is imported only when `builder` is asked for.
"""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Member
from imagenet_ilsvrc_tfds.published import description, places, shards
from imagenet_ilsvrc_tfds.published.places import DatasetLike as DatasetLike
from imagenet_ilsvrc_tfds.records import example, file_names, manifest
from imagenet_ilsvrc_tfds.storage import swap

if TYPE_CHECKING:
    import tensorflow_datasets as tfds


class Damaged(DatasetError):
    def __init__(self, folder: str, faults: list[str]) -> None:
        super().__init__(folder, faults)
        self.folder, self.faults = folder, faults

    def __str__(self) -> str:
        return (
            f"{self.folder} is damaged:\n{listing(self.faults)}\n"
            "Copy those files again, or rebuild with --overwrite."
        )


class Dataset:
    """Opening checks the small files. A shard is checked as it is read, so some may be absent."""

    def __init__(
        self,
        dataset: DatasetLike,
        data_dir: storage.PathLike | None = None,
        *,
        may_be_alias: bool = False,
        with_index: bool = False,
    ) -> None:
        place = places.find(dataset, data_dir)
        self.folder = place.folder
        self.manifest = manifest.load(self.folder, with_index=with_index)
        self.files, faults = description.read(self.folder, self.manifest)
        if faults:
            raise Damaged(self.folder, faults)
        if not may_be_alias and (original := self.metadata.get("alias_of")):
            raise DatasetError(f"{self.folder} is an alias. Give the dataset itself: {original}.")
        info = json.loads(self.files[file_names.INFO])
        self.builder_name: str = info["name"]
        # In a data_dir, TFDS goes by the folder's name, which people are free to change.
        self.data_dir: str | None = place.data_dir
        self.name = place.name
        if place.name.partition("/")[0] != self.builder_name:
            self.data_dir = None
            self.name = f"{self.builder_name}/{info.get('configName', '')}".rstrip("/")
        self.features = description.feature_names(self.files)

    @functools.cached_property
    def builder(self) -> "tfds.core.DatasetBuilder":
        return load_builder(self.folder)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.files[file_names.METADATA]))

    @functools.cached_property
    def class_names(self) -> list[str]:
        if (file := description.labels_file(self.features)) not in self.files:
            return list(self.metadata["readable_names"])  # A subclass need not name its classes.
        lines = self.files[file].decode().split("\n")
        return [line.strip() for line in lines if line.strip()]

    @property
    def has_labels(self) -> bool:
        """Whether each image has one class."""
        return "label" in self.features

    @property
    def has_boxes(self) -> bool:
        return "bboxes" in self.features or "objects" in self.features

    @property
    def has_png(self) -> bool:
        return bool(self.metadata["options"].get("encoding") == "png")

    @functools.cached_property
    def splits(self) -> dict[str, shards.Span]:
        return shards.whole_splits(self.folder, self.manifest.file_format, self.manifest.splits)

    @property
    def sizes(self) -> dict[str, int]:
        return {split: len(span) for split, span in self.splits.items()}

    def require_images(self) -> None:
        if "image" not in self.features:
            raise DatasetError(
                f"{self.name} holds no images, only {', '.join(self.features)}. Give a dataset of "
                "images."
            )

    def require_shards(self, splits: Iterable[str] | None = None) -> None:
        """Raises unless each shard of these splits, or of all, has its size. Nothing is read."""
        found = {
            name: stat.size for name, stat in storage.store(self.folder).files(self.folder).items()
        }
        expected = {}
        for split in splits or self.splits:
            for file, summary in self.manifest.splits[split]:
                expected[file] = summary.size
        if faults := swap.differences(expected, found):
            raise Damaged(self.folder, faults)

    def listed(
        self, split: str, keys: list[str], workers: int | None = None
    ) -> Iterator[tuple[example.Features, Member]]:
        """These features of each record, and where its image is. That need not be read."""
        read = functools.partial(shards.small_features, keys)
        spans = self.splits[split].by_shard()
        return itertools.chain(*shards.map_shards(read, spans, "Listing", workers=workers))

    def splits_by_name(self) -> dict[str, str]:
        """The split of each image."""
        found = {}
        for split in self.splits:
            for features, _ in self.listed(split, ["name"]):
                found[shards.name_of(features) or ""] = split
        return found


def load_builder(folder: str) -> "tfds.core.DatasetBuilder":
    import tensorflow_datasets as tfds

    try:
        return tfds.builder_from_directory(folder)
    except Exception as error:  # TFDS raises many types for a description that it cannot use.
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise Damaged(folder, [f"{file_names.INFO}: TFDS cannot load it ({cause})"]) from error
