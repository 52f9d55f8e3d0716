"""A folder or any archive, opened as a `Folder`."""

import copy
import functools
import itertools
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TypeVar

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import folders, tars, zips
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Source
from imagenet_ilsvrc_tfds.files.listings import Listings

R = TypeVar("R")

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
_TASKS_PER_WORKER = 16
_SECONDS_PER_FOLDER = 0.008  # One of ImageNet's classes.


def open_source(source: Source, keep: tuple[str, ...] = ()) -> Folder:
    """`keep` has the endings, in lower case, of the small files that will be read one by one.

    Where each would cost a pass or a request, they are held from the listing.
    """
    archive = folders.file_at(source.path)
    if archive is None:
        return folders.open_folder(source.path)
    if not archive.name.lower().endswith(SUFFIXES):
        raise DatasetError(
            f"{source.path} is not a folder. Give the folder that holds the images, "
            f"or its archive ({', '.join(SUFFIXES)})."
        )
    return open_archive(archive, source, keep)


def open_archive(
    archive: FileBlob, source: Source, keep: tuple[str, ...] = (), without: Sequence[str] = ()
) -> Folder:
    """Members with one of `without` in their paths are left out, and so take no memory."""
    is_unwanted = re.compile("|".join(map(re.escape, without))).search

    def read(_: Blob, tick: parallel.Tick) -> Folder:
        if archive.name.lower().endswith(".zip"):
            found = zips.items(archive, tick)
        else:
            is_cheap = archive.seeks_cheaply and not tars.is_gzipped(archive)
            found = tars.items(archive, () if is_cheap else keep, source.listings, tick)
        if without:
            found = (item for item in found if not is_unwanted(item[0]))
        return ArchiveFolder(archive.where, found)

    progress = parallel.Progress("Listing", archive.size, "B")
    return parallel.run(read, [archive], progress, threads=1)[0]


def paths(archive: FileBlob) -> Generator[str, None, None]:
    """Its members' paths. Taking the first few reads only the start of a tar."""
    if archive.name.lower().endswith(".zip"):
        items = zips.items(archive, lambda size: None)
    else:
        items = tars.items(archive, (), Listings())
    for path, _ in items:
        yield path


def map_listings(
    function: Callable[[str, dict[str, Blob]], R],
    groups: Mapping[str, Folder | Blob],
    source: Source,
) -> list[R]:
    """For each folder or tar, `function` of its key and of its files at any depth, by their paths.

    All cores share the work, so the function and its results are pickled.
    """
    read, items = functools.partial(_apply, function, source.listings), list(groups.items())
    if any(isinstance(group, ArchiveFolder) or tars.is_listed(group) for _, group in items):
        return read(items, lambda units: None)
    step = 1 + len(items) // (_TASKS_PER_WORKER * source.pool.size)
    tasks = [items[start : start + step] for start in range(0, len(items), step)]
    progress = parallel.Progress("Listing", len(items), " folders")
    results = source.pool.run(read, tasks, progress, seconds=len(items) * _SECONDS_PER_FOLDER)
    return list(itertools.chain(*results))


def _apply(
    function: Callable[[str, dict[str, Blob]], R],
    listings: Listings,
    groups: Sequence[tuple[str, Folder | Blob]],
    tick: parallel.Tick,
) -> list[R]:
    results = []
    for key, group in groups:
        tick(1)
        # A copy, so that the listing is not held any longer than `function` needs it.
        folder = tars.open_tar(group, (), listings) if isinstance(group, Blob) else copy.copy(group)
        results.append(function(key, dict(folder.walk()) if folder.folders() else folder.files()))
    return results
