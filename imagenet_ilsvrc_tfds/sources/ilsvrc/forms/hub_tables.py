"""Hugging Face's tables of `image{bytes,path}` and `label`: Parquet, and `load_dataset`'s Arrow."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import arrow, parquet
from imagenet_ilsvrc_tfds.files.blobs import Container, FileBlob, Member
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, Part, Request, Row
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered

_NUMBERED = rf"{numbered.SPLIT}(-{numbered.INDEX_OF_COUNT})?"
# Older releases of `datasets` end a Parquet file's name with a hash. A cache-*.arrow is of `map`.
_PARQUET, _ARROW = rf"{_NUMBERED}(-[0-9a-f]{{16}})?\.parquet", rf"(?!cache-).*-{_NUMBERED}\.arrow"
_SPLITS = {"test": "unlabelled"}


def find_parquet(folder: Folder, request: Request) -> Download | None:
    rows = functools.partial(_parquet_rows, skips_bad=request.config.on_bad_image == "skip")
    return _find(folder, request, "Hugging Face Parquet", _PARQUET, rows)


def find_arrow(folder: Folder, request: Request) -> Download | None:
    return _find(folder, request, "Hugging Face Arrow cache", _ARROW, _arrow_rows)


def _find(
    folder: Folder, request: Request, layout: str, pattern: str, rows: Callable[..., Iterable[Row]]
) -> Download | None:
    files = numbered.files_in(folder)
    found = numbered.by_split(files, pattern, lambda s: request.wants(_SPLITS.get(s, s)))
    parts = [
        Part(file, _SPLITS.get(split, split), rows) for split in found for file in found[split]
    ]
    return Download(layout, [folder], parts=parts) if parts else None


def _parquet_rows(file: FileBlob, listings: Listings, *, skips_bad: bool) -> Iterator[Row]:
    with parquet.opened(file) as table:
        columns = parquet.paths(table)
        labels = parquet.values(table, "label")
        image = _image_column(file, columns, labels)
        assert labels is not None
        if not skips_bad:
            parquet.refuse_huge_images(file, table, image)
        names = parquet.values(table, "image.path") or [None] * len(labels)
        blobs = parquet.blobs(file, table, image, len(labels))
        row = functools.partial(Row, classes=_label_names(table.schema_arrow))
        return iter([row(*cells) for cells in zip(names, labels, blobs, strict=True)])


def _arrow_rows(file: FileBlob, listings: Listings) -> Iterator[Row]:
    def scan() -> Iterator[list[Any]]:
        with parquet.as_damage(file):
            for number, (batch, shift) in enumerate(arrow.batches(file)):
                if not number:
                    yield _label_names(batch.schema)
                columns = arrow.columns(batch)
                labels = columns["label"].to_pylist() if "label" in columns else None
                images = columns[_image_column(file, list(columns), labels)]
                names = columns["image.path"].to_pylist() if "image.path" in columns else None
                places = arrow.ranges(file, images, shift)
                for row, place in enumerate(places):
                    yield [names and names[row], labels and labels[row], *place]

    container = Container(file)
    rows = scan() if file.seeks_cheaply else listings.of(file, (), scan())
    classes = next(rows, [])
    for name, label, offset, size in rows:
        yield Row(name, label, Member("", size, container, offset), classes=classes)


def _image_column(file: FileBlob, columns: list[str], labels: list[Any] | None) -> str:
    image = next((path for path in ("image.bytes", "image") if path in columns), None)
    if image is None or labels is None or not {*map(type, labels)} <= {int, str, type(None)}:
        raise DatasetError(
            f"{file.where} has the columns {', '.join(columns)}; expected image.bytes and a "
            "label that is a whole number or a class's name. Give another source."
        )
    return image


def _label_names(schema: Any) -> list[str]:
    """As `datasets` records them. Other writers do not."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    with contextlib.suppress(KeyError, TypeError):
        return [str(name) for name in about["info"]["features"]["label"]["names"]]
    return []
