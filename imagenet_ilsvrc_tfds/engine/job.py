"""One build's input: its entries in their final order, and what is wrong with them."""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine import plan, reading, tally
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import SHOWN, DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import PackedBlob

log = logging.getLogger(__name__)

READ_ORDERS = ("auto", "shuffled", "sequential")
_STAMPS_AT_ONCE = 10_000


@dataclasses.dataclass
class Job:
    catalog: Catalog
    recipe: Recipe
    skip_bad: bool
    pool: parallel.Pool
    read_order: str = "auto"
    _digest: str = dataclasses.field(default="", init=False)

    def entries(self) -> list[Entry]:
        return [entry for entries in self.catalog.splits.values() for entry in entries]

    @functools.cached_property
    def sequential(self) -> bool:
        """Whether the source is read in its own order, and not in that of the shards."""
        if self.read_order == "shuffled":  # Where it can be: a container has one order only.
            return any(e.copy or isinstance(e.image, PackedBlob) for e in self.entries())
        return self.read_order == "sequential" or any(
            entry.copy or not entry.image.seeks_cheaply for entry in self.entries()
        )

    def stamps(self, parts: Iterable[Sequence[Entry]]) -> Iterator[bytes]:
        """Of each part of all the entries, cut anywhere. The source's digest falls out of it."""
        sizes = {split: len(entries) for split, entries in self.catalog.splits.items()}
        digest = hashlib.sha256(repr((list(self.catalog.classes), sizes)).encode())
        for stamps in map(plan.stamps, parts):
            digest.update(stamps)
            yield stamps
        self._digest = digest.hexdigest()

    def source_digest(self) -> str:
        if not self._digest:
            entries = self.entries()
            starts = range(0, len(entries), _STAMPS_AT_ONCE)
            for _ in self.stamps(entries[start : start + _STAMPS_AT_ONCE] for start in starts):
                pass
        return self._digest

    def unusable_at_sight(self) -> list[Note]:
        """The images that are missing, empty or too large, as the listing alone shows."""
        suspects = [e for e in self.entries() if not 0 < e.image.size <= limits.IMAGE_BYTES]
        suspects = [suspects[index] for index in reading.order(suspects)]
        return sorted(set(_notes(self.recipe, 1, suspects, lambda units: None)))

    def scan(self, recipe: Recipe) -> list[Note]:
        """Everything that a build would note, found without writing."""
        entries = [entry for entry in self.entries() if not entry.copy]
        entries = [entries[index] for index in reading.order(entries)]
        seconds = recipe.seconds(entries)
        total = float(seconds.sum())
        spans = reading.cut(entries, seconds / np.clip(total / self.pool.size / 4, 0.1, 30))
        threads = max(1, self.pool.size // max(1, len(spans)))  # A stream is one span.
        results = self.pool.run(
            functools.partial(_notes, recipe, threads),
            [entries[span.start : span.stop] for span in spans],
            seconds=total,
            title="Checking",
            total=len(entries),
        )
        return sorted(note for notes in results for note in notes)

    def refuse_early(self, work: Workspace) -> None:
        """Fails before anything is written, but reads the other images, to name every bad one."""
        if not self.skip_bad and (unusable := self.unusable_at_sight()):
            first = f"{unusable[0].where}: {unusable[0].reason}"
            log.warning("The build will fail (%s). Checking the other images first.", first)
            self.refuse_bad(self.scan(self.recipe), work)

    def refuse_bad(self, notes: Iterable[Note], work: Workspace | None) -> None:
        bad = sorted({f"{note.where}: {note.reason}" for note in notes if note.kind == "skipped"})
        if self.skip_bad or not bad:
            return
        message = f"Unusable files ({len(bad):,}):\n{listing(bad)}\n"
        if len(bad) > SHOWN and work:
            work.write(work.problems_file, "\n".join([*bad, ""]).encode(errors="backslashreplace"))
            message += f"All of them are listed in {work.problems_file}\n"
        raise DatasetError(
            f"{message}Restore them and run this again, or leave them out with "
            '--on-bad-image skip (on_bad_image="skip").'
        )


def made(recipe: Recipe, entries: Sequence[Entry], threads: int = 1) -> Iterator[tally.Made]:
    """What becomes of entries that are in reading order."""
    return parallel.imap(functools.partial(tally.make, recipe), reading.loaded(entries), threads)


def _notes(recipe: Recipe, threads: int, entries: list[Entry], tick: parallel.Tick) -> list[Note]:
    notes = []
    for one in made(recipe, entries, threads):
        notes += one.notes
        tick(1)
    return notes


def nothing_usable(split: str, notes: list[Note]) -> DatasetError:
    first = min(notes)
    return DatasetError(
        f"Every image of {split} is unusable, first {first.where}: {first.reason}. Restore them."
    )
