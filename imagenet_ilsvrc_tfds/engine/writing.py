"""Writes a plan's shards and computes their statistics, resuming any earlier attempt."""

import dataclasses
import functools
import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import means, spill, unusable
from imagenet_ilsvrc_tfds.engine.beam import Beam, Runner
from imagenet_ilsvrc_tfds.engine.plan import Plan, Shard
from imagenet_ilsvrc_tfds.engine.record import Recipe, Tally
from imagenet_ilsvrc_tfds.engine.shard import Outcome, ShardFile, WriteTask
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import UNREADABLE
from imagenet_ilsvrc_tfds.records.manifest import StoredShard
from imagenet_ilsvrc_tfds.stats.sums import CPU_DECODER

log = logging.getLogger(__name__)

# A spill writes each record twice. It is worth that if one shard would take this many times a
# worker's fair share of the time.
_WORTH_SPILLING = 1.5
_ROUNDS = 3  # Later ones replace a damaged spill file, or a shard with an undecodable image.


@dataclasses.dataclass
class Written:
    shards: dict[str, list[StoredShard]]
    tallies: dict[str, Tally]
    statistics: dict[str, Any]


def spills(plan: Plan, recipe: Recipe, runner: Runner) -> bool:
    """Whether records go through the spill, and not straight into their shards."""
    if plan.why_sequential:
        return True
    seconds = recipe.seconds(plan.entries)
    longest = max(seconds[shard.span.start : shard.span.stop].sum() for shard in plan.shards)
    return bool(longest > _WORTH_SPILLING * seconds.sum() / runner.size_for(seconds.sum()))


def space_needed(plan: Plan, work: Workspace, with_spill: bool) -> int:
    """Estimates the build's peak disk use at the destination, in bytes."""
    return sum(s.size for s in plan.shards) + (spill.extra_space(plan, work) if with_spill else 0)


@dataclasses.dataclass
class Writer:
    plan: Plan
    work: Workspace
    runner: Runner
    hook: means.Hook
    require_lease: Callable[[], None]

    def __post_init__(self) -> None:
        self._files = {
            shard.name: ShardFile(
                self.work,
                shard.name,
                self.plan.sharding.file_format,
                shard.fingerprint,
                for_gpu=self.hook.on_gpu and shard.split == "train",
            )
            for shard in self.plan.shards
        }

    def run(self) -> Written:
        """Leaves the shards in the workspace's content."""
        plain = self.plan.recipe
        recipe = plain.with_decoding() if self.hook.decoder == CPU_DECODER else plain
        outcomes = self._outcomes(list(self._files.values()), of_earlier_attempt=True)
        if outcomes:
            log.info("Resuming: %d of %d shards are done.", len(outcomes), len(self._files))
        written = self._files.keys() & self.work.store.files(self.work.content)
        if stale := len(written) - len(outcomes):
            log.info("Shards to write again, as their files or options changed: %d.", stale)
        for _ in range(_ROUNDS):
            self.work.keep_only({file.name for file in outcomes})
            if pending := [s for s in self.plan.shards if self._files[s.name] not in outcomes]:
                self.write(pending, recipe)
                self.hook.wait()
                outcomes |= self._outcomes([self._files[shard.name] for shard in pending])
            measured = self.hook.catch_up(outcomes)
            outcomes = {file: outcomes[file] for file in outcomes.keys() - measured}
            outcomes |= self._outcomes(measured)
            if len(outcomes) == len(self._files):
                return self._written(outcomes)
            recipe = plain.with_decoding() if self.hook.decoder else plain
        raise DatasetError(
            f"What was written to {self.work.root} was lost or damaged, again and again. Check "
            "the disk, and that every worker sees this folder."
        )

    def write(self, pending: list[Shard], recipe: Recipe) -> None:
        plan, work, with_spill = self.plan, self.work, spills(self.plan, recipe, self.runner)
        seconds = recipe.seconds(plan.entries)
        total = float(sum(seconds[shard.span.start : shard.span.stop].sum() for shard in pending))
        spilled = spill.Spill(plan, work, recipe, pending)  # This clears away any other's files.
        there = sum(work.store.walk(work.content).values()) + sum(
            work.store.walk(work.spill).values()
        )
        storage.require_space(
            work.root, space_needed(plan, work, with_spill) - there, "for the dataset"
        )
        room = self._scratch_room(pending)
        if not with_spill:
            tasks = [WriteTask(self._files[s.name], plan.entries_of(s), recipe) for s in pending]
            self._run_shards("Writing", tasks, pending, total, room, lambda shard: shard.size)
            return
        if plan.why_sequential:
            log.info("Reading the source front to back, %s.", plan.why_sequential)
        chunks = spilled.tasks(self.runner.size_for(total))
        progress = parallel.Progress("Reading", sum(len(task.entries) for task in chunks))
        self.runner.run(spill.SpillTask.run, chunks, progress, seconds=total)
        self.require_lease()
        merges = spilled.merge_tasks(self._files)
        if storage.is_local(work.root):
            extra = spill.extra_space(plan, work)
            self._run_shards("Merging", merges, pending, total, extra, spilled.finish_merge)
        else:
            self._run_shards("Merging", merges, pending, total, room, lambda shard: shard.size)
            for shard in pending:
                spilled.finish_merge(shard)

    def _scratch_room(self, pending: list[Shard]) -> float:
        """The bytes of local disk that shards on their way to a bucket may take."""
        if storage.is_local(self.work.root) or isinstance(self.runner, Beam):
            return math.inf
        largest = max(shard.size for shard in pending)
        waiting = sum(sorted(s.size for s in pending)[-means.SHARDS_WAITING :]) * self.hook.on_gpu
        storage.require_space(
            self.work.scratch, max(largest, waiting), "for scratch files (TMPDIR)"
        )
        return 0.8 * (storage.free_space(self.work.scratch) or math.inf) - waiting

    def _run_shards(
        self,
        title: str,
        tasks: Sequence[WriteTask | spill.MergeTask],
        shards: list[Shard],
        seconds: float,
        room: float,
        freed: Callable[[Shard], int],
    ) -> None:
        def finished(index: int) -> int:
            self.require_lease()
            self.hook.start(tasks[index].file)
            return freed(shards[index])

        budget = parallel.Budget(room, [shard.size for shard in shards], finished)
        progress = parallel.Progress(title, sum(len(shard.span) for shard in shards))
        write = functools.partial(means.write_shard, self.hook.decoder)
        self.runner.run(write, tasks, progress, seconds=seconds, budget=budget)

    def _outcomes(
        self, files: list[ShardFile], *, of_earlier_attempt: bool = False
    ) -> dict[ShardFile, Outcome]:
        stats = self.work.store.files(self.work.content) if files else {}

        def outcome(file: ShardFile) -> Outcome | None:
            found = file.outcome(stats.get(file.name))
            if found and of_earlier_attempt:
                was_touched = found.mtime not in (0, stats[file.name].mtime)
                # A file can become readable without any change in its size or time.
                if was_touched or any(n.reason.startswith(UNREADABLE) for n in found.tally.notes):
                    return None
            return found

        results = parallel.imap(outcome, files, storage.readers(self.work.root))
        return {file: found for file, found in zip(files, results, strict=True) if found}

    def _written(self, outcomes: dict[ShardFile, Outcome]) -> Written:
        written = Written({}, {}, {})
        for shard in self.plan.shards:
            outcome = outcomes[self._files[shard.name]]
            written.shards.setdefault(shard.split, []).append(
                StoredShard(shard.name, outcome.summary)
            )
            written.tallies.setdefault(shard.split, Tally()).add(outcome.tally)
        notes = (note for tally in written.tallies.values() for note in tally.notes)
        unusable.refuse(self.plan, notes, self.work)
        for split, some in written.shards.items():
            if not (records := sum(stored.summary.records for stored in some)):
                raise unusable.whole_split(split, written.tallies[split].notes)
            if self.hook.decoder and split == "train":
                written.statistics = self.hook.statistics(written.tallies[split].totals, records)
            written.shards[split] = self._without_empty(split, some)

        sizes = {s.file: s.summary.size for some in written.shards.values() for s in some}
        self.work.keep_only(sizes)  # A Beam worker that was killed may have left a part of a file.
        if self.work.store.walk(self.work.content) != sizes:
            raise DatasetError(
                f"Something else has written to {self.work.content}, such as the Beam workers of "
                "an earlier build. Stop it, and run this again."
            )
        return written

    def _without_empty(self, split: str, shards: list[StoredShard]) -> list[StoredShard]:
        """Drops the shards whose images were all skipped, and renumbers the rest."""
        filled, content = [shard for shard in shards if shard.summary.records], self.work.content
        names = [self.plan.sharding.name(split, index, len(filled)) for index in range(len(filled))]
        for shard, name in zip(filled, names, strict=True):
            if name != shard.file:
                self.work.store.move(f"{content}/{shard.file}", f"{content}/{name}")
        return [shard._replace(file=name) for shard, name in zip(filled, names, strict=True)]
