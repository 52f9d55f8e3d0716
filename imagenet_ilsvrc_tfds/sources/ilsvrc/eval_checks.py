"""Refuses a test set that lacks a part, or whose numbered folders may mean other classes."""

import collections
from collections.abc import Collection, Sequence

from imagenet_ilsvrc_tfds.engine.entries import Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, test_sets

_SEVERITIES = ("1", "2", "3", "4", "5")  # The folders of ImageNet-C that hold the classes.
_ALLOW = "give --allow-incomplete (`allow_incomplete`)"


def require_known_numbers(
    parents: dict[str, Folder], order: Sequence[str], test_set: str | None
) -> None:
    """A subset in the folders 0 to 199 has most likely numbered its own classes."""
    if test_set and test_sets.family(test_set) == test_sets.V2:
        return
    for parent in parents.values():
        numbers = {int(name) for name in parent.folders() if name.isdecimal()}
        if numbers and not test_sets.show_imagenets_numbering(numbers, len(order)):
            raise DatasetError(
                f"{parent.where} has only folders from {min(numbers)} to {max(numbers)}. If those "
                "number its own classes, name each by its WNID. If they are places among all "
                f"{len(order):,} sorted WNIDs, {_ALLOW}."
            )


def require_whole(
    parent: Folder, entries: list[Entry], test_set: str | None, classes: Collection[str]
) -> None:
    """A small sample of a published set builds. A copy that is half unpacked does not."""
    if test_set is None and parent.name in _SEVERITIES:
        test_set = test_sets.C
    if test_set is None:
        return
    family, sizes = test_sets.family(test_set), _class_sizes(entries)
    if len(entries) >= test_sets.SIZES[family] or not test_sets.is_real_copy(
        family, sizes.values()
    ):
        return
    is_subset = len(classes) < len(facts.classes())  # By `like`. Only its classes must be whole.
    whole_class = test_sets.CLASS_SIZES.get(family)
    if is_subset and whole_class and all(sizes[wnid] >= whole_class for wnid in classes):
        return
    raise DatasetError(
        f"{parent.where} has {len(entries):,} of the {test_sets.SIZES[family]:,} images of "
        f"{test_set}. Finish downloading or unpacking it. To store it as it is, {_ALLOW}."
    )


def _class_sizes(entries: list[Entry]) -> collections.Counter[str]:
    return collections.Counter(str(entry.label) for entry in entries)


def require_same_severities(
    root: Folder, parents: dict[str, Folder], found: dict[str, list[Entry]]
) -> None:
    """In ImageNet-C every corruption has the same severities, and each of those the same images."""
    counts, severities = {}, collections.defaultdict(set)
    for split, parent in parents.items():
        if parent.name.isdigit():
            counts[split] = _class_sizes(found[split])
            severities[split.rpartition("_")[0]].add(parent.name)
    fullest: collections.Counter[str] = collections.Counter()
    for some in counts.values():
        fullest |= some
    lacks = []
    for split, some in counts.items():
        if absent := fullest - some:
            lacks.append(f"{split} lacks {absent.total():,} images, of {in_short(sorted(absent))}")
    if test_sets.is_real_copy(test_sets.C, fullest.values()):
        for corruption, own in severities.items():
            if others := sorted(set().union(*severities.values()) - own):
                lacks.append(f"{corruption} lacks severity {', '.join(others)}")
    if lacks:
        raise DatasetError(
            f"{root.where} is incomplete, as its severities differ:\n{listing(lacks)}\n"
            f"Finish downloading or unpacking it. To store it as it is, {_ALLOW}."
        )
