"""Where a file's bytes are: on their own, in a range of an archive, or in memory.

There is one blob per image, so they are small, share their strings, and pickle as plain data.
"""

import abc
import dataclasses
import struct
import zlib

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import storage


@dataclasses.dataclass(slots=True)
class Blob(abc.ABC):
    name: str
    size: int

    @property
    @abc.abstractmethod
    def where(self) -> str:
        """The location, for messages."""

    @abc.abstractmethod
    def stamp(self) -> str:
        """Text that changes when the bytes do, and costs no read."""

    @abc.abstractmethod
    def _fetch(self) -> bytes: ...

    def read(self, limit: int) -> bytes:
        if self.size > limit:
            raise BadFile(
                f"{self.size:,} bytes is above the limit of {limit >> 20} MiB", self.where
            )
        data = self._fetch()
        if len(data) != self.size:
            raise DatasetError(
                f"{self.where}: changed while it was in use. Run again once the source is at rest."
            )
        return data


@dataclasses.dataclass(slots=True)
class FileBlob(Blob):
    folder: str
    mtime: float

    @property
    def where(self) -> str:
        return f"{self.folder}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.mtime.hex()}"

    def _fetch(self) -> bytes:
        return storage.read_range(self.where, 0, self.size + 1)  # One more shows growth.


@dataclasses.dataclass(slots=True)
class TarBlob(Blob):
    archive: FileBlob
    offset: int

    @property
    def where(self) -> str:
        return f"{self.archive.where}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.offset} {self.archive.mtime.hex()}"

    def _fetch(self) -> bytes:
        return storage.read_range(self.archive.where, self.offset, self.size)


@dataclasses.dataclass(slots=True)
class ZipBlob(Blob):
    """Read without `zipfile`, which would load the whole directory again in every worker."""

    archive: FileBlob
    header_offset: int
    packed_size: int
    deflated: bool
    crc: int

    @property
    def where(self) -> str:
        return f"{self.archive.where}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.crc} {self.archive.mtime.hex()}"

    def _fetch(self) -> bytes:
        damaged = BadFile("damaged inside the zip", self.where)
        try:
            with storage.open_binary(self.archive.where) as file:
                # The local header has 30 bytes and ends with the lengths of two more fields.
                file.seek(self.header_offset)
                file.seek(self.header_offset + 30 + sum(struct.unpack("<26xHH", file.read(30))))
                data = file.read(min(self.packed_size, 2 * self.size + 1024))
            if self.deflated:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, self.size + 1)
        except (zlib.error, struct.error):
            raise damaged from None
        if zlib.crc32(data) != self.crc:
            raise damaged
        return data


@dataclasses.dataclass(slots=True)
class MemoryBlob(Blob):
    """A file from inside another. `data` is None when it was only listed."""

    container: str
    data: bytes | None

    @property
    def where(self) -> str:
        return f"{self.container}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {zlib.crc32(self.data or b'')}"

    def _fetch(self) -> bytes:
        if self.data is None:
            raise DatasetError(
                f"{self.container}: its images cannot be read until it is unpacked. "
                "A build does that, and so does gunzip."
            )
        return self.data


@dataclasses.dataclass(slots=True)
class MissingBlob(Blob):
    """A file that a list or a link names, and that is not there."""

    folder: str

    @property
    def where(self) -> str:
        return f"{self.folder}/{self.name}"

    def stamp(self) -> str:
        return "missing"

    def _fetch(self) -> bytes:
        raise BadFile("missing", self.where)
