"""A dataset that grows: keeping an earlier one's labels, and the split of each image it had."""

import posixpath
from collections.abc import Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.sources.reading import Earlier


def keep_labels(catalog: Catalog, earlier: Earlier) -> None:
    """New classes come last. A class that has lost its images keeps its label."""
    if catalog.classes.keys().isdisjoint(earlier.classes):
        raise DatasetError(
            f"{earlier.name} has none of this source's classes. Give --like an earlier build of it."
        )
    ids = dict(zip(earlier.classes, earlier.class_ids, strict=True))
    wished = dict(zip(catalog.classes, catalog.class_ids or (), strict=False))
    if list(wished.values()) == list(range(1, len(wished) + 1)):  # They were only counted.
        wished = {}
    used = set(ids.values())
    highest = max(used)
    for name in catalog.classes:
        if name not in ids:
            ids[name] = wished[name] if name in wished and wished[name] not in used else highest + 1
            used.add(ids[name])
            highest = max(highest, ids[name])
    catalog.classes = {name: name for name in ids}
    catalog.class_ids = list(ids.values())


def take_known(catalog: Catalog, earlier: Earlier) -> dict[str, Entries]:
    """Takes the images that `earlier` has out of the catalog, and gives them by their split."""
    has_own = len(catalog.splits) > 1
    moved = {} if has_own else _moved(earlier.splits, catalog)
    known: dict[str, list[Entry]] = {}
    for own, entries in catalog.splits.items():
        new = []
        for entry in entries:
            split = earlier.splits.get(entry.name) or moved.get(posixpath.basename(entry.name))
            if split is None:
                new.append(entry)
                continue
            known.setdefault(split, []).append(entry)
            was_picked_from_train = own == "train" and split not in catalog.splits
            if has_own and split != own and not was_picked_from_train:
                reason = f"the source has it in {own}, but --like keeps it in {split}"
                catalog.notes.append(Note("suspect", entry.name, reason))
        catalog.splits[own] = Entries.of(new)
    return {split: Entries.of(entries) for split, entries in known.items()}


def _moved(splits: Mapping[str, str], catalog: Catalog) -> dict[str, str]:
    """The splits of the names that are gone, by file name: relabelling moves a file."""
    present: set[str] = set()
    for entries in catalog.splits.values():
        present.update(entries.names())
    moved: dict[str, str] = {}
    for name, split in splits.items():
        short = posixpath.basename(name)
        if name not in present and moved.get(short) != "train":  # In doubt, it was trained on.
            moved[short] = split
    return moved
