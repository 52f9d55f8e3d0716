"""Making records in one order, and storing them in another.

Workers deal finished records onto piles, one per chunk of entries and group of shards. Then each
group's shards are gathered from its piles, which are deleted. That serves a source that must be
read front to back, and it lets many workers share a few shards.

A pile is called `<group>-<start>-<stop>`, and holds that span of the group's entries in dealing
order. So a listing shows what is left to deal, whatever the chunks of an earlier attempt were.
"""

import hashlib
import re
from collections.abc import Container, Sequence

import numpy as np

from imagenet_ilsvrc_tfds.engine import reading
from imagenet_ilsvrc_tfds.engine.pile_tasks import Chunk, DealTask, GatherTask
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.shard import Shard
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import storage

# What the workers of one machine keep on its disk, when the workspace is in a bucket.
SCRATCH_BYTES = 16 << 30
_GROUP_BYTES = 1 << 30
# A shard and its piles exist together only while it is gathered. On a disk, which can fill up,
# groups are small, and only a share of them is gathered at once. In a bucket, requests count more.
_LEAST_GROUPS, _LEAST_GROUPS_IN_A_BUCKET = 32, 8
_GATHERED_AT_ONCE = 0.13
_CHUNK_BYTES = 512 << 20
_CHUNK_SECONDS = 0.05, 60  # A chunk's work lies between these.
_CHUNK_ENTRIES = 30_000
_CHUNKS_PER_WORKER = 8
_MOST_THREADS = 16

Group = list[Shard]


def groups(shards: Sequence[Shard]) -> list[Group]:
    least = _LEAST_GROUPS if _on_a_disk(shards[0]) else _LEAST_GROUPS_IN_A_BUCKET
    most = min(_GROUP_BYTES, size(shards) // least)
    found: list[Group] = []
    for shard in shards:
        if not found or size(found[-1]) + shard.size > most:
            found.append([])
        found[-1].append(shard)
    return found


def size(shards: Sequence[Shard]) -> int:
    return sum(shard.size for shard in shards)


def gathered_at_once(some: Sequence[Group], workers: int) -> int:
    sizes = list(map(size, some))
    room = _GATHERED_AT_ONCE * sum(sizes) if _on_a_disk(some[0][0]) else SCRATCH_BYTES / 2
    return max(1, min(workers, int(room // max(sizes))))


def _on_a_disk(shard: Shard) -> bool:
    return storage.is_local(shard.file.path)


def chunk_bytes(some: Sequence[Group], workers: int) -> int:
    """Larger chunks make fewer piles. One may have up to half as much again."""
    if _on_a_disk(some[0][0]):
        return _CHUNK_BYTES
    return min(_CHUNK_BYTES, int(SCRATCH_BYTES / workers / 1.5))


class Dealing:
    """What is left to do for some groups, by the piles that are there."""

    def __init__(self, work: Workspace, some: list[Group], recipe: Recipe, sequential: bool):
        self._work, self._groups, self._recipe, self._sequential = work, some, recipe, sequential
        self._names = [self._name(group) for group in some]
        self._piles = self._find_piles()

    def _name(self, group: Group) -> str:
        about = [self._sequential, self._recipe.decodes, *(s.file.fingerprint for s in group)]
        return hashlib.sha256(repr(about).encode()).hexdigest()[:16]

    def _find_piles(self) -> dict[str, list[range]]:
        """The spans that each group has. Piles of other plans, and those that overlap, go."""
        names = set(self._work.store.files(self._work.piles))
        parsed = filter(None, (re.fullmatch(r"(\w+)-(\d+)-(\d+)", name) for name in names))
        spans: dict[str, list[range]] = {name: [] for name in self._names}
        for group, start, stop in sorted((p[1], int(p[2]), int(p[3])) for p in parsed):
            if group in spans and not (spans[group] and start < spans[group][-1].stop):
                spans[group].append(range(start, stop))
                names.discard(_pile_name(group, spans[group][-1]))
        self._work.store.remove([f"{self._work.piles}/{name}" for name in names])
        return spans

    def deal_tasks(self, workers: int) -> list[DealTask]:
        """Call it once, and before `gather_tasks`."""
        if not self._groups:
            return []
        entries = [entry for group in self._groups for shard in group for entry in shard.entries]
        rows, sizes = self._destinations()
        order = reading.order(entries) if self._sequential else np.arange(len(entries))
        rows, sizes = rows[order], sizes[order]

        ranks, left = np.empty(len(rows), np.intp), np.ones(len(rows), bool)
        by_group = np.argsort(rows[:, 0], kind="stable")
        edges = np.cumsum(np.bincount(rows[:, 0]))[:-1]
        for name, members in zip(self._names, np.split(by_group, edges), strict=True):
            ranks[members] = np.arange(len(members))
            for span in self._piles[name]:
                left[members[span.start : span.stop]] = False
        entries = [entries[index] for index in order[left]]
        rows, ranks, sizes = rows[left], ranks[left], sizes[left]

        seconds = self._recipe.seconds(entries)
        share = np.clip(seconds.sum() / workers / _CHUNKS_PER_WORKER, *_CHUNK_SECONDS)
        sizes = sizes / chunk_bytes(self._groups, workers)
        spans = reading.cut(entries, np.maximum(seconds / share, sizes).clip(1 / _CHUNK_ENTRIES))
        # A stream cannot be shared out, so its worker takes as many cores as it has of the work.
        cores = workers * seconds / (seconds.sum() or 1)
        tasks = []
        for span in spans:
            part = slice(span.start, span.stop)
            chunks = self._chunks(rows[part], ranks[part], sizes[part])
            threads = int(np.clip(cores[part].sum() + 0.5, 1, _MOST_THREADS))
            tasks.append(
                DealTask(self._work, entries[part], chunks, self._recipe, self._sequential, threads)
            )
        return tasks

    def _destinations(self) -> tuple[reading.Indices, np.ndarray]:
        """For each entry its group, shard and position, and about how large its record is."""
        shards = [(g, s, x) for g, group in enumerate(self._groups) for s, x in enumerate(group)]
        counts = [len(shard.entries) for *_, shard in shards]
        places = np.repeat([place for *place, _ in shards], counts, axis=0)
        positions = np.concatenate([np.arange(count) for count in counts])
        sizes = np.repeat([shard.size / len(shard.entries) for *_, shard in shards], counts)
        return np.column_stack([places, positions]), sizes

    def _chunks(
        self, rows: reading.Indices, ranks: reading.Indices, weights: np.ndarray
    ) -> list[Chunk]:
        """One, unless the task is too large to keep on the disk, or spans piles that exist."""
        longest = -(-len(rows) // max(1, round(weights.sum())))
        chunks, start = [], 0
        spans: dict[int, range] = {}
        for index, (group, rank) in enumerate(
            zip(rows[:, 0].tolist(), ranks.tolist(), strict=True)
        ):
            span = spans.get(group)
            if index - start == longest or (span and span.stop != rank):
                chunks.append(self._chunk(spans, rows[start:index]))
                start, spans, span = index, {}, None
            spans[group] = range(span.start if span else rank, rank + 1)
        return [*chunks, self._chunk(spans, rows[start:])]

    def _chunk(self, spans: dict[int, range], rows: reading.Indices) -> Chunk:
        for group, span in spans.items():
            self._piles[self._names[group]].append(span)
        return Chunk({g: _pile_name(self._names[g], span) for g, span in spans.items()}, rows)

    def gather_tasks(self, wanted: Container[str]) -> list[GatherTask]:
        return [
            GatherTask(
                self._work,
                {i: (s.file, len(s.entries)) for i, s in enumerate(group) if s.file.name in wanted},
                [_pile_name(name, span) for span in self._piles[name]],
            )
            for name, group in zip(self._names, self._groups, strict=True)
        ]


def _pile_name(group: str, span: range) -> str:
    return f"{group}-{span.start}-{span.stop}"
