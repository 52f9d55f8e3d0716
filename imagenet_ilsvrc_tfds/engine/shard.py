"""One shard: the unit of resume, and a task that can run anywhere, any number of times."""

import dataclasses
import functools
import importlib.metadata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds.engine import reading
from imagenet_ilsvrc_tfds.engine.catalog import Entry
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.tally import Tally, make
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import UNREADABLE
from imagenet_ilsvrc_tfds.files.store import Stat
from imagenet_ilsvrc_tfds.parallel import Tick
from imagenet_ilsvrc_tfds.records import example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.summary import Summary

# Whatever has a say in a shard's bytes or sums.
_MAKERS = (
    *("imagenet-ilsvrc-tfds", "simplejpeg", "pillow", "pi-heif"),
    *("opencv-python-headless", "array-record"),
)


@functools.cache
def versions() -> dict[str, list[str]]:
    find = importlib.metadata.distributions
    return {name: sorted({found.version for found in find(name=name)}) for name in _MAKERS}


class Outcome(NamedTuple):
    summary: Summary
    tally: Tally

    @property
    def decoded(self) -> bool:
        return self.tally.totals.images == self.summary.records


@dataclasses.dataclass(frozen=True)
class ShardFile:
    work: Workspace
    name: str
    file_format: str
    fingerprint: str  # Changes with anything that would change the file.
    read_soon: bool  # By a GPU, or to be uploaded.

    @property
    def path(self) -> str:
        return f"{self.work.content}/{self.name}"

    def save(self, write: Callable[..., Summary], tally: Tally) -> None:
        with storage.whole_file(self.path, self.work.scratch) as temporary:
            summary = write(temporary, read_soon=self.read_soon)
            stat = self._identity(Stat(summary.size, temporary.stat().st_mtime))
        self.work.record(self.name, [self.fingerprint, stat, summary, tally.as_json()])

    def amend(self, tally: Tally) -> None:
        *same, _ = self.work.recorded(self.name)
        self.work.record(self.name, [*same, tally.as_json()])

    def outcome(self, stat: Stat | None) -> Outcome | None:
        """None unless this very plan was written, and the file has not been touched since."""
        if stat is not None:
            match self.work.recorded(self.name):
                case self.fingerprint, identity, summary, tally if identity == self._identity(stat):
                    return Outcome(Summary(*summary), Tally.from_json(tally))
        return None

    def digest(self) -> str | None:
        """Of the file as it was last written."""
        recorded = self.work.recorded(self.name)
        return Summary(*recorded[2]).digest if recorded else None

    def _identity(self, stat: Stat) -> list[float]:
        # A bucket gives an object a time of its own, but cannot change one in place.
        return list(stat) if storage.is_local(self.path) else [stat.size]


def may_differ_now(outcome: Outcome) -> bool:
    """A file can become readable without any change in its size or time."""
    return any(note.reason.startswith(UNREADABLE) for note in outcome.tally.notes)


@dataclasses.dataclass(frozen=True)
class Shard:
    """A shard as it is planned."""

    file: ShardFile
    split: str
    entries: list[Entry]
    size: int  # An estimate, in bytes.


@dataclasses.dataclass(frozen=True)
class WriteTask:
    """Gathers a shard's images from the source, each by its offset."""

    file: ShardFile
    entries: list[Entry]
    recipe: Recipe

    @property
    def images(self) -> int:
        return len(self.entries)

    @property
    def finishes(self) -> list[ShardFile]:
        return [self.file]

    def run(self, tick: Tick) -> None:
        tally = Tally()

        def records() -> Iterator[example.Parts]:
            for entry in reading.announced(self.entries):
                if made := tally.count(make(self.recipe, entry)):
                    yield example.encode(made)
                tick(1)

        write = FILE_FORMATS[self.file.file_format].write
        self.file.save(functools.partial(write, records=records()), tally)
