"""The fast route: shards are planned from the names, then each byte is written once."""

import dataclasses
import importlib.metadata
import logging
from collections.abc import Callable
from pathlib import Path

from tensorflow_datasets.core.utils import shard_utils

from imagenet_ilsvrc_tfds.engine import plan
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.runners import Runner
from imagenet_ilsvrc_tfds.engine.shard import ShardTask
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.records.manifest import Shard

log = logging.getLogger(__name__)

FileNamer = Callable[[str, int, int], str]  # Split, index and number of shards.


@dataclasses.dataclass
class Written:
    shards: dict[str, list[Shard]]
    tallies: dict[str, Tally]


def write(
    job: Job,
    workspace: Workspace,
    runner: Runner,
    file_format: str,
    name_file: FileNamer,
    shard_config: shard_utils.ShardConfig,
) -> Written:
    """Writes the shards that an earlier attempt has not."""
    about = repr((importlib.metadata.version("imagenet-ilsvrc-tfds"), job.recipe))
    tasks: dict[str, list[ShardTask]] = {}
    for split, entries in job.catalog.splits.items():
        spans = plan.shard_ranges(list(map(job.recipe.estimate, entries)), shard_config)
        tasks[split] = []
        for index, span in enumerate(spans):
            file, part = name_file(split, index, len(spans)), entries[span.start : span.stop]
            fingerprint = plan.fingerprint(about, part)
            tasks[split].append(
                ShardTask(workspace, file, file_format, part, job.recipe, fingerprint)
            )

    every = [task for some in tasks.values() for task in some]
    done = {task.file for task in every if task.is_done()}
    workspace.keep_only(done)
    if done:
        log.info("Resuming: %d of %d shards are done.", len(done), len(every))
    pending = [task for task in every if task.file not in done]
    needed = job.estimate(entry for task in pending for entry in task.entries)
    storage.require_space(workspace.root, needed, "for the dataset")
    runner.run(pending, "Writing", job.threads)

    written = _gather(tasks)
    job.refuse_bad(note for tally in written.tallies.values() for note in tally.notes)
    for split, shards in written.shards.items():
        if not any(shard.summary.records for shard in shards):
            raise nothing_usable(split, written.tallies[split])
    return written


def _gather(tasks: dict[str, list[ShardTask]]) -> Written:
    written = Written({split: [] for split in tasks}, {split: Tally() for split in tasks})
    for split, some in tasks.items():
        for task in some:
            summary, tally = task.result()
            written.shards[split].append(Shard(task.file, summary))
            written.tallies[split].add(tally)
    return written


def close_gaps(written: Written, folder: Path, name_file: FileNamer) -> None:
    """Removes the shards whose every image was skipped, and renumbers the others."""
    for split, shards in written.shards.items():
        filled = [shard for shard in shards if shard.summary.records]
        if len(filled) == len(shards):
            continue
        names = [name_file(split, index, len(filled)) for index in range(len(filled))]
        for shard, name in zip(filled, names, strict=True):
            (folder / shard.file).rename(folder / name)
        for shard in shards:
            (folder / shard.file).unlink(missing_ok=True)
        shards[:] = [Shard(name, s.summary) for name, s in zip(names, filled, strict=True)]


def nothing_usable(split: str, tally: Tally) -> DatasetError:
    first = min(tally.notes)
    return DatasetError(
        f"Every image of {split} is unusable, first {first.where}: {first.reason}. Restore them."
    )
