"""The headers of a tar, read from front to back, so that it may be a stream.

A tar is a run of 512-byte headers, each followed by its file padded to 512 bytes, and ends with
blocks of zeros. `tarfile` takes 30 microseconds per header and ends quietly on a cut archive, so
plain headers are read here and only the others are left to it.
"""

import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

from imagenet_ilsvrc_tfds.errors import DatasetError

_BLOCK = 512
_END = bytes(_BLOCK)
_ONLY_TIMES = re.compile(rb"(\d+ [acm]time=[-\d.]+\n)+\0*")
# tar pads an archive to whole records of `-b` blocks. Zeros that no usual record size explains
# are space that a downloader reserved and never filled.
_ALWAYS_PADDING = 128 << 10
_RECORD_BLOCKS = [1 << n for n in range(8, 17)] + [
    digit * unit for digit in range(1, 10) for unit in (100, 1000, 10_000)
]

# A path, where its bytes start, their number, and the details unless it is a plain file.
Header = tuple[str, int, int, tarfile.TarInfo | None]


def read(file: BinaryIO, start: int, length: int | None, where: str) -> Iterator[Header]:
    """The caller may read a member's bytes before it asks for the next header."""

    def broken(problem: str) -> DatasetError:
        return DatasetError(f"{where}: {problem}. Download or copy the archive again.")

    offset = start
    while length is None or offset + _BLOCK <= start + length:
        file.seek(offset)
        header = file.read(_BLOCK)
        if len(header) < _BLOCK:
            break
        if header == _END:
            if not _is_padding(file, offset - start, length):
                raise broken(f"incomplete: zeros stand at byte {offset:,} in place of a header")
            return
        kind, name, size = _plain(header)
        following = offset + _BLOCK + size + -size % _BLOCK
        if kind == tarfile.XHDTYPE and 0 < size <= _BLOCK:
            header += file.read(_BLOCK)
            if _ONLY_TIMES.fullmatch(header, _BLOCK):
                offset = following
                continue
        if kind == tarfile.REGTYPE:
            yield name, offset + _BLOCK, size, None
        else:
            try:
                tar = tarfile.TarFile(fileobj=cast(BinaryIO, _Replay(header, file)))
                info, following = tar.next(), tar.offset
            except (tarfile.TarError, ValueError, IndexError):
                info = None
            if info is None or following <= offset:
                raise broken(f"cut, damaged or not a plain tar at byte {offset:,}")
            yield info.name, info.offset_data, info.size, info
        offset = following
    raise broken("cut short" if length is None else f"cut short after {length:,} bytes")


def _plain(header: bytes) -> tuple[bytes | None, str, int]:
    """The type, name and size. No type, unless the name is short and the checksum right."""
    try:
        size = int(header[124:136].rstrip(b"\0"), 8)
        checksum = int(header[148:156].rstrip(b"\0 "), 8)
        name = header[:100].partition(b"\0")[0].decode()
    except ValueError:
        return None, "", 0
    # The checksum counts its own field as eight spaces. Adler-32's low half is a quick sum.
    summed = (zlib.adler32(header, 0) & 0xFFFF) - sum(header[148:156]) + 8 * ord(" ")
    is_plain = not header[345] and size >= 0 and (checksum - summed) % 65521 == 0
    return header[156:157] if is_plain else None, name, size


def _is_padding(file: BinaryIO, content: int, length: int | None) -> bool:
    """Reads on from the first block of zeros, which follows `content` bytes."""
    most = (max(_RECORD_BLOCKS) + 2) * _BLOCK
    if length is not None and length - content > most:
        return False
    rest = file.read(most if length is None else length - content - _BLOCK)
    blocks, odd = divmod(content + _BLOCK + len(rest), _BLOCK)
    return rest.count(0) == len(rest) and (
        len(rest) <= _ALWAYS_PADDING
        or (not odd and any(blocks % n == 0 and len(rest) <= n * _BLOCK for n in _RECORD_BLOCKS))
    )


class _Replay:
    """A stream with its last bytes put back."""

    def __init__(self, again: bytes, file: BinaryIO) -> None:
        self._again, self._file = io.BytesIO(again), file
        self._position = file.tell() - len(again)

    def read(self, size: int) -> bytes:
        data = self._again.read(size)
        data += self._file.read(size - len(data))
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position
