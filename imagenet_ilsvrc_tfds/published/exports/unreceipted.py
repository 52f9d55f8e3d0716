"""Knowing an export of release 1.0.0, which wrote no receipts, by what it holds.

Other tools write files of the same names and keys. So the folder must have the files of one
format and no others, and each first record must have its keys in our order.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.published.exports import output
from imagenet_ilsvrc_tfds.records import example, tfrecord


class _Format(NamedTuple):
    records: str  # The pattern of its record files' names.
    key: str  # One that only its records have.
    beside: str  # The text that goes with the record file `{}`.
    fits: Callable[
        [str, example.Features], bool
    ]  # Whether a text is that one, given the first record.
    least: int = 1  # How many record files it always had.


_FORMATS = [
    _Format(
        r"(train|val|test)\.tfrecords",
        "name",
        "imagenet_mean.json",
        lambda text, _: list(json.loads(text)) == ["R", "G", "B"],
        least=3,
    ),
    _Format(
        r"(train|validation|test)-\d{5,}-of-\d{5,}",
        "image/class/synset",
        "idx/{}.idx",
        lambda text, _: bool(re.fullmatch(r"(\d+ \d+\n)+", text)),
    ),
    _Format(
        r"(train|validation|test)\.tfrecords",
        "img_raw",
        "labels.txt",
        lambda text, first: text.count("\n") == len(first["label"]),
    ),
    _Format(
        r"(train|val|test)\.record",
        "image/source_id",
        "label_map.pbtxt",
        lambda text, _: text.startswith("item {"),
    ),
]


def is_export(folder: str) -> bool:
    sizes = output.contents(folder)
    return any(_matches(folder, sizes, candidate) for candidate in _FORMATS)


def _matches(folder: str, sizes: dict[str, int], candidate: _Format) -> bool:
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
            if not (candidate.key in first and _is_ours(record) and candidate.fits(text, first)):
                return False
    except (BadFile, ValueError, LookupError, TypeError):
        return False
    return bool(filled)


def _is_ours(record: bytes) -> bool:
    """We sort the keys, which protobuf's own writers leave to chance."""
    keys = sorted(example.decode(record))
    places = [record.find(b"\x0a" + bytes([len(key)]) + key.encode() + b"\x12") for key in keys]
    return places == sorted(places)
