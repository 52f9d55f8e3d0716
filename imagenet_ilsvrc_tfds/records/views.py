"""The images of a finished local shard, with no copy made and no other feature parsed."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import tfrecord
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS

View = npt.NDArray[np.uint8]

_WINDOW = 16 << 20
_HEAD = 12  # Of a TFRecord's framing, what comes before the payload.
# example.py describes the layout. An entry's value comes last in it.
_LENGTH = rb"[\x80-\xff]*[\x00-\x7f]"
_ENTRY = re.compile(rb"\x0a(%b)(\x0a\x05image\x12%b\x0a%b\x0a%b)?" % ((_LENGTH,) * 4))
_FIRST_ENTRY = re.compile(rb"\x0a" + _LENGTH + _ENTRY.pattern)
_payload_length = struct.Struct("<Q").unpack_from


def images(path: Path, file_format: str) -> Iterator[View]:
    """Each view stays valid for as long as it is held."""
    if file_format == "tfrecord":
        return _mapped(path)
    # An ArrayRecord file has a block header every 64 KiB, so its reader must join each record.
    records = FILE_FORMATS[file_format].read(os.fspath(path))
    return (np.frombuffer(record, np.uint8)[_image(record, 0, len(record))] for record in records)


def _mapped(path: Path) -> Iterator[View]:
    """Maps a window at a time, which bounds the memory and waits for the disk without the GIL."""
    size, position, needed = path.stat().st_size, 0, tfrecord.FRAMING
    with path.open("rb") as file:
        while position < size:
            if position + needed > size:
                raise BadFile("cut short", str(path))
            start = position % mmap.ALLOCATIONGRANULARITY
            base, stop = position - start, start + min(max(needed, _WINDOW), size - position)
            flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
            window = mmap.mmap(file.fileno(), stop, flags, mmap.PROT_READ, offset=base)
            array, needed = np.frombuffer(window, np.uint8), tfrecord.FRAMING
            while start + _HEAD <= stop:
                (length,) = _payload_length(window, start)
                if start + length + tfrecord.FRAMING > stop:
                    needed += length
                    break
                yield array[_image(window, start + _HEAD, start + _HEAD + length)]
                start += length + tfrecord.FRAMING
            position = base + start


def _image(data: bytes | mmap.mmap, start: int, stop: int) -> slice:
    """Where the example in data[start:stop] has its feature `image`."""
    entry = _FIRST_ENTRY.match(data, start, stop)
    while entry:
        length = 0
        for digit in entry[1][::-1]:
            length = length << 7 | digit & 0x7F
        end = entry.end(1) + length
        if entry.lastindex == 2 and end <= stop:
            return slice(entry.end(), end)
        entry = _ENTRY.match(data, end, stop)
    raise BadFile("a record holds no image")
