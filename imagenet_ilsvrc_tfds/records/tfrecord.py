"""TFRecord files. Each record is

    uint64 length | uint32 masked CRC32C of the length | payload | uint32 masked CRC32C of it

in little-endian order. A file's digest is the SHA-256 of its payloads' CRC fields.
"""

import functools
import hashlib
import itertools
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import google_crc32c
import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile, naming
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.index import Indexer
from imagenet_ilsvrc_tfds.records.manifest import Summary
from imagenet_ilsvrc_tfds.storage import appending

FRAMING = 16
_HEAD, CRC_BYTES = 12, 4
_uint32 = struct.Struct("<I").pack
_uint64 = struct.Struct("<Q").pack


class Slices:
    """An open file that is sliced like bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        self._file.seek(part.start)
        return self._file.read(part.stop - part.start)


def frame(parts: Parts) -> Parts:
    head = _uint64(sum(map(len, parts)))
    return [head, _head_crc(head), *parts, masked_crc(parts)]


def write(path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
    digest, indexer = hashlib.sha256(), Indexer()

    def framed_records() -> Iterator[Parts]:
        for parts in parallel.in_bursts(records):
            framed = frame(parts)
            digest.update(framed[-1])
            indexer.add(parts)
            yield framed

    with appending.opened(path, read_soon=read_soon) as append:
        for framed in parallel.in_bursts(framed_records()):
            append(framed)
    return _summary(indexer, digest.hexdigest())


def spans(data: Any, where: str) -> Iterator[tuple[int, int]]:
    """Where each payload starts and ends, in bytes, a memory map or `Slices`."""
    offset, size = 0, len(data)
    for index in itertools.count():
        if offset == size:
            return
        head = data[offset : offset + _HEAD]
        if len(head) == _HEAD and _head_crc(head[:8]) != head[8:]:
            raise BadFile(f"the length of record {index} fails its checksum", where)
        start, offset = offset + _HEAD, offset + int.from_bytes(head[:8], "little") + FRAMING
        if offset > size:
            raise BadFile(f"cut short in record {index}", where)
        yield start, offset - CRC_BYTES


def read(path: storage.PathLike, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    """The records from `start` to before `stop`, each checked against its CRC."""
    return (payload for payload, _ in _checked(os.fspath(path), start, stop))


def offsets(lengths: npt.NDArray[np.uint32]) -> npt.NDArray[np.int64]:
    """Where each record starts, in a file whose payloads have these lengths."""
    framed = lengths.astype(np.int64) + FRAMING
    return np.cumsum(framed) - framed


def read_at(path: str, offset: int, length: int) -> bytes:
    """One record, by one read or request, checked against its CRC."""
    framed = storage.read_range(path, offset, length + FRAMING)
    if len(framed) != length + FRAMING:
        raise BadFile("cut short", path)
    head, payload = _uint64(length), framed[_HEAD:-CRC_BYTES]
    if framed[:_HEAD] != head + _head_crc(head) or framed[-CRC_BYTES:] != masked_crc([payload]):
        raise BadFile("fails its checksum", path)
    return payload


def summarise(path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
    digest, indexer = hashlib.sha256(), Indexer()
    for payload, crc in _checked(os.fspath(path), 0, None):
        visit(payload)
        digest.update(crc)
        indexer.add([payload])
    return _summary(indexer, digest.hexdigest())


def _summary(indexer: Indexer, digest: str) -> Summary:
    count, payload = len(indexer.lengths), sum(indexer.lengths)
    return Summary(count, payload, payload + count * FRAMING, digest, indexer.packed())


def _checked(path: str, first: int, last: int | None) -> Iterator[tuple[bytes, bytes]]:
    with naming(path), storage.open_binary(path) as file:
        data = Slices(file)
        for index, (start, stop) in itertools.islice(enumerate(spans(data, path)), first, last):
            payload, crc = data[start:stop], data[stop : stop + CRC_BYTES]
            if masked_crc([payload]) != crc:
                raise BadFile(f"record {index} fails its checksum", path)
            yield payload, crc


@functools.lru_cache(maxsize=1 << 12)
def _head_crc(head: bytes) -> bytes:
    return masked_crc([head])


def masked_crc(parts: Parts) -> bytes:
    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return _uint32(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
