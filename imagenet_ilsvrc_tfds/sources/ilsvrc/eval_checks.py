"""Refuses a test set that lacks a part, or whose numbered folders may mean other classes."""

import collections
from collections.abc import Sequence

from imagenet_ilsvrc_tfds.engine.entries import Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, test_sets

_ALLOW = "give --allow-incomplete (`allow_incomplete`)"


def require_known_numbers(
    parents: dict[str, Folder], order: Sequence[str], test_set: str | None
) -> None:
    """A subset in the folders 0 to 199 has most likely numbered its own classes."""
    if test_set and test_sets.family(test_set) == test_sets.V2:
        return
    for parent in parents.values():
        numbers = sorted(int(name) for name in parent.folders() if name.isdigit())
        is_a_run = numbers and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
        if is_a_run and len(numbers) < len(order):
            raise DatasetError(
                f"{parent.where} has only the folders {numbers[0]} to {numbers[-1]}. If those "
                "number its own classes, name each by its WNID. If they are places among all "
                f"{len(order):,} sorted WNIDs, {_ALLOW}."
            )


def require_whole(root: Folder, found: dict[str, list[Entry]], test_set: str | None) -> None:
    """A small sample of a published set builds. A copy that is half unpacked does not."""
    size = test_sets.SIZES.get(test_sets.family(test_set or ""))
    if size and facts.LARGEST_SAMPLE * size < (count := len(found["test"])) < size:
        raise DatasetError(
            f"{root.where} has {count:,} of the {size:,} images of {test_set}. Finish downloading "
            f"or unpacking it. To store it as it is, {_ALLOW}."
        )


def require_same_severities(
    root: Folder, parents: dict[str, Folder], found: dict[str, list[Entry]]
) -> None:
    """In ImageNet-C every corruption has the same severities, and each of those the same images."""
    counts, severities = {}, collections.defaultdict(set)
    for split, parent in parents.items():
        if parent.name.isdigit():
            counts[split] = collections.Counter(str(entry.label) for entry in found[split])
            severities[split.rpartition("_")[0]].add(parent.name)
    fullest: collections.Counter[str] = collections.Counter()
    for some in counts.values():
        fullest |= some
    lacks = []
    for split, some in counts.items():
        if absent := fullest - some:
            lacks.append(f"{split} lacks {absent.total():,} images, of {in_short(sorted(absent))}")
    if fullest.total() > facts.LARGEST_SAMPLE * facts.OFFICIAL_COUNTS["validation"]:
        for corruption, own in severities.items():
            if others := sorted(set().union(*severities.values()) - own):
                lacks.append(f"{corruption} lacks severity {', '.join(others)}")
    if lacks:
        raise DatasetError(
            f"{root.where} is incomplete, as its severities differ:\n{listing(lacks)}\n"
            f"Finish downloading or unpacking it. To store it as it is, {_ALLOW}."
        )
