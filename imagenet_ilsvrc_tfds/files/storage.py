"""Files and folders that appear whole or not at all, and reads that work on any file system."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from etils import epath
from tqdm import tqdm

from imagenet_ilsvrc_tfds.errors import DatasetError


def is_local(path: epath.PathLike) -> bool:
    return "://" not in os.fspath(path)


def absolute(path: epath.PathLike) -> str:
    text: str = os.fspath(path)
    return os.path.abspath(os.path.expanduser(text)) if is_local(text) else text


def open_binary(path: epath.PathLike, buffering: int = -1) -> BinaryIO:
    if is_local(path):
        return open(path, "rb", buffering=buffering)
    return cast(BinaryIO, epath.Path(path).open("rb"))


def read_range(path: str, offset: int, size: int) -> bytes:
    """Up to `size` bytes. This runs once per image, so a local read makes no file object."""
    if "://" in path:
        with open_binary(path) as file:
            file.seek(offset)
            return file.read(size)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, size, offset)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Waits until a file's bytes, or a folder's list of names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def whole_file(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a temporary name to write to, which becomes `path` once it is on the disk."""
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}.part"
    try:
        yield temporary
        flush(temporary)
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, os.fspath(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def free_space(folder: epath.PathLike) -> int:
    """The free bytes on the disk that holds `folder`, or would hold it."""
    path = Path(absolute(folder))
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def require_space(folder: epath.PathLike, needed: int, purpose: str) -> None:
    free = free_space(folder)
    if needed > free:
        raise DatasetError(
            f"{folder}: too little space {purpose}: about {needed:,} bytes ({size_text(needed)}) "
            f"are needed and {free:,} ({size_text(free)}) are free. "
            "Free some, or choose a folder on another disk."
        )


def size_text(size: int) -> str:
    return str(tqdm.format_sizeof(size, suffix="B"))
