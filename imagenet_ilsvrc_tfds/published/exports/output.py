"""A folder that we fill for others to read, and the receipt that shows it to be ours.

The receipt gives the size of every file that was written. A folder is replaced only if it holds
nothing else.
"""

import contextlib
import dataclasses
import json
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from imagenet_ilsvrc_tfds.files import staging, storage

RECEIPT = ".imagenet-ilsvrc.json"
_LITTER = (".DS_Store", "Thumbs.db")  # File managers leave these in any folder that they show.


@dataclasses.dataclass
class Output:
    """Files go straight to their store, so an export to a bucket needs no room on this machine."""

    folder: str
    written: list[tuple[str, int]] = dataclasses.field(default_factory=list)

    @contextlib.contextmanager
    def file(self, name: str) -> Iterator[BinaryIO]:
        with storage.store(self.folder).create(f"{self.folder}/{name}", durable=True) as file:
            yield file
            self.written.append((name, file.tell()))

    def put(self, name: str, content: bytes) -> None:
        storage.store(self.folder).write(f"{self.folder}/{name}", content, durable=True)
        self.written.append((name, len(content)))


@contextlib.contextmanager
def staged(target: str, require_replaceable: Callable[[], None]) -> Iterator[Output]:
    """What is written replaces `target`, with its receipt, when the block ends."""
    staging.recover(target)
    require_replaceable()
    with staging.staged(target, resumable=False) as work:
        work.rehearse()
        output = Output(work.content)
        yield output
        output.put(RECEIPT, json.dumps({"files": dict(output.written)}).encode())
        work.publish(require_replaceable)


def resolved(path: storage.PathLike) -> str:
    whole = storage.absolute(path)
    return os.path.realpath(whole) if storage.is_local(whole) else whole


def contents(folder: str) -> dict[str, int]:
    """The size of each file below a folder."""
    found = storage.store(folder).walk(folder)
    return {name: size for name, size in found.items() if os.path.basename(name) not in _LITTER}


def first_foreign(folder: str) -> str | None:
    """A file that the folder's receipt does not vouch for, if there is one."""
    try:
        receipt = storage.read_bytes(f"{folder}/{RECEIPT}")
        ours = {**json.loads(receipt)["files"], RECEIPT: len(receipt)}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        ours = {}
    return next((name for name, size in contents(folder).items() if ours.get(name) != size), None)
