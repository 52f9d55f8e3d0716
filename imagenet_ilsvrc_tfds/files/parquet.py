"""A column of files in a Parquet table: listed without its bytes, read a row group at a time."""

import bisect
import contextlib
import dataclasses
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.blobs import Container, FileBlob, PackedBlob

_BUFFER_BYTES = 8 << 20
_ROWS_AT_ONCE = 32
_PAGE_HEADER_BYTES = 40


@dataclasses.dataclass(eq=False)
class Column(Container):
    """A member's position is its row."""

    path: str  # Such as `image.bytes`.
    starts: list[int]  # The first row of each row group.

    def run(self, position: int) -> int:
        return bisect.bisect_right(self.starts, position) - 1

    def read(self, members: Sequence[PackedBlob]) -> Iterator[bytes]:
        with opened(self.file) as table:
            for group, rows in itertools.groupby((m.position for m in members), self.run):
                cells, at = self._cells(table, group), self.starts[group]
                for row in rows:
                    cell = next(itertools.islice(cells, row - at, None), None)
                    if cell is None:
                        raise ValueError("it has fewer rows than when it was listed")
                    at = row + 1
                    yield cell.as_py() or b""

    def _cells(self, table: Any, group: int) -> Iterator[Any]:
        for batch in table.iter_batches(_ROWS_AT_ONCE, [group], [self.path], use_threads=False):
            column = batch.column(0)
            yield from column.flatten()[0] if "." in self.path else column


@contextlib.contextmanager
def opened(file: FileBlob) -> Iterator[Any]:
    """A `ParquetFile`. Whatever fails in its block is put down to the file."""
    import pyarrow.parquet  # Only builds from Parquet should pay for this.

    try:
        with pyarrow.OSFile(file.where) if file.seeks_cheaply else _Ranges(file) as source:
            yield pyarrow.parquet.ParquetFile(
                source, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
    except (ValueError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise DatasetError(
            f"{file.where}: cut or damaged ({error}). Download or copy it again."
        ) from None


def values(table: Any, path: str) -> list[Any] | None:
    """A small column, if the table has it."""
    if path not in paths(table):
        return None
    return list(table.read([path], use_threads=False).flatten().column(0).to_pylist())


def paths(table: Any) -> list[str]:
    return [table.schema.column(index).path for index in range(len(table.schema))]


def blobs(file: FileBlob, table: Any, path: str) -> list[PackedBlob]:
    """One for each row, as yet without a name, with its row group's mean size."""
    groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
    starts = list(itertools.accumulate((group.num_rows for group in groups), initial=0))
    container, index = Column(file, path, starts[:-1]), paths(table).index(path)
    found = []
    for group, rows in zip(
        groups, itertools.starmap(range, itertools.pairwise(starts)), strict=True
    ):
        size = _mean_size(file, group.column(index)) if rows else 0
        found += [PackedBlob("", size, container, row) for row in rows]
    return found


def _mean_size(file: FileBlob, chunk: Any) -> int:
    """A dictionary holds repeated values once, so the chunk's own size may be far too low."""
    total: int = chunk.total_uncompressed_size
    mean = total // max(chunk.num_values, 1)
    if chunk.has_dictionary_page:
        header = storage.read_range(file.where, chunk.dictionary_page_offset, _PAGE_HEADER_BYTES)
        size, count = _dictionary(header)
        # A full dictionary is followed by plain values, and is then a small sample of them.
        if count and (size > 0.9 * total or size // count > 1.5 * mean):
            mean = size // count
    return max(mean, 1)


def _dictionary(header: bytes) -> tuple[int, int]:
    """A dictionary page's size and count of values, which pyarrow does not show.

    The header is compact Thrift. Each number is a byte that ends in 5 and a zigzag varint. The
    size is the second, and the count is the first after the byte that opens a struct, ending in C.
    """
    numbers, stream, nested = [], iter(header), False
    for kind in stream:
        if kind & 0xF != 5:
            nested = kind & 0xF == 0xC
            continue
        number = 0
        for place, byte in enumerate(stream):
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                break
        numbers.append(number >> 1)
        if nested and len(numbers) > 2:
            return numbers[1], numbers[-1]
    return 0, 0


class _Ranges(io.RawIOBase):
    """Fetches from a bucket what is asked for, and no more."""

    def __init__(self, file: FileBlob) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._file.size - self._position, 0)
        size = left if size < 0 else min(size, left)
        data = storage.read_range(self._file.where, self._position, size) if size else b""
        self._position += len(data)
        return data
