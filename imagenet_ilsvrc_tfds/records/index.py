"""A shard's index: the length and the label of each record, so that any one can be read alone.

    uint32 length of each record | int32 label of each record

in little-endian order, compressed by zlib, as base64. A record of a TFRecord file starts where the
one before it ends, so the lengths give every offset.

The index lies in the manifest. In a file of its own it would stop the `--overwrite` of earlier
releases, which delete no file that they do not know.
"""

import base64
import zlib
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import example

NO_LABEL = -1  # Of a record that does not have exactly one class.
_LARGEST_LABEL = 2**31 - 1


class Index(NamedTuple):
    lengths: npt.NDArray[np.uint32]
    labels: npt.NDArray[np.int32]


class Indexer:
    """Is shown each record of a shard in turn."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        self._labels: list[int] = []

    def add(self, record: example.Parts) -> None:
        self.note(sum(map(len, record)), example.label(record))

    def note(self, length: int, label: int | None) -> None:
        self.lengths.append(length)
        if label is None or not 0 <= label <= _LARGEST_LABEL:
            label = NO_LABEL
        self._labels.append(label)

    def packed(self) -> str:
        data = np.array(self.lengths, "<u4").tobytes() + np.array(self._labels, "<i4").tobytes()
        return base64.b64encode(zlib.compress(data)).decode()


def unpack(packed: str, records: int) -> Index:
    """The index of a shard that has this many records."""
    try:
        data = zlib.decompress(base64.b64decode(packed, validate=True))
    except (ValueError, zlib.error):
        data = b""
    if len(data) != 8 * records:
        raise BadFile("its index in the manifest is damaged")
    return Index(np.frombuffer(data, "<u4", records), np.frombuffer(data, "<i4")[records:])


def agree(one: str, other: str, records: int) -> bool:
    """Two builds of zlib may pack one index in different ways."""
    return all(map(np.array_equal, unpack(one, records), unpack(other, records)))
