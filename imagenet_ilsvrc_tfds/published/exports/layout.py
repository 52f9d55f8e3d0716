"""What a schema says of an export: its files, and how a record becomes one of theirs."""

import dataclasses
from collections.abc import Callable

import numpy as np

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import jpeg
from imagenet_ilsvrc_tfds.published.dataset import Dataset, Record
from imagenet_ilsvrc_tfds.records.example import Example

SHORT_SPLIT_NAMES = {"train": "train", "validation": "val", "test": "test"}


@dataclasses.dataclass(frozen=True)
class RecordFile:
    name: str
    split: str
    span: range


@dataclasses.dataclass(frozen=True)
class Layout:
    files: list[RecordFile]
    # From a record and its place in the whole dataset. None leaves it out, for `why_left_out`.
    convert: Callable[[Record, int], Example | None]
    texts: dict[str, str] = dataclasses.field(default_factory=dict)
    indexed: bool = False
    why_left_out: str = ""


def file_per_split(dataset: Dataset, name: Callable[[str], str]) -> list[RecordFile]:
    return [RecordFile(name(split), split, range(size)) for split, size in dataset.sizes.items()]


def require_labels(dataset: Dataset, format_name: str) -> None:
    if not dataset.has_labels:
        raise DatasetError(
            f"The {format_name} format needs one class per image, and {dataset.name} has one per "
            "box. Use the detection format."
        )


def image_features(record: Record) -> Example:
    """The keys that the classic and detection schemas share."""
    header = jpeg.read_header(record.image)
    corners = np.array(record.boxes, np.float32).reshape(-1, 4).T
    return {
        "image/encoded": record.image,
        "image/filename": record.name,
        "image/height": header.height,
        "image/width": header.width,
        **{
            f"image/object/bbox/{side}": values
            for side, values in zip(("ymin", "xmin", "ymax", "xmax"), corners, strict=True)
        },
    }
