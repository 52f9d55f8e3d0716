"""Which of a folder's archives and inner folders are worth searching for ImageNet."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import folders, hub

# An archive is another dataset's if none of its first paths has such a part.
_is_ilsvrc_path = re.compile(r"n\d{8}|ILSVRC|CLS-LOC").search
_PATHS_SAMPLED = 2000
_DEPTH = 9  # Down to a snapshot's data/train/ in Hugging Face's cache.
_UNRELATED_DEPTH = 3


class Place(NamedTuple):
    """A folder to search. It is `related` if its name or the user says that it holds ImageNet.

    In any other, `train/` or `train.parquet` may well be another dataset's.
    """

    folder: Folder
    related: bool = True
    depth: int = _DEPTH  # How many levels below it are searched.


def inner_places(place: Place, query: SourceQuery) -> Iterator[Place]:
    folder = place.folder
    if not place.depth:
        return
    if (snapshots := hub.current_snapshots(folder)) is not None:
        for snapshot in snapshots if place.related else ():
            yield Place(snapshot, True, place.depth - 1)
        return
    inner = folder.folders()
    for name in sorted(inner, key=lambda name: name != hub.CACHES[0]):
        if facts.WNID.fullmatch(name) or not _may_add_a_split(name, query):
            continue
        is_wrapper = len(inner) == 1 and not folder.files()
        leads_on = is_wrapper or names.split_mentioned(name) or hub.is_on_the_way(folder, name)
        if names.mentions_imagenet(name) or (place.related and leads_on):
            yield Place(inner[name], True, place.depth - 1)
        elif len(inner) <= folders.MANY_FOLDERS and _is_readable(inner[name]):
            yield Place(inner[name], False, min(place.depth, _UNRELATED_DEPTH) - 1)


def _may_add_a_split(name: str, query: SourceQuery) -> bool:
    return not names.is_something_else(name) and names.split_mentioned(name) not in query.found


def _is_readable(folder: Folder) -> bool:
    try:
        folder.folders()
    except DatasetError:
        return False
    return True


def archives_in(
    folder: Folder, suffixes: tuple[str, ...], query: SourceQuery
) -> Iterator[FileBlob]:
    """Those that may hold ILSVRC's images."""
    files = folder.files()
    for name in sorted(name for name in files if name.lower().endswith(suffixes)):
        is_candidate = _may_add_a_split(name, query) and not names.is_class_tar(name)
        if is_candidate and _starts_like_ilsvrc(files[name]):
            yield folders.stored_file(files[name])


def _starts_like_ilsvrc(archive: Blob) -> bool:
    if not isinstance(archive, FileBlob):
        return bool(names.mentions_imagenet(archive.name) or names.split_mentioned(archive.name))
    with contextlib.closing(archives.paths(archive)) as paths:
        return any(map(_is_ilsvrc_path, itertools.islice(paths, _PATHS_SAMPLED)))
