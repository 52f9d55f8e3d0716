"""Turns a repacked download's rows into entries, and checks each label against its file name."""

import collections
import dataclasses
import functools
import re
from collections.abc import Container, Iterable, Sequence

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Shape
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, names, source_orders, stated_classes
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import RESPLIT, Download, Part, Row
from imagenet_ilsvrc_tfds.sources.ilsvrc.stated_classes import HOW_TO_STATE, NamesByFile

is_made_up = re.compile(r"[\w-]+-row\d{6,}\.JPEG").fullmatch

_SECONDS_PER_PART = 0.02
_CONVERTED = "The file was edited or wrongly converted. Download it again"
_FROM_1 = (
    "Its numbers seem to count from 1. Give --source-labels wnid-from-1 (`source_labels`), or "
    "devkit-from-1 if they are the devkit's ids. The build checks either by the pictures"
)


@dataclasses.dataclass
class Listed:
    splits: dict[str, Entries] = dataclasses.field(default_factory=dict)
    nameless: set[str] = dataclasses.field(default_factory=set)  # The splits with made-up names.
    # Each WNID that was inferred from a bare label number, and a file that uses that number.
    assumed: dict[str, str] = dataclasses.field(default_factory=dict)
    # Each class number that a row without a name has, with the WNID that it was read as.
    numbers: set[tuple[int, str]] = dataclasses.field(default_factory=set)
    # How many such rows train has of each WNID, chosen or not.
    train_sizes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    real_labels: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    @property
    def has_made_up_names(self) -> bool:
        return bool(self.nameless)


def read(
    download: Download,
    wnids: Sequence[str],
    chosen: Container[str],
    source: Source,
    order: str | None = None,
) -> Listed:
    """Only train is cut down to `chosen`. An `order` overrides the classes that are stated."""
    parts, stated_names = download.parts, download.stated_names
    if stated_names is None:
        stated_names = stated_classes.read_beside(download.metadata_folders)
    size = sum(part.file.size for part in parts if isinstance(part.file, Blob))
    whole = Listed()
    pieces: dict[str, list[Entries]] = {}
    for some in source.pool.run(
        functools.partial(_list_part, wnids, chosen, stated_names, order, source.listings),
        parts,
        parallel.Progress("Listing", len(parts), " files"),
        seconds=len(parts) * _SECONDS_PER_PART + parallel.seconds(0, size),
    ):
        for split, entries in some.splits.items():
            pieces.setdefault(split, []).append(entries)
        whole.nameless |= some.nameless
        whole.assumed |= some.assumed
        whole.numbers |= some.numbers
        whole.train_sizes.update(some.train_sizes)
        whole.real_labels |= some.real_labels
    if 0 < len(whole.assumed) < len(wnids):
        raise DatasetError(
            f"{min(whole.assumed.values())} has rows without ILSVRC's file names, nothing lists "
            f"the classes, and the labels use {len(whole.assumed):,} of the {len(wnids):,} "
            "numbers. A subset numbers its own classes, so we cannot tell which they are: "
            f"{HOW_TO_STATE}. If it keeps ILSVRC's numbers, give --source-labels wnid."
        )
    if order and {number for number, _ in whole.numbers} >= {0, len(wnids)}:
        raise DatasetError(
            f"The labels of {source.path} use both 0 and {len(wnids)}, so it has a class that "
            "ILSVRC lacks, such as a background. Give another source."
        )
    for split, own_pieces in pieces.items():
        whole.splits[split] = Entries.joined(own_pieces)
        _require_distinct(whole.splits[split])
    return whole


def annotation(corners: Iterable[tuple[float, float, float, float]]) -> Annotation | None:
    """Boxes that are already fractions: xmin, ymin, xmax, ymax."""
    shapes = tuple(Shape("box", box) for box in corners)
    return Annotation((1, 1), shapes) if shapes else None


class _Labels:
    """What one file's labels stand for: an order that is asked for, the classes that are stated,
    or else the sorted WNIDs.
    """

    def __init__(self, stated_names: NamesByFile, wnids: Sequence[str], order: str | None) -> None:
        by_number = source_orders.classes(order) if order else wnids
        stated = {where: some for where, some in stated_names.items() if not _are_numbers(some)}
        self.are_stated = bool(order or stated)
        self.numbers: Sequence[int] = range(len(by_number))  # Of each label.
        if stated and not order:
            self.names = next(iter(stated.values()))
            self.numbers = range(len(self.names))
            self._candidates = stated_classes.candidate_wnids(stated)
            return
        if stated_names and not stated:
            # Folders called 0 to 999 are sorted as text, so label 2 has the name "10".
            self.numbers = list(map(int, next(iter(stated_names.values())))) or self.numbers
        self.names = [by_number[n] if n < len(by_number) else str(n) for n in self.numbers]
        self._candidates = [frozenset([name]) for name in self.names]

    def candidates(self, label: int | str | None) -> frozenset[str] | None:
        if isinstance(label, str):
            return stated_classes.classes_called(label) or frozenset([label])
        if label is None or label == -1:
            return None
        if not 0 <= label < len(self.names):
            remedy = _FROM_1 if label == len(self.names) == len(facts.classes()) else _CONVERTED
            raise ValueError(f"its label is {label}, expected 0 to {len(self.names) - 1}. {remedy}")
        return self._candidates[label]

    def text(self, label: int | str | None) -> str:
        return f"{label} ({self.names[label]})" if isinstance(label, int) else str(label)


def _are_numbers(class_names: Sequence[str]) -> bool:
    return all(name.isdecimal() for name in class_names)


def _list_part(
    wnids: Sequence[str],
    chosen: Container[str],
    stated_names: NamesByFile,
    order: str | None,
    listings: Listings,
    part: Part,
    tick: parallel.Tick,
) -> Listed:
    known = set(wnids)
    stem = _stem_for_made_up_names(part)
    listed, count = Listed(), 0
    splits: dict[str, list[Entry]] = {part.split: []} if part.split and part.split_is_sure else {}
    for count, row in enumerate(part.rows(part.file, listings), 1):
        if count == 1:
            own = {part.file.where: row.classes} if row.classes else {}
            labels = _Labels({**own, **stated_names}, wnids, order)
        try:
            name, split, wnid = _identify(row, part, labels)
            if wnid is not None and wnid not in known:
                raise ValueError(f"its class {wnid} is not one of ILSVRC's. Give another source")
        except ValueError as error:
            raise DatasetError(
                f"{part.file.where}, {row.name or f'image {count:,}'}: {error}."
            ) from None
        if name is None:
            listed.nameless.add(split)
            name = f"{stem}-row{count - 1:06d}.JPEG"
            if row.name and is_made_up(row.name):  # A dataset of ours keeps the name that it gave.
                name = row.name
            if wnid and isinstance(row.label, int):
                listed.numbers.add((labels.numbers[row.label], wnid))
                listed.train_sizes[wnid] += split == "train"
                if not labels.are_stated:
                    listed.assumed[wnid] = part.file.where
        if row.real_label:
            listed.real_labels[name] = [labels.names[label] for label in row.real_label]
        entries = splits.setdefault(split, [])
        if split == "validation" or wnid is None or wnid in chosen:
            row.image.name = row.image.name or name
            entries.append(Entry(name, wnid, row.image, row.boxes))
    _require_length(part, count)
    tick(1)
    listed.splits = {split: Entries.of(entries) for split, entries in splits.items()}
    return listed


def _require_length(part: Part, count: int) -> None:
    is_right = count > 0 if part.length is None else count == part.length
    if not is_right:
        expected = "" if part.length is None else f", not the {part.length:,} that it should"
        raise DatasetError(
            f"{part.file.where} holds {count:,} images{expected}: it is cut, or of another "
            "revision. Download or copy it again."
        )


def _stem_for_made_up_names(part: Part) -> str:
    """`train/data-00003.arrow` gives `train-data-00003`, as validation has such a file too."""
    stem = re.sub(r"\.(parquet|arrow|tar|tar\.gz)$", "", part.file.name)
    if part.split and not re.search("train|val|test|unlabelled", stem):
        stem = f"{part.split}-{stem}"
    return re.sub(r"[^\w-]", "-", stem)


def _identify(row: Row, part: Part, labels: _Labels) -> tuple[str | None, str, str | None]:
    """The name as ILSVRC spells it if the row has one, the split, and the WNID if any is said."""
    name, classes = None, labels.candidates(row.label)
    if found := names.match_image(row.name or ""):
        name = f"{found['stem']}.JPEG"
        split = _split_by_name(name, part)
        for wnid in filter(None, found.group("wnid", "appended")):
            if classes is not None and wnid not in classes:
                remedy = "" if labels.are_stated else f" or, if it is a subset, {HOW_TO_STATE}"
                said = f"its name says class {wnid}, but its label is {labels.text(row.label)}"
                raise ValueError(f"{said}. {_CONVERTED}{remedy}")
            classes = frozenset([wnid])
    else:
        split = _split_without_name(row, part, is_labelled=bool(classes))

    if split == "unlabelled" and classes:
        raise ValueError(
            "it has a label, which ILSVRC's test images do not. If these are the validation "
            "images, put `validation` for `test` in the files' names. Otherwise download them again"
        )
    if classes and len(classes) == 1:
        return name, split, next(iter(classes))
    if name is None and split != "unlabelled":  # A validation image's name gives its class later.
        label = f"its label {labels.text(row.label)} is not" if classes else "it has no label of"
        raise ValueError(f"{label} one class of ILSVRC's, and no name tells which: {HOW_TO_STATE}")
    return name, split, None


def _split_by_name(name: str, part: Part) -> str:
    own_split = names.split_of_image(name)
    assert own_split
    if part.split is None or not part.split_is_sure:
        return own_split
    # The test split of a dataset of ours was taken out of train.
    if own_split != ("train" if part.split == "test" else part.split):
        raise ValueError(f"an image of {own_split} in a file of {part.split}. {RESPLIT}")
    return part.split


def _split_without_name(row: Row, part: Part, *, is_labelled: bool) -> str:
    if part.split:
        return part.split
    if not is_labelled:
        return "unlabelled"
    if row.name and is_made_up(row.name) and "train" in row.name:
        return "train"
    raise ValueError(
        "it is labelled, and no name tells its split. Put the files of each split in a folder "
        "called train or validation"
    )


def _require_distinct(entries: Entries) -> None:
    twice = []
    for one, other in entries.repeated():
        twice.append(f"{one.name}: in {one.image.place()[0]} and in {other.image.place()[0]}")
    if twice:
        raise DatasetError(
            "Some images occur twice, so the files are not all of one revision:\n"
            f"{listing(twice, 5)}\nDownload these files again."
        )
