"""Our side of the route through TFDS's own writer, which is the reference for the engine."""

import dataclasses
import posixpath
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import unusable
from imagenet_ilsvrc_tfds.engine.plan import Plan, in_source_order
from imagenet_ilsvrc_tfds.engine.record import Tally
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.records import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.manifest import StoredShard
from imagenet_ilsvrc_tfds.stats import sums


@dataclasses.dataclass
class Feed:
    plan: Plan
    stats: bool
    tallies: dict[str, Tally] = dataclasses.field(default_factory=dict)

    def examples(self, split: str) -> Iterator[tuple[str, Example]]:
        """In the source's order. TFDS shuffles them."""
        recipe = self.plan.recipe.with_decoding() if self.stats else self.plan.recipe
        entries, count = in_source_order(self.plan.catalog.splits[split]), 0
        tally = self.tallies[split] = Tally()
        for example, info in recipe.make_all(entries, self.plan.pool.size):
            tally.count(info)
            if example:
                count += 1
                yield example["name"], example
        if count < len(entries) and not self.plan.skip_bad:
            unusable.refuse(self.plan, unusable.scan(self.plan, recipe), None)
        if not count:
            raise unusable.whole_split(split, tally.notes)

    def survey(self, files: dict[str, list[str]]) -> Written:
        """Reads back what TFDS wrote, for the manifest."""

        def summarise(path: str, tick: parallel.Tick) -> StoredShard:
            summary = FILE_FORMATS[self.plan.sharding.file_format].summarise(
                path, lambda record: tick(1)
            )
            return StoredShard(posixpath.basename(path), summary)

        shards = {}
        for split, paths in files.items():
            progress = parallel.Progress("Reading", len(self.plan.catalog.splits[split]))
            shards[split] = parallel.run(summarise, paths, progress, threads=self.plan.pool.threads)
        train = self.tallies.get("train") if self.stats else None
        return Written(
            shards, self.tallies, train.totals.as_metadata(sums.CPU_DECODER) if train else {}
        )
