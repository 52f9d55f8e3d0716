"""How a dataset that is about to be built differs from the one that it replaces."""

import collections

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.published.dataset import Dataset

_SHOWN = 3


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
    shown = ", ".join(items[:_SHOWN]) + (", ..." if len(items) > _SHOWN else "")
    return [f"{title} ({len(items):,}): {shown}"] if items else []
