"""A file of `tf.train.Example` as a source: the small features of each record, and its image."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import Container, FileBlob, Member, damaged
from imagenet_ilsvrc_tfds.files.listings import Listings, SavedRow
from imagenet_ilsvrc_tfds.records import array_record, example, tfrecord
from imagenet_ilsvrc_tfds.records.example import Features
from imagenet_ilsvrc_tfds.storage import disk


def records(
    file: FileBlob, image_key: str, keys: Sequence[str], listings: Listings
) -> Iterator[tuple[Features, Member]]:
    """For each record, those of `keys` that it has, and its image, as yet without a name."""
    container = (_ArrayRecords if ".array_record" in file.name else _TFRecords)(file)
    rows = _rows(container, image_key, keys)
    if not container.seeks_cheaply:
        rows = listings.of(file, (image_key, keys), rows)
    for features, size, position, *details in rows:
        yield features, Member("", size, container, position, tuple(details))


def text(features: Features, key: str) -> str | None:
    value = next(iter(features.get(key, [])), None)
    return value.decode(errors="replace") if value and isinstance(value, bytes) else None


def _rows(
    container: "_TFRecords | _ArrayRecords", image_key: str, keys: Sequence[str]
) -> Iterator[SavedRow]:
    try:
        for position, data, start, stop in container.records():
            image = example.locate(data, start, stop, image_key.encode())
            features = example.decode_without(data, start, stop, image)
            wanted = {key: features[key] for key in keys if key in features}
            yield [wanted, image[1] - image[0], position, image[0] - start, stop - start]
    except BadFile as error:
        raise damaged(container.blob, error.reason) from None


@dataclasses.dataclass(eq=False)
class _TFRecords(Container):
    """A member's position is its record's. Its details: its offset in it, and the record's size."""

    def records(self) -> Iterator[tuple[int, Any, int, int]]:
        with self.opened() as file:
            if self.seeks_cheaply:  # Or the kernel would read ahead through every image.
                disk.advise(file.fileno(), 0, 0, "POSIX_FADV_RANDOM")
            data = tfrecord.Slices(file)
            for start, stop in tfrecord.spans(data, self.where):
                yield start, data, start, stop

    def extract(self, file: Any, member: Member) -> bytes:
        start, length = member.details
        file.seek(member.position)
        parts = [file.read(size) for size in (start, member.size, length - start - member.size)]
        if tfrecord.masked_crc(parts) != file.read(tfrecord.CRC_BYTES):
            raise BadFile("fails its checksum", member.where)
        return bytes(parts[1])


@dataclasses.dataclass(eq=False)
class _ArrayRecords(Container):
    """The same, but a position counts records. The library gives whole ones only."""

    SEEKABLE: ClassVar = False

    def block(self, position: int) -> int:
        return 0 if "://" in self.where else position  # From a bucket, the file comes whole.

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        try:
            with self.blob.opened(), array_record.opened(self.where) as reader:
                yield reader
        except BadFile as error:
            raise damaged(self.blob, error.reason) from None

    def records(self) -> Iterator[tuple[int, Any, int, int]]:
        with self.opened() as reader:
            for index in range(reader.num_records()):
                (record,) = reader.read([index])
                yield index, record, 0, len(record)

    def extract(self, reader: Any, member: Member) -> bytes:
        start, _ = member.details
        return bytes(reader.read([member.position])[0][start : start + member.size])
