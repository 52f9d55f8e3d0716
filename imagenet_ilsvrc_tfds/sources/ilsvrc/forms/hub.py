"""Hugging Face's forms: Parquet, the Arrow of `load_dataset`, and tarballs. In its cache they are:

huggingface/hub/datasets--ILSVRC--imagenet-1k/refs/main           the current commit
huggingface/hub/datasets--ILSVRC--imagenet-1k/snapshots/<commit>/data/
huggingface/datasets/ILSVRC___imagenet-1k/default/0.0.0/<hash>/   what `load_dataset` leaves
"""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import arrow, parquet, tars, text
from imagenet_ilsvrc_tfds.files.blobs import Blob, Container, FileBlob, Member
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import rows
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, NoDownload, Part, Request, Row
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered
from imagenet_ilsvrc_tfds.sources.pictures import is_jpeg

_NUMBERED = rf"{numbered.SPLIT}(-{numbered.INDEX_OF_COUNT})?"
# Older releases of `datasets` end a Parquet file's name with a hash. A cache-*.arrow is of `map`.
_PARQUET, _ARROW = rf"{_NUMBERED}(-[0-9a-f]{{16}})?\.parquet", rf"(?!cache-).*-{_NUMBERED}\.arrow"
_SPLITS = {"test": "unlabelled"}


def find_parquet(folder: Folder, request: Request) -> Download | None:
    read = functools.partial(_parquet_rows, skips_bad=request.options.on_bad_image == "skip")
    return _find_tables(folder, request, "Hugging Face Parquet", _PARQUET, read)


def find_arrow(folder: Folder, request: Request) -> Download | None:
    return _find_tables(folder, request, "Hugging Face Arrow cache", _ARROW, _arrow_rows)


def _find_tables(
    folder: Folder, request: Request, layout: str, pattern: str, read: Callable[..., Iterable[Row]]
) -> Download | None:
    files = numbered.files_in(folder)
    found = numbered.by_split(files, pattern, lambda s: request.wants(_SPLITS.get(s, s)))
    parts = [
        Part(file, _SPLITS.get(split, split), read) for split in found for file in found[split]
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
    scanned = scan() if file.seeks_cheaply else listings.of(file, (), scan())
    classes = next(scanned, [])
    for name, label, offset, size in scanned:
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


_STEMS = {
    "train": [f"train_images_{index}" for index in range(5)],
    "validation": ["val_images"],
    "unlabelled": ["test_images"],
}
_UNPACKED = re.compile(r"\w+_n\d{8}\.JPEG").fullmatch


def find_tarballs(folder: Folder, request: Request) -> Download | None:
    """The older form: tarballs of `<stem>_<wnid>.JPEG`, packed or unpacked."""
    files = folder.files()
    if "train_images_0.tar.gz" not in files and any(map(_UNPACKED, files)):  # All in one folder.
        loose = Part(folder, None, _loose_rows)
        return Download("Hugging Face tarballs, unpacked", [folder], parts=[loose], stated_names={})
    parts = [
        Part(file, split, _tarball_rows)
        for split in filter(request.wants, _STEMS)
        for file in _tarballs(folder, split)
    ]
    return (
        Download("Hugging Face tarballs", [folder], parts=parts, stated_names={}) if parts else None
    )


def _tarballs(folder: Folder, split: str) -> list[Blob | Folder]:
    """A tarball comes before its folder, since it shows whether it is whole."""
    files, inner = folder.files(), folder.folders()
    found = {
        f"{stem}.tar.gz": files.get(f"{stem}.tar.gz") or files.get(f"{stem}.tar") or inner.get(stem)
        for stem in _STEMS[split]
    }
    if split == "train" and "train_images" in inner and not all(found.values()):
        return [inner["train_images"]]
    if not any(found.values()):
        return []
    numbered.present({n: f for n, f in found.items() if not isinstance(f, Folder)}, folder.where)
    return list(filter(None, found.values()))


def _loose_rows(folder: Folder, listings: Listings) -> Iterator[Row]:
    return _images(folder.files().items())


def _tarball_rows(file: Blob | Folder, listings: Listings) -> Iterator[Row]:
    return _images((tars.open_tar(file, (), listings) if isinstance(file, Blob) else file).walk())


def _images(files: Iterable[tuple[str, Blob]]) -> Iterator[Row]:
    for path, blob in files:
        if is_jpeg(path):
            if not rows.match_ilsvrc_name(path):
                raise DatasetError(
                    f"{blob.where}: expected a name such as n01440764_10026_n01440764.JPEG. "
                    "Rename, move or remove it."
                )
            yield Row(path, None, blob)


CACHES = ("hub", "datasets")  # These hold the same images, so the first with a download will do.
_ON_THE_WAY = re.compile(
    r"(?i)(?!models--).*imagenet.*|huggingface|hub|datasets|data|default.*|[\d.]{5,}|[0-9a-f]{16,}"
).fullmatch


def cache_folders(folder: Folder) -> list[Folder]:
    """Those of its folders that may lead through the cache to a download."""
    inner = folder.folders()
    if "snapshots" in inner:
        return _current(inner["snapshots"], inner.get("refs"))
    if folder.name == "snapshots" or "___" in folder.name:
        return list(inner.values())
    names = [name for name in inner if _ON_THE_WAY(name) and "incomplete" not in name]
    return [inner[name] for name in sorted(names, key=lambda name: name != CACHES[0])]


def _current(snapshots: Folder, refs: Folder | None) -> list[Folder]:
    commits = snapshots.folders()
    main = refs.files().get("main") if refs else None
    if main is None:
        return list(commits.values())
    commit = text.read(main).strip()
    current = commits.get(commit)
    if current and _has_data(current):
        return [current]
    message = (
        f"{main.where} names the revision {commit}, whose images were not downloaded. Finish the "
        "download"
    )
    if others := [folder.where for folder in commits.values() if _has_data(folder)]:
        raise DatasetError(f"{message}, or give another snapshot as the source:\n{listing(others)}")
    raise NoDownload(f"{message}.")


def _has_data(snapshot: Folder) -> bool:
    """Looking at a dataset's card leaves a snapshot with only that."""
    return bool(snapshot.folders() or snapshot.files().keys() - {"README.md", ".gitattributes"})
