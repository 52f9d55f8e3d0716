"""The store of a mounted file system, local or not."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import naming
from imagenet_ilsvrc_tfds.storage import mounts
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE, Stat, Store

# Python's default follows `st_blksize`, and so reads 4 MiB of Lustre for each header of a tar.
_BUFFER_BYTES = 4096
_FEW_FOLDERS = 8


class Disk(Store):
    def open(self, path: str, *, read_ahead: bool = True) -> BinaryIO:
        return open(path, "rb", buffering=_BUFFER_BYTES)

    def read_bytes(self, path: str) -> bytes:
        with naming(path), self.open(path) as file:
            return file.read()

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        descriptor = os.open(path, os.O_RDONLY)  # Once per image, so no file object is made.
        try:
            return os.pread(descriptor, size, offset)
        except OSError as error:
            error.filename = path
            raise
        finally:
            os.close(descriptor)

    def read_ranges(self, path: str, ranges: Iterable[tuple[int, int]]) -> list[bytes]:
        with naming(path), self.open(path) as file:
            return [os.pread(file.fileno(), size, offset) for offset, size in ranges]

    def stat(self, path: str) -> Stat | None:
        try:
            found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return described(found, path) if stat.S_ISREG(found.st_mode) else None

    def files(self, folder: str) -> dict[str, Stat]:
        found = {item.name: self.stat(item.path) for item in _items(folder)}
        return {name: about for name, about in found.items() if about}

    def folders(self, folder: str) -> list[str]:
        return sorted(item.name for item in _items(folder) if item.is_dir())

    def walk(self, folder: str) -> dict[str, int]:
        sizes: dict[str, int] = {}
        inner = []
        for item in _items(folder):
            if item.is_dir(follow_symlinks=False):
                inner.append(item)
            else:
                with contextlib.suppress(FileNotFoundError):  # It has gone since the listing.
                    sizes[item.name] = item.stat(follow_symlinks=False).st_size
        # On a network each `stat` is a request, and a tree of class folders has a million.
        is_slow = len(inner) > _FEW_FOLDERS and mounts.slow_to_seek(folder)
        threads = parallel.io_threads(REQUESTS_AT_ONCE) if is_slow else 1
        below = parallel.imap(self.walk, [item.path for item in inner], threads)
        for item, found in zip(inner, below, strict=True):
            for name, size in found.items():
                sizes[f"{item.name}/{name}"] = size
        return sizes

    @contextlib.contextmanager
    def create(
        self, path: str, *, durable: bool = False, expected_size: int = 0
    ) -> Iterator[BinaryIO]:
        self.make_folder(os.path.dirname(path))
        with naming(path), open(path, "wb", buffering=_BUFFER_BYTES) as file:
            yield file
            if durable:
                file.flush()
                sync_open(file.fileno())

    def put(self, file: Path, path: str) -> None:
        sync(file)
        self.move(os.fspath(file), path)

    def local_copy(self, path: str) -> contextlib.AbstractContextManager[Path]:
        return contextlib.nullcontext(Path(path))

    def move(self, path: str, to: str) -> None:
        os.replace(path, to)

    def make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)

    def remove_if_empty(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(folder)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)

    def tidy(self, folder: str) -> None:
        for inner, _, files in os.walk(folder, topdown=False):
            if not files:
                self.remove_if_empty(inner)


def described(found: os.stat_result, path: str) -> Stat:
    """A network file system may give a file a new inode or ctime while nobody touches it."""
    if mounts.of_device(found.st_dev, path).is_network:
        return Stat(found.st_size, found.st_mtime)
    return Stat(
        found.st_size, found.st_mtime, hash((found.st_ino, found.st_ctime_ns)) % 999_999_937
    )


def advise(descriptor: int, offset: int, size: int, advice: str) -> None:
    """A hint for the page cache, on systems that take such hints."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, offset, size, getattr(os, advice))


def sync(path: str | Path) -> None:
    """Waits until a file's bytes, or a folder's list of names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_open(descriptor)
    finally:
        os.close(descriptor)


def sync_open(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # It is not offered.
            raise


def _items(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
