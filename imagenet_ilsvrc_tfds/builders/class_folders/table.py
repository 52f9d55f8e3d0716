"""Classes from a table: a row per image, with its file's name, its class and perhaps its split."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds.builders import pairing, pictures, places
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

SUFFIXES = (".csv", ".tsv", ".txt")
# Tables that are read unasked. Never a competition's sample_submission.csv.
USUAL_NAMES = re.compile(r"[^/]*(labels|annotations)\.(csv|tsv|txt)|(train|metadata)\.csv", re.I)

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
    """The delimiter and the column of names are those that name the most pictures."""
    content = text.read(blob)
    score, delimiter, column = max(
        (_naming(_cells(content, d), stems, d) for d in ",\t;| "), key=lambda found: found[0]
    )
    if not any(score):
        raise DatasetError(
            f"{blob.where} names no image of the source. Expected rows such as: 1.jpg,cat"
        )
    rows = list(_cells(content, delimiter))
    start = next(i for i, (_, cells) in enumerate(rows) if _names_picture(cells, column, stems))
    # Above the first picture: a title, the header, and rows whose pictures are lost.
    above = [i for i in range(start) if len(rows[i][1]) > max(column, 1)]
    titled = [i for i in above if any(_is_class_title(c, class_title) for c in rows[i][1])]
    at = next(iter(titled or above), None)
    header = [] if at is None else rows[at][1]
    rows = rows[start if at is None else at + 1 :]

    width = len(header or rows[0][1])
    split_column = next((i for i, c in enumerate(header) if _SPLIT_TITLE.fullmatch(c)), None)
    class_column = _class_column(blob, header, rows[0][1], {column, split_column}, class_title)
    table = []
    for line, cells in rows:
        if len(cells) > width:
            raise text.line_error(
                blob, line, f"{len(cells)} cells, not {width}; quote one that holds {delimiter!r}"
            )
        cells += [""] * (width - len(cells))
        split = None if split_column is None else places.split_named(cells[split_column])
        if split_column is not None and not split and _names_picture(cells, column, stems):
            found = cells[split_column]
            raise text.line_error(blob, line, f"the split is {found!r}, not train, val or test")
        label = pictures.clean_name(cells[class_column], f"{blob.where}, line {line}")
        table.append(Row(line, cells[column].replace("\\", "/"), label, split))
    return table


def _cells(content: str, delimiter: str) -> Iterator[_Cells]:
    """Without empty rows, or empty cells at a row's end. Text that is no such table has none."""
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
        raise DatasetError(f"The table of labels, line {reader.line_num}: {error}.") from None


def _names_picture(cells: list[str], column: int, stems: Collection[str]) -> bool:
    name = cells[column].replace("\\", "/") if column < len(cells) else ""
    return pairing.stem(name) in stems or name.lower().endswith(pictures.SUFFIXES)


def _naming(
    rows: Iterator[_Cells], stems: Collection[str], delimiter: str
) -> tuple[tuple[int, int], str, int]:
    """The column that is most like file names. Bare numbers may be stems, or only count rows."""
    names: dict[int, set[str]] = {0: set()}
    for _, cells in itertools.islice(rows, _ROWS_SAMPLED):
        for column, cell in enumerate(cells):
            if len(cells) > 1 and _names_picture(cells, column, stems):
                names.setdefault(column, set()).add(cell.replace("\\", "/").lower())

    def score(column: int) -> tuple[int, int]:
        found = [name for name in names[column] if pairing.stem(name) in stems]
        return sum(name.endswith(pictures.SUFFIXES) for name in found), len(found)

    best = max(sorted(names), key=score)
    return score(best), delimiter, best


def _is_class_title(cell: str, given: str | None) -> bool:
    return cell.lower() == given.lower() if given else bool(_CLASS_TITLE.fullmatch(cell))


def _class_column(
    blob: Blob, header: list[str], first: list[str], used: set[int | None], given: str | None
) -> int:
    others = [i for i, cell in enumerate(header or first) if cell and i not in used]
    titled = [i for i in others if header and _is_class_title(header[i], given)]
    if not header and len(others) == 5 and all(first[i].isdecimal() for i in others[1:]):
        del others[1:]  # Tiny ImageNet has a box after the class.
    choices = titled if given else titled or others
    if len(choices) != 1:
        raise DatasetError(
            f"{blob.where}: which column is the class? It starts with {header or first}. "
            "Give its title as --label-column; the table needs a header for that."
        )
    return choices[0]
