"""A published dataset. All that runs after a build reads this, and never the source."""

import dataclasses
import functools
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import tensorflow_datasets as tfds
from etils import epath

from imagenet_ilsvrc_tfds.boxes.geometry import Corners
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.records import example, manifest
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS

# A version folder, a TFDS name such as "imagenet_ilsvrc/standard", or a builder.
DatasetLike: TypeAlias = "epath.PathLike | tfds.core.DatasetBuilder"


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    image: bytes
    label: int | None
    boxes: list[Corners]  # ymin, xmin, ymax, xmax in 0..1.
    box_labels: list[int]

    @classmethod
    def parse(cls, record: bytes) -> "Record":
        features = example.decode(record)
        label = features["label"][0] if "label" in features else None
        values = iter(features.get("bboxes") or features.get("objects/bbox", []))
        boxes = list(zip(values, values, values, values, strict=True))
        box_labels = features["objects/label"] if label is None else [label] * len(boxes)
        return cls(features["name"][0].decode(), features["image"][0], label, boxes, box_labels)


class Dataset:
    def __init__(self, dataset: DatasetLike, data_dir: epath.PathLike | None = None) -> None:
        self.folder = _find(dataset, data_dir)
        self.manifest = manifest.load(self.folder)

    @functools.cached_property
    def builder(self) -> tfds.core.DatasetBuilder:
        try:
            builder = tfds.builder_from_directory(self.folder)
            builder.info.metadata["options"]
        except Exception as error:  # TFDS raises many types for a damaged description.
            raise DatasetError(
                f"{self.folder}: its JSON files are missing or damaged ({error!r}). "
                "Copy or build the dataset again."
            ) from error
        return builder

    @property
    def name(self) -> str:
        return f"{self.builder.info.name}/{self.builder.info.config_name}"

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.builder.info.metadata)

    @property
    def has_labels(self) -> bool:
        """Whether each image has one class."""
        return "label" in self.builder.info.features

    @property
    def has_boxes(self) -> bool:
        return "bboxes" in self.builder.info.features or "objects" in self.builder.info.features

    @functools.cached_property
    def class_names(self) -> list[str]:
        features = self.builder.info.features
        return list((features if self.has_labels else features["objects"].feature)["label"].names)

    @property
    def sizes(self) -> dict[str, int]:
        splits = self.manifest.splits.items()
        return {split: sum(shard.summary.records for shard in shards) for split, shards in splits}

    def records(self, split: str, start: int = 0, stop: int | None = None) -> Iterator[Record]:
        read = FILE_FORMATS[self.manifest.file_format].read
        stop = self.sizes[split] if stop is None else stop
        for shard in self.manifest.splits[split]:
            wanted = range(max(start, 0), min(stop, shard.summary.records))
            start, stop = start - shard.summary.records, stop - shard.summary.records
            if not wanted:
                continue
            count = 0
            for record in read(self.folder / shard.file, wanted.start, wanted.stop):
                count += 1
                yield Record.parse(record)
            if count != len(wanted):
                raise BadFile(
                    "records are missing; verify the dataset", f"{self.folder}/{shard.file}"
                )


def _find(dataset: DatasetLike, data_dir: epath.PathLike | None) -> epath.Path:
    if isinstance(dataset, tfds.core.DatasetBuilder):
        dataset = dataset.data_dir
    given = os.fspath(dataset)
    root = epath.Path(storage.absolute(data_dir or tfds.core.constants.DATA_DIR))
    name, _, version = given.partition(":")
    version = version or manifest.FORMAT_VERSION
    by_name = root / (name if "/" in name else f"{name}/default") / version
    by_path = epath.Path(storage.absolute(given))
    paths = by_path, by_path / version
    for folder in (by_name, *paths) if data_dir else (*paths, by_name):
        if (folder / manifest.FILE_NAME).exists():
            return folder
    if (by_path / "dataset_info.json").exists():
        raise DatasetError(
            f"{by_path} has no {manifest.FILE_NAME}: this package did not build it, or it was "
            "copied in part."
        )
    built = sorted("/".join(p.parts[-4:-2]) for p in root.glob(f"*/*/*/{manifest.FILE_NAME}"))
    raise DatasetError(
        f"{given} is neither a dataset's version folder nor a dataset in {root}, which has:\n"
        f"{listing(built or ['none'])}\nBuild it first, or give its --data-dir."
    )
