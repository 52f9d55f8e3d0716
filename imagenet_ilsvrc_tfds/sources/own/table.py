"""Classes from a table: a row per image, with its file's name, its class and perhaps its split."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import pairing, places

SUFFIXES = (".csv", ".tsv", ".txt")
# Tables that are read unasked. Never a competition's sample_submission.csv.
USUAL_NAMES = re.compile(r"[^/]*(labels|annotations)\.(csv|tsv|txt)|(train|metadata)\.csv", re.I)

_NAME_TITLES = re.compile("file|image|img|path", re.I), re.compile("name|id", re.I)
_CLASS_TITLE = re.compile(r"(label|class|category|target)(e?s)?([ _-]?(name|id))?", re.I)
_SPLIT_TITLE = re.compile(r"split|subset|(data ?)?set|partition", re.I)
_ROWS_SAMPLED = 1000

_Cells = tuple[int, list[str]]  # With the number of their line.


class Row(NamedTuple):
    line: int
    name: str
    label: str
    split: str | None


def read(blob: Blob, stems: Collection[str], class_title: str | None) -> list[Row]:
    """No rows, if it names none of the pictures. The delimiter is the one that names the most."""
    content = text.read(blob)
    scores = {d: _naming(_cells(blob, content, d), stems) for d in ",\t;| "}
    delimiter = max(scores, key=lambda d: max(scores[d].values(), default=(0, 0)))
    if not (naming := scores[delimiter]):
        return []
    likeliest = max(naming, key=naming.__getitem__)
    header, rows = _header(list(_cells(blob, content, delimiter)), likeliest, stems, class_title)

    width = len(header) or max(len(cells) for _, cells in rows[:_ROWS_SAMPLED])
    titles = header or [""] * width
    name_at = _name_column(blob, titles, naming, class_title)
    split_at = next((i for i, title in enumerate(titles) if _SPLIT_TITLE.fullmatch(title)), None)
    class_at = _class_column(blob, header, rows, {name_at, split_at}, class_title)
    table = []
    for line, cells in rows:
        if len(cells) > width:
            raise text.line_error(
                blob, line, f"{len(cells)} cells, not {width}; quote one that holds {delimiter!r}"
            )
        cells += [""] * (width - len(cells))
        split = None if split_at is None else places.split_named(cells[split_at])
        if split_at is not None and not split and _names_picture(cells, name_at, stems):
            found = cells[split_at]
            raise text.line_error(blob, line, f"the split is {found!r}, not train, val or test")
        label = pictures.clean_name(cells[class_at], f"{blob.where}, line {line}")
        table.append(Row(line, cells[name_at].replace("\\", "/"), label, split))
    return table


def _cells(blob: Blob, content: str, delimiter: str) -> Iterator[_Cells]:
    """Without empty rows, or empty cells at a row's end."""
    reader = csv.reader(
        io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise text.line_error(blob, reader.line_num, str(error)) from None


def _names_picture(cells: list[str], column: int, stems: Collection[str]) -> bool:
    name = cells[column].replace("\\", "/") if column < len(cells) else ""
    return pairing.stem(name) in stems or name.lower().endswith(pictures.SUFFIXES)


def _naming(rows: Iterator[_Cells], stems: Collection[str]) -> dict[int, tuple[int, int]]:
    """For each column that names pictures: how many with their suffix, and how many in all."""
    names = collections.defaultdict(set)
    for _, cells in itertools.islice(rows, _ROWS_SAMPLED):
        for column, cell in enumerate(cells if len(cells) > 1 else ()):
            if pairing.stem(name := cell.replace("\\", "/")) in stems:
                names[column].add(name.lower())
    return {
        column: (sum(name.endswith(pictures.SUFFIXES) for name in found), len(found))
        for column, found in sorted(names.items())
    }


def _header(
    rows: list[_Cells], column: int, stems: Collection[str], class_title: str | None
) -> tuple[list[str], list[_Cells]]:
    """Above the first picture may be a title, the header, and rows whose pictures are lost."""
    start = next(i for i, (_, cells) in enumerate(rows) if _names_picture(cells, column, stems))
    above = [i for i in range(start) if len(rows[i][1]) > max(column, 1)]
    titled = [i for i in above if any(_is_class_title(c, class_title) for c in rows[i][1])]
    at = next(iter(titled or above), None)
    return ([], rows[start:]) if at is None else (rows[at][1], rows[at + 1 :])


def _is_class_title(cell: str, given: str | None) -> bool:
    return cell.lower() == given.lower() if given else bool(_CLASS_TITLE.fullmatch(cell))


def _name_column(
    blob: Blob, titles: list[str], naming: dict[int, tuple[int, int]], class_title: str | None
) -> int:
    """Where pictures are numbered, a column that counts rows or classes names some as well."""
    most = max(naming.values())
    choices = [
        column
        for column, counts in naming.items()
        if column < len(titles)
        and not _is_class_title(titles[column], class_title)
        and all(2 * count > best for count, best in zip(counts, most, strict=True) if best)
    ]
    for pattern in _NAME_TITLES:
        choices = [column for column in choices if pattern.search(titles[column])] or choices
    if len(choices) != 1 and not (choices and len(titles) == 2):
        raise DatasetError(
            f"{blob.where}: which column has the images' names? Give it the title `file`."
        )
    return choices[0]


def _class_column(
    blob: Blob, header: list[str], rows: list[_Cells], used: set[int | None], given: str | None
) -> int:
    first = header or max((cells for _, cells in rows[:_ROWS_SAMPLED]), key=len)
    others = [i for i, cell in enumerate(first) if cell and i not in used]
    titled = [i for i in others if header and _is_class_title(header[i], given)]
    if not header and len(others) == 5 and all(first[i].isdecimal() for i in others[1:]):
        del others[1:]  # Tiny ImageNet has a box after the class.
    choices = titled if given else titled or others
    if len(choices) != 1:
        raise DatasetError(
            f"{blob.where}: which of {first} is the class? "
            "Give its title in the table's header as --label-column."
        )
    return choices[0]
