"""One folder per class, named by its WNID or by its place among the sorted WNIDs."""

import re
from collections.abc import Sequence

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

_CLASS_FOLDER = re.compile(r"(?P<wnid>n\d{8})(?:[\W_].*)?|(?P<number>\d{1,7})", re.ASCII).fullmatch
_EXPECTED = "a folder per class, named like n01440764, or 0 to 999 in sorted WNID order"


def read(root: Folder, classes: dict[str, str]) -> Catalog:
    """Images of ImageNet's classes that `classes` lacks are left out."""
    official = facts.official_wnids()
    order = official if classes.keys() <= set(official) else sorted(classes)
    notes: list[Note] = []
    parent = _unwrapped(root)
    notes += [
        Note("left_out", name, "not in a class's folder")
        for name, blob in parent.files().items()
        if pictures.is_picture(blob)
    ]
    entries: list[Entry] = []
    numbered = set()
    for name, folder in parent.folders().items():
        wnid = _class_of(name, order)
        found = [(path, b) for path, b in folder.walk(f"{name}/") if pictures.is_picture(b)]
        if not found:
            notes.append(Note("left_out", f"{name}/", "no images"))
        elif wnid is None:
            raise DatasetError(
                f"{folder.where} is none of the {len(order):,} classes. Expected {_EXPECTED}. "
                "Rename it, or move it away."
            )
        elif wnid not in classes:
            notes.append(Note("left_out", f"{name}/", "not a class of the dataset in `like`"))
        else:
            entries += [Entry(pictures.clean_name(path, b.where), wnid, b) for path, b in found]
        if name.isdigit():
            numbered.add(wnid)
    if not entries:
        raise DatasetError(f"{parent.where} has no images of the classes. Expected {_EXPECTED}.")
    if 0 < len(numbered) < len(order):
        reason = (
            f"only {len(numbered):,} of {len(order):,} are there. If their numbers do not count "
            "all the sorted WNIDs from 0, the labels are wrong: name the folders by WNID"
        )
        notes.append(Note("suspect", "numbered folders", reason))
    present = {entry.label for entry in entries}
    about = {"present_labels": [label for label, wnid in enumerate(classes) if wnid in present]}
    return Catalog("class folders", classes, {"test": entries}, notes, metadata=about)


def _unwrapped(folder: Folder) -> Folder:
    """The folder that holds the classes. Archives wrap it in one or more of their own."""
    while not any(map(_CLASS_FOLDER, inner := folder.folders())):
        if len(inner) != 1:
            found = [f"{name}/" for name in inner] + sorted(folder.files())
            raise DatasetError(
                f"{folder.where}: expected {_EXPECTED}. Found:\n{listing(found or ['nothing'])}\n"
                "Give the folder or archive of one test set."
            )
        (folder,) = inner.values()
    return folder


def _class_of(name: str, order: Sequence[str]) -> str | None:
    match = _CLASS_FOLDER(name)
    if match and match["number"]:
        return order[int(name)] if int(name) < len(order) else None
    return match["wnid"] if match and match["wnid"] in order else None
