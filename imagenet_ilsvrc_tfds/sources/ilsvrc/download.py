"""What a layout's finder gives: where the images are, and what else lies with them."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.files.listings import Listings

if TYPE_CHECKING:  # Workers import this module, and must not import TFDS.
    from imagenet_ilsvrc_tfds.builders.ilsvrc import IlsvrcConfig


class Request(NamedTuple):
    source: Source
    config: "IlsvrcConfig"

    def wants(self, split: str | None) -> bool:
        return split != "unlabelled" or self.config.unlabelled_test

    @property
    def wants_boxes(self) -> bool:
        return self.config.bboxes or self.source.only_looking


class Row(NamedTuple):
    """An image as a repacked file describes it. Nothing in it has been checked."""

    name: str | None
    label: int | str | None  # A position among the classes, or a WNID.
    image: Blob
    boxes: Annotation | None = None


@dataclasses.dataclass(frozen=True)
class Part:
    """One file of a repacked download. A worker lists it."""

    file: Blob | Folder
    split: str | None  # None if the images' names are to tell.
    rows: Callable[[Any, Listings], Iterable[Row]]  # Given the file.
    length: int | None = None  # How many rows the download says it has.
    classes: Sequence[str] | None = None  # The WNID of each label, if not all of them, sorted.


@dataclasses.dataclass
class Earlier:
    """What a dataset of ours remembers of its own source."""

    classes: dict[str, str]
    in_devkit_order: bool
    blacklisted: bool
    notes: list[Note]


@dataclasses.dataclass
class Download:
    """It has a folder for each split, or else parts."""

    layout: str
    places: list[Folder]  # Where a devkit, Kaggle's tables and boxes are looked for.
    folders: dict[str, Folder] = dataclasses.field(default_factory=dict)
    parts: list[Part] = dataclasses.field(default_factory=list)
    lists: Folder | None = None
    annotations: Folder | None = None
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    earlier: Earlier | None = None

    def has(self, split: str) -> bool:
        return split in self.folders or any(part.split == split for part in self.parts)
