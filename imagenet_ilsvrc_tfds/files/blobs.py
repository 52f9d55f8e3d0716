"""Where a file's bytes are: on their own, in an archive, in a container, or in memory.

There is one blob per image, so they are small, share their strings, and pickle as plain data.
"""

import abc
import dataclasses
import errno
import os
import struct
import sys
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.files import storage

UNREADABLE = "cannot be read"
# Faults of one file, as long as its folder can be read. Any other, such as an I/O error of a lost
# mount, would hit good files as well, and must not make `skip` leave them out.
_OF_THE_FILE = (errno.EACCES, errno.EPERM, errno.ELOOP)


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

    def place(self) -> tuple[str, int]:
        """The file that holds the bytes, and where in it: the order to read in."""
        return self.where, 0

    @property
    def seeks_cheaply(self) -> bool:
        """Whether reading this alone costs about as little as reading it with its neighbours."""
        return True

    def announce(self) -> None:  # noqa: B027
        """Has the disk start on the bytes, which will soon be read."""

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            raise BadFile(
                f"{self.size:,} bytes is above the limit of {limit >> 20} MiB", self.where
            )

    def read(self, limit: int) -> bytes:
        self.check_size(limit)
        return self.whole(self._fetch())

    def whole(self, data: bytes) -> bytes:
        if len(data) != self.size:
            raise DatasetError(
                f"{self.where}: changed while it was in use. Run again once the source is at rest."
            )
        return data


@dataclasses.dataclass(slots=True)
class FileBlob(Blob):
    folder: str
    mtime: float

    def __reduce__(self) -> tuple[Any, ...]:
        return FileBlob, (self.name, self.size, self.folder, self.mtime)

    @property
    def where(self) -> str:
        return f"{self.folder}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.mtime.hex()}"

    @property
    def seeks_cheaply(self) -> bool:
        return "://" not in self.folder

    def announce(self) -> None:
        announce(self.where, 0, self.size)

    def _fetch(self) -> bytes:
        try:
            return storage.read_range(self.where, 0, self.size + 1)  # One more shows growth.
        except OSError as error:
            if error.errno in _OF_THE_FILE and os.access(self.folder, os.R_OK | os.X_OK):
                raise BadFile(f"{UNREADABLE} ({error.strerror})", self.where) from None
            raise


@dataclasses.dataclass(slots=True)
class ArchiveBlob(Blob):
    """A range of a file."""

    archive: FileBlob
    offset: int

    def __reduce__(self) -> tuple[Any, ...]:
        return ArchiveBlob, (self.name, self.size, self.archive, self.offset)

    @property
    def where(self) -> str:
        return f"{self.archive.where}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.offset} {self.archive.mtime.hex()}"

    def place(self) -> tuple[str, int]:
        return sys.intern(self.archive.where), self.offset

    @property
    def seeks_cheaply(self) -> bool:
        return self.archive.seeks_cheaply

    def announce(self) -> None:
        announce(self.archive.where, self.offset, self.size)

    def extract(self, file: BinaryIO) -> bytes:
        """The bytes, from the open archive."""
        file.seek(self.offset)
        return file.read(self.size)

    def _fetch(self) -> bytes:
        return storage.read_range(self.archive.where, self.offset, self.size)


@dataclasses.dataclass(slots=True)
class ZipBlob(ArchiveBlob):
    """Read without `zipfile`, which would load the whole directory again in every worker."""

    packed_size: int
    deflated: bool
    crc: int

    def __reduce__(self) -> tuple[Any, ...]:
        packing = self.packed_size, self.deflated, self.crc
        return ZipBlob, (self.name, self.size, self.archive, self.offset, *packing)

    def stamp(self) -> str:
        return f"{self.size} {self.crc} {self.archive.mtime.hex()}"

    def extract(self, file: BinaryIO) -> bytes:
        damaged = BadFile("damaged inside the zip", self.where)
        try:
            # The local header has 30 bytes and ends with the lengths of two more fields.
            file.seek(self.offset)
            file.seek(self.offset + 30 + sum(struct.unpack("<26xHH", file.read(30))))
            data = file.read(min(self.packed_size, 2 * self.size + 1024))
            if self.deflated:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, self.size + 1)
        except (zlib.error, struct.error):
            raise damaged from None
        if zlib.crc32(data) != self.crc:
            raise damaged
        return data

    def _fetch(self) -> bytes:
        with storage.open_binary(self.archive.where) as file:
            return self.extract(file)


@dataclasses.dataclass(eq=False)
class Container(abc.ABC):
    """A file whose members are reached only through those before them: gzip, Parquet."""

    file: FileBlob

    @abc.abstractmethod
    def run(self, position: int) -> int:
        """Reading can begin at the start of any run, such as a row group, and nowhere else."""

    @abc.abstractmethod
    def read(self, members: Sequence["PackedBlob"]) -> Iterator[bytes]:
        """The bytes of these members, which are in order and distinct, in one pass."""


@dataclasses.dataclass(slots=True)
class PackedBlob(Blob):
    """A member of a container. `size` is an estimate, above 0, where the listing has none."""

    container: Container
    position: int

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedBlob, (self.name, self.size, self.container, self.position)

    @property
    def where(self) -> str:
        return f"{self.container.file.where}/{self.name}"

    def stamp(self) -> str:
        return f"{self.size} {self.position} {self.container.file.mtime.hex()}"

    def place(self) -> tuple[str, int]:
        return sys.intern(self.container.file.where), self.position

    @property
    def seeks_cheaply(self) -> bool:
        return False

    def whole(self, data: bytes) -> bytes:
        return data

    def _fetch(self) -> bytes:
        return next(self.container.read([self]))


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
    """A file that a list or a link names, and that is not to be had."""

    folder: str
    reason: str = "missing"

    @property
    def where(self) -> str:
        return f"{self.folder}/{self.name}"

    def stamp(self) -> str:
        return self.reason

    def _fetch(self) -> bytes:
        raise BadFile(self.reason, self.where)


def announce(path: str, offset: int, size: int) -> None:
    """Starts a local file's bytes on their way into the page cache."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:  # The read itself will say why.
        return
    try:
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_WILLNEED)
    finally:
        os.close(descriptor)
