"""Every record's place, decided before any image is read: what TFDS's own writer would choose."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import itertools
import logging
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.engine import source_order
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Indices
from imagenet_ilsvrc_tfds.engine.finds import Find, Findings, Search
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.engine.spec import Sharding, Spec
from imagenet_ilsvrc_tfds.records import tfrecord

log = logging.getLogger(__name__)

_WORTH_ANNOUNCING = 200_000  # Images. Planning fewer takes no more than a second.
_HASHED_AT_ONCE = 1 << 14
_SEARCHED_RUNS = 24
# These packages' versions can change a shard's bytes or pixel sums.
_PACKAGES = (
    *("imagenet-ilsvrc-tfds", "simplejpeg", "pillow", "pi-heif"),
    *("opencv-python-headless", "array-record"),
)


class Shard(NamedTuple):
    name: str
    split: str
    span: range  # Its part of the plan's entries.
    size: int  # An estimate, in bytes.
    fingerprint: str  # Changes with anything that would change the file.


@dataclasses.dataclass(frozen=True)
class Plan:
    catalog: Catalog  # Its splits are in their stored order.
    recipe: Recipe
    spec: Spec
    entries: Entries  # Of all splits, one after another.
    shards: list[Shard]
    source_digest: str

    def entries_of(self, shard: Shard) -> Entries:
        return self.entries[shard.span.start : shard.span.stop]

    def conclude_search(self, finds: Collection[Find]) -> Findings:
        """Given all that was found among the searched entries, raises if the labels are wrong."""
        findings = Findings(self.entries.count_searched(), finds)
        if self.recipe.search:
            self.recipe.search.require_agreement(findings)
        return findings

    @functools.cached_property
    def why_sequential(self) -> str | None:
        """Why the source is read in its own order. None if it is read in that of the shards."""
        if self.catalog.is_shuffled:
            return None
        return source_order.why_needed(self.entries, self.spec.read_order)


def make_plan(catalog: Catalog, recipe: Recipe, spec: Spec) -> Plan:
    """Shuffles the catalog's splits in place, and cuts them into shards. It reads no pixels."""
    entries = _shuffle(catalog, spec.most_per_split)
    sizes = {split: len(some) for split, some in catalog.splits.items()}
    if catalog.search:
        recipe = dataclasses.replace(recipe, search=catalog.search)
        entries = entries.with_searched(_to_search(catalog.search, entries, sizes, spec))
        _divide(catalog, entries)
    source = hashlib.sha256(repr((list(catalog.classes), sizes)).encode())
    method = hashlib.sha256(repr((versions(), recipe)).encode())
    shards: list[Shard] = []
    for split, some in catalog.splits.items():
        first = shards[-1].span.stop if shards else 0
        estimates = recipe.estimated_bytes(some)
        spans = shard_ranges(estimates, spec.sharding)
        for index, span in enumerate(spans):
            own = some[span.start : span.stop]
            stamps = own.stamps()
            source.update(stamps)
            # A copy of the source has the same digest, but does not resume another's work.
            fingerprint = method.copy()
            fingerprint.update(stamps + own.identities())
            size = estimates[span.start : span.stop].sum() * recipe.growth
            shard = Shard(
                spec.sharding.name(split, index, len(spans)),
                split,
                range(first + span.start, first + span.stop),
                int(size + len(span) * tfrecord.FRAMING),
                fingerprint.hexdigest(),
            )
            shards.append(shard)
    return Plan(catalog, recipe, spec, entries, shards, source.hexdigest())


def _shuffle(catalog: Catalog, most_per_split: int | None) -> Entries:
    """Returns all the entries. Each split becomes a view of them, so that they are held once."""
    splits = catalog.splits
    images = sum(map(len, splits.values()))
    if images >= _WORTH_ANNOUNCING and not catalog.is_shuffled:
        log.info("Shuffling %s images, and dividing them into shards.", f"{images:,}")
    for split in sorted(splits, key=lambda s: SPLITS.index(s) if s in SPLITS else len(SPLITS)):
        some = splits.pop(split)
        rows = np.arange(len(some)) if catalog.is_shuffled else tfds_order(some, split)
        splits[split] = some[rows[:most_per_split]]
        del some  # So that the entries are not held twice while they are joined.
    entries = Entries.joined(splits.values())
    _divide(catalog, entries)
    return entries


def _divide(catalog: Catalog, entries: Entries) -> None:
    """Makes each split a view of its part of the entries."""
    start = 0
    for split, some in catalog.splits.items():
        catalog.splits[split] = entries[start : start + len(some)]
        start += len(some)


def _to_search(search: Search, entries: Entries, sizes: dict[str, int], spec: Spec) -> Indices:
    """The rows to search. They are chosen now, so that no result depends on the workers.

    They lie together in few tasks, which run first. In the shards' order, they are the first rows.
    A source's own order may be sorted by class, so there they are runs that are spread over it.
    """
    is_eligible = np.repeat([split in search.splits for split in sizes], list(sizes.values()))
    rows, most = np.flatnonzero(is_eligible), search.most_images
    if most is None or len(rows) <= most or not source_order.why_needed(entries, spec.read_order):
        return rows[:most]
    order = source_order.rows(entries)
    parts = np.array_split(order[is_eligible[order]], _SEARCHED_RUNS)
    return np.concatenate([part[: most // _SEARCHED_RUNS] for part in parts])


@functools.cache
def versions() -> dict[str, list[str]]:
    find = importlib.metadata.distributions
    return {name: sorted({found.version for found in find(name=name)}) for name in _PACKAGES}


def tfds_order(entries: Entries, split: str) -> Indices:
    """Sorted by the MD5 of the split's name followed by the record's."""
    salt, keys = split.encode(), bytearray()
    for start in range(0, len(entries), _HASHED_AT_ONCE):
        for name in entries.columns.name[start : start + _HASHED_AT_ONCE].tolist():
            keys += hashlib.md5(salt + name.replace(b"\\", b"/"), usedforsecurity=False).digest()
    return np.argsort(np.frombuffer(keys, "S16"), kind="stable")


def shard_ranges(sizes: npt.NDArray[np.int64], sharding: Sharding) -> list[range]:
    """Cuts records of these estimated sizes into shards, none of them empty."""

    def cut(shards: int) -> list[range]:
        shards = min(shards, len(sizes))
        edges = (round(len(sizes) * index / shards) for index in range(shards + 1))
        return list(itertools.starmap(range, itertools.pairwise(edges)))

    def size(shard: range) -> int:
        return int(sizes[shard.start : shard.stop].sum()) + len(shard) * tfrecord.FRAMING

    total, most = int(sizes.sum()), sharding.most_bytes
    shards = sharding.count(total, len(sizes))
    # TFDS's own count overlooks a `max_shard_size` that is not its default.
    while most and any(len(shard) > 1 and size(shard) > most for shard in cut(shards)):
        shards = max(shards + 1 + shards // 8, total // most)
    return cut(shards)
