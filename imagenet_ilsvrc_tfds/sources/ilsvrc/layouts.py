"""Finding the download, in whichever layout or form it has."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import archives, tars
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, file_at, open_folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import devkit
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, NoDownload, Request
from imagenet_ilsvrc_tfds.sources.ilsvrc.forms import built, classic, hub, webdataset
from imagenet_ilsvrc_tfds.sources.pictures import is_jpeg

T = TypeVar("T")
Finder = Callable[[Folder, Request], Download | None]

_WRAPPER = re.compile(r"ilsvrc|imagenet|kaggle", re.IGNORECASE)
_PACKED_TREE = r"(ILSVRC201\d_CLS-LOC|imagenet_object_localization).*"
_FOLDER_NAMES = {"train": "train", "validation": "val", "unlabelled": "test"}
_SHARD = re.compile(r".*(-of-\d+.*|[-_]\d+\.tar(\.gz)?)").fullmatch
_PACKED_DEVKITS = ("devkit.tar.gz", "devkit_t12.tar.gz")


class _SeveralDownloads(DatasetError):
    """The user must choose."""


def _tree(folder: Folder, request: Request, depth: int = 2) -> Download | None:
    images = folder.find("Data", "CLS-LOC")
    if images and (images.find("train") or images.find("val")):
        found = {split: images.find(name) for split, name in _FOLDER_NAMES.items()}
        return Download(
            "CLS-LOC tree",
            [folder],
            {split: inner for split, inner in found.items() if inner and request.wants(split)},
            lists=folder.find("ImageSets", "CLS-LOC"),
            annotations=folder.find("Annotations", "CLS-LOC"),
            is_tree=True,
        )
    inner = [f for name, f in folder.folders().items() if depth and _WRAPPER.search(name)]
    download = _only((f.where, _tree(f, request, depth - 1)) for f in inner)
    if download:
        download.metadata_folders.append(folder)
    return download


def _splits(folder: Folder, request: Request) -> Download | None:
    """Each split is its 2012 tar, or else a folder, as one of them is often unpacked alone."""
    download = Download("", [folder])
    kinds: dict[str, None] = {}
    for split, name in _FOLDER_NAMES.items():
        if not request.wants(split) or (split == "unlabelled" and not kinds):
            continue
        stems = f"ILSVRC2012_img_{name}", f"ILSVRC2012_img_{name}_v10102019"
        if packed := _files(folder, rf"({'|'.join(stems)})\.tar"):
            kinds["2012 tars"] = None
            download.archives.append(packed[-1])
            download.folders[split] = tars.open_tar(packed[-1], (), request.source.listings)
            continue
        candidates = filter(None, map(folder.find, (name, *stems, split, f"{name}_blurred")))
        if found := next((f for f in candidates if not _is_not_for_images(f)), None):
            is_blurred = "blurred" in found.name
            kinds["face-blurred folders" if is_blurred else "split folders"] = None
            download.is_face_blurred |= is_blurred
            download.folders[split] = found
    download.layout = " and ".join(kinds)
    return download if kinds else None


def _is_not_for_images(folder: Folder) -> bool:
    """The validation boxes unpack into a folder called val, too, and shards lie in such folders."""
    if folder.folders():
        return False
    names = folder.files()
    if any(map(is_jpeg, names)):
        return False
    return {name.rpartition(".")[2] for name in names} == {"xml"} or any(map(_SHARD, names))


def _packed(archive: FileBlob, folder: Folder, request: Request) -> Download | None:
    keep, unneeded = [*devkit.TABLES, *_PACKED_DEVKITS], []
    if request.options.bboxes:
        keep.append(".xml")
    if not request.wants_boxes:
        unneeded.append("Annotations/CLS-LOC/")
    if not request.wants("unlabelled"):
        unneeded.append("CLS-LOC/test/")
    inside = archives.open_archive(archive, request.source, tuple(keep), unneeded)
    download = (
        _tree(inside, request)
        or _splits(inside, request)
        or _splits(inside.unwrapped(lambda name: name in _FOLDER_NAMES.values()), request)
    )
    if download:
        download.layout += f" in {archive.name}"
        download.is_tree = False
        download.metadata_folders.append(folder)
    return download


def _archive_named(pattern: str) -> Finder:
    def find(folder: Folder, request: Request) -> Download | None:
        return _only((f.where, _packed(f, folder, request)) for f in _files(folder, pattern))

    return find


# In order of preference: what is looked for, and how.
LAYOUTS: dict[str, Finder] = {
    "the CLS-LOC tree, or Kaggle's: ILSVRC/Data/CLS-LOC/{train,val}": _tree,
    "ILSVRC2012_img_train.tar and ILSVRC2012_img_val.tar, or train/<wnid>/ and val/": _splits,
    "ILSVRC201x_CLS-LOC.tar": _archive_named(_PACKED_TREE + r"\.tar"),
    "Kaggle's zip, under any name": _archive_named(r"(?!.*devkit).*\.zip"),
    "ILSVRC201x_CLS-LOC.tar.gz": _archive_named(_PACKED_TREE + r"\.(tar\.gz|tgz)"),
    "a built imagenet2012 or imagenet_ilsvrc: dataset_info.json": built.find,
    "classic records: train-00000-of-01024": classic.find,
    "Hugging Face's data/train-00000-of-00294.parquet": hub.find_parquet,
    "Hugging Face's imagenet-1k-train-00000-of-00267.arrow": hub.find_arrow,
    "Hugging Face's data/train_images_0.tar.gz": hub.find_tarballs,
    "WebDataset shards: imagenet1k-train-0000.tar": webdataset.find,
}


def locate(request: Request) -> Download:
    """The source is the folder with the download, a part of its tree, or one archive."""
    path = request.source.path.removesuffix("/Data/CLS-LOC")
    if archive := file_at(path):
        return _locate_archive(archive, request)
    folder = open_folder(path)
    if folder.name == "Data" and "CLS-LOC" in folder.folders():
        folder = open_folder(posixpath.dirname(path))
    if download := _search(folder, request):
        inner_part = download.is_tree or folder.name == "data"
        if inner_part and len(download.metadata_folders) == 1:
            download.metadata_folders.append(open_folder(posixpath.dirname(folder.where)))
        return download
    found = [f"{name}/" for name in folder.folders()] + sorted(folder.files())
    raise NoDownload(
        f"No ImageNet download in {folder.where}. Looked there for:\n{listing(list(LAYOUTS))}\n"
        f"Found:\n{listing(found or ['nothing'])}\n"
        "Give the folder that holds one of these as the source (`manual_dir`)."
    )


def _search(folder: Folder, request: Request, depth: int = 7) -> Download | None:
    """In this folder or, failing that, in those on the way into Hugging Face's cache."""
    for find in LAYOUTS.values():
        if download := find(folder, request):
            return download
    results: dict[str, Download | DatasetError | None] = {}
    for inner in hub.cache_folders(folder) if depth else ():
        try:
            results[inner.where] = _search(inner, request, depth - 1)
        except _SeveralDownloads:
            raise
        except DatasetError as error:
            results[inner.where] = error
        if inner.name in hub.CACHES and isinstance(results[inner.where], Download):
            results = {inner.where: results[inner.where]}
            break
    result = _only(results.items())
    if isinstance(result, DatasetError):
        raise result
    if result:
        result.metadata_folders.append(folder)
    return result


def _locate_archive(archive: FileBlob, request: Request) -> Download:
    name = archive.name
    if re.match(r"ILSVRC2012_img_|(train|val|test)_images", name) or (
        _SHARD(name) and re.search("train|val|test", name)
    ):
        raise DatasetError(f"{archive.where} is one part of the download. Give its folder.")
    is_archive = name.lower().endswith(archives.SUFFIXES)
    download = _packed(archive, open_folder(archive.folder), request) if is_archive else None
    if download is None:
        raise DatasetError(
            f"{archive.where} holds no ImageNet download. Give a folder, or an archive with "
            "ILSVRC/Data/CLS-LOC in it."
        )
    return download


def _files(folder: Folder, pattern: str) -> list[FileBlob]:
    files, match = folder.files(), re.compile(pattern, re.IGNORECASE).fullmatch
    named: list[Blob] = [files[name] for name in sorted(filter(match, files))]
    for blob in named:
        if not isinstance(blob, FileBlob):
            reason = getattr(blob, "reason", "packed inside another archive")
            raise DatasetError(f"{blob.where}: {reason}. Restore or unpack it.")
    return [blob for blob in named if isinstance(blob, FileBlob)]


def _only(candidates: Iterable[tuple[str, T | None]]) -> T | None:
    found = {where: download for where, download in candidates if download}
    if len(found) > 1:
        raise _SeveralDownloads(
            f"There are several downloads:\n{listing(sorted(found))}\nGive one as the source."
        )
    return next(iter(found.values()), None)
