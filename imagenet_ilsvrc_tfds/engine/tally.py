"""Turning entries into examples while keeping account of them. Every route goes through here."""

import collections
import dataclasses
from typing import Any, NamedTuple, Self

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.stats.sums import ImageSums, Totals, image_sums


class Made(NamedTuple):
    example: Example | None  # None for an entry that cannot be stored.
    notes: list[Note]
    labels: list[int]
    sums: ImageSums | None


def make(recipe: Recipe, entry: Entry) -> Made:
    """A bad image is noted as skipped, and stops nothing, so that one run finds them all."""
    notes: list[Note] = []
    warnings: list[str] = []
    try:
        example = recipe.example(entry, notes)
        sums = image_sums(example["image"], warnings) if recipe.decodes else None
    except BadFile as error:
        original = entry.name.rpartition("#")[0] if entry.copy else entry.name
        note = Note("skipped", original, error.reason, error.where or entry.image.where)
        return Made(None, [note], [], None)
    if warnings:
        notes.append(Note("suspect", entry.name, warnings[0]))
    return Made(example, notes, recipe.counted(example), sums)


@dataclasses.dataclass
class Tally:
    notes: list[Note] = dataclasses.field(default_factory=list)
    labels: collections.Counter[int] = dataclasses.field(default_factory=collections.Counter)
    totals: Totals = dataclasses.field(default_factory=Totals)  # Of the images that were decoded.

    def count(self, made: Made) -> Example | None:
        self.notes += made.notes
        for label in made.labels:
            self.labels[label] += 1
        if made.sums:
            self.totals.add_image(made.sums)
        return made.example

    def add(self, other: Self) -> None:
        self.notes += other.notes
        self.labels.update(other.labels)
        self.totals.add(other.totals)

    def as_json(self) -> list[Any]:
        return [self.notes, list(self.labels), list(self.labels.values()), vars(self.totals)]

    @classmethod
    def from_json(cls, stored: list[Any]) -> Self:
        notes, labels, counts, totals = stored
        counter = collections.Counter(dict(zip(labels, counts, strict=True)))
        return cls([Note(*note) for note in notes], counter, Totals(**totals))
