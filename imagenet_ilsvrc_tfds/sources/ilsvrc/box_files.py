"""Finding each image's box file. It is paired by name: the `<filename>` inside may be `%s`."""

import logging
import re
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder, Source
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID

log = logging.getLogger(__name__)

# The 2012 archives unpack to <wnid>/ and val/, which people often put into a folder of their own.
_UNPACKED = re.compile(r"n\d{8}|val|.*(bbox|bounding|boxes|annotation).*", re.IGNORECASE)
_OTHER_TASKS = re.compile(r"DET|VID|.*dogs.*")


def attach(download: Download, splits: dict[str, Entries], source: Source) -> None:
    """A split whose records came with boxes of their own keeps those."""
    bare = _without_boxes(splits)
    if not bare:
        return
    if download.annotations:
        tops = [download.annotations]
    else:
        tops = []
        for place in download.metadata_folders:
            tops += [inner for name, inner in place.folders().items() if _UNPACKED.fullmatch(name)]
    files: dict[str, Blob] = {}
    class_folders = {}
    for folder in _below(tops):
        if WNID.fullmatch(folder.name):
            class_folders[folder.where] = folder
        else:
            files |= _by_image(folder.where, folder.files())
    for some in archives.map_listings(_by_image, class_folders, source):
        files |= some
    if files:
        for split in bare:
            splits[split] = splits[split].with_boxes(map(files.get, splits[split].names()))


def _without_boxes(splits: dict[str, Entries]) -> list[str]:
    """The labelled splits in which no image has any."""
    labelled = [split for split in splits if split != "unlabelled"]
    return [split for split in labelled if not splits[split].have_boxes().any()]


def _by_image(folder: str, files: dict[str, Blob]) -> dict[str, Blob]:
    """The box files, by the names of their images."""
    found = {}
    for path, blob in files.items():
        if path[-4:].lower() == ".xml":
            found[path.rpartition("/")[2][:-4] + ".JPEG"] = blob
    return found


def require_some(download: Download, splits: dict[str, Entries]) -> None:
    without = _without_boxes(splits)
    if set(without) == splits.keys() - {"unlabelled"}:
        where = download.metadata_folders[0].where
        records = "in its records, " if download.parts else ""
        raise DatasetError(
            f"{where} has no box file for any image. Looked {records}in "
            "Annotations/CLS-LOC, and for the unpacked ILSVRC2012_bbox archives, which are paired "
            "by ILSVRC's names. Add them, or turn `bboxes` off."
        )
    if without:
        log.warning("No %s image has a box file.", without[0])


def _below(folders: list[Folder], depth: int = 3) -> Iterator[Folder]:
    """The folders down to those of the classes."""
    for folder in folders:
        if not _OTHER_TASKS.fullmatch(folder.name):
            yield folder
            if depth and not WNID.fullmatch(folder.name):
                yield from _below(list(folder.folders().values()), depth - 1)
