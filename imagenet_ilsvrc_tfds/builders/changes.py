"""How a dataset of the user's own images differs from the one that it is about to replace."""

import collections

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.errors import in_short
from imagenet_ilsvrc_tfds.published.dataset import Dataset


def describe(old: Dataset, catalog: Catalog) -> list[str]:
    """One line for each kind of change. This reads every record of `old`."""
    sizes = {split: len(entries) for split, entries in catalog.splits.items()}
    lines = []
    for split in old.sizes | sizes:
        before, after = old.sizes.get(split, 0), sizes.get(split, 0)
        if before != after:
            lines.append(f"{split}: {before:,} records become {after:,}")
    labels, old_names = catalog.labels, set(old.class_names)
    lines += _line("new classes", [name for name in labels if name not in old_names])
    lines += _line("classes that go", [name for name in old.class_names if name not in labels])

    shifted = []
    for label, name in enumerate(old.class_names):
        if labels.get(name, label) != label:
            shifted.append(f"{name} from {label} to {labels[name]}")
    if unsettling := _line("labels that change", shifted) + _moves(old, catalog):
        lines += [*unsettling, f"--like {old.name} keeps those"]
    return lines


def _moves(old: Dataset, catalog: Catalog) -> list[str]:
    now: dict[str, str] = {}
    for split, entries in catalog.splits.items():
        now |= dict.fromkeys(entries[entries.columns.copy == 0].names(), split)
    moves = collections.defaultdict(list)
    for name, split in old.splits_by_name().items():
        if now.get(name, split) != split:
            moves[f"images that move from {split} to {now[name]}"].append(name)
    lines = []
    for title, names in moves.items():
        lines += _line(title, sorted(names))
    return lines


def _line(title: str, items: list[str]) -> list[str]:
    return [f"{title} ({len(items):,}): {in_short(items)}"] if items else []
