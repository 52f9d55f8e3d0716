"""The rows of a Parquet or Arrow table with the columns that `datasets` writes.

image.bytes   the file; or null, as `imagefolder` leaves it, with the file's whole path in
image.path    its name, if that was kept
file_name     its name, where a converter has put that beside the image; or filename, path or name
label         absent if `imagefolder` saw no class folders
"""

import contextlib
import functools
import itertools
import json
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, listing
from imagenet_ilsvrc_tfds.files import arrow, parquet
from imagenet_ilsvrc_tfds.files.blobs import Blob, Container, FileBlob, Member
from imagenet_ilsvrc_tfds.files.folders import file_at
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Row

_PATHS_PER_TASK = 1000
_NAME_COLUMNS = ("file_name", "filename", "path", "name")


def parquet_rows(file: FileBlob, listings: Listings, *, skips_bad: bool) -> Iterator[Row]:
    with parquet.opened(file) as table:
        paths, labels = parquet.values(table, "image.path"), parquet.values(table, "label")
        image = _image_column(file, parquet.paths(table), labels)
        count = len(labels or paths or ())
        paths, labels = paths or [None] * count, labels or [None] * count
        blobs: Sequence[Blob]
        if count and parquet.is_all_null(table, image):
            blobs = _files_at(paths, file)
        else:
            if not skips_bad:
                parquet.refuse_huge_images(file, table, image)
            blobs = parquet.blobs(file, table, image, count)
        image_names = _names(paths, functools.partial(parquet.values, table))
        row = functools.partial(Row, classes=_label_names(table.schema_arrow))
        return iter([row(*cells) for cells in zip(image_names, labels, blobs, strict=True)])


def _names(paths: list[Any], column: Callable[[str], list[Any] | None]) -> list[Any]:
    """The images' paths, unless only another column has ILSVRC's names."""
    for values in itertools.chain([paths], map(column, _NAME_COLUMNS)):
        if values and len(values) == len(paths) and names.match_image(str(values[0])):
            return values
    return paths


def arrow_rows(file: FileBlob, listings: Listings) -> Iterator[Row]:
    scanned = _scan(file) if file.seeks_cheaply else listings.of(file, (), _scan(file))
    classes = next(scanned, [])
    rows = list(scanned)
    container = Container(file)
    outside = iter(_files_at([path for path, _, *place in rows if not place], file))
    for path, label, *place in rows:
        image = Member("", place[1], container, place[0]) if place else next(outside)
        yield Row(path, label, image, classes=classes)


def _scan(file: FileBlob) -> Iterator[list[Any]]:
    """The classes' names, and then each row's path, label and, if it has bytes, offset and size."""
    with parquet.as_damage(file):
        for number, (batch, shift) in enumerate(arrow.batches(file)):
            if not number:
                yield _label_names(batch.schema)
            columns, nulls = arrow.columns(batch), [None] * batch.num_rows
            labels, paths = _values(columns, "label"), _values(columns, "image.path") or nulls
            images = columns[_image_column(file, list(columns), labels)]
            places = arrow.ranges(file, images, shift)
            image_names = _names(paths, functools.partial(_values, columns))
            for path, name, label, place in zip(
                paths, image_names, labels or nulls, places, strict=True
            ):
                yield [name if place else path, label, *(place or ())]


def _values(columns: Mapping[str, Any], name: str) -> list[Any] | None:
    return columns[name].to_pylist() if name in columns else None


def _image_column(file: FileBlob, columns: list[str], labels: list[Any] | None) -> str:
    image = next((path for path in ("image.bytes", "image") if path in columns), None)
    if labels is None:
        tells_classes = "image.path" in columns
    else:
        tells_classes = set(map(type, labels)) <= {int, str, type(None)}
    if image is None or not tells_classes:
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


def _files_at(paths: Sequence[str | None], table: FileBlob) -> list[FileBlob]:
    """The files that a table names in place of holding them."""
    whole_paths = [path for path in paths if path and path.startswith("/")]
    if len(whole_paths) < len(paths):
        other = next(path for path in paths if not path or not path.startswith("/"))
        # A member of an archive is written `zip://train/a.JPEG::/data/train.zip`.
        if other and "::" in other:
            remedy = f"They are in {other.rpartition('::')[2]}: give that, or its folder,"
        else:
            remedy = f"The first is {other!r}. Give the images' own folder"
        raise DatasetError(
            f"{table.where} holds paths, and not the images themselves. {remedy} as the source."
        )

    starts = range(0, len(paths), _PATHS_PER_TASK)
    tasks = [whole_paths[start : start + _PATHS_PER_TASK] for start in starts]
    files: list[FileBlob | None] = []
    for some in parallel.imap(
        lambda task: list(map(file_at, task)), tasks, parallel.io_threads(None)
    ):
        files += some
    if missing := [path for path, file in zip(whole_paths, files, strict=True) if not file]:
        folder = posixpath.commonpath(list(map(posixpath.dirname, whole_paths)))
        raise DatasetError(
            f"{table.where} holds the paths of images in {folder}, which lacks "
            f"{counted(len(missing), 'file')}:\n{listing(missing, 3)}\n"
            "Restore that folder or, if it has moved, give its new place as the source."
        )
    return list(filter(None, files))
