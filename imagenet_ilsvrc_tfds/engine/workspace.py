"""The folder in which a build works, beside the dataset that it will become.

1.0.0.unfinished/
  content/   the future dataset, published by one rename
  journal/   one small file per finished piece of work
  scratch/   files in the making, Beam's tasks, and shrunk originals
"""

import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etils import epath

from imagenet_ilsvrc_tfds.files import storage


@dataclasses.dataclass(frozen=True)
class Workspace:
    root: Path
    dataset: str  # In a bucket, where nothing can be renamed, this is the dataset's own folder.

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def problems_file(self) -> Path:
        return self.root / "unusable_files.txt"

    def record(self, name: str, content: Any) -> None:
        with storage.whole_file(self._journal_file(name), self.scratch) as temporary:
            temporary.write_text(json.dumps(content))

    def recorded(self, name: str) -> Any:
        """What `record` stored, or None."""
        try:
            return json.loads(self._journal_file(name).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def forget(self, name: str) -> None:
        self._journal_file(name).unlink(missing_ok=True)

    def keep_only(self, files: set[str]) -> None:
        """Clears the future dataset of what other plans and attempts left in it."""
        for path in epath.Path(self.dataset).iterdir():
            if path.name not in files:
                self.forget(path.name)
                path.unlink()

    def _journal_file(self, name: str) -> Path:
        return self.root / "journal" / f"{name}.json"


@contextlib.contextmanager
def building(target: str) -> Iterator[Workspace]:
    """On success the workspace's dataset replaces `target`. On failure it is kept for resuming."""
    if storage.is_local(target):
        with storage.store(target).staged(storage.absolute(target), resumable=True) as content:
            yield _made(Workspace(Path(content).parent, content))
    else:
        with tempfile.TemporaryDirectory() as root:
            yield _made(Workspace(Path(root), target))


def _made(workspace: Workspace) -> Workspace:
    for folder in (workspace.dataset, workspace.scratch, workspace.root / "journal"):
        epath.Path(folder).mkdir(parents=True, exist_ok=True)
    for leftover in [*workspace.scratch.glob(".*.part"), workspace.problems_file]:
        leftover.unlink(missing_ok=True)
    return workspace
