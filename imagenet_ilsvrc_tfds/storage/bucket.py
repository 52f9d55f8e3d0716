"""The store of gs:// and s3://, through fsspec.

Only its calls for a single object are used, as the others take `*` or `[` in a name for a pattern.
"""

import contextlib
import errno
import io
import itertools
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.storage.bucket_client import request, split
from imagenet_ilsvrc_tfds.storage.stores import REQUESTS_AT_ONCE, Stat, Store

log = logging.getLogger(__name__)

BLOCK = 32 << 20
_READ_AHEAD = 8 << 20
# S3 takes 10,000 parts. We aim at a quarter of that, in case an estimate is far too low.
_PARTS = 2_500
_LARGEST_PART = 5 << 30


class Bucket(Store):
    def open(self, path: str, *, read_ahead: bool = True) -> BinaryIO:
        if not (found := self.stat(path)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        from fsspec.spec import AbstractBufferedFile

        cache = "readahead" if read_ahead else "none"
        file = AbstractBufferedFile(
            self, path, "rb", _READ_AHEAD, cache_type=cache, size=found.size
        )
        return cast(BinaryIO, file)

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        """What fsspec's buffered file calls for its bytes."""
        return self.read_range(path, start, end - start)

    def read_bytes(self, path: str) -> bytes:
        return b"".join(self._blocks(path))

    def read_range(self, path: str, offset: int, size: int) -> bytes:
        if not size:
            return b""
        data = request(path, "read", lambda c: c.cat_file(path, start=offset, end=offset + size))
        if len(data) > size:
            raise DatasetError(
                f"{path}: the server does not serve ranges of it. "
                "Upload it again without `Content-Encoding: gzip`."
            )
        return bytes(data)

    def _blocks(self, path: str) -> Iterator[bytes]:
        for offset in itertools.count(0, BLOCK):
            yield (data := self.read_range(path, offset, BLOCK))
            if len(data) < BLOCK:
                return

    def stat(self, path: str) -> Stat | None:
        with contextlib.suppress(FileNotFoundError):
            return _stat(request(path, "read", lambda client: client.info(path)))
        return None

    def files(self, folder: str) -> dict[str, Stat]:
        found = _listing(folder, lambda client: client.ls(folder, detail=True))
        return {name: stat for name, stat in found.items() if stat}

    def folders(self, folder: str) -> list[str]:
        found = _listing(folder, lambda client: client.ls(folder, detail=True))
        return sorted(name for name, stat in found.items() if not stat)

    def walk(self, folder: str) -> dict[str, int]:
        found = _listing(folder, lambda client: client.find(folder, detail=True).values())
        return {name: stat.size for name, stat in found.items() if stat}

    @contextlib.contextmanager
    def create(
        self, path: str, *, durable: bool = False, expected_size: int = 0
    ) -> Iterator[BinaryIO]:
        block = part_size(expected_size)
        file = request(path, "write", lambda client: client.open(path, "wb", block_size=block))
        try:
            yield cast(BinaryIO, _Upload(file, path))
            request(path, "write", lambda _: file.close(), repeatable=False)
        finally:
            file.closed = True  # Or a part of it would be stored when it is garbage collected.

    def write(self, path: str, data: bytes, *, durable: bool = False) -> None:
        request(path, "write", lambda client: client.pipe_file(path, data))

    def put(self, file: Path, path: str) -> None:
        block = part_size(file.stat().st_size)
        request(path, "write", lambda client: client.put_file(str(file), path, chunksize=block))

    @contextlib.contextmanager
    def local_copy(self, path: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="imagenet-ilsvrc-") as copy:
            copy.writelines(self._blocks(path))
            copy.flush()
            yield Path(copy.name)

    def move(self, path: str, to: str) -> None:
        if not (found := self.stat(path)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        # s3fs copies a large object in parts too, whose size it does not choose by the object's.
        block = part_size(found.size)
        parts = {"block": block} if path.startswith("s3://") and block > BLOCK else {}
        try:
            request(path, "copy", lambda client: client.cp_file(path, to, **parts))
        except NotImplementedError:  # A zonal bucket cannot copy within the server.
            with self.open(path) as file, self.create(to, expected_size=found.size) as copy:
                shutil.copyfileobj(file, copy, BLOCK)
        _delete(path)

    def make_folder(self, folder: str) -> None:
        """An object needs none."""

    def remove_if_empty(self, folder: str) -> None:
        if folder.startswith("gs://") and not self.walk(folder):
            with contextlib.suppress(DatasetError, FileNotFoundError):
                request(folder, "delete", lambda client: client.rmdir(folder))

    def remove(self, paths: Iterable[str]) -> None:
        list(parallel.imap(_delete, paths, REQUESTS_AT_ONCE))

    def tidy(self, folder: str) -> None:
        """Only a GCS bucket with a hierarchical namespace keeps empty folders."""
        if folder.startswith("gs://") and not self.walk(folder):
            for name in self.folders(folder):
                self.tidy(f"{folder}/{name}")
            self.remove_if_empty(folder)


def part_size(expected_size: int) -> int:
    """32 MiB for a file of up to 84 GB, and 128 MiB for one of 335 GB."""
    blocks = max(1, -(-expected_size // (_PARTS * BLOCK)))
    return min(blocks * BLOCK, _LARGEST_PART)


def unfinished_uploads(*folders: str) -> list[dict[str, str]]:
    """S3 keeps, and charges for, the parts sent by a killed process. GCS drops them by itself."""
    scheme, bucket, _ = split(folders[0])
    prefixes = tuple(f"{split(folder)[2]}/" for folder in folders)

    def find(client: Any) -> list[dict[str, str]]:
        uploads: list[dict[str, str]] = []
        page: dict[str, Any] = {"IsTruncated": True}
        while page["IsTruncated"]:
            # Some servers refuse an empty marker, and some take a `Prefix` for a whole key.
            markers = {k: v for k in ("KeyMarker", "UploadIdMarker") if (v := page.get(f"Next{k}"))}
            page = client.call_s3("list_multipart_uploads", Bucket=bucket, **markers)
            uploads += page.get("Uploads", [])
        return [upload for upload in uploads if upload["Key"].startswith(prefixes)]

    if scheme == "s3":
        with _only_warning():
            return list(request(folders[0], "clear unfinished uploads from", find))
    return []


def abort_uploads(folder: str, uploads: list[dict[str, str]]) -> None:
    def abort(client: Any) -> None:
        for upload in uploads:
            with contextlib.suppress(FileNotFoundError):
                client.abort_mpu(split(folder)[1], upload["Key"], upload["UploadId"])

    if uploads:
        with _only_warning():
            request(folder, "clear unfinished uploads from", abort)


@contextlib.contextmanager
def _only_warning() -> Iterator[None]:
    """Uploads that stay behind cost money, but change no result."""
    try:
        yield
    except DatasetError as error:
        log.warning("%s", error)


class _Upload(io.RawIOBase):
    """fsspec's file, with its failures explained."""

    def __init__(self, file: Any, path: str) -> None:
        self._file, self._path = file, path

    def write(self, data: Any) -> int:
        return int(request(self._path, "write", lambda _: self._file.write(data), repeatable=False))

    def tell(self) -> int:
        return int(self._file.tell())


def _delete(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        request(path, "delete", lambda client: client.rm_file(path))


def _listing(folder: str, ask: Callable[[Any], Iterable[Any]]) -> dict[str, Stat | None]:
    """A folder has no `Stat`. The empty objects by which consoles mark a folder are left out."""
    prefix = folder.partition("://")[2].rstrip("/") + "/"
    with contextlib.suppress(FileNotFoundError):
        return {
            info["name"].removeprefix(prefix): _stat(info)
            for info in request(folder, "list", ask)
            if info["name"].startswith(prefix) and not info["name"].endswith("/")
        }
    return {}


def _stat(info: dict[str, Any]) -> Stat | None:
    if info["type"] != "file":
        return None
    modified = info.get("LastModified") or info["mtime"]
    version = str(info.get("ETag") or info.get("generation") or "")
    # Whole seconds: S3 tells fractions in a listing, but not for one object.
    return Stat(info["size"], float(int(modified.timestamp())), zlib.crc32(version.encode()))
