"""A folder that we fill for others to read, and the receipt that shows it to be ours.

The receipt gives the size of every file that was written. A folder is replaced only if it holds
nothing else.
"""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, BadFile
from imagenet_ilsvrc_tfds.records import example, tfrecord
from imagenet_ilsvrc_tfds.storage import staging

RECEIPT = ".imagenet-ilsvrc.json"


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
        work.check_can_publish()
        output = Output(work.content)
        yield output
        output.put(RECEIPT, json.dumps({"files": dict(output.written)}).encode())
        work.publish(require_replaceable)


def contents(folder: str) -> dict[str, int]:
    """The size of each file below a folder."""
    found = storage.store(folder).walk(folder)
    return {n: size for n, size in found.items() if os.path.basename(n) not in storage.LITTER}


def first_foreign(folder: str) -> str | None:
    """A file that the folder's receipt does not vouch for, if there is one."""
    try:
        receipt = storage.read_bytes(f"{folder}/{RECEIPT}")
        ours = {**json.loads(receipt)["files"], RECEIPT: len(receipt)}
    except (FileNotFoundError, *MALFORMED):
        ours = {}
    return next((name for name, size in contents(folder).items() if ours.get(name) != size), None)


class _OldFormat(NamedTuple):
    records: str  # The pattern of its record files' names.
    key: str  # One that only its records have.
    beside: str  # The text that goes with the record file `{}`.
    # Whether a text is that one, given the first record.
    fits: Callable[[str, example.Features], bool]
    least: int = 1  # How many record files it always had.


_OLD_FORMATS = [
    _OldFormat(
        r"(train|val|test)\.tfrecords",
        "name",
        "imagenet_mean.json",
        lambda text, _: list(json.loads(text)) == ["R", "G", "B"],
        least=3,
    ),
    _OldFormat(
        r"(train|validation|test)-\d{5,}-of-\d{5,}",
        "image/class/synset",
        "idx/{}.idx",
        lambda text, _: bool(re.fullmatch(r"(\d+ \d+\n)+", text)),
    ),
    _OldFormat(
        r"(train|validation|test)\.tfrecords",
        "img_raw",
        "labels.txt",
        lambda text, first: text.count("\n") == len(first["label"]),
    ),
    _OldFormat(
        r"(train|val|test)\.record",
        "image/source_id",
        "label_map.pbtxt",
        lambda text, _: text.startswith("item {"),
    ),
]


def is_export_without_receipt(folder: str) -> bool:
    """Release 1.0.0 wrote no receipts, and other tools write files of the same names and keys.

    So the folder must have the files of one format and no others, and each first record must have
    its keys in our order.
    """
    sizes = contents(folder)
    return any(_matches(folder, sizes, candidate) for candidate in _OLD_FORMATS)


def _matches(folder: str, sizes: dict[str, int], candidate: _OldFormat) -> bool:
    names = [name for name in sizes if re.fullmatch(candidate.records, name)]
    expected = {*names, *map(candidate.beside.format, names)}
    if len(names) < candidate.least or sizes.keys() != expected:
        return False
    filled = [name for name in names if sizes[name]]  # A split without boxes gave an empty file.
    try:
        for name in filled:
            (record,) = tfrecord.read(f"{folder}/{name}", 0, 1)
            first = example.decode(record)
            text = storage.read_bytes(f"{folder}/{candidate.beside.format(name)}").decode()
            if not (
                candidate.key in first and _has_sorted_keys(record) and candidate.fits(text, first)
            ):
                return False
    except (BadFile, *MALFORMED):
        return False
    return bool(filled)


def _has_sorted_keys(record: bytes) -> bool:
    """We sort the keys, which protobuf's own writers leave to chance."""
    keys = sorted(example.decode(record))
    places = [record.find(b"\x0a" + bytes([len(key)]) + key.encode() + b"\x12") for key in keys]
    return places == sorted(places)
