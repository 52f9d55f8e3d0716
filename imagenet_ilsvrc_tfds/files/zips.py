"""The members of a zip archive, which are read in place.

A zip ends with a directory of its members, and then a record that gives the directory's size.
`zipfile` keeps half a kilobyte per member, of which Kaggle's has two million, so the directory is
read here, one entry at a time.
"""

import stat
import struct
from collections.abc import Iterator
from typing import BinaryIO

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import FileBlob, ZipBlob
from imagenet_ilsvrc_tfds.files.folders import Link, Member

# Signature, flags, method, CRC, packed size, size, lengths of name, extra and comment, mode, offset
_ENTRY = struct.Struct("<4s4xHH4xIIIHHH6xHI")
# Each ends with the directory's size and offset. The 64-bit one is followed by its locator.
_END, _END_64 = struct.Struct("<12xII2x"), struct.Struct("<40xQQ20x")
_LONGEST_COMMENT = 0xFFFF
_IN_EXTRA = 0xFFFFFFFF
_STORED, _DEFLATED = 0, 8
_ENCRYPTED = 0x1
_LINK_BYTES = 1 << 20


def members(archive: FileBlob, tick: parallel.Tick) -> Iterator[Member]:
    try:
        with storage.open_binary(archive.where) as file:
            yield from _members(archive, file, tick)
    except (ValueError, struct.error) as error:
        raise DatasetError(
            f"{archive.where}: cut or damaged ({error}). Download or copy the archive again."
        ) from None


def _directory(archive: FileBlob) -> tuple[int, int, int]:
    """Its start, its size, and how many bytes were put before the archive."""
    first = max(0, archive.size - _LONGEST_COMMENT - _END.size - _END_64.size)
    tail = storage.read_range(archive.where, first, archive.size - first)
    end = tail.rfind(b"PK\5\6", 0, len(tail) - _END.size + 4)
    if end < 0:
        raise ValueError("it does not end as a zip does")
    size, offset = _END.unpack_from(tail, end)
    if end >= _END_64.size and tail.startswith(b"PK\6\6", end - _END_64.size):
        end -= _END_64.size
        size, offset = _END_64.unpack_from(tail, end)
    start = first + end - size
    if start < offset:
        raise ValueError("bytes are missing before its directory")
    return start, size, start - offset


def _members(archive: FileBlob, file: BinaryIO, tick: parallel.Tick) -> Iterator[Member]:
    start, left, shift = _directory(archive)
    file.seek(start)
    while left > 0:
        signature, flags, method, crc, packed, size, named, extra, comment, mode, offset = (
            _ENTRY.unpack(file.read(_ENTRY.size))
        )
        if signature != b"PK\1\2":
            raise ValueError("its directory is broken")
        rest = file.read(named + extra + comment)
        left -= _ENTRY.size + named + extra + comment
        path = _path(rest[:named])
        if path.endswith("/"):
            yield path, None
            continue
        if flags & _ENCRYPTED or method not in (_STORED, _DEFLATED):
            raise DatasetError(
                f"{archive.where}: {path} is encrypted or has an unusual compression. Unzip it."
            )
        if _IN_EXTRA in (size, packed, offset):
            size, packed, offset = _widened(rest[named : named + extra], size, packed, offset)
        tick(packed)
        name = path.rpartition("/")[2]
        blob = ZipBlob(name, size, archive, offset + shift, packed, method == _DEFLATED, crc)
        if stat.S_ISLNK(mode):
            yield path, Link.symbolic(path, _path(blob.read(_LINK_BYTES)))
        else:
            yield path, blob


def _path(raw: bytes) -> str:
    """macOS and Linux write UTF-8 without always saying so."""
    try:
        return raw.decode().replace("\\", "/")
    except UnicodeDecodeError:
        return raw.decode("cp437").replace("\\", "/")


def _widened(extra: bytes, *numbers: int) -> list[int]:
    """Those that did not fit in 32 bits are, in the same order, in the extra field of kind 1."""
    while (field := struct.unpack_from("<HH", extra))[0] != 1:
        extra = extra[4 + field[1] :]
    wide = iter(struct.unpack_from(f"<{numbers.count(_IN_EXTRA)}Q", extra, 4))
    return [next(wide) if number == _IN_EXTRA else number for number in numbers]
