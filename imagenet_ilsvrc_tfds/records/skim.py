"""Listing files of `tf.train.Example`: the small features of each, and where its image is.

The layouts are those at the top of example.py and tfrecord.py.
"""

import contextlib
import dataclasses
import io
import itertools
import os
import struct
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import ArchiveBlob, Blob, Container, FileBlob, PackedBlob
from imagenet_ilsvrc_tfds.records import array_record, tfrecord

Features = dict[str, list[Any]]
Listed = tuple[Features, Blob]

_BYTES, _FLOATS, _DELIMITED = 0x0A, 0x12, 2
_HEAD, _CRC = 12, 4


def records(file: FileBlob, image_key: str, keys: Collection[str]) -> Iterator[Listed]:
    """For each record, those of `keys` that it has, and its image, as yet without a name."""
    read = _array_records if ".array_record" in file.name else _tfrecords
    try:
        yield from read(file, image_key, keys)
    except KeyError:
        raise DatasetError(
            f"{file.where}: a record has no {image_key}, so this is not the form that its name "
            "suggests. Give another source."
        ) from None
    except (BadFile, ValueError, IndexError, struct.error) as error:
        reason = getattr(error, "reason", "a record is not a tf.train.Example")
        raise DatasetError(f"{file.where}: {reason}. Download or copy it again.") from None


def text(features: Features, key: str) -> str | None:
    value = next(iter(features.get(key, [])), None)
    return value.decode(errors="replace") if value and isinstance(value, bytes) else None


def _tfrecords(archive: FileBlob, image_key: str, keys: Collection[str]) -> Iterator[Listed]:
    with storage.open_binary(archive.where) as file:
        if archive.seeks_cheaply:  # Or the kernel would read ahead through every image.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        offset = 0
        for index in itertools.count():
            if offset == archive.size:
                return
            file.seek(offset)
            head = file.read(_HEAD)
            if len(head) == _HEAD and tfrecord.masked_crc([head[:8]]) != head[8:]:
                raise BadFile(f"damaged at record {index}, or not an uncompressed TFRecord file")
            offset, length = offset + _HEAD, int.from_bytes(head[:8], "little")
            if offset + length + _CRC > archive.size:
                raise BadFile(f"cut short in record {index}")
            features, start, size = _example(file, length, image_key, keys)
            yield features, _RecordBlob("", size, archive, offset, length, start)
            offset += length + _CRC


@dataclasses.dataclass(slots=True)
class _RecordBlob(ArchiveBlob):
    """A part of the record at `offset`. The whole is read, to be held against its checksum."""

    length: int
    start: int

    def __reduce__(self) -> tuple[Any, ...]:
        place = self.offset, self.length, self.start
        return _RecordBlob, (self.name, self.size, self.archive, *place)

    def extract(self, file: BinaryIO) -> bytes:
        file.seek(self.offset)
        return self._image(file.read(self.length + _CRC))

    def _fetch(self) -> bytes:
        return self._image(storage.read_range(self.archive.where, self.offset, self.length + _CRC))

    def _image(self, record: bytes) -> bytes:
        end = self.start + self.size
        parts = [record[: self.start], record[self.start : end], record[end : self.length]]
        if tfrecord.masked_crc(parts) != record[self.length :]:
            raise BadFile("fails its checksum", self.where)
        return parts[1]


def _array_records(file: FileBlob, image_key: str, keys: Collection[str]) -> Iterator[Listed]:
    """ArrayRecord gives whole records only."""
    container = _ArrayRecords(file, image_key)
    with _local(file) as path:
        for index, record in enumerate(array_record.read(path)):
            features, _, size = _example(io.BytesIO(record), len(record), image_key, keys)
            yield features, PackedBlob("", max(size, 1), container, index)


@dataclasses.dataclass(eq=False)
class _ArrayRecords(Container):
    image_key: str

    def run(self, position: int) -> int:
        return position if self.file.seeks_cheaply else 0

    def read(self, members: Sequence[PackedBlob]) -> Iterator[bytes]:
        wanted = {member.position for member in members}
        with _local(self.file) as path:
            first = members[0].position
            found = array_record.read(path, first, members[-1].position + 1)
            for index, record in enumerate(found, first):
                if index in wanted:
                    _, start, size = _example(io.BytesIO(record), len(record), self.image_key, ())
                    yield record[start : start + size]


@contextlib.contextmanager
def _local(file: FileBlob) -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        storage.store(file.where).local_copy(file.where, Path(scratch)) as path,
    ):
        yield path


def _example(
    file: BinaryIO, length: int, image_key: str, keys: Collection[str]
) -> tuple[Features, int, int]:
    """Steps through the record that starts here. Gives its image's start in it, and size."""
    first, features, image = file.tell(), {}, {}
    _field(file)
    while file.tell() < first + length:
        end = _field(file)[1] + file.tell()
        key_size = _field(file)[1]
        if not file.tell() + key_size <= end <= first + length:
            raise ValueError
        key = file.read(key_size).decode()
        if key == image_key:
            *_, (_, size) = _field(file), _field(file), _field(file)  # Feature, list, value.
            if file.tell() + size > end:
                raise KeyError(key)
            image[key] = file.tell() - first, size
        elif key in keys and file.tell() < end:
            features[key] = _values(file, end)
        file.seek(end)
    return features, *image[image_key]


def _values(file: BinaryIO, end: int) -> list[Any]:
    values: list[Any] = []
    kind = _field(file)[0] if _field(file)[1] else None
    while (at := file.tell()) < end:
        if file.read(1)[0] & 7 == _DELIMITED:
            size = _varint(file)
            at = file.tell()
        else:  # One number, of a list that is not packed.
            at, size = at + 1, 4 if kind == _FLOATS else 1
        if at + size > end:
            raise ValueError
        if kind == _BYTES:
            values.append(file.read(size))
        elif kind == _FLOATS:
            values += struct.unpack(f"<{size // 4}f", file.read(size))
        else:
            while file.tell() < at + size:
                values.append((_varint(file) + (1 << 63)) % (1 << 64) - (1 << 63))
    return values


def _field(file: BinaryIO) -> tuple[int, int]:
    """A tag and a length."""
    return file.read(1)[0], _varint(file)


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError
