"""Writes one shard and its journal entry. A build resumes shard by shard."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.engine.record import Recipe, RecordInfo, Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example
from imagenet_ilsvrc_tfds.records.manifest import Summary
from imagenet_ilsvrc_tfds.stats.sums import CPU_DECODER
from imagenet_ilsvrc_tfds.storage.stores import Stat


class Outcome(NamedTuple):
    summary: Summary
    tally: Tally
    decoder: str  # The one that made the tally's sums. Empty if there are none.
    mtime: float  # The file's, once it was in its place.


@dataclasses.dataclass(frozen=True)
class ShardFile:
    work: Workspace
    name: str
    file_format: str
    fingerprint: str
    for_gpu: bool = False  # A GPU will read it soon, from the page cache or from `local_path`.

    @property
    def path(self) -> str:
        return f"{self.work.content}/{self.name}"

    @property
    def local_path(self) -> Path:
        return Path(self.path) if storage.is_local(self.path) else self.work.scratch / self.name

    def write(
        self, made: Iterable[tuple[example.Parts | None, RecordInfo]], tick: parallel.Tick
    ) -> None:
        """Any worker may do this, any number of times."""
        tally = Tally()

        def records() -> Iterator[example.Parts]:
            for parts, info in made:
                tally.count(info)
                tick(1)
                if parts:
                    yield parts

        is_local = storage.is_local(self.path)
        keep = self.local_path if self.for_gpu and not is_local else None
        with storage.whole_file(self.path, self.work.scratch, keep) as temporary:
            write = FILE_FORMATS[self.file_format].write
            summary = write(temporary, records(), read_soon=self.for_gpu or not is_local)
        stat = storage.stat(self.path) if is_local else None  # Renaming may change the mtime.
        decoder = CPU_DECODER if tally.totals.images == summary.records else ""
        self.save_outcome(Outcome(summary, tally, decoder, stat.mtime if stat else 0))

    def save_outcome(self, outcome: Outcome) -> None:
        summary, tally, *more = outcome
        self.work.write_journal(self.name, [self.fingerprint, summary, tally.as_json(), *more])

    def outcome(self, stat: Stat | None) -> Outcome | None:
        """The journal's entry, or None unless its fingerprint and the file's size still match."""
        if not stat or not (journal := self.work.read_journal(self.name)):
            return None
        fingerprint, summary, tally, decoder, mtime = journal
        if fingerprint != self.fingerprint or Summary(*summary).size != stat.size:
            return None
        return Outcome(Summary(*summary), Tally.from_json(tally), decoder, mtime)

    def holds(self, summary: Summary) -> bool:
        """Reads the file back, and compares it with what was written."""
        try:
            found = FILE_FORMATS[self.file_format].summarise(self.path, lambda record: None)
        except (BadFile, FileNotFoundError):
            return False
        return found.without_index() == summary.without_index()

    @contextlib.contextmanager
    def on_this_machine(self) -> Iterator[Path]:
        if storage.is_local(self.path) or not self.local_path.exists():
            with self.work.store.local_copy(self.path) as copy:
                yield copy
        else:
            yield self.local_path
            self.drop_local_copy()

    def drop_local_copy(self) -> None:
        """Frees the room of a shard that was kept for the GPU after its upload."""
        if not storage.is_local(self.path):
            self.local_path.unlink(missing_ok=True)


class WriteTask(NamedTuple):
    """A shard whose images are read from the source, each by its offset."""

    file: ShardFile
    entries: Entries
    recipe: Recipe

    def run(self, tick: parallel.Tick) -> None:
        self.file.write(encoded(self.recipe, self.entries), tick)

    def finds(self) -> list[Find]:
        """What it has found, once it has run on some worker."""
        outcome = self.file.outcome(storage.stat(self.file.path))
        return outcome.tally.finds if outcome else []


def encoded(
    recipe: Recipe, entries: Entries, threads: int = 1
) -> Iterator[tuple[example.Parts | None, RecordInfo]]:
    for made, info in parallel.in_bursts(recipe.make_all(entries, threads)):
        yield example.encode(made) if made else None, info
