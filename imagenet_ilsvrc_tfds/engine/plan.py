"""The order of a split, and where its shards begin: what TFDS's own writer would arrive at."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence

from tensorflow_datasets.core.utils import shard_utils

from imagenet_ilsvrc_tfds.engine.catalog import Entry


def in_tfds_order(entries: Iterable[Entry], split: str) -> list[Entry]:
    """Sorted by the MD5 of the split's name followed by the record's."""

    def key(entry: Entry) -> bytes:
        salted = split + entry.name.replace("\\", "/")
        return hashlib.md5(salted.encode(), usedforsecurity=False).digest()

    return sorted(entries, key=key)


def shard_ranges(sizes: Sequence[int], config: shard_utils.ShardConfig) -> list[range]:
    """Cuts records of these estimated sizes into shards, none of them empty."""
    ends = list(itertools.accumulate(sizes, initial=0))

    def cut(shards: int) -> list[range]:
        boundaries = shard_utils.get_shard_boundaries(len(sizes), min(shards, len(sizes)))
        return list(itertools.starmap(range, itertools.pairwise([0, *boundaries])))

    def too_large(shard: range) -> bool:
        size = ends[shard.stop] - ends[shard.start] + len(shard) * config.overhead
        return len(shard) > 1 and size > config.max_shard_size

    shards = config.get_number_shards(ends[-1], len(sizes))
    # TFDS's own count overlooks a `max_shard_size` that is not its default.
    while not config.num_shards and any(map(too_large, cut(shards))):
        shards = max(shards + 1 + shards // 8, ends[-1] // config.max_shard_size)
    return cut(shards)


def fingerprint(about: str, entries: Iterable[Entry]) -> str:
    """Changes when `about`, an entry, or the size or time of an entry's files does."""
    digest = hashlib.sha256(about.encode())
    for entry in entries:
        digest.update(f"\n{entry.stamp()}".encode())
    return digest.hexdigest()
