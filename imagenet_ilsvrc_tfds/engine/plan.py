"""The order of a split, and where its shards begin: what TFDS's own writer would arrive at."""

import dataclasses
import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence

from imagenet_ilsvrc_tfds.engine.catalog import Entry
from imagenet_ilsvrc_tfds.records import tfrecord


@dataclasses.dataclass(frozen=True)
class Sharding:
    """How a dataset is cut into files."""

    file_format: str
    name: Callable[[str, int, int], str]  # From the split, the index and the number of shards.
    count: Callable[[int, int], int]  # From a split's bytes and records.
    most_bytes: int | None  # Of one shard. None where the count is fixed.


def in_tfds_order(entries: Iterable[Entry], split: str) -> list[Entry]:
    """Sorted by the MD5 of the split's name followed by the record's."""

    def key(entry: Entry) -> bytes:
        salted = split + entry.name.replace("\\", "/")
        return hashlib.md5(salted.encode(), usedforsecurity=False).digest()

    return sorted(entries, key=key)


def shard_ranges(sizes: Sequence[int], sharding: Sharding) -> list[range]:
    """Cuts records of these estimated sizes into shards, none of them empty."""

    def cut(shards: int) -> list[range]:
        shards = min(shards, len(sizes))
        edges = (round(len(sizes) * index / shards) for index in range(shards + 1))
        return list(itertools.starmap(range, itertools.pairwise(edges)))

    def size(shard: range) -> int:
        return sum(sizes[shard.start : shard.stop]) + len(shard) * tfrecord.FRAMING

    total, most = sum(sizes), sharding.most_bytes
    shards = sharding.count(total, len(sizes))
    # TFDS's own count overlooks a `max_shard_size` that is not its default.
    while most and any(len(shard) > 1 and size(shard) > most for shard in cut(shards)):
        shards = max(shards + 1 + shards // 8, total // most)
    return cut(shards)


def stamps(entries: Iterable[Entry]) -> bytes:
    """Changes when an entry, or the size or time of an entry's files does."""
    return "\n".join(["", *map(Entry.stamp, entries)]).encode()
