"""Our reading of a source as the rows of a table, even where the check would stop it."""

import contextlib
import logging
import posixpath

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.sources.own import class_folders, names, readers, readings, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Contents, Listing
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource
from imagenet_ilsvrc_tfds.sources.own.draft import FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.full_table import NO_SPLIT, Row
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions

log = logging.getLogger(__name__)


def rows(source: Source, options: FoldersOptions) -> list[Row]:
    """One for each image that is not ignored. Unchanged, they give the dataset that we would."""
    listed = Listing(source)
    contents = Contents(listed, options.ignore or (), list(options.stated_splits()))
    if not contents.images:
        raise DatasetError(f"{contents.root.where} has no images, so there is no table to write.")
    paths = sorted(contents.images.keys() - contents.added)
    if outside := contents.added.intersection(contents.images):
        log.warning("The table lacks the images outside the source, such as %s.", min(outside))
    draft = _likeliest_draft(listed, options)
    if draft is None:
        return list(map(_by_its_folders, paths))

    split_of = _drawn_splits(draft)
    found = []
    for path in paths:
        folder = posixpath.dirname(path)
        in_classes = [name for name in folder.split("/") if name in draft.classes]
        if path in split_of:
            found.append(Row(path, draft.labels[path], split_of[path]))
        elif label := draft.labels.get(path, in_classes[-1] if in_classes else ""):
            found.append(Row(path, label, NO_SPLIT))
        else:
            found.append(Row(path, "", _split_by_name(folder)))
    return found


def _likeliest_draft(listed: Listing, options: FoldersOptions) -> FoldersDraft | None:
    """The reading before any check. Where even that needs a choice, the first is taken."""
    with contextlib.suppress(DatasetError):
        try:
            return readings.settled(class_folders.read, listed, options)
        except AmbiguousSource as doubt:
            if doubt.readings:
                chosen = readings.changed(options, doubt.readings[0].options)
                return class_folders.read(listed, chosen)
    return None


def _drawn_splits(draft: FoldersDraft) -> dict[str, str]:
    """Each image's split, with those that a build would pick at random."""
    path_of = {class_folders.stored_name(draft, path): path for path in draft.split_of}
    divided = readers.carve_by_class(class_folders.catalog(draft).splits, {}, draft.options)
    split_of = {}
    for split, entries in divided.items():
        for name in entries.names():
            split_of[path_of[name]] = split
    return split_of


def _by_its_folders(path: str) -> Row:
    folder = posixpath.dirname(path)
    name = posixpath.basename(folder)
    is_class = not (names.NO_CLASS.fullmatch(name) or splits.is_plain(name))
    return Row(path, name if is_class else "", _split_by_name(folder))


def _split_by_name(folder: str) -> str:
    split = splits.of_folder(folder) or ""
    return "train" if split == splits.TRAINVAL else split
