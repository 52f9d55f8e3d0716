"""Paths on any store: reading them, and writing files that appear whole or not at all."""

import contextlib
import os
import shutil
import tempfile
import urllib.parse
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.bucket import Bucket
from imagenet_ilsvrc_tfds.files.bucket_client import SERVICES, split
from imagenet_ilsvrc_tfds.files.disk import Disk
from imagenet_ilsvrc_tfds.files.store import Store

PathLike = str | os.PathLike[str]

_DISK = Disk()
_BUCKET = Bucket()


def is_local(path: PathLike) -> bool:
    return "://" not in os.fspath(path)


def absolute(path: PathLike) -> str:
    text = os.fspath(path)
    if text.startswith(tuple(f"{scheme}:/" for scheme in SERVICES)) and is_local(text):
        raise DatasetError(f"{text}: a slash is missing. Name a bucket by a string, not a Path.")
    if text.startswith("file://"):
        text = urllib.parse.unquote(text.removeprefix("file://").removeprefix("localhost"))
    return os.path.abspath(os.path.expanduser(text)) if is_local(text) else text.rstrip("/")


def store(path: PathLike) -> Store:
    if is_local(path):
        return _DISK
    scheme, bucket, _ = split(os.fspath(path))
    if scheme not in SERVICES or not bucket:
        forms = " or ".join(f"{known}://BUCKET/..." for known in SERVICES)
        raise DatasetError(f"{path}: not a supported place. Give a local path, or {forms}")
    return _BUCKET


def open_binary(path: PathLike) -> BinaryIO:
    return store(path).open(os.fspath(path))


def read_range(path: str, offset: int, size: int) -> bytes:
    return store(path).read_range(path, offset, size)


def read_bytes(path: PathLike) -> bytes:
    return store(path).read_bytes(os.fspath(path))


def temporary_name(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.part"


@contextlib.contextmanager
def whole_file(path: PathLike, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a local name to write to, which becomes `path`. An `OSError` names `path`."""
    nearby = Path(path).parent if is_local(path) else Path(tempfile.gettempdir())
    temporary = temporary_name(scratch or nearby)
    try:
        yield temporary
        store(path).put(temporary, os.fspath(path))
    except OSError as error:
        if error.filename in (None, os.fspath(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def free_space(folder: PathLike) -> int:
    """The free bytes on the disk that holds `folder`, or would hold it."""
    path = Path(absolute(folder))
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def require_space(folder: PathLike, needed: int, purpose: str) -> None:
    free = free_space(folder)
    if needed > free:
        raise DatasetError(
            f"{folder}: too little space {purpose}: about {needed:,} bytes ({size_text(needed)}) "
            f"are needed and {free:,} ({size_text(free)}) are free. "
            "Free some, or choose a folder on another disk."
        )


def size_text(size: int) -> str:
    return str(tqdm.format_sizeof(size, suffix="B"))
