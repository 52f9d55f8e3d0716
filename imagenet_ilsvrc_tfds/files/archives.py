"""A folder or any archive, opened as a `Folder`."""

import functools
import re
from collections.abc import Sequence

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import folders, tars, zips
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Source
from imagenet_ilsvrc_tfds.files.listings import Listings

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


def list_all(groups: Sequence[Folder | Blob], source: Source) -> list[dict[str, Blob]]:
    """For each folder or tar, its files at any depth by their paths. All cores share the work."""
    read = functools.partial(_files, source.listings)
    if any(isinstance(group, ArchiveFolder) or tars.is_listed(group) for group in groups):
        return read(groups, lambda units: None)
    step = 1 + len(groups) // (_TASKS_PER_WORKER * source.pool.size)
    tasks = [groups[start : start + step] for start in range(0, len(groups), step)]
    progress = parallel.Progress("Listing", len(groups), " folders")
    listed = source.pool.run(read, tasks, progress, seconds=len(groups) * _SECONDS_PER_FOLDER)
    return [files for some in listed for files in some]


def _files(
    listings: Listings, groups: Sequence[Folder | Blob], tick: parallel.Tick
) -> list[dict[str, Blob]]:
    listed = []
    for group in groups:
        tick(1)
        folder = tars.open_tar(group, (), listings) if isinstance(group, Blob) else group
        listed.append(dict(folder.walk()) if folder.folders() else folder.files())
    return listed
