"""Writing a large local file from front to back, beside the work that makes its bytes.

A copy into the page cache costs more than all else in storing a photograph. So unless the file is
to be read soon, its bytes go straight to the disk, from two blocks that take turns.
"""

import contextlib
import errno
import fcntl
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from pathlib import Path

from imagenet_ilsvrc_tfds.files.disk import advise

_BLOCK_BYTES = 4 << 20


@contextlib.contextmanager
def opened(path: Path, *, read_soon: bool) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """Yields the function that appends some byte strings."""
    with open(path, "wb", buffering=0) as file, futures.ThreadPoolExecutor(1) as thread:
        appender = _Appender(file.fileno(), thread, read_soon)
        yield appender.append
        appender.finish()


class _Appender:
    def __init__(self, descriptor: int, thread: futures.Executor, read_soon: bool) -> None:
        self._descriptor, self._thread = descriptor, thread
        self._filling, self._spare = mmap.mmap(-1, _BLOCK_BYTES), mmap.mmap(-1, _BLOCK_BYTES)
        self._writing: futures.Future[None] | None = None
        self._offset = 0
        if not read_soon and hasattr(os, "O_DIRECT"):  # macOS lacks it.
            with contextlib.suppress(OSError):  # A file system need not offer it.
                fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT)

    def append(self, parts: Iterable[bytes]) -> None:
        rest: bytes | memoryview
        for rest in parts:
            while len(rest) > (room := _BLOCK_BYTES - self._filling.tell()):
                rest = memoryview(rest)
                self._filling.write(rest[:room])
                rest = rest[room:]
                self._wait()
                self._writing = self._thread.submit(self._write, memoryview(self._filling))
                self._filling, self._spare = self._spare, self._filling
                self._filling.seek(0)
            self._filling.write(rest)

    def finish(self) -> None:
        self._wait()
        self._write_cached(memoryview(self._filling)[: self._filling.tell()])

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, block: memoryview) -> None:
        try:
            written = os.write(self._descriptor, block)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            written = 0
        if written < len(block):  # Nearly always for lack of room, which this then reports.
            self._write_cached(block[written:])
        # Starts the disk on what was cached, so that the final flush has little to wait for.
        advise(self._descriptor, self._offset, len(block), "POSIX_FADV_DONTNEED")
        self._offset += len(block)

    def _write_cached(self, data: memoryview) -> None:
        """A direct write takes only whole sectors."""
        fcntl.fcntl(self._descriptor, fcntl.F_SETFL, 0)
        while data:
            data = data[os.write(self._descriptor, data) :]
