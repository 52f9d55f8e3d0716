"""The folder in which a build works, beside the dataset that it will become, on any store.

1.0.0.unfinished/
  request.json  what is being built
  content/      the future dataset
  journal/      one small JSON file per finished piece of work
  piles/        records that wait for their shard
"""

import contextlib
import dataclasses
import json
import logging
import os
import posixpath
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.store import Store, work_folder

log = logging.getLogger(__name__)

_PARTS = ("content", "journal", "piles")


@dataclasses.dataclass(frozen=True)
class Workspace:
    root: str

    @property
    def store(self) -> Store:
        return storage.store(self.root)

    @property
    def content(self) -> str:
        return f"{self.root}/content"

    @property
    def journal(self) -> str:
        return f"{self.root}/journal"

    @property
    def piles(self) -> str:
        return f"{self.root}/piles"

    @property
    def problems_file(self) -> str:
        return f"{self.journal}/unusable_files.txt"

    @property
    def scratch(self) -> Path:
        """On the machine that asks, for files in the making."""
        return self.store.scratch(self.root)

    def write(self, path: str, data: bytes) -> None:
        with storage.whole_file(path, self.scratch) as temporary:
            temporary.write_bytes(data)

    def record(self, name: str, content: Any) -> None:
        self.write(f"{self.journal}/{name}.json", json.dumps(content).encode())

    def recorded(self, name: str) -> Any:
        """What `record` stored, or None."""
        return _json(f"{self.journal}/{name}.json")

    def keep_only(self, files: Container[str]) -> None:
        """Clears the future dataset of what other plans and attempts left in it."""
        others = [name for name in self.store.files(self.content) if name not in files]
        self.store.remove([self.problems_file, *(f"{self.journal}/{n}.json" for n in others)])
        self.store.remove([f"{self.content}/{name}" for name in others])

    def begin(self, request: dict[str, Any], target: str) -> None:
        """Notes what is being built as `target`, and takes over the attempt that it follows."""
        if request["options"]["on_bad_image"] == "skip" and not self.store.files(self.journal):
            # That option gives the dataset another name, but changes no shard.
            failed = {**request["options"], "on_bad_image": "error"}
            configs, _, version = target.rsplit("/", 2)
            for config in self.store.folders(configs):
                other = work_folder(f"{configs}/{config}/{version}")
                asked = _json(f"{other}/request.json") if other != self.root else None
                if asked == {**request, "options": failed}:
                    self._take_over(other)
        self.write(f"{self.root}/request.json", json.dumps(request).encode())

    def _take_over(self, other: str) -> None:
        # If it is at work or out of reach, we do without it.
        with contextlib.suppress(DatasetError, OSError), self.store.claimed(other):
            for part in _PARTS:
                if self.store.files(f"{other}/{part}"):
                    self.store.move(f"{other}/{part}", f"{self.root}/{part}")
            self.store.discard(other)
            log.info("Took over the work in %s.", other)
            if storage.is_local(other):
                os.rmdir(posixpath.dirname(other))


@contextlib.contextmanager
def building(target: str) -> Iterator[Workspace]:
    """On success the workspace's content replaces `target`. On failure it is kept for resuming."""
    with storage.store(target).staged(target, resumable=True) as content:
        yield Workspace(posixpath.dirname(content))


def _json(path: str) -> Any:
    try:
        return json.loads(storage.read_bytes(path))
    except (FileNotFoundError, PermissionError, ValueError):
        return None
