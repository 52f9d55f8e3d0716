"""The examples that go into TFDS's own writer, and the shards that come out.

`--writer stock` takes that route, as does a subclass that has its own `_generate_examples`.
"""

import dataclasses
import functools
import os
from collections.abc import Iterator
from pathlib import Path

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.engine import source_order, unusable
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.reading_back import read_back
from imagenet_ilsvrc_tfds.engine.record import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.manifest import StoredShard
from imagenet_ilsvrc_tfds.stats import sums


@dataclasses.dataclass
class Feed:
    """The examples of a plan. It keeps what is noted while they are made."""

    plan: Plan
    workers: int | None
    tallies: dict[str, Tally] = dataclasses.field(default_factory=dict)

    def examples(self, split: str) -> Iterator[tuple[str, Example]]:
        """In the source's order. TFDS shuffles them."""
        plan, count = self.plan, 0
        recipe = plan.recipe.with_decoding() if plan.spec.device else plan.recipe
        entries = source_order.ordered(plan.catalog.splits[split])
        tally = self.tallies[split] = Tally()
        for made, info in recipe.make_all(entries, self.workers or parallel.cores()):
            tally.count(info)
            if made:
                count += 1
                yield made["name"], made
            elif not plan.spec.skip_bad:
                with parallel.Pool(self.workers) as pool:
                    unusable.refuse(plan, unusable.scan(plan, recipe, pool), None)
        if not count:
            raise unusable.whole_split(split, tally.notes)


def take_in(
    request: Request, files: dict[str, list[str]], feed: Feed | None, work: Workspace
) -> Written:
    """Reads back the local files that TFDS wrote, and moves them into the workspace's content.

    The counts and the statistics are of what was stored, whatever a subclass did to the examples.
    """
    file_format = request.spec.sharding.file_format
    with_means = bool(request.spec.device) and _has_images(request)
    tasks = [(split, path) for split, paths in files.items() for path in paths]
    size = sum(os.path.getsize(path) for _, path in tasks)
    with parallel.Pool(request.workers) as pool:
        results = pool.run(
            functools.partial(read_back, file_format, with_means),
            tasks,
            parallel.Progress("Reading back", len(tasks), " shards"),
            seconds=parallel.seconds(0, size, decodes=with_means),
        )

    work.keep_only(())
    work.store.make_folder(work.content)
    shards: dict[str, list[StoredShard]] = {split: [] for split in files}
    tallies = {split: Tally() for split in files}
    for (split, path), (summary, tally) in zip(tasks, results, strict=True):
        shards[split].append(StoredShard(os.path.basename(path), summary))
        tallies[split].add(tally)
        work.store.put(Path(path), f"{work.content}/{os.path.basename(path)}")
    for split, fed in feed.tallies.items() if feed else ():
        if split in tallies:
            tallies[split].notes, tallies[split].source_sizes = fed.notes, fed.source_sizes
            tallies[split].finds = fed.finds
    statistics = {}
    if with_means and "train" in tallies:
        statistics = tallies["train"].totals.as_metadata(sums.CPU_DECODER)
    return Written(file_format, shards, tallies, statistics, work.store.files(work.content))


def _has_images(request: Request) -> bool:
    features = request.description.info.features
    return "image" in features and isinstance(features["image"], tfds.features.Image)
