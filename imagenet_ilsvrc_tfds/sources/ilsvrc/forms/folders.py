"""Images as files of their own: in a tree, in a folder for each split, or wherever they lie.

A folder here may also be the inside of an archive.
"""

import re

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives, tars
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob
from imagenet_ilsvrc_tfds.files.folders import Folder, PartOfFolder
from imagenet_ilsvrc_tfds.sources.ilsvrc import names
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, ImageFolder, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID
from imagenet_ilsvrc_tfds.sources.pictures import is_jpeg

# So many folders side by side are classes, whatever they are called: `0` to `999`, or `tench`.
MANY_FOLDERS = 50
_CLASSES_SAMPLED = 3
_FOLDER_NAMES = {"train": "train", "validation": "val", "unlabelled": "test"}
_is_shard = re.compile(r".*(-of-\d+.*|\.arrow|\.parquet)").fullmatch


def find_tree(folder: Folder, query: SourceQuery) -> Download | None:
    images = folder.find("Data", "CLS-LOC")
    if not images or not (images.find("train") or images.find("val")):
        return None
    download = Download(
        "CLS-LOC tree",
        [folder],
        lists=folder.find("ImageSets", "CLS-LOC"),
        annotations=folder.find("Annotations", "CLS-LOC"),
    )
    for split, name in _FOLDER_NAMES.items():
        if query.wants(split) and (found := images.find(name)):
            download.folders[split] = [ImageFolder(found)]
    return download if download.folders else None


def find_usual_names(folder: Folder, query: SourceQuery) -> Download | None:
    """Each split is its 2012 tar, or else a folder, as one of them is often unpacked alone.

    These names are a claim. If `val/` is empty or holds other images, reading it is an error.
    """
    found = []
    for split in filter(query.wants, _FOLDER_NAMES):
        if tar := _tar_of_2012(folder, split):
            images = tars.open_tar(tar, (), query.source.listings)
            download = Download("2012 tars", [folder], archives=[tar])
        elif usual := _usual_folder(folder, split):
            images, download = usual, _download("split folders", folder, usual)
        else:
            continue
        download.folders[split] = [ImageFolder(images)]
        found.append(download)
    return Download.joined(found)


def find_by_image_names(folder: Folder, query: SourceQuery) -> Download | None:
    """The images in this very folder and in its class folders, whatever it is called."""
    loose = {name: blob for name, blob in folder.files().items() if is_jpeg(name)}
    splits = set(map(names.split_of_image, loose)) - {None}
    if not splits:
        loose = {}

    class_folders = _class_folders(folder)
    class_tars = {name: blob for name, blob in folder.files().items() if names.is_class_tar(name)}
    splits_in_classes = _splits_in_some(class_folders | class_tars, query)
    if not splits_in_classes:  # The box files unpack into class folders, too.
        class_folders, class_tars = {}, {}
    splits |= splits_in_classes

    # Imagenette's `train` has images of ILSVRC's validation too. Reading it as train refuses those.
    if (mentioned := names.split_mentioned(folder.name)) in splits:
        splits = {mentioned}
    images = PartOfFolder(folder.where, loose | class_tars, class_folders)
    download = _download("images with ILSVRC's names", folder, folder)
    for split in _FOLDER_NAMES:
        if split in splits and query.wants(split):
            download.folders[split] = [ImageFolder(images, is_shared=len(splits) > 1)]
    return download if download.folders else None


def stored_file(blob: Blob) -> FileBlob:
    """An archive must be a file of its own to be opened."""
    if not isinstance(blob, FileBlob):
        reason = getattr(blob, "reason", "packed inside another archive")
        raise DatasetError(f"{blob.where}: {reason}. Restore or unpack it.")
    return blob


def _download(layout: str, folder: Folder, images: Folder) -> Download:
    if "blurred" in images.name:
        return Download("face-blurred folders", [folder], is_face_blurred=True)
    return Download(layout, [folder])


def _stems_of_2012(split: str) -> list[str]:
    stem = f"ILSVRC2012_img_{_FOLDER_NAMES[split]}"
    return [f"{stem}_v10102019", stem]


def _tar_of_2012(folder: Folder, split: str) -> FileBlob | None:
    for stem in _stems_of_2012(split):
        for name, blob in folder.files().items():
            if name.lower() == f"{stem}.tar".lower():
                return stored_file(blob)
    return None


def _usual_folder(folder: Folder, split: str) -> Folder | None:
    short = _FOLDER_NAMES[split]
    for name in (short, *_stems_of_2012(split), split, f"{short}_blurred"):
        if (found := folder.find(name)) and _is_for_images(found):
            return found
    return None


def _is_for_images(folder: Folder) -> bool:
    """The validation boxes unpack into a `val` too, and shards and archives lie in such folders."""
    if folder.folders():
        return True
    files = folder.files()
    if not files or any(is_jpeg(name) or names.is_class_tar(name) for name in files):
        return True
    if all(name.endswith(".xml") for name in files):
        return False
    return not any(_is_shard(name) or name.endswith(archives.SUFFIXES) for name in files)


def _class_folders(folder: Folder) -> dict[str, Folder]:
    inner = folder.folders()
    by_wnid = {name: each for name, each in inner.items() if WNID.fullmatch(name)}
    return inner if len(inner) > MANY_FOLDERS and not by_wnid else by_wnid


def _splits_in_some(classes: dict[str, Folder | Blob], query: SourceQuery) -> set[str | None]:
    """The splits of the images in the first few of these folders or tars that are not empty."""
    splits, sampled = set(), 0
    for each in classes.values():
        if isinstance(each, Blob):
            paths = [path for path, _ in tars.open_tar(each, (), query.source.listings).walk()]
        else:
            paths = list(each.files())
        splits |= set(map(names.split_of_image, filter(is_jpeg, paths)))
        sampled += bool(paths or (isinstance(each, Folder) and each.folders()))
        if sampled == _CLASSES_SAMPLED:
            break
    return splits - {None}
