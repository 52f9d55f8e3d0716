"""The members of a zip archive, which are read in place.

A zip ends with a directory of its members, and then a record that gives the directory's size.
`zipfile` keeps half a kilobyte per member, of which Kaggle's has two million, so the directory is
read here, one entry at a time.
"""

import array
import contextlib
import posixpath
import stat
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files.blobs import Container, FileBlob, Member, damaged
from imagenet_ilsvrc_tfds.files.folders import Item, Link

# Signature, flags, method, CRC, packed size, size, lengths of name, extra and comment, mode, offset
_ENTRY = struct.Struct("<4s4xHH4xIIIHHH6xHI")
# Each has the directory's entries, size and offset. The 64-bit one is followed by its locator.
_END, _END_64 = struct.Struct("<10xHII2x"), struct.Struct("<32xQQQ20x")
_LONGEST_COMMENT = 0xFFFF
_IN_EXTRA = 0xFFFFFFFF
_STORED, _DEFLATED = 0, 8
_ENCRYPTED = 0x1
_LINK_BYTES = 1 << 20
_MOST_COMPARED = 100
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class Zip(Container):
    """A member's position is that of its local header.

    Its details are one number, to save memory: 32 bits of CRC, one for deflate, the packed size.
    """

    def stamp(self, member: Member) -> str:
        return f"{member.size} {crc(member)} {self.mtime.hex()}"

    def extract(self, file: Any, member: Member) -> bytes:
        packed_size, deflated = divmod(member.details >> 32, 2)
        with contextlib.suppress(zlib.error, ValueError, OverflowError, struct.error):
            if _path(_local_path(file, member.position)).rpartition("/")[2] == member.name:
                data: bytes = file.read(min(packed_size, 2 * member.size + 1024))
                if deflated:
                    data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, member.size + 1)
                if (len(data), zlib.crc32(data)) == (member.size, crc(member)):
                    return data
        raise BadFile("damaged inside the zip", member.where)


def crc(member: Member) -> int:
    return int(member.details) & 0xFFFFFFFF


def items(archive: FileBlob, tick: parallel.Tick) -> Iterator[Item]:
    try:
        with archive.opened() as file:
            yield from _items(archive, file, tick)
    except (ValueError, OverflowError, struct.error) as error:
        raise damaged(archive, error) from None


def _local_path(file: BinaryIO, position: int) -> bytes:
    """Reads a local header, which repeats the member's path, up to the member's bytes."""
    file.seek(position)
    named, extra = struct.unpack("<26xHH", file.read(30))
    return file.read(named + extra)[:named]


def _directory(archive: FileBlob) -> tuple[int, int, int, int]:
    """Its start, its size, how many bytes were put before the archive, and its entries."""
    first = max(0, archive.size - _LONGEST_COMMENT - _END.size - _END_64.size)
    tail = storage.read_range(archive.where, first, archive.size - first)
    end = tail.rfind(b"PK\5\6", 0, len(tail) - _END.size + 4)
    if end < 0:
        raise ValueError("it does not end as a zip does")
    entries, size, offset = _END.unpack_from(tail, end)
    if end >= _END_64.size and tail.startswith(b"PK\6\6", end - _END_64.size):
        end -= _END_64.size
        entries, size, offset = _END_64.unpack_from(tail, end)
    start = first + end - size
    if start < offset:
        raise ValueError("bytes are missing before its directory")
    return start, size, start - offset, entries


def _items(archive: FileBlob, file: BinaryIO, tick: parallel.Tick) -> Iterator[Item]:
    container = Zip(archive)
    hashes, positions, checksums = array.array("q"), array.array("q"), array.array("I")
    shapes: dict[bytes, int | None] = {}  # Each with the member that alone has it.
    start, left, shift, stated = _directory(archive)
    entries = 0
    file.seek(start)
    while left > 0:
        signature, flags, method, checksum, packed, size, named, extra, comment, mode, offset = (
            _ENTRY.unpack(file.read(_ENTRY.size))
        )
        if signature != b"PK\1\2":
            raise ValueError("its directory is broken")
        rest = file.read(named + extra + comment)
        entries += 1
        left -= _ENTRY.size + named + extra + comment
        path = _path(rest[:named])
        if path.endswith("/") and not size:
            yield path, None
            continue
        if flags & _ENCRYPTED or method not in (_STORED, _DEFLATED):
            raise DatasetError(
                f"{archive.where}: {path} is encrypted or has an unusual compression. Unzip it."
            )
        if _IN_EXTRA in (size, packed, offset):
            size, packed, offset = _widened(rest[named : named + extra], size, packed, offset)
        if offset + shift >= start:
            raise ValueError(f"{path} lies outside it")
        tick(packed)
        shape = rest[:named].translate(_DIGITS_AS_ZEROS)
        shapes[shape] = None if shape in shapes else len(hashes)
        hashes.append(_hash(path))
        positions.append(offset + shift)
        checksums.append(checksum)
        details = packed << 33 | (method == _DEFLATED) << 32 | checksum
        blob = Member(path.rpartition("/")[2], size, container, offset + shift, details)
        yield path, Link(_path(blob.read(_LINK_BYTES)), False) if stat.S_ISLNK(mode) else blob
    if entries % 0x10000 != stated % 0x10000 and stated != 0xFFFF:
        raise ValueError(f"its directory has {entries:,} entries, and should have {stated:,}")
    # The directory has no checksum, and a member whose name is damaged may never be read. So a
    # name that repeats, or is unlike all others but for its digits, is held to its local header.
    ordered = np.sort(hashes)
    repeated = set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
    odd = [index for index in shapes.values() if index is not None][:_MOST_COMPARED]
    firsts: dict[int, int] = {}
    for index in odd + [index for index, value in enumerate(hashes) if value in repeated]:
        local = _path(_local_path(file, positions[index]))
        if _hash(local) != hashes[index]:
            raise ValueError(f"its directory has another name for {local!r}")
        if checksums[firsts.setdefault(hashes[index], index)] != checksums[index]:
            raise DatasetError(
                f"{archive.where} has two different files at {local}, perhaps spelt with / and "
                "with \\. One would be lost. Rename it in the zip, or pack the folder again."
            )


def _hash(path: str) -> int:
    """The same for `x/1.jpg`, `./x/1.jpg` and `x//1.jpg`, which unpack to one place."""
    is_plain = "./" not in path and "//" not in path and not path.startswith("/")
    return hash(path if is_plain else posixpath.normpath(path).lstrip("/"))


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
