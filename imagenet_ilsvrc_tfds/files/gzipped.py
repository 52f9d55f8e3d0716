"""`.tar.gz` archives, which can only be read from start to end."""

import contextlib
import gzip
import hashlib
import io
import os
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage, tars
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, MemoryBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Member, open_file

_LIST_SUFFIXES = (".txt", ".csv", ".mat")
_CHUNK = 4 << 20


def unpacked_size(archive: Blob) -> int:
    """An estimate, as gzip keeps the size modulo 4 GiB only. JPEGs shrink by a few percent."""
    return archive.size * 11 // 10


def unpacked_path(archive: Blob, extract_dir: Path) -> Path:
    version = hashlib.sha256(archive.stamp().encode()).hexdigest()[:12]
    return extract_dir / f"{archive.name.split('.')[0]}.{version}.tar"


def unpack(archive: FileBlob, extract_dir: Path) -> FileBlob:
    """Decompresses, once, to one plain tar. No name from the archive is ever written to."""
    target = unpacked_path(archive, extract_dir)
    if target.exists():
        return open_file(target)
    partial = target.with_suffix(".partial")

    def decompress(_: Blob, tick: parallel.Tick) -> None:
        with storage.whole_file(target, partial) as temporary:
            with _decompressed(archive) as stream, temporary.open("wb") as out:
                while chunk := stream.read(_CHUNK):
                    tick(out.write(chunk))
            # The time is part of each image's stamp, so unpacking again must not change it.
            os.utime(temporary, (archive.mtime, archive.mtime))

    extract_dir.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(target.with_suffix(".lock")):
        if not target.exists():  # Another build may have held the lock.
            partial.mkdir(exist_ok=True)
            for leftover in partial.iterdir():
                leftover.unlink()
            size = unpacked_size(archive)
            storage.require_space(extract_dir, size, f"to unpack {archive.name}")
            parallel.run(decompress, [archive], threads=1, title="Unpacking", total=size, unit="B")
            partial.rmdir()
    return open_file(target)


def skim(archive: Blob) -> Folder:
    """Lists the archive in one pass, keeping its lists and tables in memory. Writes nothing."""

    def members(tick: parallel.Tick) -> Iterator[Member]:
        with _decompressed(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for info in tar:
                tick(info.size)
                if not info.isfile():
                    yield info.name, tars.link_or_folder(info)
                    continue
                wanted = info.name.endswith(_LIST_SUFFIXES) and info.size <= limits.LIST_BYTES
                file = tar.extractfile(info) if wanted else None
                name, data = posixpath.basename(info.name), file.read() if file else None
                yield info.name, MemoryBlob(name, info.size, archive.where, data)
            while stream.read(_CHUNK):  # gzip's checksum comes last.
                pass

    def read(_: Blob, tick: parallel.Tick) -> Folder:
        return ArchiveFolder(archive.where, members(tick))

    size = unpacked_size(archive)
    return parallel.run(read, [archive], threads=1, title="Listing", total=size, unit="B")[0]


@contextlib.contextmanager
def _decompressed(archive: Blob) -> Iterator[gzip.GzipFile]:
    on_its_own = isinstance(archive, FileBlob)
    try:
        with (
            storage.open_binary(archive.where)
            if on_its_own
            else io.BytesIO(archive.read(limits.LIST_BYTES)) as file,
            gzip.GzipFile(fileobj=file) as stream,
        ):
            yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise DatasetError(
            f"{archive.where}: cut or damaged ({error}). Download or copy the archive again."
        ) from None
