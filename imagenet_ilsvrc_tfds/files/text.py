"""Text files as people save them: UTF-8 with or without a BOM, and any line ending."""

import io
import operator
import re
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.blobs import Blob


def read(blob: Blob) -> str:
    try:
        return blob.read(limits.LIST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise _not_text(blob) from None


def lines(blob: Blob) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number from 1."""
    # Unlike `splitlines`, this holds one line at a time, of train_cls.txt's 1.3 million.
    file = io.TextIOWrapper(io.BytesIO(blob.read(limits.LIST_BYTES)), "utf-8-sig")
    try:
        yield from filter(operator.itemgetter(1), enumerate(map(str.strip, file), 1))
    except UnicodeDecodeError:
        raise _not_text(blob) from None


def rows(blob: Blob, pattern: str, expected: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each line that is not blank, matched in full against `pattern`."""
    match = re.compile(pattern).fullmatch
    for number, line in lines(blob):
        row = match(line)
        if row is None:
            raise line_error(blob, number, f"found {line[:80]!r}, expected {expected}")
        yield number, row


def line_error(blob: Blob, number: int, problem: str) -> DatasetError:
    return DatasetError(
        f"{blob.where}, line {number}: {problem}. Correct the line, or restore the original file."
    )


def _not_text(blob: Blob) -> DatasetError:
    return DatasetError(f"{blob.where}: not UTF-8 text. Save it as UTF-8.")
