"""From an entry to its record, and the counts and sums of the records that were made."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.finds import Find, Search, Watch
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.images import codec, fingerprint
from imagenet_ilsvrc_tfds.images.prepare import Prepared, Treatment, prepare
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.stats.devices import Device
from imagenet_ilsvrc_tfds.stats.sums import ImageSums, Totals, pixel_sums

SIZES_SAMPLED = 100
# A batch gets threads if it takes this many seconds. Lighter work would only wait for the GIL.
_BATCH, _WORTH_THREADS, _MOST_THREADS = 256, 0.25, 16
# What a record takes beyond its image and name.
_RECORD_OVERHEAD = 61
# JPEG qualities, and the ratio of real to estimated size for photographs shrunk at each.
_GROWTH = (90, 95, 98, 100), (1, 1.15, 1.55, 2.05)


class RecordInfo(NamedTuple):
    """What was learnt while one record was made."""

    notes: list[Note]
    labels: Sequence[int] = ()
    source_size: tuple[int, int] | None = None
    sums: ImageSums | None = None
    find: Find | None = None


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How entries become examples. It is plain data, so that any worker can follow it.

    Its `repr` is part of a shard's fingerprint, so that shows all that changes a record.
    """

    labels: dict[str, int]
    treatment: Treatment
    search: Search | None = dataclasses.field(default=None, kw_only=True)  # The plan sets it.

    @contextlib.contextmanager
    def started(self, device: Device) -> Iterator[Self]:
        """Yields the recipe to follow, with any process that it needs, such as a model's."""
        yield self

    @property
    def enough_workers(self) -> int | None:
        """Set where more would only wait for what `started` runs, with a shard each unfinished."""
        return None

    def summary(self, tallies: Mapping[str, "Tally"]) -> dict[str, Any]:
        """Further entries of the metadata, from each split's tally."""
        return {}

    def make_all(
        self, entries: Entries, threads: int = 1
    ) -> Iterator[tuple[Example | None, RecordInfo]]:
        """Reads the entries' files in the order given. Run it to its end.

        It decodes on at least `threads` threads. With 16 cores and 4 tasks left, it takes 4.
        """
        loaded, watch = parallel.in_bursts(_loaded(entries)), Watch(self.search)
        for start in range(0, len(entries) + 1, _BATCH):  # The last batch is short, or empty.
            is_heavy = self.seconds(entries[start : start + _BATCH]).sum() > _WORTH_THREADS
            count = min(max(threads, parallel.cores_for_task()), _MOST_THREADS) if is_heavy else 1
            finds = []
            for example, info in parallel.imap(self.make, itertools.islice(loaded, _BATCH), count):
                yield example, info
                if info.find:
                    finds.append(info.find)
            watch.add(finds)  # One task may be a whole source, so it does not wait for the driver.

    def make(self, entry: Entry) -> tuple[Example | None, RecordInfo]:
        """A bad image gives no example, and stops nothing, so that one run finds them all."""
        warnings: list[str] = []
        try:
            image = self.image(entry)
            notes = [Note("repaired", entry.name, repair) for repair in image.repairs]
            example = self.example(entry, image, notes)
            sums, find = self._look_at(entry, image, warnings)
        except BadFile as error:
            where = error.where or entry.image.where
            return None, RecordInfo([Note("skipped", entry.original_name, error.reason, where)])
        notes += [Note("suspect", entry.name, text) for text in (*image.warnings, *warnings)]
        labels = self.counted_labels(example)
        return example, RecordInfo(notes, labels, image.source_size, sums, find)

    def _look_at(
        self, entry: Entry, image: Prepared, warnings: list[str]
    ) -> tuple[ImageSums | None, Find | None]:
        """One decode serves both, unless the stored picture is not the source's."""
        if not self.decodes:
            return None, self._find(entry)
        if image.pixels is not None:
            return pixel_sums(image.pixels), self._find(entry)
        with codec.decoded(image.data, warnings) as pixels:
            sums = pixel_sums(pixels)
            if not self.treatment.resize:
                return sums, self._find(entry, pixels)
        return sums, self._find(entry)

    def _find(self, entry: Entry, pixels: codec.Pixels | None = None) -> Find | None:
        if not (self.search and entry.is_searched):
            return None
        if pixels is None:
            try:
                pixels = fingerprint.decode(entry.image.read(limits.IMAGE_BYTES))
            except BadFile:  # Whether an image is stored must not depend on its being searched.
                return None
        photograph = self.search.recognise(pixels)
        return Find(photograph, str(entry.label), entry.name) if photograph else None

    def image(self, entry: Entry) -> Prepared:
        return prepare(entry.image.read(limits.IMAGE_BYTES), self.treatment)

    def example(self, entry: Entry, image: Prepared, notes: list[Note]) -> Example:
        """Raises `BadFile` for an entry that cannot be stored."""
        return {"image": image.data, "label": self.labels[str(entry.label)], "name": entry.name}

    def counted_labels(self, example: Example) -> list[int]:
        """The labels that an example adds to the class balance."""
        return [example["label"]]

    def estimated_bytes(self, entries: Entries) -> npt.NDArray[np.int64]:
        """About how many bytes each record will have. The number of shards rests on it."""
        sizes = np.where(entries.columns.size <= limits.IMAGE_BYTES, entries.columns.size, 0)
        if side := self.treatment.resize:
            crop, is_png = self.treatment.crop, self.treatment.encoding == "png"
            pixels = side * side if crop else side * side * 4 / 3
            # A PNG takes at most 3 bytes a pixel, and a JPEG about half a byte.
            resized = int(pixels * 3) + side + 100 if is_png else int(pixels / 2) + 1000
            unshrunk = sizes * (8 if is_png else 1)
            sizes = np.full_like(sizes, resized) if crop else np.minimum(unshrunk, resized)
        return np.asarray(sizes + entries.name_lengths() + _RECORD_OVERHEAD)

    @property
    def growth(self) -> float:
        """The ratio of the records' real size to `estimated_bytes`, for the space check."""
        if self.treatment.resize and self.treatment.encoding == "jpeg":
            return float(np.interp(self.treatment.quality, *_GROWTH))
        return 1

    def seconds(self, entries: Entries) -> npt.NDArray[np.float64]:
        """Estimates the CPU seconds that each entry's record takes to make."""
        sizes = np.minimum(entries.columns.size, limits.IMAGE_BYTES)
        encodes = bool(self.treatment.resize)
        return np.asarray(parallel.seconds(1, sizes, decodes=self.decodes, encodes=encodes))

    @property
    def decodes(self) -> bool:
        return self.treatment.decoded_later

    def with_decoding(self) -> Self:
        """A copy of this recipe that also decodes each image, to check it and sum its pixels."""
        treatment = dataclasses.replace(self.treatment, decoded_later=True)
        return dataclasses.replace(self, treatment=treatment)


def _loaded(entries: Entries) -> Iterator[Entry]:
    """The same entries, with their images in memory, and those box files that are slow to reach."""
    slow_files = set()
    for boxes in entries.columns.boxes:
        if isinstance(boxes, Blob) and not boxes.seeks_cheaply:
            slow_files.add(boxes)
    slow = sorted(slow_files, key=lambda blob: blob.place())
    in_memory = dict(zip(map(id, slow), loading.loaded(slow, limits.ANNOTATION_BYTES), strict=True))

    listed = list(entries)
    images = loading.loaded([entry.image for entry in listed], limits.IMAGE_BYTES)
    for entry, image in zip(listed, images, strict=True):
        own_boxes = in_memory.get(id(entry.boxes), entry.boxes)
        yield Entry(entry.name, entry.label, image, own_boxes, entry.copy, entry.is_searched)


def place_boxes(
    entry: Entry, annotation: geometry.Annotation | None, image: Prepared, notes: list[Note]
) -> tuple[list[str], npt.NDArray[np.float32]]:
    if annotation is None or not annotation.shapes:
        return [], np.empty((0, 4), np.float32)
    placed = geometry.normalise_boxes(annotation, image.source_size, image.orientation)
    notes += [Note("boxes_mended", entry.name, reason) for reason in placed.mended]
    notes += [Note("boxes_dropped", entry.name, reason) for reason in placed.dropped]
    return placed.labels, np.array(placed.boxes, np.float32).reshape(-1, 4)


@dataclasses.dataclass
class Tally:
    """The `RecordInfo` of many records, added up."""

    notes: list[Note] = dataclasses.field(default_factory=list)
    labels: collections.Counter[int] = dataclasses.field(default_factory=collections.Counter)
    source_sizes: list[tuple[int, int]] = dataclasses.field(default_factory=list)  # The first few.
    totals: Totals = dataclasses.field(default_factory=Totals)  # Of the images that were decoded.
    finds: list[Find] = dataclasses.field(default_factory=list)

    def count(self, info: RecordInfo) -> None:
        self.notes += info.notes
        for label in info.labels:
            self.labels[label] += 1
        if info.source_size and len(self.source_sizes) < SIZES_SAMPLED:
            self.source_sizes.append(info.source_size)
        if info.sums:
            self.totals.add_image(info.sums)
        if info.find:
            self.finds.append(info.find)

    def add(self, other: Self) -> None:
        self.notes += other.notes
        self.labels.update(other.labels)
        self.source_sizes = (self.source_sizes + other.source_sizes)[:SIZES_SAMPLED]
        self.totals.add(other.totals)
        self.finds += other.finds

    def as_json(self) -> list[Any]:
        labels = list(self.labels.items())
        return [self.notes, labels, self.source_sizes, vars(self.totals), self.finds]

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        notes, labels, sizes, totals, finds = stored
        counter = collections.Counter(dict(labels))
        notes, finds = [Note(*note) for note in notes], [Find(*find) for find in finds]
        return cls(notes, counter, sizes, Totals(**totals), finds)
