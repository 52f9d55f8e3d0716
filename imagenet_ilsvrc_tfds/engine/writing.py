"""Writes a plan's shards and computes their statistics, resuming any earlier attempt."""

import dataclasses
import functools
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import means, spill, unusable
from imagenet_ilsvrc_tfds.engine.beam import Beam, Runner
from imagenet_ilsvrc_tfds.engine.finds import Watch
from imagenet_ilsvrc_tfds.engine.plan import Plan, Shard
from imagenet_ilsvrc_tfds.engine.record import Recipe, Tally
from imagenet_ilsvrc_tfds.engine.searching import Searching
from imagenet_ilsvrc_tfds.engine.shard import Outcome, ShardFile, WriteTask
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import UNREADABLE
from imagenet_ilsvrc_tfds.records.manifest import StoredShard
from imagenet_ilsvrc_tfds.stats.sums import CPU_DECODER
from imagenet_ilsvrc_tfds.storage.lease import Lease
from imagenet_ilsvrc_tfds.storage.stores import Stat

log = logging.getLogger(__name__)

# A spill writes each record twice. It is worth that if one shard would take this many times a
# worker's fair share of the time.
_WORTH_SPILLING = 1.5
_ROUNDS = 3

Outcomes = dict[ShardFile, Outcome]


@dataclasses.dataclass(frozen=True)
class Written:
    """The shards that lie in a workspace's content, and what was learnt in writing them."""

    file_format: str
    shards: dict[str, list[StoredShard]]
    tallies: dict[str, Tally]
    statistics: dict[str, Any]
    stats: dict[str, Stat]  # Of each shard's file, when the last was finished.

    @property
    def sizes(self) -> dict[str, int]:
        """Of the shards' files, by their names."""
        return {s.file: s.summary.size for shards in self.shards.values() for s in shards}

    def require_intact(self, work: Workspace, small_files: dict[str, bytes]) -> None:
        """Reads back the small files, and any shard that has been touched since it was written."""
        now, changed = work.store.files(work.content), []
        for name, content in small_files.items():
            if name not in now or work.store.read_bytes(f"{work.content}/{name}") != content:
                changed.append(name)
        for shards in self.shards.values():
            for name, summary in shards:
                is_touched = name not in now or now[name] != self.stats.get(name)
                if is_touched and not ShardFile(work, name, self.file_format, "").holds(summary):
                    changed.append(name)
        if changed:
            raise DatasetError(
                f"Something else has changed these files in {work.content}:\n{listing(changed)}\n"
                "Nothing was published. Stop it, and run this again."
            )


def write(plan: Plan, work: Workspace, pool: parallel.Pool, lease: Lease | None = None) -> Written:
    """Stops early if the `lease` is lost."""
    unusable.refuse_early(plan, work, pool)
    runner = Beam(*plan.spec.beam) if plan.spec.beam else pool
    with means.Means(plan, runner) as rgb_means:
        return Writer(plan, work, runner, rgb_means, lease).run()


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


class Writer:
    def __init__(
        self,
        plan: Plan,
        work: Workspace,
        runner: Runner,
        rgb_means: means.Means,
        lease: Lease | None = None,
    ) -> None:
        self._plan, self._work, self._runner = plan, work, runner
        self._means, self._lease = rgb_means, lease
        self._watch = Watch(plan.recipe.search)
        self._files: dict[str, ShardFile] = {}
        for shard in plan.shards:
            for_gpu = rgb_means.on_gpu and shard.split == "train"
            self._files[shard.name] = ShardFile(
                work, shard.name, plan.spec.sharding.file_format, shard.fingerprint, for_gpu
            )

    def run(self) -> Written:
        """Leaves the shards in the workspace's content.

        A shard without an outcome is yet to be written. One round is enough, unless a spill file
        is damaged, or a GPU meets an image that it cannot decode.
        """
        plain = self._plan.recipe
        recipe = plain.with_decoding() if self._means.decoder == CPU_DECODER else plain
        outcomes = self._resumed()
        self._watch.add(find for outcome in outcomes.values() for find in outcome.tally.finds)
        for _ in range(_ROUNDS):
            outcomes |= self._write_others(outcomes, recipe)
            outcomes = self._measured(outcomes)
            if len(outcomes) == len(self._files):
                return self._written(outcomes)
            self._require_lease()
            if self._means.on_gpu:  # Only the CPU can name that image, or skip it.
                recipe = plain.with_decoding()
        raise DatasetError(
            f"What was written to {self._work.folder} was lost or damaged, again and again. Check "
            "the disk, and that every worker sees this folder."
        )

    def _write_others(self, finished: Outcomes, recipe: Recipe) -> Outcomes:
        self._work.keep_only({file.name for file in finished})
        pending = [shard for shard in self._plan.shards if self._files[shard.name] not in finished]
        if pending:
            self.write(pending, recipe)
            self._means.wait()
        return self._outcomes(self._files[shard.name] for shard in pending)

    def _measured(self, outcomes: Outcomes) -> Outcomes:
        """The same, with their sums. A shard with an undecodable image loses its outcome."""
        outcomes = dict(outcomes)
        changed = self._means.catch_up(outcomes)
        for file in changed:
            del outcomes[file]
        return outcomes | self._outcomes(changed)

    def _resumed(self) -> Outcomes:
        """The shards that an earlier attempt has finished."""
        outcomes = {}
        for file, outcome in self._outcomes(self._files.values()).items():
            # A file can become readable without any change in its size or time.
            if not any(note.reason.startswith(UNREADABLE) for note in outcome.tally.notes):
                outcomes[file] = outcome
        if outcomes:
            log.info("Resuming: %d of %d shards are done.", len(outcomes), len(self._files))
        present = self._files.keys() & self._work.store.files(self._work.content)
        if stale := len(present) - len(outcomes):
            log.info("Shards to write again, as their files or options changed: %d.", stale)
        return outcomes

    def write(self, pending: list[Shard], recipe: Recipe) -> None:
        plan, work = self._plan, self._work
        each = recipe.seconds(plan.entries)
        seconds = float(sum(each[shard.span.start : shard.span.stop].sum() for shard in pending))
        spilled = spill.Spill(plan, work, recipe, pending)  # This clears away any other's files.
        with_spill = spills(plan, recipe, self._runner)
        there = sum(sum(work.store.walk(part).values()) for part in (work.content, work.spill))
        needed = space_needed(plan, work, with_spill) - there
        storage.require_space(work.folder, needed, "for the dataset")
        room = self._scratch_room(pending)
        if with_spill:
            self._spill_and_merge(spilled, pending, seconds, room)
        else:
            tasks = [WriteTask(self._files[s.name], plan.entries_of(s), recipe) for s in pending]
            self._run_shards("Writing", tasks, pending, seconds, room)

    def _spill_and_merge(
        self, spilled: spill.Spill, pending: list[Shard], seconds: float, room: float
    ) -> None:
        if self._plan.why_sequential:
            log.info("Reading the source front to back, %s.", self._plan.why_sequential)
        chunks = spilled.tasks(self._runner.size_for(seconds))
        progress = parallel.Progress("Reading", sum(len(task.entries) for task in chunks))
        self._watch.add(spilled.finds)
        searching = Searching(self._plan, self._watch, chunks)
        runner = self._runner_for(searching)

        def finished(index: int) -> int:
            searching.finish(index)
            return 0

        budget = parallel.Budget(math.inf, [0] * len(chunks), finished)
        runner.run(spill.SpillTask.run, chunks, progress, seconds=seconds, budget=budget)
        self._require_lease()
        merges = spilled.merge_tasks(self._files)
        if storage.is_local(self._work.folder):
            room = spill.extra_space(self._plan, self._work)
            self._run_shards("Merging", merges, pending, seconds, room, spilled.finish_merge)
        else:
            self._run_shards("Merging", merges, pending, seconds, room)
            for shard in pending:
                spilled.finish_merge(shard)

    def _scratch_room(self, pending: list[Shard]) -> float:
        """The bytes of local disk that shards on their way to a bucket may take."""
        if storage.is_local(self._work.folder) or isinstance(self._runner, Beam):
            return math.inf
        sizes, scratch = sorted(shard.size for shard in pending), self._work.scratch
        for_gpu = sum(sizes[-means.SHARDS_WAITING :]) if self._means.on_gpu else 0
        storage.require_space(scratch, max(sizes[-1], for_gpu), "for scratch files (TMPDIR)")
        return 0.8 * (storage.free_space(scratch) or math.inf) - for_gpu

    def _run_shards(
        self,
        title: str,
        tasks: Sequence[WriteTask | spill.MergeTask],
        shards: list[Shard],
        seconds: float,
        room: float,
        freed: Callable[[Shard], int] = lambda shard: shard.size,
    ) -> None:
        """A task takes its shard's size of the `room`, and its end gives back what is `freed`."""
        searching = Searching(self._plan, self._watch, tasks)
        runner = self._runner_for(searching)

        def finished(index: int) -> int:
            self._require_lease()
            searching.finish(index)
            self._means.start(tasks[index].file)
            return freed(shards[index])

        budget = parallel.Budget(room, [shard.size for shard in shards], finished)
        progress = parallel.Progress(title, sum(len(shard.span) for shard in shards))
        write = functools.partial(means.write_shard, self._means.decoder)
        runner.run(write, tasks, progress, seconds=seconds, budget=budget)

    def _runner_for(self, searching: Searching) -> Runner:
        """Beam tells nothing until a pipeline ends, so the searching tasks get their own."""
        if searching.tasks and isinstance(self._runner, Beam):
            return dataclasses.replace(self._runner, ahead=max(searching.tasks) + 1)
        return self._runner

    def _require_lease(self) -> None:
        if self._lease:
            self._lease.require()

    def _outcomes(self, files: Iterable[ShardFile]) -> Outcomes:
        """Of those files that are finished and sound. One whose time has changed is read back."""
        files = list(files)
        stats = self._work.store.files(self._work.content) if files else {}

        def outcome(file: ShardFile) -> Outcome | None:
            found = file.outcome(stats.get(file.name))
            if found is None or found.mtime in (0, stats[file.name].mtime):
                return found
            return found if file.holds(found.summary) else None

        results = parallel.imap(outcome, files, storage.readers(self._work.folder))
        return {file: found for file, found in zip(files, results, strict=True) if found}

    def _written(self, outcomes: Outcomes) -> Written:
        by_split: dict[str, dict[str, Outcome]] = {}
        tallies: dict[str, Tally] = {}
        for shard in self._plan.shards:
            outcome = outcomes[self._files[shard.name]]
            by_split.setdefault(shard.split, {})[shard.name] = outcome
            tallies.setdefault(shard.split, Tally()).add(outcome.tally)
        notes = (note for tally in tallies.values() for note in tally.notes)
        unusable.refuse(self._plan, notes, self._work)

        shards, statistics = {}, {}
        for split, own in by_split.items():
            if not any(outcome.summary.records for outcome in own.values()):
                raise unusable.whole_split(split, tallies[split].notes)
            if self._means.decoder and split == "train":
                statistics = self._means.statistics(list(own.values()))
            shards[split] = self._without_empty(split, own)
        # A Beam worker that was killed may have left a part of a file.
        self._work.keep_only({shard.file for some in shards.values() for shard in some})
        stats = self._work.store.files(self._work.content)
        return Written(self._plan.spec.sharding.file_format, shards, tallies, statistics, stats)

    def _without_empty(self, split: str, outcomes: dict[str, Outcome]) -> list[StoredShard]:
        """Drops the shards whose images were all skipped, and renumbers the rest."""
        filled = [name for name, outcome in outcomes.items() if outcome.summary.records]
        shards, content = [], self._work.content
        for index, name in enumerate(filled):
            new_name = self._plan.spec.sharding.name(split, index, len(filled))
            if new_name != name:
                self._work.store.move(f"{content}/{name}", f"{content}/{new_name}")
            shards.append(StoredShard(new_name, outcomes[name].summary))
        return shards
