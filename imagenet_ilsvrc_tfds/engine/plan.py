"""Every record's place, decided before any image is read: what TFDS's own writer would choose."""

import array
import collections
import dataclasses
import functools
import hashlib
import importlib.metadata
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, Member
from imagenet_ilsvrc_tfds.records import tfrecord
from imagenet_ilsvrc_tfds.storage import mounts

Indices = npt.NDArray[np.intp]
READ_ORDERS = ("auto", "shuffled", "sequential")
# These packages' versions can change a shard's bytes or pixel sums.
_PACKAGES = (
    *("imagenet-ilsvrc-tfds", "simplejpeg", "pillow", "pi-heif"),
    *("opencv-python-headless", "array-record"),
)


@dataclasses.dataclass(frozen=True)
class Sharding:
    """How a dataset is cut into files."""

    file_format: str
    name: Callable[[str, int, int], str]  # From the split, the index and the number of shards.
    count: Callable[[int, int], int]  # From a split's bytes and records.
    most_bytes: int | None  # Of one shard. None where the count is fixed.


class Shard(NamedTuple):
    name: str
    split: str
    span: range  # Its part of the plan's entries.
    size: int  # An estimate, in bytes.
    fingerprint: str  # Changes with anything that would change the file.


@dataclasses.dataclass
class Plan:
    """Assigns every entry to a shard. The catalog's splits must already be shuffled."""

    catalog: Catalog
    recipe: Recipe
    sharding: Sharding
    skip_bad: bool
    pool: parallel.Pool
    read_order: str = "auto"

    def __post_init__(self) -> None:
        splits = self.catalog.splits
        self.entries = [entry for entries in splits.values() for entry in entries]
        self.shards: list[Shard] = []
        sizes = {split: len(entries) for split, entries in splits.items()}
        source = hashlib.sha256(repr((list(self.catalog.classes), sizes)).encode())
        method = hashlib.sha256(repr((versions(), self.recipe)).encode())
        for split, entries in splits.items():
            first = self.shards[-1].span.stop if self.shards else 0
            estimates = np.fromiter(
                map(self.recipe.estimated_bytes, entries), np.int64, len(entries)
            )
            spans = shard_ranges(estimates, self.sharding)
            for index, span in enumerate(spans):
                part = slice(span.start, span.stop)
                stamps = "\n".join(["", *map(Entry.stamp, entries[part])]).encode()
                source.update(stamps)
                # A copy of the source has the same digest, but does not resume another's work.
                identities = array.array("q", map(Entry.identity, entries[part]))
                (fingerprint := method.copy()).update(stamps + identities.tobytes())
                size = estimates[part].sum() * self.recipe.growth + len(span) * tfrecord.FRAMING
                name = self.sharding.name(split, index, len(spans))
                span = range(first + span.start, first + span.stop)
                self.shards.append(Shard(name, split, span, int(size), fingerprint.hexdigest()))
        self.source_digest = source.hexdigest()

    def entries_of(self, shard: Shard) -> list[Entry]:
        return self.entries[shard.span.start : shard.span.stop]

    @functools.cached_property
    def why_sequential(self) -> str | None:
        """Why the source is read in its own order. None if it is read in that of the shards."""
        if self.read_order == "sequential":
            return "as asked"
        for entry in self.entries:
            blob = entry.image
            if entry.copy:
                return "so that each image is read once for all its copies"
            if not blob.seeks_cheaply:
                if isinstance(blob, Member) and not blob.container.can_seek:
                    return "as its format allows no other order"
                if self.read_order == "auto" and blob.file:
                    return f"as it lies {mounts.slow_to_seek(blob.file.folder)}"
        return None


@functools.cache
def versions() -> dict[str, list[str]]:
    find = importlib.metadata.distributions
    return {name: sorted({found.version for found in find(name=name)}) for name in _PACKAGES}


def in_tfds_order(entries: Sequence[Entry], split: str) -> list[Entry]:
    """Sorted by the MD5 of the split's name followed by the record's."""
    keys = bytearray()
    for entry in entries:
        salted = split + entry.name.replace("\\", "/")
        keys += hashlib.md5(salted.encode(), usedforsecurity=False).digest()
    return list(map(entries.__getitem__, np.argsort(np.frombuffer(keys, "S16"), kind="stable")))


def shard_ranges(sizes: npt.NDArray[np.int64], sharding: Sharding) -> list[range]:
    """Cuts records of these estimated sizes into shards, none of them empty."""

    def cut(shards: int) -> list[range]:
        shards = min(shards, len(sizes))
        edges = (round(len(sizes) * index / shards) for index in range(shards + 1))
        return list(itertools.starmap(range, itertools.pairwise(edges)))

    def size(shard: range) -> int:
        return int(sizes[shard.start : shard.stop].sum()) + len(shard) * tfrecord.FRAMING

    total, most = int(sizes.sum()), sharding.most_bytes
    shards = sharding.count(total, len(sizes))
    # TFDS's own count overlooks a `max_shard_size` that is not its default.
    while most and any(len(shard) > 1 and size(shard) > most for shard in cut(shards)):
        shards = max(shards + 1 + shards // 8, total // most)
    return cut(shards)


def source_order(entries: Sequence[Entry]) -> Indices:
    """The order in which the images are stored: by folder and name, or by archive and offset."""

    def place(blob: Blob) -> tuple[str, str | int]:
        return (blob.folder, blob.name) if isinstance(blob, FileBlob) else blob.place()

    # One folder is sorted at a time: a key for every entry at once would take 200 MB.
    holders: dict[str, array.array[int]] = collections.defaultdict(lambda: array.array("q"))
    for index, entry in enumerate(entries):
        holders[place(entry.image)[0]].append(index)
    indices = (
        index
        for holder in sorted(holders)
        for index in sorted(holders[holder], key=lambda index: place(entries[index].image)[1])
    )
    return np.fromiter(indices, np.intp, len(entries))


def in_source_order(entries: Sequence[Entry]) -> list[Entry]:
    return list(map(entries.__getitem__, source_order(entries)))


def divide(entries: Sequence[Entry], seconds: npt.NDArray[np.float64], parts: int) -> list[slice]:
    """Cuts entries in source order into slices of about equal work, each readable alone.

    A row group, a gzip stream or an image with its copies is not cut, so there may be fewer parts.
    """

    def block(index: int) -> tuple[object, int]:
        blob = entries[index].image
        if isinstance(blob, Member) and not blob.container.can_seek:
            return blob.container.where, blob.container.block(blob.position)
        return blob, 0

    totals, edges = np.cumsum(seconds), [0]
    for part in range(1, parts + 1):
        edge = min(int(np.searchsorted(totals, totals[-1] * part / parts)) + 1, len(entries))
        if edge > edges[-1]:
            while edge < len(entries) and block(edge) == block(edge - 1):
                edge += 1
            edges.append(edge)
    return list(itertools.starmap(slice, itertools.pairwise([*edges[:-1], len(entries)])))
