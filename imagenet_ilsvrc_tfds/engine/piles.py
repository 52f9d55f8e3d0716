"""A pile: finished records that wait for their shards, in the order in which they were made.

    the records, framed as in a TFRecord file
    the index: shard, position and length of each entry, as uint32. A skipped one has length 0
    the tallies by shard, as JSON
    uint64 the index's offset | uint64 the tallies' | uint32 CRC-32 of both

Piles are not flushed to the disk, since most are gone before they would reach it. So a reader
checks every byte, and a damaged pile is dealt again.
"""

import collections
import json
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.engine.tally import Made, Tally
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import blobs, storage
from imagenet_ilsvrc_tfds.records import example, tfrecord

_FOOTER = struct.Struct("<QQI")
_BUFFER_BYTES = 128 << 10
_BLOCK_BYTES = 4 << 20


class Writer:
    """Keeps no file open, as a worker deals onto a hundred piles or more."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._index: list[int] = []
        self._tallies: dict[int, Tally] = collections.defaultdict(Tally)
        self._buffer: list[bytes] = []
        self._size = self._written = 0

    def add(self, shard: int, position: int, made: Made) -> None:
        kept = self._tallies[shard].count(made)
        parts = tfrecord.frame(example.encode(kept)) if kept else []
        length = sum(map(len, parts))
        self._index += shard, position, length
        self._buffer += parts
        self._size += length
        if self._size - self._written >= _BUFFER_BYTES:
            self._flush()

    def close(self) -> None:
        index = np.array(self._index, "<u4").tobytes()
        tallies = json.dumps({shard: t.as_json() for shard, t in self._tallies.items()}).encode()
        footer = _FOOTER.pack(self._size, self._size + len(index), zlib.crc32(index + tallies))
        self._buffer += index, tallies, footer
        self._flush()

    def _flush(self) -> None:
        with open(self.file, "ab") as file:
            file.write(b"".join(self._buffer))
        self._buffer, self._written = [], self._size


class Pile(NamedTuple):
    file: str
    rows: npt.NDArray[np.int64]  # Shard, position, length, offset.
    tallies: dict[str, list[object]]


def read(file: Path) -> Pile:
    path, end = os.fspath(file), file.stat().st_size - _FOOTER.size
    blobs.announce(path, 0, 0)  # All of it, in one run: the records are then taken out of order.
    if end > 0:
        index_at, tallies_at, crc = _FOOTER.unpack(storage.read_range(path, end, _FOOTER.size))
        if index_at < tallies_at < end:
            data = storage.read_range(path, index_at, end - index_at)
            if zlib.crc32(data) == crc:
                index = np.frombuffer(data[: tallies_at - index_at], "<u4").reshape(-1, 3)
                offsets = np.cumsum(index[:, 2], dtype=np.int64) - index[:, 2]
                tallies = json.loads(data[tallies_at - index_at :])
                return Pile(path, np.column_stack([index, offsets]), tallies)
    raise BadFile("its index is damaged", path)


def is_sound(file: Path) -> bool:
    try:
        for _, _, length, offset in read(file).rows.tolist():
            list(tfrecord.unframe(storage.read_range(os.fspath(file), offset, length)))
    except BadFile:
        return False
    return True


def tally(piles: Sequence[Pile], shard: int) -> Tally:
    total = Tally()
    for pile in piles:
        if stored := pile.tallies.get(str(shard)):
            total.add(Tally.from_json(stored))
    return total


def blocks(piles: Sequence[Pile], shard: int, entries: int) -> Iterator[bytes]:
    """A shard's framed records, in order. Those that lie together come together."""
    own = [pile.rows[pile.rows[:, 0] == shard] for pile in piles]
    source = np.repeat(np.arange(len(piles)), list(map(len, own)))
    rows = np.column_stack([np.concatenate(own), source])
    _, positions, lengths, offsets, source = rows[np.argsort(rows[:, 1])].T
    if not np.array_equal(positions, np.arange(entries)):
        raise BadFile("the piles do not hold each record once")
    apart = np.diff(source) | (np.diff(offsets) - lengths[:-1]) | np.diff(offsets // _BLOCK_BYTES)
    starts = np.concatenate([[0], np.flatnonzero(apart) + 1])
    runs = np.column_stack([source[starts], offsets[starts], np.add.reduceat(lengths, starts)])
    for pile, offset, length in runs.tolist():
        yield storage.read_range(piles[pile].file, offset, length)
