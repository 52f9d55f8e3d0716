"""Tar archives as folders: a plain one is read in place by offset, a gzipped one in passes."""

import contextlib
import dataclasses
import gzip
import io
import itertools
import math
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, cast

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage, tar_headers
from imagenet_ilsvrc_tfds.files.blobs import (
    ArchiveBlob,
    Blob,
    Container,
    FileBlob,
    MissingBlob,
    PackedBlob,
)
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Link, Member

_NESTED = "packed inside another archive"
_WORTH_COMPRESSING = 256


def open_tar(blob: Blob, keep: tuple[str, ...] = ()) -> Folder:
    """`blob` is a file, or a member of another archive."""
    if isinstance(blob, _ListedTar):
        return blob.folder
    return ArchiveFolder(blob.where, members(blob, keep))


def members(
    blob: Blob, keep: tuple[str, ...] = (), tick: parallel.Tick = lambda size: None
) -> Iterator[Member]:
    """One pass, which also holds in memory the files with the (lower-case) endings `keep`."""
    if isinstance(blob, FileBlob) and is_gzipped(blob):
        # Stamps, and so the digests in built datasets, have a gzip file's time in whole seconds.
        archive = dataclasses.replace(blob, mtime=float(math.floor(blob.mtime)))
        with storage.open_binary(blob.where) as raw, decompressed(raw, blob.where) as file:
            reader = _Pass(file, archive, keep, tick, Gzipped(archive))
            yield from reader.members(0, None, blob.where)
    elif isinstance(blob, FileBlob) or (type(blob) is ArchiveBlob and not is_gzipped(blob)):
        archive, start = (blob, 0) if isinstance(blob, FileBlob) else (blob.archive, blob.offset)
        with storage.open_binary(archive.where) as file:
            yield from _Pass(file, archive, keep, tick).members(start, blob.size, blob.where)
    else:
        yield from _from_memory(blob, keep)


def is_gzipped(blob: FileBlob | ArchiveBlob) -> bool:
    """By its content: browsers decompress downloads and keep their names."""
    return storage.read_range(*blob.place(), len(MAGIC)) == MAGIC


def _from_memory(blob: Blob, keep: tuple[str, ...]) -> Iterator[Member]:
    """A tar whose bytes do not lie in a file as they are. It gives what is kept, or is sparse."""
    if isinstance(blob, MissingBlob):
        raise DatasetError(f"{blob.where}: {blob.reason}. Download or copy the archive again.")
    if not keep and not isinstance(blob, _SparseBlob):
        raise DatasetError(f"{blob.where}: damaged, or {_NESTED}. Unpack the outer one.")
    data = blob.read(limits.LIST_BYTES)
    with contextlib.ExitStack() as stack:
        file: BinaryIO = io.BytesIO(data)
        if packed := data.startswith(MAGIC):
            file = stack.enter_context(decompressed(file, blob.where))
        archive = FileBlob(blob.name, blob.size, blob.where.rpartition("/")[0], 0.0)
        for path, member in _Pass(file, archive, keep, lambda size: None).members(
            0, None, blob.where
        ):
            if not isinstance(member, ArchiveBlob):
                yield path, member
            elif isinstance(blob, _SparseBlob) and type(member) is ArchiveBlob and not packed:
                yield path, blob.part(member)
            else:
                yield path, MissingBlob(member.name, 0, blob.where, _NESTED)


@dataclasses.dataclass
class _Pass:
    file: BinaryIO
    archive: FileBlob
    keep: tuple[str, ...]
    tick: parallel.Tick
    container: "Gzipped | None" = None

    def members(self, start: int, length: int | None, where: str) -> Iterator[Member]:
        for path, offset, size, info in tar_headers.read(self.file, start, length, where):
            if info is None or info.isfile():
                name = path.rpartition("/")[2]
                blob = ArchiveBlob(name, size, self.archive, offset)
                if info and info.issparse():
                    blob = _sparse(blob, info)
                yield path, self._reachable(blob) if self.keep or self.container else blob
                self.tick(size)
            elif info.isdir():
                yield path, None
            elif info.islnk():
                yield path, Link(info.linkname)
            elif info.issym():
                yield path, Link.symbolic(path, info.linkname)
            else:
                yield path, MissingBlob(path, 0, where)

    def _reachable(self, blob: ArchiveBlob) -> Blob:
        """Takes now what would later cost another pass."""
        sparse = self.container and isinstance(blob, _SparseBlob)
        if sparse or (blob.name.lower().endswith(self.keep) and blob.size <= limits.LIST_BYTES):
            blob.check_size(limits.LIST_BYTES)
            data = blob.extract(self.file)
            data = zlib.compress(data, 1) if blob.size > _WORTH_COMPRESSING else data
            return _HeldBlob(blob.name, blob.size, self.archive, blob.offset, data)
        if not self.container:
            return blob
        if blob.name.endswith(".tar"):
            with contextlib.suppress(DatasetError):  # It matters only if the tar is opened.
                inside = ArchiveFolder(blob.where, self.members(blob.offset, blob.size, blob.where))
                return _ListedTar(blob.name, blob.size, self.container, blob.offset, inside)
        return PackedBlob(blob.name, blob.size, self.container, blob.offset)


@dataclasses.dataclass(slots=True)
class _ListedTar(PackedBlob):
    folder: Folder


@dataclasses.dataclass(slots=True)
class _HeldBlob(Blob):
    """Compressed, as there may be 600,000 box files. Its stamp is that of the member."""

    archive: FileBlob
    offset: int
    data: bytes

    @property
    def where(self) -> str:
        return f"{self.archive.where}/{self.name}"

    def stamp(self) -> str:
        return ArchiveBlob(self.name, self.size, self.archive, self.offset).stamp()

    def _fetch(self) -> bytes:
        return zlib.decompress(self.data) if self.size > _WORTH_COMPRESSING else self.data


@dataclasses.dataclass(slots=True)
class _SparseBlob(ArchiveBlob):
    """A file whose runs of zeros `tar -S` left out."""

    pieces: list[tuple[int, int, int]]  # The start in the file, the offset in the tar, the size.

    def __reduce__(self) -> tuple[Any, ...]:
        return _SparseBlob, (self.name, self.size, self.archive, self.offset, self.pieces)

    def extract(self, file: BinaryIO) -> bytes:
        data = bytearray(self.size)
        for start, offset, size in self.pieces:
            file.seek(offset)
            data[start : start + size] = file.read(size)
        return bytes(data)

    def _fetch(self) -> bytes:
        with storage.open_binary(self.archive.where) as file:
            return self.extract(file)

    def part(self, member: ArchiveBlob) -> "_SparseBlob":
        """A member of this file, which is itself a tar."""
        pieces = []
        for start, offset, size in self.pieces:
            low, high = max(start, member.offset), min(start + size, member.offset + member.size)
            if low < high:
                pieces.append((low - member.offset, offset + low - start, high - low))
        first = pieces[0][1] if pieces else self.offset
        return _SparseBlob(member.name, member.size, self.archive, first, pieces)


def _sparse(blob: ArchiveBlob, info: tarfile.TarInfo) -> ArchiveBlob:
    stored: Any = info.sparse
    runs = [(start, size) for start, size in stored if size]
    if runs == [(0, blob.size)]:
        return blob
    offsets = itertools.accumulate((size for _, size in runs), initial=blob.offset)
    pieces = [(start, offset, size) for (start, size), offset in zip(runs, offsets, strict=False)]
    return _SparseBlob(blob.name, blob.size, blob.archive, blob.offset, pieces)


MAGIC = b"\x1f\x8b\x08"


class Gzipped(Container):
    """A member's position is its offset in the decompressed bytes."""

    def run(self, position: int) -> int:
        return 0

    def read(self, members: Sequence[PackedBlob]) -> Iterator[bytes]:
        where = self.file.where
        with storage.open_binary(where) as file, decompressed(file, where) as stream:
            for member in members:
                stream.seek(member.position)
                data = stream.read(member.size)
                if len(data) < member.size:
                    raise EOFError("shorter than when it was listed")
                yield data


@contextlib.contextmanager
def decompressed(file: BinaryIO, where: str) -> Iterator[BinaryIO]:
    """Seek only forward in it: a step back starts again from the first byte."""
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as stream:
            yield cast(BinaryIO, stream)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DatasetError(
            f"{where}: cut or damaged ({error}). Download or copy the archive again."
        ) from None
