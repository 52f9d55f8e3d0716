"""What is asked of a place that holds files. A disk and a bucket each answer in their own way."""

import abc
import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

REQUESTS_AT_ONCE = 32  # To a bucket, from one process.
RESUMES = "Unfinished work is kept in {}; the same command resumes it."
BUSY = "Another process is at work in {}. Wait for it to finish, or stop it."
IN_THE_WAY = "{} is in the way. Move it, or choose another folder."


class Stat(NamedTuple):
    size: int
    mtime: float


class Store(abc.ABC):
    """Paths are whole: absolute, or with their scheme. Failures are `OSError` or `DatasetError`."""

    @abc.abstractmethod
    def open(self, path: str) -> BinaryIO:
        """For reading from front to back, with skips."""

    @abc.abstractmethod
    def read_bytes(self, path: str) -> bytes: ...

    @abc.abstractmethod
    def read_range(self, path: str, offset: int, size: int) -> bytes:
        """Up to `size` bytes, and no more are fetched."""

    @abc.abstractmethod
    def files(self, folder: str) -> dict[str, Stat]:
        """The files directly in a folder, by name. A folder that is not there has none."""

    @abc.abstractmethod
    def folders(self, folder: str) -> list[str]:
        """The names of the folders directly in a folder, sorted."""

    @abc.abstractmethod
    def stat(self, path: str) -> Stat | None:
        """None unless there is such a file."""

    @abc.abstractmethod
    def put(self, file: Path, path: str, *, durable: bool = True) -> None:
        """Moves a finished local file to `path`, where it appears whole or not at all.

        Unless it is `durable`, a loss of power may leave it damaged.
        """

    @abc.abstractmethod
    def local_copy(self, path: str, scratch: Path) -> contextlib.AbstractContextManager[Path]:
        """The file on this machine: itself, or a download in `scratch` that is removed after."""

    @abc.abstractmethod
    def scratch(self, work: str) -> Path:
        """A folder of this machine, made if need be, for files that will be `put` below `work`."""

    @abc.abstractmethod
    def move(self, path: str, to: str) -> None:
        """A file, or a folder to where no files are. Nothing is lost if this is cut short."""

    @abc.abstractmethod
    def remove(self, paths: Iterable[str]) -> None:
        """Files. Those that are not there are no error."""

    @abc.abstractmethod
    def staged(self, target: str, *, resumable: bool) -> contextlib.AbstractContextManager[str]:
        """Claims `<target>.unfinished`, and yields its folder `content`, to be filled.

        When the block ends, that becomes `target`, and the rest is removed. Until then, what is at
        `target` stays. After a failure the work is kept if it is `resumable`.
        """

    @abc.abstractmethod
    def claimed(self, work: str) -> contextlib.AbstractContextManager[None]:
        """Holds a folder `<target>.unfinished`, or raises `DatasetError` if a live process does."""

    @abc.abstractmethod
    def discard(self, work: str) -> None:
        """Removes a claimed folder, and all that its work left elsewhere."""

    @abc.abstractmethod
    def recover(self, target: str) -> None:
        """Clears up after a process that was killed while it published `target`."""


def work_folder(target: str) -> str:
    return f"{target}.unfinished"
