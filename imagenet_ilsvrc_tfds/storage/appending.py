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

from imagenet_ilsvrc_tfds.storage import disk, mounts

_BLOCK_BYTES = 4 << 20
_FLUSH_BYTES = 16 << 20


@contextlib.contextmanager
def opened(path: Path, *, read_soon: bool) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """Yields the function that appends some byte strings."""
    with open(path, "wb", buffering=0) as file, futures.ThreadPoolExecutor(1) as thread:
        if not read_soon and hasattr(os, "O_DIRECT"):  # macOS lacks it.
            with contextlib.suppress(OSError):  # A file system need not offer it.
                fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
        may_flush = not read_soon and not mounts.slow_to_seek(str(path.parent))
        appender = _Appender(file.fileno(), thread, may_flush)
        yield appender.append
        appender.finish()


def _block() -> mmap.mmap:
    """It starts at a page, as a direct write needs. With huge pages it fills four times as fast."""
    block = mmap.mmap(-1, _BLOCK_BYTES, mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):  # Not every system has them.
        block.madvise(mmap.MADV_HUGEPAGE)
    return block


class _Appender:
    def __init__(self, descriptor: int, thread: futures.Executor, may_flush: bool) -> None:
        self._descriptor, self._thread, self._may_flush = descriptor, thread, may_flush
        self._filling, self._spare = _block(), _block()
        self._writing = thread.submit(lambda: None)
        self._offset = 0

    def append(self, parts: Iterable[bytes]) -> None:
        rest: bytes | memoryview
        for rest in parts:
            while len(rest) > (room := _BLOCK_BYTES - self._filling.tell()):
                rest = memoryview(rest)
                self._filling.write(rest[:room])
                rest = rest[room:]
                disk_is_ahead = self._writing.done()
                self._writing.result()
                block = memoryview(self._filling)
                self._writing = self._thread.submit(self._write, block, disk_is_ahead)
                self._filling, self._spare = self._spare, self._filling
                self._filling.seek(0)
            self._filling.write(rest)

    def finish(self) -> None:
        self._writing.result()
        self._write_cached(memoryview(self._filling)[: self._filling.tell()])

    def _write(self, block: memoryview, disk_is_ahead: bool) -> None:
        try:
            written = os.write(self._descriptor, block)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            written = 0
        if written < len(block):  # Nearly always for lack of room, which this then reports.
            self._write_cached(block[written:])
        # Both start the disk now, so that the flush at the end has little to wait for.
        disk.advise(self._descriptor, self._offset, len(block), "POSIX_FADV_DONTNEED")
        self._offset += len(block)
        if self._may_flush and disk_is_ahead and self._offset % _FLUSH_BYTES == 0:
            disk.sync_open(self._descriptor)

    def _write_cached(self, data: memoryview) -> None:
        """A direct write takes only whole sectors."""
        fcntl.fcntl(self._descriptor, fcntl.F_SETFL, 0)
        while data:
            data = data[os.write(self._descriptor, data) :]
