"""What a layout's finder gives: where the images are, and what else lies with them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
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


class SeveralDownloads(DatasetError):
    """The user must choose."""

    def __str__(self) -> str:
        return f"There are several downloads:\n{listing(self.args[0])}\nGive one as the source."


class SourceQuery(NamedTuple):
    """What to look for in a source, and which splits have been found so far."""

    source: Source
    options: IlsvrcOptions
    as_it_is: bool = False  # A built dataset is taken even if it cannot serve the options.
    found: frozenset[str] = frozenset()  # The splits that need no more looking for.

    def without(self, splits: Iterable[str]) -> "SourceQuery":
        return self._replace(found=self.found.union(splits))

    @property
    def is_met(self) -> bool:
        return not any(map(self.wants, ("train", "validation", "unlabelled")))

    @property
    def classes(self) -> Sequence[str]:
        return cast(Sequence[str], self.options.classes or ())  # The options have read its file.

    def wants(self, split: str | None) -> bool:
        return split not in self.found and (split != "unlabelled" or self.options.unlabelled_test)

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
    # `datasets` calls a lone split train, whatever it holds. An image's name then overrules that.
    split_is_sure: bool = True


class ImageFolder(NamedTuple):
    """A folder with images of a split, loose or in a folder or a tar for each class."""

    folder: Folder
    is_shared: bool = False  # It holds images of another split too.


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


class Losses(NamedTuple):
    """How a built dataset differs from the download that it was built from."""

    altered: str | None = None  # What was done to all its images.
    lacking: Sequence[str] = ()  # A line for each cause of missing images.
    repaired: Sequence[str] = ()  # The images that were converted.


@dataclasses.dataclass
class Download:
    """Each split is in folders of images, or else in parts."""

    layout: str  # For people to read.
    metadata_folders: list[Folder]  # Where a devkit, Kaggle's tables and boxes are looked for.
    folders: dict[str, list[ImageFolder]] = dataclasses.field(default_factory=dict)
    parts: list[Part] = dataclasses.field(default_factory=list)
    lists: Folder | None = None
    annotations: Folder | None = None
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    earlier: SourceDataset | None = None
    losses: Losses = dataclasses.field(default_factory=Losses)
    is_face_blurred: bool = False
    # The class names that each file states. None: look for a labels.txt or a card beside the parts.
    stated_names: Mapping[str, Sequence[str]] | None = None

    @property
    def splits(self) -> set[str]:
        """Those that it seems to have. Parts that name no split may hold any."""
        of_parts = {part.split for part in self.parts if part.split}
        if self.parts and not of_parts:
            of_parts = {"train", "validation"}
        return of_parts.union(self.folders)

    @property
    def is_whole(self) -> bool:
        return {"train", "validation"} <= self.splits

    @staticmethod
    def joined(downloads: Sequence["Download"]) -> "Download | None":
        """Such as that of train.zip with that of val.zip."""
        if len(downloads) < 2:
            return next(iter(downloads), None)
        layouts = list(dict.fromkeys(download.layout for download in downloads))
        whole = Download(" and ".join(layouts) if len(layouts) < 4 else in_short(layouts), [])
        whole.stated_names = {}
        for each in downloads:
            for folder in each.metadata_folders:
                if folder not in whole.metadata_folders:
                    whole.metadata_folders.append(folder)
            for split, folders in each.folders.items():
                whole.folders.setdefault(split, []).extend(folders)
            whole.parts += each.parts
            whole.archives += each.archives
            whole.lists = whole.lists or each.lists
            whole.annotations = whole.annotations or each.annotations
            whole.earlier = whole.earlier or each.earlier
            whole.losses = whole.losses if any(whole.losses) else each.losses
            whole.is_face_blurred |= each.is_face_blurred
            if each.parts and not whole.stated_names:
                whole.stated_names = each.stated_names
        return whole
