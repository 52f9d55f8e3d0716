"""What is asked of a place that holds files. A disk and a bucket each answer in their own way."""

import abc
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

REQUESTS_AT_ONCE = 32  # From one process, where each is a round trip over a network.


class Stat(NamedTuple):
    size: int
    mtime: float
    identity: int = 0  # Tells two files of one size and time apart. 0 where nothing does.


class Store(abc.ABC):
    """Paths are absolute, or have their scheme. Failures are `OSError` or `DatasetError`.

    Writing a file makes the folders on its way. A folder that is not there is empty.
    """

    @abc.abstractmethod
    def open(self, path: str, *, read_ahead: bool = True) -> BinaryIO: ...

    @abc.abstractmethod
    def read_bytes(self, path: str) -> bytes: ...

    @abc.abstractmethod
    def read_range(self, path: str, offset: int, size: int) -> bytes:
        """Up to `size` bytes, and no more are fetched."""

    def read_ranges(self, path: str, ranges: Iterable[tuple[int, int]]) -> list[bytes]:
        """Each range is an offset and a size."""
        return [self.read_range(path, offset, size) for offset, size in ranges]

    @abc.abstractmethod
    def stat(self, path: str) -> Stat | None:
        """None unless there is such a file."""

    @abc.abstractmethod
    def files(self, folder: str) -> dict[str, Stat]:
        """The files directly in a folder, by name."""

    @abc.abstractmethod
    def folders(self, folder: str) -> list[str]:
        """The names of the folders directly in a folder, sorted."""

    @abc.abstractmethod
    def walk(self, folder: str) -> dict[str, int]:
        """The size of each file at any depth, by its relative path. Links are not followed."""

    @abc.abstractmethod
    def create(
        self, path: str, *, durable: bool = False, expected_size: int = 0
    ) -> contextlib.AbstractContextManager[BinaryIO]:
        """A file to write from front to back. A `durable` one survives a loss of power.

        A bucket sizes the parts of its upload by `expected_size`, which may be a rough estimate.
        """

    def write(self, path: str, data: bytes, *, durable: bool = False) -> None:
        with self.create(path, durable=durable) as file:
            file.write(data)

    @abc.abstractmethod
    def put(self, file: Path, path: str) -> None:
        """Stores a finished local file, whole or not at all. On a disk, that moves it."""

    @abc.abstractmethod
    def local_copy(self, path: str) -> contextlib.AbstractContextManager[Path]:
        """The file on this machine: itself, or a download that is removed afterwards."""

    @abc.abstractmethod
    def move(self, path: str, to: str) -> None:
        """Moves a file into a folder that exists. Nothing is lost if this is cut short."""

    @abc.abstractmethod
    def make_folder(self, folder: str) -> None: ...

    @abc.abstractmethod
    def remove_if_empty(self, folder: str) -> None: ...

    @abc.abstractmethod
    def remove(self, paths: Iterable[str]) -> None:
        """Removes files. Those that are not there are no error."""

    @abc.abstractmethod
    def tidy(self, folder: str) -> None:
        """Removes the empty folders at and below `folder`."""
