"""Finding the download. Every layout comes down to a train folder and a validation folder."""

import dataclasses
import posixpath
import re
from collections.abc import Callable, Iterable

from etils import epath

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import archives, tars
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source, open_file, open_folder

_WRAPPER = re.compile(r"ilsvrc|imagenet|kaggle", re.IGNORECASE)
_PACKED_TREE = r"(ILSVRC201\d_CLS-LOC|imagenet_object_localization).*"


@dataclasses.dataclass
class Download:
    layout: str
    train: Folder | None
    validation: Folder | None
    places: list[Folder]  # Where a devkit, Kaggle's tables and boxes are looked for.
    lists: Folder | None = None
    annotations: Folder | None = None
    archives: list[FileBlob] = dataclasses.field(default_factory=list)
    unpack_bytes: int = 0


def _tree(folder: Folder, source: Source, depth: int = 2) -> Download | None:
    images = folder.find("Data", "CLS-LOC")
    if images and (images.find("train") or images.find("val")):
        return Download(
            "CLS-LOC tree",
            images.find("train"),
            images.find("val"),
            places=[folder],
            lists=folder.find("ImageSets", "CLS-LOC"),
            annotations=folder.find("Annotations", "CLS-LOC"),
        )
    inner = [f for name, f in folder.folders().items() if depth and _WRAPPER.search(name)]
    download = _only((f.where, _tree(f, source, depth - 1)) for f in inner)
    if download:
        download.places.append(folder)
    return download


def _splits(folder: Folder, source: Source) -> Download | None:
    """Each split is its 2012 tar, or else a folder, as one of them is often unpacked alone."""
    download = Download("", None, None, [folder])
    kinds: dict[str, None] = {}

    def split(name: str, *other_names: str) -> Folder | None:
        if archive := _files(folder, rf"ILSVRC2012_img_{name}\.tar"):
            kinds["2012 tars"] = None
            download.archives += archive
            return tars.open_tar(archive[0])
        for candidate in (name, f"ILSVRC2012_img_{name}", *other_names):
            found = folder.find(candidate)
            # The validation boxes unpack into a folder called val, too.
            if found and not _only_boxes(found):
                kinds["split folders"] = None
                return found
        return None

    download.train, download.validation = split("train"), split("val", "validation")
    download.layout = " and ".join(kinds)
    return download if kinds else None


def _only_boxes(folder: Folder) -> bool:
    if folder.folders():
        return False
    return {name.rpartition(".")[2] for name in folder.files()} == {"xml"}


def _packed(archive: FileBlob, folder: Folder, source: Source) -> Download | None:
    inside = archives.open_archive(archive, (".txt", ".csv", ".mat", ".xml"))
    download = _tree(inside, source) or _splits(inside, source)
    if download:
        download.layout += f" in {archive.name}"
        download.places.append(folder)
    return download


Finder = Callable[[Folder, Source], Download | None]


def _archive_named(pattern: str) -> Finder:
    def find(folder: Folder, source: Source) -> Download | None:
        return _only((f.where, _packed(f, folder, source)) for f in _files(folder, pattern))

    return find


# In order of preference: what is looked for, and how.
LAYOUTS: dict[str, Finder] = {
    "the CLS-LOC tree, or Kaggle's: ILSVRC/Data/CLS-LOC/{train,val}": _tree,
    "ILSVRC2012_img_train.tar and ILSVRC2012_img_val.tar, or train/<wnid>/ and val/": _splits,
    "ILSVRC201x_CLS-LOC.tar": _archive_named(_PACKED_TREE + r"\.tar"),
    "Kaggle's zip, under any name": _archive_named(r"(?!.*devkit).*\.zip"),
    "ILSVRC201x_CLS-LOC.tar.gz": _archive_named(_PACKED_TREE + r"\.(tar\.gz|tgz)"),
}


def locate(source: Source) -> Download:
    """`source.path` is the folder with the download, a part of its tree, or one archive."""
    path = source.path.removesuffix("/Data/CLS-LOC")
    if path.endswith("/Data") and (epath.Path(path) / "CLS-LOC").is_dir():
        path = path.removesuffix("/Data")
    if epath.Path(path).exists() and not epath.Path(path).is_dir():
        return _locate_archive(open_file(path), source)
    folder = open_folder(path)
    for find in LAYOUTS.values():
        if download := find(folder, source):
            if download.layout == "CLS-LOC tree" and len(download.places) == 1:
                download.places.append(open_folder(posixpath.dirname(path)))
            return download
    found = [f"{name}/" for name in folder.folders()] + sorted(folder.files())
    raise DatasetError(
        f"No ImageNet download in {path}. Looked there for:\n{listing(list(LAYOUTS))}\n"
        f"Found:\n{listing(found or ['nothing'])}\n"
        "Give the folder that holds one of these as the source (`manual_dir`)."
    )


def _locate_archive(archive: FileBlob, source: Source) -> Download:
    if archive.name.startswith("ILSVRC2012_img_"):
        raise DatasetError(f"{archive.where} is one part of the download. Give its folder.")
    is_archive = archive.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))
    download = _packed(archive, open_folder(archive.folder), source) if is_archive else None
    if download is None:
        raise DatasetError(
            f"{archive.where} holds no ImageNet download. Give a folder, or an archive with "
            "ILSVRC/Data/CLS-LOC in it."
        )
    return download


def _files(folder: Folder, pattern: str) -> list[FileBlob]:
    named: list[Blob] = [
        blob for name, blob in sorted(folder.files().items()) if re.fullmatch(pattern, name, re.I)
    ]
    for blob in named:
        if not isinstance(blob, FileBlob):
            raise DatasetError(f"{blob.where}: a broken link, or packed inside another archive.")
    return [blob for blob in named if isinstance(blob, FileBlob)]


def _only(candidates: Iterable[tuple[str, Download | None]]) -> Download | None:
    found = {where: download for where, download in candidates if download}
    if len(found) > 1:
        raise DatasetError(
            f"There are several downloads:\n{listing(list(found))}\nGive one of them as the source."
        )
    return next(iter(found.values()), None)
