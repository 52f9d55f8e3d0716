"""What a layout's finder gives: where the images are, and what else lies with them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions

THINNING = ("max_per_class", "fraction", "images", "exclude")  # Options that leave images out.
RESPLIT = (
    "Imagenette, mini-ImageNet and their like take validation images from ILSVRC's train. "
    "Build such a set from its class folders, with `imagenet-ilsvrc folders`"
)


class NoDownload(DatasetError):
    """There is no ImageNet where the source should be."""


class Request(NamedTuple):
    source: Source
    options: IlsvrcOptions

    @property
    def classes(self) -> Sequence[str]:
        return cast(Sequence[str], self.options.classes or ())  # The options have read its file.

    def wants(self, split: str | None) -> bool:
        return split != "unlabelled" or self.options.unlabelled_test

    @property
    def wants_boxes(self) -> bool:
        return self.options.bboxes or self.source.for_check


class Row(NamedTuple):
    """An image as a repacked file describes it. Nothing in it has been checked."""

    name: str | None
    label: int | str | None  # A position among the classes, or a class's name.
    image: Blob
    boxes: Annotation | None = None
    classes: Sequence[str] = ()  # The name of each label, where the file itself states them.
    real_label: Sequence[int] = ()


@dataclasses.dataclass(frozen=True)
class Part:
    """One file of a repacked download. A worker lists it."""

    file: Blob | Folder
    split: str | None  # None if the images' names are to tell.
    rows: Callable[[Any, Listings], Iterable[Row]]  # Given the file.
    length: int | None = None  # How many rows the download says it has.


@dataclasses.dataclass
class SourceDataset:
    """What a dataset of ours remembers of its own source."""

    classes: dict[str, str]
    options: dict[str, Any]
    notes: list[Note]
    verdict: dict[str, Any] | None

    @property
    def is_thinned(self) -> bool:
        return any(self.options.get(name) for name in THINNING)

    def notes_for(self, catalog: Catalog, *, with_boxes: bool) -> list[Note]:
        """Those that are about the source, or about what the new dataset has too."""
        named = {note.name for note in self.notes}
        kept: set[str] = set()
        for entries in catalog.splits.values():
            kept |= named.intersection(entries.names())
        notes = []
        for note in self.notes:
            is_about_source = note.kind in ("skipped", "left_out")
            still_applies = note.name in kept and (with_boxes or not note.kind.startswith("boxes"))
            if is_about_source or still_applies:
                notes.append(note)
        return notes


@dataclasses.dataclass
class Download:
    """It has a folder for each split, or else parts."""

    layout: str  # For people to read.
    metadata_folders: list[Folder]  # Where a devkit, Kaggle's tables and boxes are looked for.
    folders: dict[str, Folder] = dataclasses.field(default_factory=dict)
    parts: list[Part] = dataclasses.field(default_factory=list)
    lists: Folder | None = None
    annotations: Folder | None = None
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    earlier: SourceDataset | None = None
    is_face_blurred: bool = False
    is_tree: bool = False  # The unpacked CLS-LOC tree, whose devkit may lie in its parent.
    # The class names that each file states. None: look for a labels.txt or a card beside the parts.
    stated_names: Mapping[str, Sequence[str]] | None = None
