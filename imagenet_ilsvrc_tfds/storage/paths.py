"""Paths on any store: reading them, and writing files that appear whole or not at all."""

import contextlib
import os
import posixpath
import re
import shutil
import tempfile
import urllib.parse
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.storage import mounts
from imagenet_ilsvrc_tfds.storage.bucket import Bucket
from imagenet_ilsvrc_tfds.storage.bucket_client import SERVICES, split
from imagenet_ilsvrc_tfds.storage.disk import Disk
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE, Stat, Store

PathLike = str | os.PathLike[str]

PARTIAL_NAME = r"\.[0-9a-f]{32}\.part"  # The pattern of a file that is still being written.
# What file managers leave in any folder that they show, and mounts in place of a deleted open file.
is_litter = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|\.(nfs|fuse_hidden)[0-9a-f]{16,})").fullmatch
_NO_SPACE_CHECK = "IMAGENET_ILSVRC_NO_SPACE_CHECK"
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


def resolved(path: PathLike) -> str:
    """With its links followed."""
    whole = absolute(path)
    return os.path.realpath(whole) if is_local(whole) else whole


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


def stat(path: str) -> Stat | None:
    return store(path).stat(path)


def read_range(path: str, offset: int, size: int) -> bytes:
    return store(path).read_range(path, offset, size)


def read_bytes(path: PathLike) -> bytes:
    return store(path).read_bytes(os.fspath(path))


def readers(folder: str) -> int:
    """How many threads should read small files of this folder."""
    is_remote = not is_local(folder) or mounts.slow_to_seek(str(nearest_folder(folder)))
    return parallel.io_threads(REQUESTS_AT_ONCE) if is_remote else 1


def write(path: str, data: bytes) -> None:
    """The file appears whole or not at all."""
    with tempfile.TemporaryDirectory() as scratch, whole_file(path, Path(scratch)) as temporary:
        temporary.write_bytes(data)


@contextlib.contextmanager
def whole_file(path: str, scratch: Path, keep: Path | None = None) -> Iterator[Path]:
    """Yields a local name to write to, which becomes `path`. An `OSError` names `path`.

    On a disk that name is beside `path`. For a bucket it is in `scratch`, and may be kept there.
    """
    folder = Path(path).parent if is_local(path) else scratch
    folder.mkdir(0o777 if is_local(path) else 0o700, parents=True, exist_ok=True)
    temporary = folder / f".{uuid.uuid4().hex}.part"
    try:
        yield temporary
        store(path).put(temporary, path)
        if keep:
            temporary.rename(keep)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(temporary)):
            error.filename = path
        raise
    finally:
        temporary.unlink(missing_ok=True)


def make_folders(folder: str, names: Iterable[str]) -> None:
    """Makes the folders that files with these paths will lie in."""
    for inner in {posixpath.dirname(name) for name in names}:
        store(folder).make_folder(f"{folder}/{inner}".rstrip("/"))


def move_folder(folder: str, to: str) -> None:
    """`to` must not exist. What another process takes away meanwhile is passed over."""

    def move(name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            store(folder).move(f"{folder}/{name}", f"{to}/{name}")

    if mounts.renames_folder(folder):
        with contextlib.suppress(FileNotFoundError):
            os.rename(folder, to)
        return
    names = store(folder).walk(folder)
    make_folders(to, names)
    list(parallel.imap(move, names, REQUESTS_AT_ONCE))
    store(folder).tidy(folder)


def nearest_folder(path: PathLike) -> Path:
    """The local folder itself, or the one in which it would be made."""
    whole = Path(absolute(path))
    return next(folder for folder in (whole, *whole.parents) if os.path.exists(folder))


def require_writable(folder: str) -> None:
    """Writes nothing, so it cannot tell for a bucket."""
    if not is_local(folder):
        return
    nearest = nearest_folder(folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        cause = "is read-only, or you lack permission" if nearest.is_dir() else "is a file"
        raise DatasetError(
            f"Cannot write to {folder}: {nearest} {cause}. Change that, or choose another folder."
        )


def free_space(folder: PathLike) -> int | None:
    """None if it is not known: some mounts report no free space, however much they have."""
    if not is_local(folder) or os.environ.get(_NO_SPACE_CHECK):
        return None
    return shutil.disk_usage(nearest_folder(folder)).free or None


def require_space(folder: PathLike, needed: int, purpose: str) -> None:
    free = free_space(folder)
    if free is not None and needed > free:
        raise DatasetError(
            f"{folder}: too little space {purpose}: about {needed:,} bytes ({size_text(needed)}) "
            f"are needed and {free:,} ({size_text(free)}) are free. Free some, or choose a folder "
            f"on another disk. If the mount misreports its space, set {_NO_SPACE_CHECK}=1."
        )


def size_text(size: int) -> str:
    return str(tqdm.format_sizeof(size, suffix="B"))
