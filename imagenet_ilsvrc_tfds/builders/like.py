"""A dataset that grows: keeping an earlier one's labels, and the split of each image it had."""

import collections
import posixpath

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short
from imagenet_ilsvrc_tfds.published.dataset import Dataset

Splits = dict[str, list[Entry]]


def keep_labels(catalog: Catalog, earlier: Dataset) -> None:
    """New classes come last. A class that has lost its images keeps its label."""
    if catalog.classes.keys().isdisjoint(earlier.class_names):
        raise DatasetError(
            f"{earlier.name} has none of this source's classes. Give --like an earlier build of it."
        )
    ids = dict(zip(earlier.class_names, earlier.metadata["class_ids"], strict=True))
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


def take_known(catalog: Catalog, earlier: Dataset) -> Splits:
    """Takes the images that `earlier` has out of the catalog, and gives them by their split."""
    splits = {record.name: split for split in earlier.sizes for record in earlier.records(split)}
    has_own = len(catalog.splits) > 1
    moved = {} if has_own else _moved(splits, catalog)
    known: Splits = {}
    for own, entries in catalog.splits.items():
        catalog.splits[own] = []
        for entry in entries:
            split = splits.get(entry.name) or moved.get(posixpath.basename(entry.name))
            (known.setdefault(split, []) if split else catalog.splits[own]).append(entry)
            if has_own and split not in (None, own) and (own != "train" or split in catalog.splits):
                reason = f"the source has it in {own}, but --like keeps it in {split}"
                catalog.notes.append(Note("suspect", entry.name, reason))
    return known


def _moved(splits: dict[str, str], catalog: Catalog) -> dict[str, str]:
    """The splits of the names that are gone, by file name: relabelling moves a file."""
    present = {entry.name for entries in catalog.splits.values() for entry in entries}
    moved: dict[str, str] = {}
    for name, split in splits.items():
        short = posixpath.basename(name)
        if name not in present and moved.get(short) != "train":  # In doubt, it was trained on.
            moved[short] = split
    return moved


def describe(old: Dataset, catalog: Catalog) -> list[str]:
    """One line for each kind of change. This reads every record of `old`."""
    sizes = {split: len(entries) for split, entries in catalog.splits.items()}
    lines = [
        f"{split}: {old.sizes.get(split, 0):,} records become {sizes.get(split, 0):,}"
        for split in old.sizes | sizes
        if old.sizes.get(split) != sizes.get(split)
    ]
    labels = {name: label for label, name in enumerate(catalog.classes)}
    before = {name: label for label, name in enumerate(old.class_names)}
    shifted = [
        f"{name} from {label} to {labels[name]}"
        for name, label in before.items()
        if labels.get(name, label) != label
    ]
    lines += _line("new classes", [name for name in labels if name not in before])
    lines += _line("classes that go", [name for name in before if name not in labels])
    unsettling = _line("labels that change", shifted) + _moves(old, catalog)
    return lines + unsettling + ([f"--like {old.name} keeps those"] if unsettling else [])


def _moves(old: Dataset, catalog: Catalog) -> list[str]:
    now = {e.name: split for split, some in catalog.splits.items() for e in some if not e.copy}
    moves = collections.defaultdict(list)
    for split in old.sizes:
        for record in old.records(split):
            if now.get(record.name, split) != split:
                moves[f"images that move from {split} to {now[record.name]}"].append(record.name)
    return [line for title, names in moves.items() for line in _line(title, sorted(names))]


def _line(title: str, items: list[str]) -> list[str]:
    return [f"{title} ({len(items):,}): {in_short(items)}"] if items else []
