"""A folder that we fill for others to read, and the receipt that shows it to be ours.

The receipt gives the size of every file that was written. A folder is replaced only if it holds
nothing else.
"""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path

from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.store import work_folder

RECEIPT = ".imagenet-ilsvrc.json"
_LITTER = (".DS_Store", "Thumbs.db")  # File managers leave these in any folder that they show.


@dataclasses.dataclass
class Output:
    folder: str
    scratch: Path
    written: list[tuple[str, int]] = dataclasses.field(default_factory=list)

    @contextlib.contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yields a local path to write to."""
        with storage.whole_file(f"{self.folder}/{name}", self.scratch) as temporary:
            yield temporary
            self.written.append((name, temporary.stat().st_size))

    def put(self, name: str, content: bytes) -> None:
        with self.file(name) as temporary:
            temporary.write_bytes(content)


@contextlib.contextmanager
def staged(target: str) -> Iterator[Output]:
    """What is written replaces `target`, with its receipt, when the block ends."""
    store = storage.store(target)
    with store.staged(target, resumable=False) as content:
        output = Output(content, store.scratch(work_folder(target)))
        yield output
        output.put(RECEIPT, json.dumps({"files": dict(output.written)}).encode())


def resolved(path: storage.PathLike) -> str:
    whole = storage.absolute(path)
    return os.path.realpath(whole) if storage.is_local(whole) else whole


def contents(folder: str, prefix: str = "") -> Iterator[tuple[str, int]]:
    """The name and size of each file below a folder, the nearest first."""
    store = storage.store(folder)
    files = store.files(folder).items()
    yield from ((prefix + name, stat.size) for name, stat in files if name not in _LITTER)
    for name in store.folders(folder):
        yield from contents(f"{folder}/{name}", f"{prefix}{name}/")


def first_foreign(folder: str) -> str | None:
    """A file that the folder's receipt does not vouch for, if there is one."""
    try:
        receipt = storage.read_bytes(f"{folder}/{RECEIPT}")
        ours = {**json.loads(receipt)["files"], RECEIPT: len(receipt)}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        ours = {}
    return next((name for name, size in contents(folder) if ours.get(name) != size), None)
