"""The real planner on all of ImageNet as made-up Parquet entries. Tasks are counted, not run."""

import collections
from pathlib import Path

import numpy as np
import pytest
from tensorflow_datasets.core.utils import shard_utils

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import means, plan, spill, writing
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.spec import Sharding, Spec
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import parquet
from imagenet_ilsvrc_tfds.files.blobs import FileBlob, Member
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe
from imagenet_ilsvrc_tfds.storage.disk import Disk

SPLITS = {"train": (1_281_167, 294, 114_650), "validation": (50_000, 14, 134_140)}
ROW_GROUP = 870


@pytest.fixture(scope="module")
def planned():
    splits, chance = {}, np.random.default_rng(0)
    for split, (images, files, mean) in SPLITS.items():
        entries = []
        for number, rows in enumerate(np.array_split(range(images), files)):
            file = FileBlob(f"{split}-{number:05d}.parquet", len(rows) * mean, "/nowhere", 0.0)
            column = parquet.Column(file, "image", list(range(0, len(rows), ROW_GROUP)), 0)
            sizes = np.repeat(chance.normal(mean, 4000, 6).astype(int), ROW_GROUP).tolist()
            blobs = (Member("", sizes[row], column, row) for row in range(len(rows)))
            entries += [Entry(f"{number}_{blob.position}", "a", blob) for blob in blobs]
        splits[split] = Entries.of(entries)
    count = shard_utils.ShardConfig().get_number_shards
    sharding = Sharding("made_up", "tfrecord", count, 1 << 30)
    recipe = IlsvrcRecipe({"a": 0}, Treatment(None, 90), bboxes=False, file_name=True)
    return plan.make_plan(Catalog("", {"a": "a"}, splits), recipe, Spec(sharding, device="cpu"))


class Counting:
    """Takes tasks as a pool of this many workers would, and ends them in the order they began."""

    def __init__(self, workers):
        self.size, self.stages, self.busiest = workers, {}, {}

    def size_for(self, seconds):
        return self.size

    def run(self, function, tasks, progress, seconds, budget=None):
        self.stages[progress.title], running, most = tasks, collections.deque(), 0
        for index in range(len(tasks)):
            while len(running) == self.size or (
                budget and not budget.admit(index, is_idle=not running)
            ):
                ended = running.popleft()
                if budget:
                    budget.finish(ended)
            running.append(index)
            most = max(most, len(running))
        self.busiest[progress.title] = most


@pytest.mark.parametrize("in_bucket", [False, True], ids=["disk", "bucket"])
def test_files_and_busy_workers(planned, in_bucket, tmp_path, monkeypatch):
    # Nothing is stored, so an empty folder stands in for the bucket, and no request is made.
    monkeypatch.setattr(storage, "store", lambda path: Disk())
    monkeypatch.setattr(storage, "require_space", lambda *_: None)
    monkeypatch.setattr(
        storage, "free_space", lambda path: 60e9 if isinstance(path, Path) else None
    )
    work, counts = Workspace("none://work" if in_bucket else str(tmp_path)), set()
    for workers in 2, 16, 96, 192:
        runner = Counting(workers)
        hook = means.Means(planned, runner)
        writing.Writer(planned, work, runner, hook).write(
            planned.shards, planned.recipe.with_decoding()
        )
        tasks = runner.stages["Reading"]
        chunks = [chunk for task in tasks for chunk in task.chunks]
        assert np.array_equal(
            np.sort(np.concatenate([c.positions for c in chunks])), range(1_331_167)
        )

        def touched(starts, chunks=chunks):
            return sum(
                len(np.unique(np.searchsorted(starts, c.positions, "right"))) for c in chunks
            )

        # Each chunk and shard has a journal entry. In a bucket a shard is copied into place.
        created = (
            touched(tasks[0].band_starts) + len(chunks) + len(planned.shards) * (2 + in_bucket)
        )
        counts.add(created)
        assert created < (6000 if in_bucket else 15_000)
        assert runner.busiest["Reading"] == workers
        assert runner.busiest["Merging"] >= (workers if in_bucket else min(workers, 140))
    assert len(counts) == 1
    opens = touched([shard.span.start for shard in planned.shards])
    assert (opens + 3 * created) / len(planned.entries) < 0.2


def test_the_disk_holds_at_most_115_percent_of_the_dataset(planned, tmp_path):
    work, total = Workspace(str(tmp_path)), sum(shard.size for shard in planned.shards)
    spilled, used = spill.Spill(planned, work, planned.recipe, planned.shards), [total]

    def finished(index):
        used.append(used[-1] - (freed := spilled.finish_merge(planned.shards[index])))
        return freed

    class Watched(parallel.Budget):
        def admit(self, index, *, is_idle):
            if admitted := super().admit(index, is_idle=is_idle):
                used.append(used[-1] + planned.shards[index].size)
            return admitted

    sizes = [shard.size for shard in planned.shards]
    budget = Watched(spill.extra_space(planned, work), sizes, finished)
    Counting(192).run(None, sizes, parallel.Progress("", 0), 0, budget)
    assert 1.1 < max(used) / total < 1.15
