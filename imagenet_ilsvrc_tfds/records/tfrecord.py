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

import google_crc32c

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import appending, storage
from imagenet_ilsvrc_tfds.records.example import Parts
from imagenet_ilsvrc_tfds.records.summary import Summary

FRAMING = 16
_uint32 = struct.Struct("<I").pack
_uint64 = struct.Struct("<Q").pack


def frame(parts: Parts) -> Parts:
    head = _uint64(sum(map(len, parts)))
    return [head, _head_crc(head), *parts, masked_crc(parts)]


def unframe(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The payloads of some whole framed records, checked, each with its CRC field."""
    start = 0
    while start < len(block):
        head = block[start : start + 8]
        end = start + 12 + int.from_bytes(head, "little")
        payload, crc = block[start + 12 : end], block[end : end + 4]
        if masked_crc([payload]) != crc or _head_crc(head) != block[start + 8 : start + 12]:
            raise BadFile("a record fails its checksum")
        yield payload, crc
        start = end + 4


def write(path: Path, records: Iterable[Parts], *, read_soon: bool = False) -> Summary:
    return _write(path, ((framed, framed[-1]) for framed in map(frame, records)), read_soon)


def join(path: Path, blocks: Iterable[bytes], *, read_soon: bool = False) -> Summary:
    """The same as `write`, from runs of records that are framed already."""
    pieces = (([block], b"".join([crc for _, crc in unframe(block)])) for block in blocks)
    return _write(path, pieces, read_soon)


def _write(path: Path, pieces: Iterable[tuple[Parts, bytes]], read_soon: bool) -> Summary:
    """Each piece is some framed records, and their CRC fields."""
    digest = hashlib.sha256()
    count = size = 0
    with appending.opened(path, read_soon=read_soon) as append:
        for parts, crcs in pieces:
            append(parts)
            digest.update(crcs)
            count += len(crcs) // 4
            size += sum(map(len, parts))
    return Summary(count, size - count * FRAMING, size, digest.hexdigest())


def read(path: storage.PathLike, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    """The records from `start` to before `stop`, each checked against its CRC."""
    return (payload for payload, _ in _frames(path, start, stop))


def summarise(path: storage.PathLike, visit: Callable[[bytes], None]) -> Summary:
    digest = hashlib.sha256()
    count = total = 0
    for payload, crc in _frames(path, 0, None):
        visit(payload)
        digest.update(crc)
        count += 1
        total += len(payload)
    return Summary(count, total, total + count * FRAMING, digest.hexdigest())


def _frames(path: storage.PathLike, start: int, stop: int | None) -> Iterator[tuple[bytes, bytes]]:
    where = os.fspath(path)
    with storage.open_binary(path) as file:
        for index in itertools.islice(itertools.count(), stop):
            head = file.read(12)
            if not head:
                return
            if len(head) < 12:
                raise BadFile(f"cut short in record {index}", where)
            if masked_crc([head[:8]]) != head[8:]:
                raise BadFile(f"the length of record {index} fails its checksum", where)
            length = int.from_bytes(head[:8], "little")
            if index < start:
                file.seek(file.tell() + length + 4)
                continue
            payload, crc = file.read(length), file.read(4)
            if len(crc) < 4:
                raise BadFile(f"cut short in record {index}", where)
            if masked_crc([payload]) != crc:
                raise BadFile(f"record {index} fails its checksum", where)
            yield payload, crc


@functools.lru_cache(maxsize=1 << 12)
def _head_crc(head: bytes) -> bytes:
    return masked_crc([head])


def masked_crc(parts: Parts) -> bytes:
    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return _uint32(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
