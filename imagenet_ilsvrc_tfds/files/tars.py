"""Tar archives as folders: a plain one is read in place by offset, a gzipped one in passes."""

import contextlib
import gzip
import math
import os
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, ClassVar, Self, cast

from imagenet_ilsvrc_tfds import limits, parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import (
    Blob,
    Container,
    FileBlob,
    Member,
    MemoryBlob,
    MissingBlob,
    damaged,
)
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Item, Link
from imagenet_ilsvrc_tfds.files.listings import Listings, SavedRow

_GZIP_MAGIC = b"\x1f\x8b\x08"
_GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
_WORTH_COMPRESSING = 256
# tar pads an archive to whole records of `-b` blocks. Zeros that no usual record size explains
# are space that a downloader reserved and never filled.
_ALWAYS_PADDING = 128 << 10
_RECORD_BLOCKS = [1 << n for n in range(8, 17)] + [
    digit * unit for digit in range(1, 10) for unit in (100, 1000, 10_000)
]
# The header of a regular file (type 0) or a folder (type 5) whose name needs no prefix.
_PLAIN_HEADER = re.compile(
    rb"(?s)(?P<name>.{100}).{24}(?P<size>[0-7]{11})[\0 ].{12}"
    rb"(?P<checksum>[0-7]{6})\0 (?P<type>[05]).{188}\0.{166}"
).fullmatch


class Tar(Container):
    """A member's details are None, or `{"sparse": pieces}`, or `{"rows": its own listing}`."""

    def extract(self, file: Any, member: Member) -> bytes:
        if not (member.details and "sparse" in member.details):
            return super().extract(file, member)
        data = bytearray(member.size)  # `tar -S` left its runs of zeros out.
        file.seek(member.position)
        for start, size in member.details["sparse"]:
            data[start : start + size] = file.read(size)
        return bytes(data)


class GzippedTar(Tar):
    """Positions count the decompressed bytes. A step back starts again from the first."""

    SEEKABLE: ClassVar = False

    @property
    def mtime(self) -> float:
        return float(math.floor(super().mtime))  # As in the digests of built datasets.

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        try:
            with self.blob.opened() as file, gzip.GzipFile(fileobj=file, mode="rb") as stream:
                yield stream
        except _GZIP_ERRORS as error:
            raise damaged(self.blob, error) from None


def open_tar(blob: Blob, keep: tuple[str, ...] = (), listings: Listings = Listings()) -> Folder:
    return ArchiveFolder(blob.where, items(blob, keep, listings))


def items(
    blob: Blob,
    keep: tuple[str, ...],
    listings: Listings,
    tick: parallel.Tick = lambda size: None,
) -> Iterator[Item]:
    """One pass, which also holds in memory the files with the (lower-case) endings `keep`.

    `blob` is a file, or a member of another archive.
    """
    if isinstance(blob, MissingBlob):
        raise DatasetError(f"{blob.where}: {blob.reason}. Download or copy the archive again.")
    if isinstance(blob, Member) and is_listed(blob):
        return _items(blob.container, blob.details["rows"])
    container, start = GzippedTar(blob) if is_gzipped(blob) else Tar(blob), 0
    if container.SEEKABLE and isinstance(blob, Member) and _is_plain_range(blob):
        container, start = cast(Tar, blob.container), blob.position

    def scan() -> Iterator[SavedRow]:
        with container.opened() as file:
            length = blob.size if container.SEEKABLE else None
            yield from _rows(container, file, blob, start, length, keep, tick)

    return _items(container, scan() if container.seeks_cheaply else listings.of(blob, keep, scan()))


def is_gzipped(blob: Blob) -> bool:
    """By its content: browsers decompress downloads and keep their names."""
    if isinstance(blob, FileBlob) or _is_plain_range(blob):
        return storage.read_range(*blob.place(), len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return blob.read(limits.LIST_BYTES).startswith(_GZIP_MAGIC)


def is_listed(blob: object) -> bool:
    """A tar inside a .tar.gz is listed along with that, to save a pass."""
    return isinstance(blob, Member) and isinstance(blob.details, dict) and "rows" in blob.details


def _is_plain_range(blob: Blob) -> bool:
    in_a_tar = isinstance(blob, Member) and type(blob.container) is Tar and not blob.details
    return in_a_tar and isinstance(cast(Member, blob).container.blob, FileBlob)


def _items(container: Container, rows: Iterable[SavedRow]) -> Iterator[Item]:
    for path, kind, *more in rows:
        name = path.rpartition("/")[2]
        if kind == "file":
            size, position, details, data = more
            member = Member(name, size, container, position, details)
            if data is None:
                yield path, member
            else:
                yield path, MemoryBlob(name, size, container.where, data, member.stamp())
        elif kind == "link":
            yield path, Link(*more)
        else:
            yield path, None if kind == "folder" else MissingBlob(path, 0, container.where)


def _rows(
    container: Tar,
    file: BinaryIO,
    blob: Blob,
    start: int,
    length: int | None,
    keep: tuple[str, ...],
    tick: parallel.Tick,
) -> Iterator[SavedRow]:
    for info in _headers(file, blob, start, length, container.can_seek):
        if not info.isfile():
            if info.islnk() or info.issym():
                yield [info.name, "link", info.linkname, info.islnk()]
            else:
                yield [info.name, "folder" if info.isdir() else "other"]
            continue
        name = info.name.rpartition("/")[2]
        details: Any = {"sparse": info.sparse} if info.issparse() else None
        member, data = Member(name, info.size, container, info.offset_data, details), None
        if keep and name.lower().endswith(keep) and info.size <= limits.LIST_BYTES:
            data = container.extract(file, member)
            if info.size > _WORTH_COMPRESSING:  # There may be 600,000 box files.
                data = min(data, zlib.compress(data, 1), key=len)
        elif name.endswith(".tar") and not container.SEEKABLE and not details:
            with contextlib.suppress(DatasetError):  # It matters only if that tar is opened.
                inner = _rows(container, file, member, member.position, info.size, keep, tick)
                details = {"rows": list(inner)}
        yield [info.name, "file", info.size, info.offset_data, details, data]
        tick(0 if details and "rows" in details else info.size)


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a cut or damaged header for the archive's end. This makes it an error."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise ValueError(error) from None


def _headers(
    file: BinaryIO, blob: Blob, start: int, length: int | None, can_seek: bool
) -> Iterator[tarfile.TarInfo]:
    """Reads forward only, so the caller may read a member before it asks for the next."""
    end, offset = math.inf if length is None else start + length, start
    try:
        while can_seek and (plain := _plain_header(file, offset)):
            following = plain.offset_data + plain.size + -plain.size % tarfile.BLOCKSIZE
            if following >= end:
                raise ValueError("a member does not fit in it")
            offset = following
            yield plain
        file.seek(offset)
        archive = tarfile.TarFile(fileobj=file, tarinfo=_StrictHeader)
        while info := archive.next():
            if not offset < archive.offset < end or info.size < 0:
                raise ValueError("a member does not fit in it")
            offset = archive.offset
            archive.members.clear()  # type: ignore[attr-defined]
            yield info
    except (tarfile.TarError, ValueError, IndexError, OverflowError) as error:
        raise damaged(blob, f"{error}, at byte {offset - start:,} of the tar") from None
    if not _is_padding(file, offset - start, length):
        raise damaged(blob, f"zeros stand at byte {offset - start:,} in place of a header")


def _plain_header(file: BinaryIO, offset: int) -> tarfile.TarInfo | None:
    """ILSVRC's tars have no other kind. With `tarfile`, these took a sixth of a build's time."""
    file.seek(offset)
    header = file.read(tarfile.BLOCKSIZE)
    if not (fields := _PLAIN_HEADER(header)):
        return None
    checksum = sum(header) - sum(header[148:156]) + 8 * ord(" ")  # Its own bytes count as spaces.
    info = tarfile.TarInfo(os.fsdecode(fields["name"].partition(b"\0")[0]).rstrip("/"))
    info.type, info.size = fields["type"], int(fields["size"], 8)
    info.offset_data = offset + tarfile.BLOCKSIZE
    is_sound = checksum == int(fields["checksum"], 8) and not (info.isdir() and info.size)
    return info if is_sound else None


def _is_padding(file: BinaryIO, content: int, length: int | None) -> bool:
    """Reads on from the first block of zeros, which follows `content` bytes."""
    block = tarfile.BLOCKSIZE
    most = (max(_RECORD_BLOCKS) + 2) * block
    if length is not None and length - content > most:
        return False
    rest = file.read(most if length is None else length - content - block)
    blocks, odd = divmod(content + block + len(rest), block)
    return rest.count(0) == len(rest) and (
        len(rest) <= _ALWAYS_PADDING
        or (not odd and any(blocks % n == 0 and len(rest) <= n * block for n in _RECORD_BLOCKS))
    )
