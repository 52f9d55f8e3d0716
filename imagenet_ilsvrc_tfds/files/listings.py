"""Listings that cost a full read of their file are saved, so that a resumed build skips them."""

import base64
import dataclasses
import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.files.blobs import Blob

_VERSION = 1  # Of the rows' meaning.
SavedRow = list[Any]  # Its values are bytes, or what JSON can hold.


@dataclasses.dataclass(frozen=True)
class Listings:
    folder: str | None = None  # None saves nothing.

    def of(self, blob: Blob, settings: object, rows: Iterator[SavedRow]) -> Iterator[SavedRow]:
        """The saved rows of this very file, listed with these settings, or else `rows`."""
        if not self.folder or not blob.file:
            return rows
        key = repr(
            (blob.where, blob.stamp(), blob.file.mtime, blob.file.identity, settings, _VERSION)
        )
        path = f"{self.folder}/{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.gz"
        if not (saved := read_gzipped(path)):
            return _saving(rows, path)
        lines = io.BytesIO(saved)
        return map(json.JSONDecoder(object_hook=_decode).decode, map(bytes.decode, lines))


def read_gzipped(path: str) -> bytes:
    """A work file, with gzip as its checksum. It is empty if it is missing or damaged."""
    try:
        return gzip.decompress(storage.read_bytes(path))
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        return b""


def _saving(rows: Iterator[SavedRow], path: str) -> Iterator[SavedRow]:
    packed, encode = io.BytesIO(), json.JSONEncoder(default=_encode).encode
    with io.BufferedWriter(gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1)) as lines:
        for row in rows:
            lines.write(f"{encode(row)}\n".encode())
            yield row
    storage.store(path).write(path, packed.getvalue())


def _encode(value: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(value).decode()}


def _decode(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["base64"]) if value.keys() == {"base64"} else value
