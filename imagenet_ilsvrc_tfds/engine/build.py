"""From a job to finished shards and their statistics, going on from what an earlier attempt did."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import plan, shard
from imagenet_ilsvrc_tfds.engine.hook import Hook
from imagenet_ilsvrc_tfds.engine.job import Job, nothing_usable
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.runners import Runner, Task
from imagenet_ilsvrc_tfds.engine.shard import Outcome, Shard, ShardFile
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Writing
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.store import REQUESTS_AT_ONCE
from imagenet_ilsvrc_tfds.records import manifest, tfrecord

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Written:
    shards: dict[str, list[manifest.Shard]]
    tallies: dict[str, Tally]
    statistics: dict[str, Any]


def shards_of(
    job: Job, work: Workspace, sharding: plan.Sharding, hook: Hook | None = None
) -> list[Shard]:
    about = hashlib.sha256(repr((shard.versions(), job.recipe)).encode())
    read_soon = bool(hook and not hook.on_cpu) or not storage.is_local(work.root)
    parts = []
    for split, entries in job.catalog.splits.items():
        sizes = list(map(job.recipe.estimate, entries))
        spans = plan.shard_ranges(sizes, sharding)
        for index, span in enumerate(spans):
            part = slice(span.start, span.stop)
            size = sum(sizes[part]) * job.recipe.growth + len(span) * tfrecord.FRAMING
            parts.append((entries[part], split, sharding.name(split, index, len(spans)), size))
    shards = []
    stamped = zip(parts, job.stamps(entries for entries, *_ in parts), strict=True)
    for (entries, split, name, size), stamps in stamped:
        digest = about.copy()
        digest.update(stamps)
        file = ShardFile(work, name, sharding.file_format, digest.hexdigest(), read_soon)
        shards.append(Shard(file, split, entries, int(size)))
    return shards


def run(
    job: Job,
    work: Workspace,
    shards: list[Shard],
    sharding: plan.Sharding,
    runner: Runner,
    hook: Hook | None,
) -> Written:
    """Leaves the shards in the workspace's content. Without a `hook` there are no statistics."""
    train = [planned.file for planned in shards if planned.split == "train"]
    recipe = job.recipe.decoding() if hook and hook.on_cpu else job.recipe

    def finished(task: Task) -> None:
        for file in task.finishes:
            if hook and file in train:
                hook.start(file)

    outcomes = {
        file: outcome
        for file, outcome in _outcomes(work, [planned.file for planned in shards]).items()
        if not shard.may_differ_now(outcome)
    }
    if outcomes:
        log.info("Resuming: %d of %d shards are done.", len(outcomes), len(shards))
    _complete(job, work, shards, outcomes, recipe, runner, finished)
    if hook and (touched := hook.finish(outcomes, train)):
        for file in touched:
            del outcomes[file]
        outcomes |= _outcomes(work, touched)
        _complete(job, work, shards, outcomes, recipe.decoding(), runner, lambda task: None)

    written = Written({}, {}, {})
    for planned in shards:
        summary, tally = outcomes[planned.file]
        stored = manifest.Shard(planned.file.name, summary)
        written.shards.setdefault(planned.split, []).append(stored)
        written.tallies.setdefault(planned.split, Tally()).add(tally)
    job.refuse_bad((note for tally in written.tallies.values() for note in tally.notes), work)
    for split, some in written.shards.items():
        if not any(stored.summary.records for stored in some):
            raise nothing_usable(split, written.tallies[split].notes)
    if hook and train:
        written.statistics = hook.statistics({file: outcomes[file] for file in train})
    _close_gaps(written, work, sharding)
    sizes = {s.file: s.summary.size for some in written.shards.values() for s in some}
    if {name: stat.size for name, stat in work.store.files(work.content).items()} != sizes:
        raise DatasetError(
            f"Something else has written to {work.content}, such as the Beam workers of an earlier "
            "build. Stop it, and run this again."
        )
    return written


def _complete(
    job: Job,
    work: Workspace,
    shards: list[Shard],
    outcomes: dict[ShardFile, Outcome],
    recipe: Recipe,
    runner: Runner,
    finished: Callable[[Task], None],
) -> None:
    """Writes the shards that have no outcome. A second round replaces piles that were damaged."""
    for _ in range(2):
        work.keep_only({file.name for file in outcomes})
        pending = [planned.file for planned in shards if planned.file not in outcomes]
        if not pending:
            return
        wanted = {file.name for file in pending}
        writing = Writing.plan(shards, wanted, recipe, job.sequential, runner)
        if storage.is_local(work.root):
            piled = sum(stat.size for stat in work.store.files(work.piles).values())
            storage.require_space(work.root, writing.room() - piled, "for the dataset")
        else:
            storage.require_space(work.scratch, writing.scratch(), "for scratch files (TMPDIR)")
        writing.run(work, runner, finished)
        outcomes |= _outcomes(work, pending)
    if len(outcomes) < len(shards):
        raise DatasetError(
            f"What was written to {work.root} was lost or damaged, twice. Check the disk, and "
            "that every worker sees this folder."
        )


def _outcomes(work: Workspace, files: list[ShardFile]) -> dict[ShardFile, Outcome]:
    stats = work.store.files(work.content)
    threads = 1 if storage.is_local(work.root) else REQUESTS_AT_ONCE
    found = parallel.imap(lambda file: file.outcome(stats.get(file.name)), files, threads)
    return {file: outcome for file, outcome in zip(files, found, strict=True) if outcome}


def _close_gaps(written: Written, work: Workspace, sharding: plan.Sharding) -> None:
    """Removes the shards whose every image was skipped, and renumbers the others."""
    for split, some in written.shards.items():
        filled = [stored for stored in some if stored.summary.records]
        if len(filled) == len(some):
            continue
        names = [sharding.name(split, index, len(filled)) for index in range(len(filled))]
        for stored, name in zip(filled, names, strict=True):
            work.store.move(f"{work.content}/{stored.file}", f"{work.content}/{name}")
        work.store.remove([f"{work.content}/{stored.file}" for stored in some])
        some[:] = [stored._replace(file=name) for stored, name in zip(filled, names, strict=True)]
