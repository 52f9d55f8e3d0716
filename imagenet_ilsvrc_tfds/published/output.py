"""A folder that we fill for others to read, and the receipt that shows it to be ours.

The receipt gives the size of every file that was written. A folder is replaced only if it holds
nothing else.
"""

import contextlib
import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED
from imagenet_ilsvrc_tfds.storage import staging

RECEIPT = ".imagenet-ilsvrc.json"


@dataclasses.dataclass
class Output:
    """Files go straight to their store, so an export to a bucket needs no room on this machine."""

    folder: str
    expected_size: int = 0  # Of the largest file, roughly.
    written: list[tuple[str, int]] = dataclasses.field(default_factory=list)

    @contextlib.contextmanager
    def file(self, name: str) -> Iterator[BinaryIO]:
        store, path = storage.store(self.folder), f"{self.folder}/{name}"
        with store.create(path, durable=True, expected_size=self.expected_size) as file:
            yield file
            self.written.append((name, file.tell()))

    def put(self, name: str, content: bytes) -> None:
        storage.store(self.folder).write(f"{self.folder}/{name}", content, durable=True)
        self.written.append((name, len(content)))


def layout(patterns: Iterable[str], last_file: str = RECEIPT) -> staging.Layout:
    """`patterns` are for the paths, within the attempt's folder, of all but the receipt."""
    return staging.Layout((*patterns, f"content/{re.escape(RECEIPT)}"), last_file, resumable=False)


@contextlib.contextmanager
def staged(
    target: str, files: staging.Layout, require_replaceable: Callable[[], None]
) -> Iterator[Output]:
    """What is written replaces `target`, with its receipt, when the block ends."""
    staging.recover(target, files)
    require_replaceable()
    with staging.staged(target, files) as work:
        work.check_can_publish()
        output = Output(work.attempt.content)
        yield output
        output.put(RECEIPT, json.dumps({"files": dict(output.written)}).encode())
        work.publish(dict(output.written), require_replaceable)


def contents(folder: str) -> dict[str, int]:
    """The size of each file below a folder."""
    found = storage.store(folder).walk(folder)
    return {name: size for name, size in found.items() if not storage.is_litter(name)}


def first_foreign(folder: str) -> str | None:
    """A file that the folder's receipt does not vouch for, if there is one."""
    try:
        receipt = storage.read_bytes(f"{folder}/{RECEIPT}")
        ours = {**json.loads(receipt)["files"], RECEIPT: len(receipt)}
    except (FileNotFoundError, *MALFORMED):
        ours = {}
    return next((name for name, size in contents(folder).items() if ours.get(name) != size), None)
