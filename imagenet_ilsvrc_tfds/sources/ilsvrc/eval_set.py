"""One folder per class, named by its WNID or by its place among the sorted WNIDs.

Where WNID folders lie under several parents, as in ImageNet-C, each parent is a split.
"""

import re
from collections.abc import Iterator, Sequence

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

_CLASS_FOLDER = re.compile(r"(?P<wnid>n\d{8})(?:[\W_].*)?|(?P<number>\d{1,7})", re.ASCII).fullmatch
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tar\.gz|tgz)$")
_EXPECTED = "a folder per class, named like n01440764, or 0 to 999 in sorted WNID order"


def read(root: Folder, classes: dict[str, str]) -> Catalog:
    """Images of ImageNet's classes that `classes` lacks are left out."""
    order = facts.official_wnids() if facts.are_official(classes) else sorted(classes)
    parents = list(_parents(root))
    by_number = any(name.isdigit() for parent in parents for name in parent.folders())
    if not parents or (by_number and len(parents) > 1):
        shown = root.unwrapped()
        found = [f"{name}/" for name in shown.folders()] + sorted(shown.files())
        raise DatasetError(
            f"{shown.where}: expected {_EXPECTED}. Found:\n{listing(found or ['nothing'])}\n"
            "Give the folder or archive of one test set."
        )
    catalog = Catalog("class folders", classes, {})
    for parent in parents:
        split = _split_name(parent) if parents[1:] else "test"
        if split in catalog.splits:
            raise DatasetError(f"{parent.where} would be a second split {split}. Rename it.")
        catalog.splits[split] = _entries(parent, order, catalog)
    outside = _outside(root, parents)
    catalog.notes += [Note("left_out", path, "not in a class's folder") for path in outside]
    present = {entry.label for entries in catalog.splits.values() for entry in entries}
    catalog.metadata["present_labels"] = [n for n, wnid in enumerate(classes) if wnid in present]
    return catalog


def _parents(folder: Folder, depth: int = 8) -> Iterator[Folder]:
    """The folders that hold classes. One that does is never a class itself, as in `fog/1/`."""
    inner = folder.folders()
    if any(_is_class(each) for each in inner.values()):
        yield folder
    elif depth:
        for each in inner.values():
            yield from _parents(each, depth - 1)


def _is_class(folder: Folder) -> bool:
    if not _CLASS_FOLDER(folder.name):
        return False
    inner = folder.folders()
    holds_classes = any(map(facts.WNID.match, inner)) or (
        folder.name.isdigit() and any(map(str.isdigit, inner))
    )
    return not holds_classes


def _split_name(parent: Folder) -> str:
    """`fog_3` for `fog/3`, and `matched` for `sets/matched`."""
    *_, above, name = parent.where.split("/")
    whole = f"{_ARCHIVE_SUFFIX.sub('', above)}_{name}" if name.isdigit() else name
    return re.sub(r"\W", "_", whole, flags=re.ASCII)


def _outside(folder: Folder, parents: list[Folder]) -> Iterator[str]:
    yield from (name for name, b in folder.files().items() if pictures.is_picture(name, b))
    for name, inner in folder.folders().items() if folder not in parents else ():
        yield from (f"{name}/{path}" for path in _outside(inner, parents))


def _entries(parent: Folder, order: Sequence[str], catalog: Catalog) -> list[Entry]:
    entries: list[Entry] = []
    numbered = set()
    for name, folder in parent.folders().items():
        wnid = _class_of(name, order) if _is_class(folder) else None
        found = [(path, b) for path, b in folder.walk(f"{name}/") if pictures.is_picture(path, b)]
        if not found:
            catalog.notes.append(Note("left_out", f"{name}/", "no images"))
        elif wnid is None:
            raise DatasetError(
                f"{folder.where} is none of the {len(order):,} classes. Expected {_EXPECTED}. "
                "Rename it, or move it away."
            )
        elif wnid not in catalog.classes:
            catalog.notes.append(
                Note("left_out", f"{name}/", "not a class of the dataset in `like`")
            )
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
        catalog.notes.append(Note("suspect", "numbered folders", reason))
    return entries


def _class_of(name: str, order: Sequence[str]) -> str | None:
    match = _CLASS_FOLDER(name)
    if match and match["number"]:
        return order[int(name)] if int(name) < len(order) else None
    return match["wnid"] if match and match["wnid"] in order else None
