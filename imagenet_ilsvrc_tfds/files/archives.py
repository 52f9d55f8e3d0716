"""A folder or any archive, opened as a `Folder`."""

import re
from collections.abc import Sequence

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import folders, tars, zips
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, PackedBlob
from imagenet_ilsvrc_tfds.files.folders import ArchiveFolder, Folder, Source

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
    return open_archive(archive, keep)


def open_archive(
    archive: FileBlob, keep: tuple[str, ...] = (), without: Sequence[str] = ()
) -> Folder:
    """Members with one of `without` in their paths are left out, and so take no memory."""
    is_zip = archive.name.lower().endswith(".zip")
    if not is_zip and archive.seeks_cheaply and not tars.is_gzipped(archive):
        keep = ()
    is_unwanted = re.compile("|".join(map(re.escape, without))).search

    def read(_: Blob, tick: parallel.Tick) -> Folder:
        found = zips.members(archive, tick) if is_zip else tars.members(archive, keep, tick)
        if without:
            found = (member for member in found if not is_unwanted(member[0]))
        return ArchiveFolder(archive.where, found)

    (folder,) = parallel.run(
        read, [archive], threads=1, title="Listing", total=archive.size, unit="B"
    )
    return folder


def list_all(groups: Sequence[Folder | Blob], pool: parallel.Pool) -> list[dict[str, Blob]]:
    """For each folder or tar, its files at any depth by their paths. All cores share the work."""
    if any(isinstance(group, ArchiveFolder | PackedBlob) for group in groups):  # Listed already.
        return _files(groups, lambda units: None)
    seconds = len(groups) * _SECONDS_PER_FOLDER
    step = 1 + len(groups) // (_TASKS_PER_WORKER * pool.size)
    tasks = [groups[start : start + step] for start in range(0, len(groups), step)]
    listed = pool.run(
        _files, tasks, seconds=seconds, title="Listing", total=len(groups), unit=" folders"
    )
    return [files for some in listed for files in some]


def _files(groups: Sequence[Folder | Blob], tick: parallel.Tick) -> list[dict[str, Blob]]:
    listed = []
    for group in groups:
        tick(1)
        folder = tars.open_tar(group) if isinstance(group, Blob) else group
        listed.append(dict(folder.walk()) if folder.folders() else folder.files())
    return listed
