"""Finding the download, in whichever layout or form it has.

Each split is looked for until it is found, so the two need not have one form. In

    imagenet/
      train/n01440764/n01440764_10026.JPEG
      other/images.zip                         with ILSVRC2012_val_00000001.JPEG in it

train is found by its folder's usual name. No row of `LAYOUTS` finds validation, so the search goes
on into the archives and folders, where the images' own names show it.
"""

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, file_at, open_folder
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.sources.ilsvrc import candidates, devkit, facts, names
from imagenet_ilsvrc_tfds.sources.ilsvrc.candidates import Place
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import (
    Download,
    NoDownload,
    Part,
    SeveralDownloads,
    SourceQuery,
)
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import built, classic, folders, hub, webdataset

Finder = Callable[[Folder, SourceQuery], Download | None]

_SUFFIXES_BY_SPEED = ((".tar",), (".zip",), (".tar.gz", ".tgz"))
_PACKED_DEVKITS = ("devkit.tar.gz", "devkit_t12.tar.gz")
_is_one_of_several = re.compile(r".*(-of-\d+.*|[-_]0\d*\.tar(\.gz)?)|train_images_\d.*").fullmatch


def _wrapped_tree(folder: Folder, query: SourceQuery, depth: int = 2) -> Download | None:
    if download := folders.find_tree(folder, query):
        return download
    found = {}
    for name, inner in folder.folders().items() if depth else ():
        if names.mentions_imagenet(name) and (tree := _wrapped_tree(inner, query, depth - 1)):
            found[inner.where] = tree
    return _joined(found, folder)


# In order of preference: what is looked for, and how.
_REPACKED: dict[str, Finder] = {
    "classic records: train-00000-of-01024": classic.find,
    "Hugging Face's data/train-00000-of-00294.parquet": hub.find_parquet,
    "Hugging Face's Arrow files, from load_dataset or save_to_disk": hub.find_arrow,
    "Hugging Face's data/train_images_0.tar.gz": hub.find_tarballs,
    "WebDataset shards: imagenet1k-train-0000.tar": webdataset.find,
}
LAYOUTS: dict[str, Finder] = {
    "the CLS-LOC tree, or Kaggle's: ILSVRC/Data/CLS-LOC/{train,val}": _wrapped_tree,
    "ILSVRC2012_img_train.tar and *_val.tar, or train/ and val/": folders.find_usual_names,
    "a built imagenet2012 or imagenet_ilsvrc: dataset_info.json": built.find,
    **_REPACKED,
}
_BY_NAMES = "n01440764_10026.JPEG or ILSVRC2012_val_00000001.JPEG, in any folder, zip or tar"


def locate(query: SourceQuery) -> Download:
    """The source is the folder with the download, a part of its tree, or one archive."""
    path = query.source.path.removesuffix("/Data/CLS-LOC")
    if archive := file_at(path):
        return _locate_archive(archive, query)
    folder = open_folder(path)
    if folder.name == "Data" and "CLS-LOC" in folder.folders():
        folder = open_folder(posixpath.dirname(path))
    download = _search(Place(folder), query)
    if download is None:
        found = [f"{name}/" for name in folder.folders()] + sorted(folder.files())
        raise NoDownload(
            f"No ImageNet download in {folder.where}. Looked there for:\n"
            f"{listing([*LAYOUTS, _BY_NAMES])}\nFound:\n{listing(found or ['nothing'])}\n"
            "Give the folder that holds one of these as the source (`manual_dir`)."
        )
    if _is_inner_part(folder, download) and len(download.metadata_folders) == 1:
        with contextlib.suppress(DatasetError, OSError):  # We may not be allowed to list it.
            parent = open_folder(posixpath.dirname(folder.where))
            parent.files()
            download.metadata_folders.append(parent)
    return download


def _is_inner_part(folder: Folder, download: Download) -> bool:
    """The devkit and the dataset's card lie beside `ILSVRC/`, `data/` or `val/`, not in it."""
    is_one_split = not download.parts and names.split_mentioned(folder.name)
    return bool(is_one_split or folder.name == "data" or folder.find("Data", "CLS-LOC"))


def _locate_archive(archive: FileBlob, query: SourceQuery) -> Download:
    if _is_one_of_several(archive.name):
        raise DatasetError(f"{archive.where} is one part of the download. Give its folder.")
    is_archive = archive.name.lower().endswith(archives.SUFFIXES)
    download = _in_archive(archive, query) if is_archive else None
    if download is None:
        raise DatasetError(
            f"{archive.where} holds no ImageNet download. Give a folder, or a zip or a tar of "
            "images with ILSVRC's names."
        )
    download.metadata_folders.append(open_folder(archive.folder))
    return download


def _search(place: Place, query: SourceQuery) -> Download | None:
    """Each split comes from the first finder that has it."""
    finders = list(LAYOUTS.values()) if place.related else [folders.find_tree]
    finders.append(lambda folder, query: _search_within(place, query))
    if place.related:
        finders.append(lambda folder, query: _repacked_elsewhere(place, query))
    found = []
    for find in finders:
        if download := find(place.folder, query):
            found.append(download)
            query = query.without(download.splits)
            if query.is_met or download.earlier:
                break
    return Download.joined(found)


def _search_for_the_rest(place: Place, query: SourceQuery) -> Download | None:
    """A folder that lends one split brings its other too, so that the two copies must agree.

    Otherwise `val/` would be joined with the train of a `tiny-imagenet/` that lies beside it.
    """
    download = _search(place, query._replace(found=frozenset()))
    if not download or download.splits <= query.found or (download.earlier and query.found):
        return None
    download.parts = [part for part in download.parts if part.split not in query.found]
    return download


def _search_within(place: Place, query: SourceQuery) -> Download | None:
    """All that is found is joined, as a split may be spread over `part1.zip` and `part2/`."""
    found: dict[str, Download] = {}
    for more in _rounds(place, query):
        found |= more
        if any(download.is_whole for download in more.values()):
            break
    return _joined(found, place.folder)


def _rounds(place: Place, query: SourceQuery) -> Iterator[dict[str, Download]]:
    """What is found in each kind of archive, in related folders, in the others, and loose."""
    for suffixes in _SUFFIXES_BY_SPEED:
        found = {}
        for archive in candidates.archives_in(place.folder, suffixes, query):
            if download := _in_archive(archive, query):
                found[archive.where] = download
        yield found
    inner_places = list(candidates.inner_places(place, query))
    yield _search_each([inner for inner in inner_places if inner.related], query)
    yield _search_each([inner for inner in inner_places if not inner.related], query)
    if download := folders.find_by_image_names(place.folder, query):
        yield {place.folder.where: download}


def _search_each(places: list[Place], query: SourceQuery) -> dict[str, Download]:
    found, errors = {}, []
    for place in places:
        try:
            download = _search_for_the_rest(place, query)
        except SeveralDownloads:
            raise
        except DatasetError as error:
            errors.append(error)
            continue
        if download and place.folder.name in hub.CACHES:
            return {place.folder.where: download}
        if download:
            found[place.folder.where] = download
    for fault in errors:
        # A repository of which only the card was fetched is no fault if images lie beside it.
        if not (isinstance(fault, NoDownload) and (found or query.found)):
            raise fault
    return found


def _repacked_elsewhere(place: Place, query: SourceQuery) -> Download | None:
    """Tables or shards in a folder whose name says nothing count if they have ILSVRC's names."""
    found: dict[str, Download] = {}
    unrelated = [inner for inner in candidates.inner_places(place, query) if not inner.related]
    for inner in unrelated:
        for find in _REPACKED.values():
            with contextlib.suppress(DatasetError):  # They may be anything. unread.py names them.
                download = find(inner.folder, query)
                if download and _starts_with_an_ilsvrc_name(download.parts[0]):
                    found.setdefault(inner.folder.where, download)
    return _joined(found, place.folder)


def _starts_with_an_ilsvrc_name(part: Part) -> bool:
    first = next(iter(part.rows(part.file, Listings())), None)
    return bool(first and names.match_image(first.name or ""))


def _in_archive(archive: FileBlob, query: SourceQuery) -> Download | None:
    keep, unneeded = [*devkit.TABLES, *_PACKED_DEVKITS], []
    if query.options.bboxes:
        keep.append(".xml")
    if not query.wants_boxes:
        unneeded.append("Annotations/CLS-LOC/")
    if not query.wants("unlabelled"):
        unneeded.append("CLS-LOC/test/")
    inside = archives.open_archive(archive, query.source, tuple(keep), unneeded)
    download = _search_for_the_rest(Place(inside), query)
    if download:
        download.layout += f" in {archive.name}"
        download.archives.append(archive)
    return download


def _joined(found: dict[str, Download], folder: Folder) -> Download | None:
    """One download of all that was found in a folder, unless they are rivals."""
    rivals = {where for where, download in found.items() if download.is_whole}
    for split in facts.OFFICIAL_COUNTS:
        with_split = {where for where, download in found.items() if split in download.splits}
        if len(with_split) > 1 and any(found[where].parts for where in with_split):
            rivals |= with_split
    if len(rivals) > 1:
        raise SeveralDownloads(sorted(rivals))
    download = Download.joined(list(found.values()))
    if download and folder not in download.metadata_folders:
        download.metadata_folders.append(folder)
    return download
