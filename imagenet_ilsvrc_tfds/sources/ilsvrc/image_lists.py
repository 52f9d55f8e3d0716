"""The lists in ImageSets/CLS-LOC. A line of train_cls.txt is `n01440764/n01440764_10026 1`."""

import functools
import itertools
import re
from collections.abc import Container

import numpy as np

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.entries import Indices, Texts
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

_END_OF_ROW = r"(?i:\.jpe?g)?(?:\s+\d+)?"
_TRAIN_ROW = re.compile(
    r"(?:\S*[/\\])??(?P<folder>n\d{8})[/\\]+(?P<stem>(?P<wnid>n\d{8})_\w+)" + _END_OF_ROW
)
_SECONDS_PER_BYTE = 50e-9
_MOST_PARTS = 8  # Each reads the whole file.


def read(
    listed: Blob, kind: str, known: Container[str], wanted: Container[str], pool: parallel.Pool
) -> Texts:
    """The names of the images of `kind` (train, val or test), less those of unwanted classes."""
    seconds = listed.size * _SECONDS_PER_BYTE
    count = min(pool.size_for(seconds), _MOST_PARTS) if seconds > 1 else 1
    parts = [slice(first, None, count) for first in range(count)]
    read_part = functools.partial(_read_part, listed, kind, known, wanted)
    results = pool.run(read_part, parts, parallel.Progress("Listing", 0), seconds=seconds)
    numbers, names = map(np.concatenate, zip(*results, strict=True))

    order = np.lexsort((numbers, names))
    numbers, names = numbers[order], names[order]
    for row in np.flatnonzero(names[1:] == names[:-1]) + 1:
        problem = f"{names[row].decode()} occurs twice, expected each image once"
        raise text.line_error(listed, numbers[row], problem)
    return np.asarray(names)


def _read_part(
    listed: Blob,
    kind: str,
    known: Container[str],
    wanted: Container[str],
    part: slice,
    tick: parallel.Tick,
) -> tuple[Indices, Texts]:
    """The numbers of these lines, and the names in them."""
    pattern, example = _TRAIN_ROW, "n01440764/n01440764_10026 1"
    if kind != "train":
        pattern = re.compile(rf"(?:\S*[/\\])?(?P<stem>ILSVRC2012_{kind}_\d{{8}}){_END_OF_ROW}")
        example = f"ILSVRC2012_{kind}_00000001 1"
    numbers, names = [], []
    for number, line in itertools.islice(text.lines(listed), part.start, None, part.step):
        if not (row := pattern.fullmatch(line)):
            raise text.line_error(listed, number, f"found {line[:80]!r}, expected `{example}`")
        if kind == "train":
            folder, stem, wnid = row.groups()
            if folder not in known:
                raise text.line_error(listed, number, f"{folder} is not in the class table")
            if wnid != folder:
                raise text.line_error(listed, number, f"expected {stem} to start with {folder}")
            if wnid not in wanted:
                continue
        numbers.append(number)
        names.append(f"{row['stem']}.JPEG".encode())
    return np.array(numbers, np.intp), np.array(names, "S")
