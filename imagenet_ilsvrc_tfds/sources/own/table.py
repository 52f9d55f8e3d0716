"""Tables and lists with a row per image or box, as spreadsheets and scripts save them."""

import collections
import csv
import io
import itertools
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError, in_short
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import splits

# Patterns for a column's title, in lower case and with only its letters and digits.
CORNERS = [f"(b?box)?({t})" for t in ("xmin|x1", "ymin|y1", "xmax|x2", "ymax|y2")]
SIZE = ["(image|img)?width", "(image|img)?height"]
_CLASS = "(label|class|category|target)(e?s)?(name|id)?"
_NAME = [".*(file|image|img|path).*", ".*(name|id).*"]
_SPLIT = "split|subset|partition"
_PERHAPS_SPLIT = "(.*split|(data|image)?set|usage|phase|fold)(name|type)?"
SCORE = "score|prob(ability)?"  # A model's predictions have one.
_ROWS_SAMPLED = 1000


class Table:
    """It has no rows if it names no image. The delimiter is the one that names the most."""

    def __init__(self, path: str, blob: Blob, stems: Collection[str], least_width: int = 2) -> None:
        self.path, self.blob, self._stems = path, blob, stems
        self.header: list[str] = []
        self.lines: list[int] = []
        self.split_at: int | None = None
        self.images: list[str | None] = []  # Of each row. `lists.read` sets these two.
        self.split: str | None = None  # If it is a split's list.
        content = text.read(blob)
        # With NUL for a delimiter, a whole line is one name, which may have spaces.
        start = "".join(io.StringIO(content, newline="").readlines(1 << 22))
        scores = {d: self._naming(start, d, least_width) for d in ",\t;|\0 " if d in f"\0{start}"}
        delimiter = max(scores, key=lambda d: max(scores[d].values(), default=(0, 0)))
        if naming := scores[delimiter]:
            rows = dict(self._cells(content, delimiter))
            self._take_rows(rows, max(naming, key=naming.__getitem__), is_spaced=delimiter == " ")
            self.name_at = self._name_column(naming)
            titled = self.titled(_PERHAPS_SPLIT)
            perhaps = (at for at in titled if any(map(splits.is_plain, set(self.column(at)))))
            self.split_at = next(itertools.chain(self.titled(_SPLIT), perhaps), None)

    def _cells(self, content: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """By line number, without empty rows or empty cells at a row's end."""
        lines = io.StringIO(content, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield reader.line_num, cells
        except csv.Error as error:
            raise text.line_error(self.blob, reader.line_num, str(error)) from None

    def _is_image(self, cell: str) -> bool:
        return pictures.stem(cell.replace("\\", "/")) in self._stems

    def _naming(self, content: str, delimiter: str, least_width: int) -> dict[int, tuple[int, int]]:
        """For each column that names images: how many with their suffix, and how many in all."""
        rows = (cells for _, cells in self._cells(content, delimiter) if len(cells) >= least_width)
        hits = ([(i, c) for i, c in enumerate(cells) if self._is_image(c)] for cells in rows)
        names = collections.defaultdict(set)
        for column, cell in itertools.chain(*itertools.islice(filter(None, hits), _ROWS_SAMPLED)):
            names[column].add(cell.lower())
        return {
            column: (sum(name.endswith(pictures.SUFFIXES) for name in found), len(found))
            for column, found in sorted(names.items())
        }

    def _take_rows(self, rows: dict[int, list[str]], column: int, *, is_spaced: bool) -> None:
        """Above the first image may be a title, the header, and rows whose images are lost."""
        names = ((line, cells[column].lower()) for line, cells in rows.items() if cells[column:])
        start = next(i for i, n in names if self._is_image(n) or n.endswith(pictures.SUFFIXES))
        width = len(rows[start])
        above = [i for i in rows if i < start and len(rows[i]) > max(column, width > 1)]
        if above:
            at = max(above, key=lambda i: (bool(_titled(rows[i], _CLASS)), len(rows[i]) >= width))
            self.header, start = rows[at], at + 1
        self.lines = [line for line in rows if line >= start]
        self._rows = [rows[line] for line in self.lines]
        # Between spaces no cell is empty, so a longer row has a class such as `Cessna 172`.
        sample = [cells for cells in self._rows[:_ROWS_SAMPLED] if cells[1:]] or self._rows
        self._model_row = self.header or (min if is_spaced else max)(sample, key=len)
        self.width = len(self._model_row)

    def _name_column(self, naming: dict[int, tuple[int, int]]) -> int:
        """Where images are numbered, a column that counts rows or classes names some as well."""
        others = self.titled(_CLASS, *CORNERS, *SIZE)
        naming = {i: counts for i, counts in naming.items() if i < self.width and i not in others}
        most = max(naming.values(), default=(0, 0))
        choices = [i for i, n in naming.items() if 2 * n[0] >= most[0] and 2 * n[1] > most[1]]
        for pattern in _NAME:
            choices = [column for column in choices if column in self.titled(pattern)] or choices
        if len(choices) != 1 and not (choices and (self.width == 2 or most[0])):
            raise DatasetError(
                f"{self.blob.where}: which column has the images' names? Give it the title `file`."
            )
        # The numbers in a log or a note name the images 1, 2 and 3 by chance.
        names = (cell for cell in self.column(choices[0]) if self._is_image(cell))
        is_doubtful = self.header or (self.width > 1 and all(map(str.isdecimal, names)))
        self.is_sure = bool(most[0] or not is_doubtful or choices[0] in self.titled(*_NAME))
        return choices[0]

    def titled(self, *patterns: str) -> list[int]:
        return _titled(self.header, *patterns)

    def column(self, at: int) -> list[str]:
        return [cells[at] if at < len(cells) else "" for cells in self._rows]

    def names(self) -> list[str]:
        return [name.replace("\\", "/") for name in self.column(self.name_at)]

    def splits(self, *, strict: bool = True) -> list[str]:
        """Each row's split, or "" if there is no column for that."""
        if self.split_at is None:
            return [""] * len(self.lines)
        cells = self.column(self.split_at)
        for line, name, cell in zip(self.lines, self.names(), cells, strict=True):
            if strict and not splits.named(cell) and self._is_image(name):
                problem = f"the split is {cell!r}, not train, val or test (see --splits none)"
                raise text.line_error(self.blob, line, problem)
        return [splits.named(cell) or "" for cell in cells]

    def class_columns(self, given: str | None) -> list[int]:
        """Those that have the given title or number, or else a title such as `label`."""
        if not given:
            return self.titled(_CLASS)
        titled = [i for i, title in enumerate(self.header) if title.lower() == given.lower()]
        return titled or [i for i in range(self.width) if str(i + 1) == given and i != self.name_at]

    def labels(self, given: str | None) -> list[str]:
        """Each row's class, which may be empty."""
        for line, cells in zip(self.lines, self._rows, strict=True):
            if len(cells) > self.width:
                problem = f"{len(cells)} cells, not {self.width}; quote one that has the delimiter"
                raise text.line_error(self.blob, line, problem)
        first, used = self._model_row, (self.name_at, self.split_at)
        others = [i for i, cell in enumerate(first) if cell and i not in used]
        choices = self.class_columns(given)
        is_roboflows = posixpath.basename(self.path) == "_classes.csv" and others != choices
        if self.header and not given and (is_roboflows or (others[1:] and not choices)):
            columns = {self.header[i]: self.column(i) for i in others}
            if all(re.fullmatch(r"[01]([.,]0+)?", c) for cells in columns.values() for c in cells):
                return [self._one_hot(columns, row) for row in range(len(self.lines))]
        if not self.header and len(others) == 5 and all(first[i].isdecimal() for i in others[1:]):
            del others[1:]  # Tiny ImageNet has a box after the class.
        choices = choices if given else choices or others
        if len(choices) != 1:
            raise DatasetError(
                f"{self.blob.where}: which column has the class? The first row is "
                f"{in_short(first, 12)}. Give its title, or its number from 1, as --label-column. "
                "A table with a column for each class may hold only 0 and 1."
            )
        return [pictures.clean_name(cell, self.blob.where) for cell in self.column(choices[0])]

    def _one_hot(self, columns: Mapping[str, list[str]], row: int) -> str:
        """Roboflow's column `Unlabeled` stands for no class."""
        ones = [c for c in columns if columns[c][row].startswith("1") and c != "Unlabeled"]
        if len(ones) > 1:
            problem = f"both {ones[0]} and {ones[1]} are 1, but an image has only one class"
            raise text.line_error(self.blob, self.lines[row], problem)
        return pictures.clean_name("".join(ones), self.blob.where)


def _titled(cells: list[str], *patterns: str) -> list[int]:
    titles = (re.sub(r"[\W_]", "", cell).lower() for cell in cells)
    return [i for i, title in enumerate(titles) if re.fullmatch("|".join(patterns), title)]
