"""Where a file's bytes are: on their own, inside another file, or in memory.

There is one blob per image, so they are small, share their strings, and pickle as plain data.
"""

import abc
import contextlib
import dataclasses
import errno
import io
import os
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, ClassVar

from imagenet_ilsvrc_tfds import limits, storage
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, naming
from imagenet_ilsvrc_tfds.storage import mounts
from imagenet_ilsvrc_tfds.storage.stores import Stat

UNREADABLE = "cannot be read"
LFS_POINTER = b"version https://git-lfs"
NOT_FETCHED = "only a Git LFS pointer. Run `git lfs pull` in its repository"
# Faults of one file, as long as its folder can be read. Any other, such as an I/O error of a lost
# mount, would hit good files as well, and must not make `skip` leave them out.
_OF_THE_FILE = (errno.EACCES, errno.EPERM, errno.ELOOP)


@dataclasses.dataclass(slots=True, eq=False)
class Blob(abc.ABC):
    name: str
    size: int

    @property
    @abc.abstractmethod
    def where(self) -> str:
        """The location, for messages."""

    @abc.abstractmethod
    def stamp(self) -> str:
        """Text that changes when the bytes do. Built datasets hold digests of it, so it stays."""

    @abc.abstractmethod
    def _fetch(self) -> bytes: ...

    def place(self) -> tuple[str, int]:
        """The file that holds the bytes, and where in it: the order to read in."""
        return self.where, 0

    @property
    def file(self) -> "FileBlob | None":
        """The stored file that is read for these bytes."""
        return None

    @property
    def seeks_cheaply(self) -> bool:
        """Whether reading this alone costs about as little as reading it with its neighbours."""
        return True

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            raise too_large(self.size, limit, self.where)

    def read(self, limit: int) -> bytes:
        self.check_size(limit)
        return self._fetch()

    @contextlib.contextmanager
    def opened(self, *, read_ahead: bool = True) -> Iterator[BinaryIO]:
        yield io.BytesIO(self.read(limits.LIST_BYTES))


@dataclasses.dataclass(slots=True, eq=False)
class _InFolder(Blob):
    folder: str

    @property
    def where(self) -> str:
        return f"{self.folder}/{self.name}"


@dataclasses.dataclass(slots=True, eq=False)
class FileBlob(_InFolder):
    """A file as it was listed. Reading it fails if it has been changed or replaced since."""

    mtime: float
    identity: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return FileBlob, (self.name, self.size, self.folder, self.mtime, self.identity)

    def stamp(self) -> str:
        return f"{self.size} {self.mtime.hex()}"

    @property
    def file(self) -> "FileBlob":
        return self

    @property
    def seeks_cheaply(self) -> bool:
        return not mounts.slow_to_seek(self.folder)

    def _fetch(self) -> bytes:
        try:
            data = storage.read_range(self.where, 0, self.size)
        except OSError as error:
            if error.errno in _OF_THE_FILE and os.access(self.folder, os.R_OK | os.X_OK):
                raise BadFile(f"{UNREADABLE} ({error.strerror})", self.where) from None
            raise
        self.require_unchanged()
        return data

    @contextlib.contextmanager
    def opened(self, *, read_ahead: bool = True) -> Iterator[BinaryIO]:
        where = self.where
        with naming(where), storage.store(where).open(where, read_ahead=read_ahead) as file:
            self.require_unchanged()
            yield file
            self.require_unchanged()

    def require_unchanged(self, now: Stat | None = None) -> None:
        size, mtime, identity = now or storage.stat(self.where) or (None, None, 0)
        is_another = identity and self.identity and identity != self.identity
        if (size, mtime) != (self.size, self.mtime) or is_another:
            raise DatasetError(
                f"{self.where}: changed or replaced after it was listed. "
                "Run this again once nothing writes to the source."
            )


@dataclasses.dataclass(eq=False)
class Container:
    """A file that holds others. This class reads plain ranges; each format has a subclass."""

    blob: Blob
    # Whether a member can be read without decoding those before it.
    SEEKABLE: ClassVar = True

    def __post_init__(self) -> None:
        self.where = self.blob.where
        self.can_seek = self.SEEKABLE and isinstance(self.blob, FileBlob)
        self.seeks_cheaply = self.can_seek and self.blob.seeks_cheaply

    @property
    def mtime(self) -> float:
        return file.mtime if (file := self.blob.file) else 0.0

    def stamp(self, member: "Member") -> str:
        return f"{member.size} {member.position} {self.mtime.hex()}"

    def block(self, position: int) -> int:
        """Where it cannot seek, the members of one block, such as a row group, come together."""
        return 0

    def opened(self) -> contextlib.AbstractContextManager[Any]:
        """Yields what `extract` reads from."""
        return self.blob.opened()

    def extract(self, file: Any, member: "Member") -> bytes:
        """Raises `BadFile` if this member alone is damaged."""
        if self.seeks_cheaply:  # One system call, where a buffered file makes three.
            data = os.pread(file.fileno(), member.size, member.position)
        else:
            file.seek(member.position)
            data = file.read(member.size)
        if len(data) < member.size:
            raise damaged(self.blob, f"it ends within {member.name}")
        return data


@dataclasses.dataclass(slots=True, eq=False)
class Member(Blob):
    """A file inside a container, which alone knows the meaning of `position` and `details`."""

    container: Container
    position: int
    details: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Member, (self.name, self.size, self.container, self.position, self.details)

    @property
    def where(self) -> str:
        return f"{self.container.where}/{self.name}"

    def stamp(self) -> str:
        return self.container.stamp(self)

    def place(self) -> tuple[str, int]:
        return self.container.where, self.position

    @property
    def file(self) -> FileBlob | None:
        return self.container.blob.file

    @property
    def seeks_cheaply(self) -> bool:
        return self.container.seeks_cheaply

    def _fetch(self) -> bytes:
        with self.container.opened() as file:
            return self.container.extract(file, self)


@dataclasses.dataclass(slots=True, eq=False)
class MemoryBlob(_InFolder):
    """`data` is compressed if it is shorter than `size`. `origin` is the stamp that it had."""

    data: bytes
    origin: str = ""

    def stamp(self) -> str:
        return self.origin or f"{self.size} {zlib.crc32(self.data)}"

    def _fetch(self) -> bytes:
        return zlib.decompress(self.data) if len(self.data) < self.size else self.data


@dataclasses.dataclass(slots=True, eq=False)
class MissingBlob(_InFolder):
    """A file that a list or a link names, and that is not to be had."""

    reason: str = "missing"

    def stamp(self) -> str:
        return self.reason

    def _fetch(self) -> bytes:
        raise BadFile(self.reason, self.where)


def refuse_lfs_pointer(data: bytes) -> None:
    if data.startswith(LFS_POINTER):
        raise BadFile(NOT_FETCHED)


def too_large(size: int, limit: int, where: str) -> BadFile:
    return BadFile(f"{size:,} bytes is above the limit of {limit >> 20} MiB", where)


def damaged(container: Blob, problem: object) -> DatasetError:
    """The error for an archive, a table or a file of records that cannot be read on."""
    if isinstance(container, FileBlob):
        container.require_unchanged()
        if storage.read_range(container.where, 0, len(LFS_POINTER)) == LFS_POINTER:
            return DatasetError(f"{container.where}: {NOT_FETCHED}.")
    return DatasetError(
        f"{container.where}: cut or damaged ({problem}). Download or copy it again."
    )
