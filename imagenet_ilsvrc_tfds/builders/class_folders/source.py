"""One folder per class, either directly in the source or in its train/, val/ and test/."""

import logging

from imagenet_ilsvrc_tfds.builders import pictures
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import Folder, Source, open_folder

log = logging.getLogger(__name__)


def read(source: Source) -> Catalog:
    root = open_folder(source.path)
    catalog = Catalog("class folders", {}, {})
    if not _has_split_folders(root):
        catalog.splits["train"] = _entries(root, "", catalog.notes)
    else:
        catalog.notes += [
            Note("left_out", name, "not in a split's folder") for name in root.files()
        ]
        for name, folder in root.folders().items():
            split = pictures.split_named(name)
            if split is None:
                catalog.notes.append(Note("left_out", f"{name}/", "not train, val or test"))
            elif split in catalog.splits:
                raise DatasetError(f"{folder.where} is a second {split} folder. Merge the two.")
            else:
                catalog.splits[split] = _entries(folder, f"{name}/", catalog.notes)
        if "train" not in catalog.splits:
            raise DatasetError(f"{root.where} has split folders but no train/. Add one.")

    used = {split: {str(e.label) for e in entries} for split, entries in catalog.splits.items()}
    catalog.classes = {name: name for name in sorted(set().union(*used.values()))}
    if untrained := sorted(set(catalog.classes) - used["train"]):
        log.warning("These classes have no training image: %s.", ", ".join(untrained))
    return catalog


def _has_split_folders(root: Folder) -> bool:
    """A class may be called train: a split's folder holds folders, and a class's holds pictures."""
    named = [folder for name, folder in root.folders().items() if pictures.split_named(name)]
    only_those = len(named) == len(root.folders())
    return any(f.folders() and (only_those or not _holds_pictures(f)) for f in named)


def _holds_pictures(folder: Folder) -> bool:
    return any(map(pictures.is_picture, folder.files().values()))


def _entries(parent: Folder, prefix: str, notes: list[Note]) -> list[Entry]:
    notes += [Note("left_out", prefix + name, "not in a class's folder") for name in parent.files()]
    entries: dict[str, Entry] = {}
    folder_of: dict[str, str] = {}
    for name, folder in parent.folders().items():
        label = pictures.clean_name(name, folder.where).strip()
        if not label or folder_of.setdefault(label, name) != name:
            raise DatasetError(
                f"{folder.where!r}: its name is blank, or reads like another folder's. Rename it."
            )
        before = len(entries)
        for path, blob in folder.walk(f"{prefix}{name}/"):
            if not pictures.is_picture(blob):
                notes.append(Note("left_out", path, "not an image"))
                continue
            entry = Entry(pictures.clean_name(path, blob.where), label, blob)
            if entries.setdefault(entry.name, entry) is not entry:
                raise DatasetError(f"{blob.where}: its name reads like another file's. Rename it.")
        if len(entries) == before:
            notes.append(Note("left_out", f"{prefix}{name}/", "no images, so it is no class"))
    if not entries:
        raise DatasetError(
            f"{parent.where} has no images in class folders. Expected <class>/<image> in it. "
            "If it is one class, give its parent; if it is a split without labels, move it away."
        )
    if not any(map(_holds_pictures, parent.folders().values())):
        log.warning(
            "The folders in %s are taken for the classes, but their images lie deeper. If one only "
            "wraps the classes, give it as the source. If they are splits, call them train, val "
            "and test.",
            parent.where,
        )
    return list(entries.values())
