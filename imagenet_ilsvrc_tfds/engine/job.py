"""One build's input, and its refusal of bad images."""

import dataclasses
import logging
from collections.abc import Iterable
from pathlib import Path

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine import plan
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.errors import SHOWN, DatasetError, listing
from imagenet_ilsvrc_tfds.records import tfrecord

log = logging.getLogger(__name__)

_SCAN_BATCH = 64


@dataclasses.dataclass
class Job:
    catalog: Catalog  # Its splits are in their final order.
    recipe: Recipe
    skip_bad: bool
    threads: int
    problems_file: Path | None = None

    def entries(self) -> list[Entry]:
        return [entry for entries in self.catalog.splits.values() for entry in entries]

    def estimate(self, entries: Iterable[Entry]) -> int:
        """About how many bytes these entries will take in the dataset."""
        return sum(self.recipe.estimate(entry) + tfrecord.FRAMING for entry in entries)

    def source_digest(self) -> str:
        sizes = {split: len(entries) for split, entries in self.catalog.splits.items()}
        return plan.fingerprint(repr((list(self.catalog.classes), sizes)), self.entries())

    def unusable_at_sight(self) -> list[Note]:
        """The images that are missing, empty or too large, as the listing alone shows."""
        tally = Tally()
        suspects = (e for e in self.entries() if not 0 < e.image.size <= limits.IMAGE_BYTES)
        for _ in tally.examples(suspects, self.recipe, lambda units: None):
            pass
        return sorted(set(tally.notes))

    def scan(self, recipe: Recipe) -> list[Note]:
        """Everything that a build would note, found without writing."""

        def scan_batch(batch: list[Entry], tick: parallel.Tick) -> list[Note]:
            tally = Tally()
            for _ in tally.examples(batch, recipe, tick):
                pass
            return tally.notes

        entries = [entry for entry in self.entries() if not entry.copy]
        size = max(_SCAN_BATCH, len(entries) // 1024)
        batches = [entries[i : i + size] for i in range(0, len(entries), size)]
        results = parallel.run(
            scan_batch, batches, threads=self.threads, title="Checking", total=len(entries)
        )
        return sorted(note for notes in results for note in notes)

    def refuse_early(self) -> None:
        """Fails before anything is written, but reads the other images, to name every bad one."""
        if not self.skip_bad and (unusable := self.unusable_at_sight()):
            first = f"{unusable[0].where}: {unusable[0].reason}"
            log.warning("The build will fail (%s). Checking the other images first.", first)
            self.refuse_bad(self.scan(self.recipe))

    def refuse_bad(self, notes: Iterable[Note]) -> None:
        bad = sorted({f"{note.where}: {note.reason}" for note in notes if note.kind == "skipped"})
        if self.skip_bad or not bad:
            return
        message = f"Unusable files ({len(bad):,}):\n{listing(bad)}\n"
        if len(bad) > SHOWN and self.problems_file:
            self.problems_file.write_text("\n".join(bad) + "\n", errors="backslashreplace")
            message += f"All of them are listed in {self.problems_file}\n"
        raise DatasetError(
            f"{message}Restore them and run this again, or leave them out with "
            '--on-bad-image skip (on_bad_image="skip").'
        )
