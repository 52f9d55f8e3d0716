"""Choosing images for a split. Pure functions of the names, so the same on every machine."""

import collections
import hashlib
from collections.abc import Iterable, Mapping

from imagenet_ilsvrc_tfds.engine.catalog import Entry


def ranked(entries: Iterable[Entry], seed: int) -> list[Entry]:
    """Sorted by the SHA-256 of `<seed>:<name without its suffix>`."""

    def rank(entry: Entry) -> tuple[bytes, str]:
        stem = entry.name.rpartition(".")[0] or entry.name
        return hashlib.sha256(f"{seed}:{stem}".encode()).digest(), entry.name

    return sorted(entries, key=rank)


def class_sizes(entries: Iterable[Entry]) -> collections.Counter[str]:
    return collections.Counter(str(entry.label) for entry in entries)


def quotas(sizes: Mapping[str, int], total: int) -> dict[str, int]:
    """Shares `total` in proportion to `sizes`: largest remainder first, then by name."""
    whole = sum(sizes.values())
    shares = {name: size * total // whole for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: (-(sizes[name] * total % whole), name))
    for name in by_remainder[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


def take(
    entries: Iterable[Entry], counts: Mapping[str, int], seed: int
) -> tuple[list[Entry], list[Entry]]:
    """The first `counts[class]` of each class by rank, and all the others."""
    by_class = collections.defaultdict(list)
    for entry in entries:
        by_class[str(entry.label)].append(entry)
    taken, rest = [], []
    for name, members in sorted(by_class.items()):
        members = ranked(members, seed)
        taken += members[: counts[name]]
        rest += members[counts[name] :]
    return taken, rest
