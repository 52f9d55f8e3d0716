"""Turning entries into examples while keeping account of them. Every route goes through here."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.parallel import Tick
from imagenet_ilsvrc_tfds.records.example import Example


@dataclasses.dataclass
class Tally:
    notes: list[Note] = dataclasses.field(default_factory=list)
    labels: collections.Counter[int] = dataclasses.field(default_factory=collections.Counter)

    def add(self, other: "Tally") -> None:
        self.notes += other.notes
        self.labels.update(other.labels)

    def examples(self, entries: Iterable[Entry], recipe: Recipe, tick: Tick) -> Iterator[Example]:
        """Goes past a bad image, noting it as skipped, so that one run finds them all."""
        labels: list[int] = []
        for entry in entries:
            notes: list[Note] = []
            try:
                example = recipe.example(entry, notes)
            except BadFile as error:
                where = error.where or entry.image.where
                original = entry.name.rpartition("#")[0] if entry.copy else entry.name
                self.notes.append(Note("skipped", original, error.reason, where))
            else:
                self.notes += notes
                labels += recipe.counted(example)
                yield example
            tick(1)
        self.labels.update(labels)
