"""Choosing images for a split. Pure functions of the names, so the same on every machine."""

import hashlib
from collections.abc import Mapping

import numpy as np

from imagenet_ilsvrc_tfds.engine.entries import Entries, Indices, Texts


def ranked(names: Texts, seed: int) -> Indices:
    """The order of the names by the SHA-256 of `<seed>:<name without its suffix>`."""
    salt, digests = f"{seed}:".encode(), bytearray()
    for name in names.tolist():
        digests += hashlib.sha256(salt + (name.rpartition(b".")[0] or name)).digest()
    return np.lexsort((names, np.frombuffer(digests, "S32")))


def quotas(sizes: Mapping[str, int], total: int) -> dict[str, int]:
    """Shares `total` in proportion to `sizes`: largest remainder first, then by name."""
    whole = sum(sizes.values())
    shares = {name: size * total // whole for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: (-(sizes[name] * total % whole), name))
    for name in by_remainder[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


def take(entries: Entries, counts: Mapping[str, int], seed: int) -> tuple[Entries, Entries]:
    """The first `counts[class]` of each class by rank, and all the others."""
    is_taken = np.zeros(len(entries), np.bool_)
    for name, rows in entries.rows_by_class().items():
        order = ranked(entries.columns.name[rows], seed)
        is_taken[rows[order[: counts[name]]]] = True
    return entries[is_taken], entries[~is_taken]
