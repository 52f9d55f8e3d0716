"""An object as a file. Reading on is served by ever larger requests, a jump by a small one."""

import io

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import bucket_client as client

_FIRST = 256 << 10
_GROWTH = 4
_SHORT_SKIP = 2 << 20  # This much arrives in about the time that one more request takes.


class Reader(io.RawIOBase):
    def __init__(self, path: str, size: int) -> None:
        self.name = path
        self._size = size
        self._position = 0
        self._start = 0  # Of the block.
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(f"{self.name}: cannot seek to before its start.")
        self._position = position
        return position

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(client.BLOCK), b""))

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, wanted: int) -> memoryview:
        if self._position < self._size and not 0 <= self._position - self._start < len(self._block):
            self._fetch(wanted)
        data = memoryview(self._block)[self._position - self._start :][:wanted]
        self._position += len(data)
        return data

    def _fetch(self, wanted: int) -> None:
        skipped = self._position - self._start - len(self._block)
        ahead = _GROWTH * len(self._block) if 0 <= skipped <= _SHORT_SKIP else 0
        size = min(max(wanted, ahead, _FIRST), client.BLOCK, self._size - self._position)
        self._start, self._block = self._position, b""
        self._block = client.read(self.name, self._position, size)
        if len(self._block) < size:
            raise DatasetError(
                f"{self.name}: changed while it was in use. Run again once it is at rest."
            )
