"""From the rows of a repacked download to entries: ILSVRC's own names, and labels held to them."""

import collections
import functools
import itertools
import operator
import re
from collections.abc import Container, Iterable, Sequence

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Shape
from imagenet_ilsvrc_tfds.engine.catalog import Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Part, Row

# The stem; in it a training image's WNID, or else the split; the WNID that Hugging Face appends.
real_name = re.compile(
    r"(?:.*[/\\])?((n\d{8})_[^\W_]+|ILSVRC2012_(val|test)_\d{8})(?:_(n\d{8}))?(?:\.\w+)?", re.ASCII
).fullmatch
is_made_up = re.compile(r"[\w-]+-row\d{6,}\.JPEG").fullmatch

_SPLIT_OF = {None: "train", "val": "validation", "test": "unlabelled"}
_SECONDS_PER_PART = 0.02


def read(
    parts: Sequence[Part], wnids: Sequence[str], chosen: Container[str], source: Source
) -> tuple[dict[str, list[Entry]], bool]:
    """The splits, and whether any name had to be made up. Only train is cut down to `chosen`."""
    size = sum(part.file.size for part in parts if isinstance(part.file, Blob))
    listed = source.pool.run(
        functools.partial(_entries, wnids, chosen, source.listings),
        parts,
        parallel.Progress("Listing", len(parts), " files"),
        seconds=len(parts) * _SECONDS_PER_PART + parallel.seconds(0, size),
    )
    splits: dict[str, list[Entry]] = {part.split: [] for part in parts if part.split}
    for some, _ in listed:
        for split, entries in some.items():
            splits.setdefault(split, []).extend(entries)
    for entries in splits.values():
        _require_distinct(entries)
    return splits, any(made_up for _, made_up in listed)


def annotation(corners: Iterable[tuple[float, float, float, float]]) -> Annotation | None:
    """Boxes that are already fractions: xmin, ymin, xmax, ymax."""
    shapes = tuple(Shape("box", box) for box in corners)
    return Annotation((1, 1), shapes) if shapes else None


def _entries(
    wnids: Sequence[str],
    chosen: Container[str],
    listings: Listings,
    part: Part,
    tick: parallel.Tick,
) -> tuple[dict[str, list[Entry]], bool]:
    known = {wnid: wnid for wnid in wnids}  # One string per class, not one per image.
    classes = part.classes or wnids
    stem = re.sub(r"[^\w-]", "-", re.sub(r"\.(parquet|tar|tar\.gz)$", "", part.file.name))
    splits, made_up, count = collections.defaultdict(list), False, 0
    for count, row in enumerate(part.rows(part.file, listings), 1):
        try:
            name, split, wnid = _identify(row, part.split, classes)
            if wnid is not None and wnid not in known:
                raise ValueError(f"its class {wnid} is not in the class table")
        except ValueError as error:
            raise DatasetError(
                f"{part.file.where}, {row.name or f'image {count:,}'}: {error}. The file was "
                "edited or wrongly converted, or is not of ImageNet's 1,000 classes. Download it "
                "again, or give another source."
            ) from None
        if name is None:
            made_up = True
            name = row.name if is_made_up(row.name or "") else None
        if split == "validation" or wnid is None or wnid in chosen:
            name = name or f"{stem}-row{count - 1:06d}.JPEG"
            row.image.name = row.image.name or name
            splits[split].append(Entry(name, known.get(wnid or ""), row.image, row.boxes))
    if part.length not in (None, count) or (part.length is None and not count):
        expected = "" if part.length is None else f", not the {part.length:,} that it should"
        raise DatasetError(
            f"{part.file.where} holds {count:,} images{expected}: it is cut, or of another "
            "revision. Download or copy it again."
        )
    tick(1)
    return dict(splits), made_up


def _identify(
    row: Row, split: str | None, classes: Sequence[str]
) -> tuple[str | None, str, str | None]:
    """The name as ILSVRC spells it if the row has one, the split, and the WNID if any is said."""
    label = None if row.label == -1 else row.label
    if isinstance(label, int):
        if not 0 <= label < len(classes):
            raise ValueError(f"its label is {label}, expected 0 to {len(classes) - 1}")
        label = classes[label]
    found = real_name(row.name or "")
    if found:
        name, own_split = f"{found[1]}.JPEG", _SPLIT_OF[found[3]]
        if split is not None and own_split != ("train" if split == "test" else split):
            raise ValueError(f"an image of {own_split} in a file of {split}")
        split = split or own_split
        for wnid in filter(None, (found[2], found[4])):
            if label not in (None, wnid):
                said = f"{row.label} ({label})" if isinstance(row.label, int) else label
                raise ValueError(f"its name says class {wnid}, but its label is {said}")
            label = wnid
    else:
        name = None
        if split is None and label is not None:
            if not (row.name and is_made_up(row.name) and "train" in row.name):
                raise ValueError("it is labelled, and no name tells from which split it was taken")
            split = "train"
        split = split or "unlabelled"
        if label is None and split != "unlabelled":
            raise ValueError("it has neither a label nor a name that tells its class")
    if split == "unlabelled" and label is not None:
        raise ValueError("it has a label, which ILSVRC's test images do not")
    return name, split, label


def _require_distinct(entries: list[Entry]) -> None:
    by_name = sorted(entries, key=operator.attrgetter("name"))
    twice = [
        f"{one.name}: in {one.image.place()[0]} and in {other.image.place()[0]}"
        for one, other in itertools.pairwise(by_name)
        if one.name == other.name
    ]
    if twice:
        raise DatasetError(
            "Some images occur twice, so the files are not all of one revision:\n"
            f"{listing(twice, 5)}\nDownload these files again."
        )
