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

from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Blob

Row = list[Any]  # Of what JSON holds, and bytes.


@dataclasses.dataclass(frozen=True)
class Listings:
    folder: str | None = None  # None saves nothing.

    def of(self, blob: Blob, settings: object, rows: Iterator[Row]) -> Iterator[Row]:
        """The saved rows of this very file, listed with these settings, or else `rows`."""
        if not self.folder or not blob.file:
            return rows
        key = repr((blob.where, blob.stamp(), blob.file.mtime, blob.file.identity, settings))
        path = f"{self.folder}/{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.gz"
        try:
            lines = io.BytesIO(gzip.decompress(storage.read_bytes(path)))
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
            return _saving(rows, path)
        if lines.readline() != _FIRST_LINE:  # An empty file passes for gzip.
            return _saving(rows, path)
        return map(json.JSONDecoder(object_hook=_decode).decode, map(bytes.decode, lines))


_FIRST_LINE = b"listing 1\n"


def _saving(rows: Iterator[Row], path: str) -> Iterator[Row]:
    packed, encode = io.BytesIO(), json.JSONEncoder(default=_encode).encode
    with io.BufferedWriter(gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1)) as lines:
        lines.write(_FIRST_LINE)
        for row in rows:
            lines.write(f"{encode(row)}\n".encode())
            yield row
    storage.store(path).write(path, packed.getvalue())


def _encode(value: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(value).decode()}


def _decode(value: dict[str, Any]) -> Any:
    return base64.b64decode(value["base64"]) if value.keys() == {"base64"} else value
