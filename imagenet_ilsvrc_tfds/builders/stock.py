"""Our side of the route through TFDS's own writer, which is the reference for the engine."""

import dataclasses
import posixpath
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import job, reading
from imagenet_ilsvrc_tfds.engine.build import Written
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.manifest import Shard
from imagenet_ilsvrc_tfds.stats import sums


@dataclasses.dataclass
class Feed:
    job: job.Job
    stats: bool
    tallies: dict[str, Tally] = dataclasses.field(default_factory=dict)

    def examples(self, split: str) -> Iterator[tuple[str, Example]]:
        """In the source's order. TFDS shuffles them."""
        recipe = self.job.recipe.decoding() if self.stats else self.job.recipe
        entries, count = self.job.catalog.splits[split], 0
        entries = [entries[index] for index in reading.order(entries)]
        tally = self.tallies[split] = Tally()
        for made in job.made(recipe, entries, self.job.pool.size if self.stats else 1):
            if example := tally.count(made):
                count += 1
                yield example["name"], example
        if count < len(entries) and not self.job.skip_bad:
            self.job.refuse_bad(self.job.scan(recipe), None)
        if not count:
            raise job.nothing_usable(split, tally.notes)

    def survey(self, files: dict[str, list[str]], file_format: str) -> Written:
        """Reads back what TFDS wrote, for the manifest."""

        def summarise(path: str, tick: parallel.Tick) -> Shard:
            summary = FILE_FORMATS[file_format].summarise(path, lambda record: tick(1))
            return Shard(posixpath.basename(path), summary)

        shards = {
            split: parallel.run(
                summarise,
                paths,
                threads=self.job.pool.threads,
                title="Reading",
                total=len(self.job.catalog.splits[split]),
            )
            for split, paths in files.items()
        }
        train = self.tallies.get("train") if self.stats else None
        return Written(shards, self.tallies, train.totals.as_metadata(sums.NAME) if train else {})
