"""The future records of a split, held as columns.

A million `Entry` objects would take 600 MB, and most of the main process's time. As arrays they
take 160 MB, are sorted and cut by NumPy, and travel to a worker as a few blocks of bytes.
"""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation
from imagenet_ilsvrc_tfds.files.blobs import Blob, Container, FileBlob, Member

Indices = npt.NDArray[np.intp]
Texts = npt.NDArray[np.bytes_]  # In UTF-8.
# What holds an image: a loose file's folder, a member's container, or else the blob itself.
Holder = str | Container | Blob

_AT_ONCE = 1 << 14  # Rows that are turned into Python objects together.


@dataclasses.dataclass(slots=True)
class Entry:
    """Describes one future record. `copy` counts the augmented variants of an image from 1."""

    name: str
    label: str | None
    image: Blob
    boxes: Blob | Annotation | None = None
    copy: int = 0
    is_searched: bool = False  # For known pictures. The plan decides it.

    @property
    def original_name(self) -> str:
        return self.name.removesuffix(f"#{self.copy}") if self.copy else self.name


class Columns(NamedTuple):
    name: Texts
    label: Texts  # Empty for None.
    boxes: npt.NDArray[np.object_]
    copy: npt.NDArray[np.int32]
    is_searched: npt.NDArray[np.bool_]
    # The rest describe the image's blob.
    holder: npt.NDArray[np.int32]  # Its place among the holders.
    file_name: Texts  # Empty if it is the entry's name, as all of ILSVRC's are.
    size: npt.NDArray[np.int64]
    stamp: Texts
    identity: npt.NDArray[np.uint32]  # Of the stored file.
    mtime: npt.NDArray[np.float64]  # Of a loose file.
    position: npt.NDArray[np.int64]  # Of a member.
    details: npt.NDArray[np.object_]  # Of a member.


_TYPES = ("S", "S", "O", "i4", "?", "i4", "S", "i8", "S", "u4", "f8", "i8", "O")


@dataclasses.dataclass(frozen=True)
class Entries:
    """It is never changed. Iterating gives `Entry` objects; indexing gives some of the rows."""

    columns: Columns
    holders: list[Holder]

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        numbers: dict[Holder, int] = {}
        parts, rows = [], []
        for entry in entries:
            rows.append(_row(entry, numbers))
            if len(rows) == _AT_ONCE:
                parts.append(_columns(rows))
                rows = []
        parts.append(_columns(rows))
        return cls(Columns(*map(np.concatenate, zip(*parts, strict=True))), list(numbers))

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> Self:
        # Each worker returns its own copy of a container, and those become one again.
        numbers: dict[object, int] = {}
        holders: list[Holder] = []
        renumbered = [_columns([])]
        for part in parts:
            new_numbers = []
            for holder in part.holders:
                key = (type(holder), holder.where) if isinstance(holder, Container) else holder
                if key not in numbers:
                    numbers[key] = len(holders)
                    holders.append(holder)
                new_numbers.append(numbers[key])
            column = np.array(new_numbers, np.int32)[part.columns.holder]
            renumbered.append(part.columns._replace(holder=column))
        return cls(Columns(*map(np.concatenate, zip(*renumbered, strict=True))), holders)

    def __len__(self) -> int:
        return len(self.columns.name)

    def __getitem__(self, rows: slice | npt.NDArray[Any]) -> "Entries":
        """`rows` is a slice, an array of indices, or a mask."""
        return Entries(Columns._make(column[rows] for column in self.columns), self.holders)

    def __add__(self, other: "Entries") -> "Entries":
        return Entries.joined([self, other])

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets only the holders that these rows need."""
        used, holder = np.unique(self.columns.holder, return_inverse=True)
        columns = self.columns._replace(holder=holder.astype(np.int32))
        return Entries, (columns, [self.holders[number] for number in used])

    def __iter__(self) -> Iterator[Entry]:
        """Neighbours with one image, such as augmented copies, share its blob."""
        previous, image = None, None
        for part in self._parts():
            for row in zip(*(column.tolist() for column in part.columns), strict=True):
                name, label, boxes, copy, is_searched, number, file_name, size, _, *rest = row
                place = number, file_name or name, size, rest
                if image is None or place != previous:
                    previous = place
                    image = _blob(self.holders[number], _text(file_name or name), size, *rest)
                yield Entry(_text(name), label.decode() or None, image, boxes, copy, is_searched)

    def _parts(self) -> Iterator["Entries"]:
        for start in range(0, len(self), _AT_ONCE):
            yield self[start : start + _AT_ONCE]

    def names(self) -> Iterator[str]:
        for part in self._parts():
            yield from map(_text, part.columns.name.tolist())

    def rows_by_class(self) -> dict[str, Indices]:
        """By sorted class name. Entries without a label are under ""."""
        order = np.argsort(self.columns.label, kind="stable")
        labels = self.columns.label[order]
        starts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        groups = np.split(order, starts) if len(self) else []
        return {self.columns.label[rows[0]].decode(): rows for rows in groups}

    def class_sizes(self) -> dict[str, int]:
        return {label: len(rows) for label, rows in self.rows_by_class().items()}

    def find(self, names: Texts) -> Indices:
        """The row of each of these names, or -1."""
        if not len(self):
            return np.full(len(names), -1)
        order = np.argsort(self.columns.name, kind="stable")
        rows = order[np.searchsorted(self.columns.name, names, sorter=order) % len(self)]
        for start in range(0, len(rows), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            rows[part][self.columns.name[rows[part]] != names[part]] = -1
        return rows

    def repeated(self) -> Iterator[tuple[Entry, Entry]]:
        """Each two entries that have one name."""
        order = np.argsort(self.columns.name, kind="stable")
        names = self.columns.name[order]
        for index in np.flatnonzero(names[1:] == names[:-1]):
            first, second = self[order[index : index + 2]]
            yield first, second

    def are_named(self, names: Collection[str]) -> npt.NDArray[np.bool_]:
        return np.fromiter((name in names for name in self.names()), np.bool_, len(self))

    def are_held_by(self, kind: type) -> npt.NDArray[np.bool_]:
        """For example, `are_held_by(MissingBlob)` is true for each image that is missing."""
        fits = np.array([isinstance(holder, kind) for holder in self.holders], np.bool_)
        return fits[self.columns.holder]

    def have_boxes(self) -> npt.NDArray[np.bool_]:
        return np.fromiter((each is not None for each in self.columns.boxes), np.bool_, len(self))

    def used_holders(self) -> list[Holder]:
        counts = np.bincount(self.columns.holder, minlength=len(self.holders))
        return [self.holders[number] for number in np.flatnonzero(counts)]

    def with_boxes(self, boxes: Iterable[Blob | Annotation | None]) -> "Entries":
        column = np.fromiter(boxes, np.object_, len(self))
        return Entries(self.columns._replace(boxes=column), self.holders)

    def with_searched(self, rows: Indices) -> "Entries":
        column = np.zeros(len(self), np.bool_)
        column[rows] = True
        return Entries(self.columns._replace(is_searched=column), self.holders)

    def count_searched(self) -> int:
        return int(np.count_nonzero(self.columns.is_searched))

    def name_lengths(self) -> npt.NDArray[np.int64]:
        """In characters. In UTF-8, a byte that begins with the bits 10 only continues one."""
        lengths = [np.zeros(0, np.int64)]
        for part in self._parts():
            codes = np.ascontiguousarray(part.columns.name).view(np.uint8).reshape(len(part), -1)
            lengths.append(np.count_nonzero((codes != 0) & (codes >> 6 != 0b10), axis=1))
        return np.concatenate(lengths)

    def stamps(self) -> bytes:
        """Text that changes whenever a record would. Built datasets hold digests of it."""
        used = self.columns.name, self.columns.label, self.columns.stamp, self.columns.boxes
        lines = [b""]
        for name, label, stamp, boxes in zip(*(column.tolist() for column in used), strict=True):
            line = b"%b\0%b\0%b" % (name, label or b"None", stamp)
            if boxes is not None:
                about_boxes = boxes.stamp() if isinstance(boxes, Blob) else repr(boxes)
                line += b"\0" + about_boxes.encode()
            lines.append(line)
        return b"\n".join(lines)

    def identities(self) -> bytes:
        """Changes when files are replaced by others of the same size and time."""
        of_boxes = []
        for boxes in self.columns.boxes[self.have_boxes()]:
            if isinstance(boxes, Blob) and boxes.file:
                of_boxes.append(boxes.file.identity)
        return self.columns.identity.tobytes() + repr(of_boxes).encode()


def texts(strings: Iterable[str]) -> Texts:
    return np.array([_bytes(string) for string in strings], "S")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # A file's name need not be UTF-8.


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _row(entry: Entry, numbers: dict[Holder, int]) -> tuple[Any, ...]:
    image = entry.image
    holder: Holder = image
    mtime, position, details = 0.0, 0, None
    if isinstance(image, FileBlob):
        holder, mtime = image.folder, image.mtime
    elif isinstance(image, Member):
        holder, position, details = image.container, image.position, image.details
    file = image.file
    return (
        _bytes(entry.name),
        (entry.label or "").encode(),
        entry.boxes,
        entry.copy,
        entry.is_searched,
        numbers.setdefault(holder, len(numbers)),
        b"" if image.name == entry.name else _bytes(image.name),
        image.size,
        image.stamp().encode(),
        file.identity if file else 0,
        mtime,
        position,
        details,
    )


def _columns(rows: Sequence[tuple[Any, ...]]) -> Columns:
    columns: list[Any] = []
    for index, kind in enumerate(_TYPES):
        values = [row[index] for row in rows]
        # `np.array` would take an object that is a tuple for a row of values.
        columns.append(np.fromiter(values, kind) if kind == "O" else np.array(values, kind))
    return Columns(*columns)


def _blob(
    holder: Holder, name: str, size: int, identity: int, mtime: float, position: int, details: Any
) -> Blob:
    if isinstance(holder, str):
        return FileBlob(name, size, holder, mtime, identity)
    if isinstance(holder, Container):
        return Member(name, size, holder, position, details)
    return holder
