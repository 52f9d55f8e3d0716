"""Hugging Face's `ILSVRC/imagenet-1k`: tables of `image{bytes,path}` and `label`."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import parquet
from imagenet_ilsvrc_tfds.files.blobs import FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import image_folders, rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Part, Request, Row
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

# Older releases of `datasets` end each name with a hash.
_NAME = rf"{numbered.SPLIT}(-{numbered.INDEX_OF_COUNT})?(-[0-9a-f]{{16}})?\.parquet"
_SPLITS = {"test": "unlabelled"}


def find(folder: Folder, request: Request) -> Download | None:
    found = numbered.by_split(
        numbered.files_in(folder), _NAME, lambda split: request.wants(_SPLITS.get(split, split))
    )
    parts = [Part(f, _SPLITS.get(split, split), _rows) for split in found for f in found[split]]
    return Download("Hugging Face Parquet", [folder], parts=parts) if parts else None


def _rows(file: FileBlob, listings: Listings) -> Iterator[Row]:
    with parquet.opened(file) as table:
        columns = parquet.paths(table)
        image = next((path for path in ("image.bytes", "image") if path in columns), None)
        labels = parquet.values(table, "label")
        if image is None or labels is None or not {*map(type, labels)} <= {int, str, type(None)}:
            raise DatasetError(
                f"{file.where} has the columns {', '.join(columns)}; expected image.bytes and a "
                "label that is a whole number or a WNID. Give another source."
            )
        names = parquet.values(table, "image.path") or [None] * len(labels)
        blobs, stated = parquet.blobs(file, table, image, len(labels)), _label_names(table)
    if stated and all(map(image_folders.WNID.fullmatch, stated)):
        own = dict(enumerate(stated))
        labels = [own.get(label, label) for label in labels]
    elif stated and len(stated) != 1000 and not all(rows.real_name(n or "") for n in names):
        raise DatasetError(
            f"{file.where} has {len(stated):,} classes, not 1,000, and no names that "
            "tell which they are. Give another source."
        )
    return map(Row, names, labels, blobs)


def _label_names(table: Any) -> list[str]:
    """As `datasets` records them in the schema. Other writers do not."""
    with contextlib.suppress(KeyError, TypeError, ValueError):
        features = json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        return [str(name) for name in features["label"]["names"]]
    return []
