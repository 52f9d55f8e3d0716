"""A column of files in a Parquet table: listed without its bytes, read a row group at a time."""

import bisect
import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any, ClassVar

from imagenet_ilsvrc_tfds import limits, storage
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import Blob, Container, FileBlob, Member, damaged, too_large

_BUFFER_BYTES = 8 << 20
_READ_AT_ONCE = 160 << 20
_ROWS_AT_ONCE = 32
_PAGE_HEADER_BYTES = 40


@dataclasses.dataclass(eq=False)
class Column(Container):
    """A member's position is its row. Its size is only an estimate."""

    path: str  # Such as `image.bytes`.
    starts: list[int]  # The first row of each row group.
    stored_bytes: int  # Of all rows. A value that recurs within a row group counts once.
    SEEKABLE: ClassVar = False

    def block(self, position: int) -> int:
        return bisect.bisect_right(self.starts, position) - 1

    @contextlib.contextmanager
    def opened(self) -> Iterator["_Cursor"]:
        with opened(self.blob) as table:
            yield _Cursor(table)

    def extract(self, cursor: "_Cursor", member: Member) -> bytes:
        group = self.block(member.position)
        if group != cursor.group or member.position < cursor.row:
            cursor.group, cursor.row = group, self.starts[group]
            cursor.cells = self._cells(cursor.table, group)
        cell = next(itertools.islice(cursor.cells, member.position - cursor.row, None), None)
        if cell is None:
            raise ValueError("it has fewer rows than it says")
        cursor.row = member.position + 1
        if cell.is_valid and (size := len(cell.as_buffer())) > limits.IMAGE_BYTES:
            raise too_large(size, limits.IMAGE_BYTES, member.where)
        return cell.as_py() or b""

    def _cells(self, table: Any, group: int) -> Iterator[Any]:
        for batch in table.iter_batches(_ROWS_AT_ONCE, [group], [self.path], use_threads=False):
            column = batch.column(0)
            yield from column.flatten()[0] if "." in self.path else column


@dataclasses.dataclass
class _Cursor:
    table: Any
    group: int = -1
    row: int = 0  # The one that `cells` gives next.
    cells: Any = None


@contextlib.contextmanager
def opened(file: Blob) -> Iterator[Any]:
    """A `ParquetFile`."""
    import pyarrow.parquet  # Only builds from Parquet should pay for this.

    with file.opened(read_ahead=False) as source, as_damage(file):
        metadata = pyarrow.parquet.read_metadata(source)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        # Without a buffer a row group is read at once, which saves a copy and many requests.
        is_small = all(group.total_byte_size < _READ_AT_ONCE for group in groups)
        yield pyarrow.parquet.ParquetFile(
            source,
            metadata=metadata,
            buffer_size=0 if is_small else _BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )


@contextlib.contextmanager
def as_damage(file: Blob) -> Iterator[None]:
    """What pyarrow fails at in this block is put down to the file."""
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, ValueError, LookupError, OverflowError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise damaged(file, str(error).strip()) from None


def values(table: Any, path: str) -> list[Any] | None:
    """A small column, if the table has it."""
    if path not in paths(table):
        return None
    return list(table.read([path], use_threads=False).flatten().column(0).to_pylist())


def paths(table: Any) -> list[str]:
    return [table.schema.column(index).path for index in range(len(table.schema))]


def is_all_null(table: Any, path: str) -> bool:
    """As far as the table's statistics say."""
    for index in range(table.num_row_groups):
        chunk = table.metadata.row_group(index).column(paths(table).index(path))
        if not chunk.is_stats_set or chunk.statistics.null_count != chunk.num_values:
            return False
    return True


def blobs(file: FileBlob, table: Any, path: str, rows: int) -> list[Member]:
    """One for each of the `rows`, as yet without a name, with its row group's mean size."""
    groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
    starts = list(itertools.accumulate((group.num_rows for group in groups), initial=0))
    if starts[-1] != rows or starts != sorted(starts) or table.metadata.num_rows != rows:
        raise ValueError("its counts of rows disagree")
    chunks = [group.column(paths(table).index(path)) for group in groups]
    container = Column(file, path, starts[:-1], sum(c.total_uncompressed_size for c in chunks))
    found = []
    for chunk, (start, stop) in zip(chunks, itertools.pairwise(starts), strict=True):
        size = _mean_size(file, chunk) if stop > start else 0
        found += [Member("", size, container, row) for row in range(start, stop)]
    return found


def refuse_huge_images(file: FileBlob, table: Any, path: str) -> None:
    """Only a whole row group has a stated size, and decoding one takes several times that."""
    for index in range(table.num_row_groups):
        chunk = table.metadata.row_group(index).column(paths(table).index(path))
        size, rows = chunk.total_uncompressed_size, chunk.num_values
        if size > limits.IMAGE_BYTES + rows * limits.PARQUET_ROW_BYTES:
            raise DatasetError(
                f"{file.where}: row group {index} has {size:,} bytes in {rows:,} rows, so an image "
                f"seems to be above the limit of {limits.IMAGE_BYTES >> 20} MiB. Remove it, or "
                "give --on-bad-image skip, which reads the row group and keeps the other images."
            )


def _mean_size(file: FileBlob, chunk: Any) -> int:
    """A dictionary holds repeated values once, so the chunk's own size may be far too low."""
    total: int = chunk.total_uncompressed_size
    mean = total // max(chunk.num_values, 1)
    if chunk.has_dictionary_page:
        if not 0 <= chunk.dictionary_page_offset < file.size:
            raise ValueError("a dictionary lies outside it")
        header = storage.read_range(file.where, chunk.dictionary_page_offset, _PAGE_HEADER_BYTES)
        size, count = _dictionary(header)
        # A full dictionary is followed by plain values, and is then a small sample of them.
        if count and (size > 0.9 * total or size // count > 1.5 * mean):
            mean = size // count
    return max(mean, 1)


def _dictionary(header: bytes) -> tuple[int, int]:
    """A dictionary page's size and count of values, which pyarrow does not show.

    In compact Thrift, an int32 is a tag of type 5 and a zigzag varint. The size is the second
    int32. The count is the first in the nested struct, whose tag has the type 0xC.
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
