"""A published dataset. All that runs after a build reads this, and never the source.

It goes to worker processes, so TFDS is imported only when `builder` is asked for.
"""

import dataclasses
import functools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.boxes.geometry import Corners
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Member
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.published import description, places
from imagenet_ilsvrc_tfds.published.places import DatasetLike as DatasetLike
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, manifest
from imagenet_ilsvrc_tfds.records import listing as record_listing

if TYPE_CHECKING:
    import tensorflow_datasets as tfds

NO_CLASS = -1  # The label of every image of the split `unlabelled`.


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    image: bytes
    label: int | None  # None where each box has a class of its own. It may be NO_CLASS.
    boxes: list[Corners]  # ymin, xmin, ymax, xmax in 0..1.
    box_labels: list[int]
    difficult: list[bool] | None = None  # One per box, if the dataset keeps VOC's flag.

    @classmethod
    def parse(cls, record: bytes) -> "Record":
        features = example.decode(record)
        label = features["label"][0] if "label" in features else None
        values = iter(features.get("bboxes") or features.get("objects/bbox", []))
        boxes = list(zip(values, values, values, values, strict=True))
        flags = features.get("objects/is_difficult")
        return cls(
            features["name"][0].decode(),
            features["image"][0],
            label,
            boxes,
            features["objects/label"] if label is None else [label] * len(boxes),
            None if flags is None else list(map(bool, flags)),
        )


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
    ) -> None:
        place = places.find(dataset, data_dir)
        self.folder = place.folder
        self.manifest = manifest.load(self.folder)
        self.files, faults = description.read(self.folder, self.manifest)
        if faults:
            raise Damaged(self.folder, faults)
        if not may_be_alias and (original := self.metadata.get("alias_of")):
            raise DatasetError(f"{self.folder} is an alias. Give the dataset itself: {original}.")
        info = json.loads(self.files[description.INFO])
        self.builder_name: str = info["name"]
        # In a data_dir, TFDS goes by the folder's name, which people are free to change.
        in_data_dir = place.name.partition("/")[0] == self.builder_name
        self.data_dir = place.data_dir if in_data_dir else None
        self.name = (
            place.name
            if in_data_dir
            else f"{self.builder_name}/{info.get('configName', '')}".rstrip("/")
        )
        self.features = description.feature_names(self.files)

    @functools.cached_property
    def builder(self) -> "tfds.core.DatasetBuilder":
        return load_builder(self.folder)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.files[description.METADATA]))

    @functools.cached_property
    def class_names(self) -> list[str]:
        lines = self.files[description.labels_file(self.features)].decode().split("\n")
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

    @property
    def sizes(self) -> dict[str, int]:
        splits = self.manifest.splits.items()
        return {split: sum(shard.summary.records for shard in shards) for split, shards in splits}

    def require_shards(self) -> None:
        """Raises unless every shard is there at its size. Nothing is read."""
        found = storage.store(self.folder).files(self.folder)
        if faults := [
            f"{file}: {found[file].size:,} bytes, not {summary.size:,}"
            if file in found
            else f"{file}: missing"
            for file, summary in self.manifest.shards
            if file not in found or found[file].size != summary.size
        ]:
            raise Damaged(self.folder, faults)

    def listed(
        self, split: str, keys: list[str], pool: parallel.Pool
    ) -> Iterator[tuple[example.Features, Member]]:
        """These features of each record, and where its image is. That need not be read."""
        shards = self.manifest.splits[split]
        paths = [f"{self.folder}/{shard.file}" for shard in shards]
        progress = parallel.Progress("Listing", len(paths), " shards")
        seconds = parallel.seconds(self.sizes[split], 0)
        for some in pool.run(functools.partial(_listed, keys), paths, progress, seconds=seconds):
            yield from some

    def records(self, split: str, start: int = 0, stop: int | None = None) -> Iterator[Record]:
        read = FILE_FORMATS[self.manifest.file_format].read
        stop = self.sizes[split] if stop is None else stop
        for file, summary in self.manifest.splits[split]:
            wanted = range(max(start, 0), min(stop, summary.records))
            start, stop = start - summary.records, stop - summary.records
            if not wanted:
                continue
            path = f"{self.folder}/{file}"
            found, count = storage.stat(path), 0
            if found and found.size == summary.size:
                for record in read(path, wanted.start, wanted.stop):
                    count += 1
                    yield Record.parse(record)
            if count != len(wanted):
                raise BadFile("records are missing or changed; verify the dataset", path)


def _listed(
    keys: list[str], path: str, tick: parallel.Tick
) -> list[tuple[example.Features, Member]]:
    tick(1)
    return list(record_listing.records(open_file(path), "image", keys, Listings()))


def load_builder(folder: str) -> "tfds.core.DatasetBuilder":
    import tensorflow_datasets as tfds

    try:
        return tfds.builder_from_directory(folder)
    except Exception as error:  # TFDS raises many types for a description that it cannot use.
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise Damaged(folder, [f"{description.INFO}: TFDS cannot load it ({cause})"]) from error


def seconds_to_read(listed: manifest.Manifest, *, decode: bool) -> float:
    return sum(parallel.seconds(s.records, s.payload, decodes=decode) for _, s in listed.shards)
