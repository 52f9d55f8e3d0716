"""Hugging Face's forms: Parquet, the Arrow of `load_dataset`, and tarballs. In its cache they are:

huggingface/hub/datasets--ILSVRC--imagenet-1k/refs/main           the current commit
huggingface/hub/datasets--ILSVRC--imagenet-1k/snapshots/<commit>/data/
huggingface/datasets/ILSVRC___imagenet-1k/default/0.0.0/<hash>/   what `load_dataset` leaves
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import tars, text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import (
    Download,
    NoDownload,
    Part,
    Row,
    SourceQuery,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import numbered, tables
from imagenet_ilsvrc_tfds.sources.pictures import is_jpeg

_COUNTED = r"(?P<index>\d{1,6})(-of-(?P<count>\d{1,6}))?"
# Such as `train-00000-of-00294`, `imagenet-1k-train`, `data-00000-of-00014` or `0000`.
_STEM = rf"(?=.)(?:(?:.*[-_])?{numbered.SPLIT}|data|part)?(?:[-_]?{_COUNTED})?"
# Older releases of `datasets` end a Parquet file's name with a hash. A cache-*.arrow is of `map`.
_PARQUET, _ARROW = rf"{_STEM}(-[0-9a-f]{{16}})?\.parquet", rf"(?!cache-){_STEM}\.arrow"


def find_parquet(folder: Folder, query: SourceQuery) -> Download | None:
    read = functools.partial(tables.parquet_rows, skips_bad=query.options.on_bad_image == "skip")
    return _find_tables(folder, query, "Hugging Face Parquet", _PARQUET, read)


def find_arrow(folder: Folder, query: SourceQuery) -> Download | None:
    return _find_tables(folder, query, "Hugging Face Arrow cache", _ARROW, tables.arrow_rows)


def _find_tables(
    folder: Folder,
    query: SourceQuery,
    layout: str,
    pattern: str,
    read: Callable[..., Iterable[Row]],
) -> Download | None:
    files = numbered.files_in(folder)
    found = numbered.by_split(files, pattern, lambda split: split != "test" and query.wants(split))
    # People also call the validation images test, as those are what they test on.
    lacks_validation = query.wants("validation") and "validation" not in found
    if query.wants("unlabelled") or (lacks_validation and not query.options.allow_incomplete):
        found |= numbered.by_split(files, pattern, lambda split: split == "test")

    parts = []
    for split, some in found.items():
        is_sure = split == "validation" or not lacks_validation
        for file in some:
            stored_as = "unlabelled" if split == "test" else split
            parts.append(Part(file, stored_as, read, split_is_sure=is_sure))
    return Download(layout, [folder], parts=parts) if parts else None


_STEMS = {
    "train": [f"train_images_{index}" for index in range(5)],
    "validation": ["val_images"],
    "unlabelled": ["test_images"],
}


def find_tarballs(folder: Folder, query: SourceQuery) -> Download | None:
    """The older form: tarballs of `<stem>_<wnid>.JPEG`, of which some may be unpacked."""
    parts = []
    for split in filter(query.wants, _STEMS):
        for file in _tarballs(folder, split):
            parts.append(Part(file, split, _tarball_rows))
    if not parts:
        return None
    return Download("Hugging Face tarballs", [folder], parts=parts, stated_names={})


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


def _tarball_rows(file: Blob | Folder, listings: Listings) -> Iterator[Row]:
    folder = tars.open_tar(file, (), listings) if isinstance(file, Blob) else file
    for path, blob in folder.walk():
        if not is_jpeg(path):
            continue
        if not names.match_image(path):
            raise DatasetError(
                f"{blob.where}: expected a name such as n01440764_10026_n01440764.JPEG. "
                "Rename, move or remove it."
            )
        yield Row(path, None, blob)


CACHES = ("hub", "datasets")  # These hold the same images, so the first with a download will do.
_ON_THE_WAY = re.compile(
    r"(?i)huggingface|hub|datasets|imagefolder|data|default.*|[\d.]{5,}|[0-9a-f]{16,}"
).fullmatch


def is_on_the_way(folder: Folder, name: str) -> bool:
    """Whether the inner folder of this name may lead through the cache to a download."""
    return bool(folder.name == "snapshots" or "___" in folder.name or _ON_THE_WAY(name))


def current_snapshots(folder: Folder) -> list[Folder] | None:
    """None unless this is a repository's folder in the cache."""
    inner = folder.folders()
    return _current(inner["snapshots"], inner.get("refs")) if "snapshots" in inner else None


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
