"""One folder per class, named by its WNID or by its place among the sorted WNIDs.

Where WNID folders lie under several parents, as in ImageNet-C, each parent is a split.
"""

import dataclasses
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import archives
from imagenet_ilsvrc_tfds.files.folders import Folder, Source, open_folder
from imagenet_ilsvrc_tfds.options import Option
from imagenet_ilsvrc_tfds.sources import name_lists, pictures, reading
from imagenet_ilsvrc_tfds.sources.ilsvrc import devkit, eval_checks, facts, test_sets
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe
from imagenet_ilsvrc_tfds.sources.options import (
    AllowIncomplete,
    LabelOrder,
    SourceOptions,
    path_text,
)

_CLASS_FOLDER = re.compile(r"(?P<wnid>n\d{8})(?:[\W_].*)?|(?P<number>\d{1,7})", re.ASCII).fullmatch
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tar\.gz|tgz)$")
_EXPECTED = "a folder per class, named like n01440764, or 0 to 999 in sorted WNID order"


@dataclasses.dataclass(eq=False, kw_only=True)
class EvalOptions(SourceOptions):
    label_order: LabelOrder = "wnid"
    like: Annotated[
        str | os.PathLike[str] | None,
        Option("take the classes and their labels from this built dataset", metavar="DATASET"),
    ] = None
    allow_incomplete: AllowIncomplete = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        if self.like and self.label_order != "wnid":
            raise OptionError("Give label_order or like, not both.")

    def paths(self) -> dict[str, Any]:
        paths = super().paths()
        if self.like and os.path.exists(self.like):
            paths["like"] = os.path.abspath(self.like)
        return paths


def read(source: Source, options: EvalOptions, like: reading.Earlier | None) -> Catalog:
    """Images of ImageNet's classes that `like` lacks are left out."""
    classes, root = _classes(source, options, like), archives.open_source(source)
    order = facts.official_wnids() if facts.are_official(classes) else sorted(classes)
    catalog = Catalog("class folders", classes, {})
    parents = _by_split(root)
    found = {split: _entries(parent, order, catalog) for split, parent in parents.items()}
    if test_set := _test_set(root, parents, found):
        catalog.metadata["test_set"] = test_set
    if not options.allow_incomplete:
        eval_checks.require_known_numbers(parents, order, test_set)
        eval_checks.require_same_severities(root, parents, found)
        for split, parent in parents.items():
            named = test_set or _named_by_folders(root, parent)
            eval_checks.require_whole(parent, found[split], named, classes)

    present = set()
    for split, entries in found.items():
        kept = [entry for entry in entries if entry.label in classes]
        if not kept:
            where = parents[split].where
            raise DatasetError(f"{where} has no images of the classes. Expected {_EXPECTED}.")
        catalog.splits[split] = Entries.of(kept)
        present |= {entry.label for entry in kept}
    for path in _outside(root, list(parents.values())):
        catalog.notes.append(Note("left_out", path, "not in a class's folder"))
    catalog.metadata["present_labels"] = [n for n, wnid in enumerate(classes) if wnid in present]
    name_lists.exclude(catalog, options.exclude)
    return catalog


def recipe(catalog: Catalog, options: EvalOptions) -> IlsvrcRecipe:
    return IlsvrcRecipe(catalog.labels, options.treatment())


READER = reading.Reader(read, recipe)


def _classes(source: Source, options: EvalOptions, like: reading.Earlier | None) -> dict[str, str]:
    if like:
        if not all(map(facts.WNID.fullmatch, like.classes)):
            raise DatasetError(f"The classes of {like.name} are not WNIDs. Give an ImageNet.")
        return like.classes
    if options.label_order == "wnid":
        return dict(sorted(facts.readable_names().items()))
    beside = devkit.read([open_folder(posixpath.dirname(source.path))])
    return beside.classes or facts.readable_names()


def _by_split(root: Folder) -> dict[str, Folder]:
    """The folder of classes that each split is read from."""
    parents = list(_parents(root))
    by_number = any(name.isdigit() for parent in parents for name in parent.folders())
    if not parents or (by_number and len(parents) > 1):
        shown = root.unwrapped()
        found = [f"{name}/" for name in shown.folders()] + sorted(shown.files())
        raise DatasetError(
            f"{shown.where}: expected {_EXPECTED}. Found:\n{listing(found or ['nothing'])}\n"
            "Give the folder or archive of one test set."
        )
    if len(parents) == 1:
        return {"test": parents[0]}
    splits: dict[str, Folder] = {}
    for parent in parents:
        if splits.setdefault(split := _split_name(parent), parent) is not parent:
            raise DatasetError(f"{parent.where} would be a second split {split}. Rename it.")
    return splits


def _test_set(
    root: Folder, parents: dict[str, Folder], found: dict[str, list[Entry]]
) -> str | None:
    """Which published set this is, if its folders or its files' names tell."""
    if "test" not in parents:
        return None
    named = _named_by_folders(root, parents["test"])
    if named is None and found["test"] and test_sets.has_v2_names(e.name for e in found["test"]):
        return test_sets.V2
    return named


def _named_by_folders(root: Folder, parent: Folder) -> str | None:
    inner = parent.where.removeprefix(root.where).split("/")
    return test_sets.by_folders([*reversed(inner), root.name])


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
    """Of all classes, whether the catalog has them or not."""
    entries: list[Entry] = []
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
            reason = "not a class of the dataset in `like`"
            catalog.notes.append(Note("left_out", f"{name}/", reason))
        for path, blob in found:
            entries.append(Entry(pictures.clean_name(path, blob.where), wnid, blob))
    return entries


def _class_of(name: str, order: Sequence[str]) -> str | None:
    match = _CLASS_FOLDER(name)
    if match and match["number"]:
        return order[int(name)] if int(name) < len(order) else None
    return match["wnid"] if match and match["wnid"] in order else None
