"""Writing one shard: a self-contained task that can run anywhere, and any number of times."""

import collections
import dataclasses
from pathlib import Path

from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.parallel import Tick
from imagenet_ilsvrc_tfds.records import example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.summary import Summary


@dataclasses.dataclass(frozen=True)
class ShardTask:
    workspace: Workspace
    file: str
    file_format: str
    entries: list[Entry]
    recipe: Recipe
    fingerprint: str

    @property
    def path(self) -> Path:
        return Path(self.workspace.dataset, self.file)

    @property
    def images(self) -> int:
        return len(self.entries)

    def run(self, tick: Tick) -> None:
        tally = Tally()
        records = map(example.encode, tally.examples(self.entries, self.recipe, tick))
        with storage.whole_file(self.path, self.workspace.scratch) as temporary:
            summary = FILE_FORMATS[self.file_format].write(temporary, records)
        outcome = {
            "fingerprint": self.fingerprint,
            "mtime": self.path.stat().st_mtime_ns,
            "summary": summary,
            "notes": tally.notes,
            "labels": list(tally.labels.items()),
        }
        self.workspace.record(self.file, outcome)

    def is_done(self) -> bool:
        """Whether this very plan was written, and the file has not been touched since."""
        outcome = self.workspace.recorded(self.file)
        if not outcome or outcome["fingerprint"] != self.fingerprint or not self.path.exists():
            return False
        stat = self.path.stat()
        size = Summary(*outcome["summary"]).size
        return (stat.st_size, stat.st_mtime_ns) == (size, outcome["mtime"])

    def result(self) -> tuple[Summary, Tally]:
        outcome = self.workspace.recorded(self.file)
        notes = [Note(*note) for note in outcome["notes"]]
        return Summary(*outcome["summary"]), Tally(
            notes, collections.Counter(dict(outcome["labels"]))
        )
