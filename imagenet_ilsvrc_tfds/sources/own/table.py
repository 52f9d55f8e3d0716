"""Tables and lists with a row per image or box, as spreadsheets and scripts save them."""

import collections
import csv
import io
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, in_short
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import cells, splits
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, Reading

# Patterns for a column's title, in lower case and with only its letters and digits.
CORNERS = ("(b?box)?(xmin|x1)", "(b?box)?(ymin|y1)", "(b?box)?(xmax|x2)", "(b?box)?(ymax|y2)")
SIZE = ("(image|img)?width", "(image|img)?height")
SCORE = "score|prob(ability)?|conf(idence)?"  # A model's predictions have one.
_CLASS = "(label|class|category|target)(e?s)?(name|id)?"
_NAME = (".*(file|image|img|path).*", ".*(name|id).*")
_SPLIT = "split|subset|partition"
_LIKELY_SPLIT = ".*split|set|usage"
_PERHAPS_SPLIT = "(.*split|(data|image)?set|usage|phase|fold|mode|stage)(name|type)?"
# A column of yes and no, by its title: the split for yes, and that for no.
_FLAGS = {
    "isval(?!idated).*|(in)?val(idation)?(set)?": ("validation", "train"),
    "istest.*|(in)?test(ing)?(set)?": ("test", "train"),
    "istrain.*|(in)?train(ing)?(set)?": ("train", "test"),
}
_NUMBER = re.compile(r"[\d.,]+")
_DELIMITERS = ",\t;|\0 "  # With NUL, a whole line is one name, which may have spaces.
_ROWS_SAMPLED = 1000
_BYTES_SAMPLED = 1 << 22
_COLUMNS_OFFERED = 3
_FEW_ROWS = 10
_FEW_SPLITS = 5  # With the empty cell.


class _Hits(NamedTuple):
    """How many images a column names."""

    with_suffix: int = 0
    in_all: int = 0


class Table:
    """It has no rows if it names no image. The delimiter is the one that names the most."""

    def __init__(self, path: str, blob: Blob, stems: Collection[str], least_width: int = 2) -> None:
        self.path, self.blob, self._stems = path, blob, stems
        self.header: list[str] = []
        self.lines: list[int] = []  # The number of each row's line.
        self.split_at: int | None = None
        self.with_several: list[str] = []  # What `labels` found in rows with several classes.
        self.images: list[str | None] = []  # Of each row. `lists.read` sets these two.
        self.split: str | None = None  # If its name is that of a split.

        content = text.read(blob)
        start = "".join(io.StringIO(content, newline="").readlines(_BYTES_SAMPLED))
        hits_by_delimiter = {}
        for delimiter in _DELIMITERS:
            if delimiter in start or delimiter == "\0":
                hits_by_delimiter[delimiter] = self._hits(start, delimiter, least_width)
        delimiter, hits = max(
            hits_by_delimiter.items(), key=lambda item: max(item[1].values(), default=_Hits())
        )
        if hits:
            rows = dict(self._cells(content, delimiter))
            self._take_rows(rows, max(hits, key=hits.__getitem__), is_spaced=delimiter == " ")
            self.name_at = self._name_column(hits)
            self.is_sure = self._is_sure(hits[self.name_at])
            self.split_at = self._split_column()

    def _cells(self, content: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """By line number, without empty rows or empty cells at a row's end."""
        lines = io.StringIO(content, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for written in reader:
                row = list(map(cells.restored, map(str.strip, written)))
                while row and not row[-1]:
                    row.pop()
                if row:
                    yield reader.line_num, row
        except csv.Error as error:
            raise text.line_error(self.blob, reader.line_num, str(error)) from None

    def _is_image(self, cell: str) -> bool:
        name = cell.replace("\\", "/")
        return pictures.stem(name) in self._stems or pictures.folded(name) in self._stems

    def _hits(self, content: str, delimiter: str, least_width: int) -> dict[int, _Hits]:
        """For each column that names images, in the first rows that do."""
        names = collections.defaultdict(set)
        rows_left = _ROWS_SAMPLED
        for _, row in self._cells(content, delimiter):
            naming = [at for at, cell in enumerate(row) if self._is_image(cell)]
            if naming and len(row) >= least_width:
                for at in naming:
                    names[at].add(row[at].lower())
                rows_left -= 1
            if not rows_left:
                break
        hits = {}
        for at, found in sorted(names.items()):
            hits[at] = _Hits(sum(name.endswith(pictures.SUFFIXES) for name in found), len(found))
        return hits

    def _take_rows(self, rows: dict[int, list[str]], column: int, *, is_spaced: bool) -> None:
        """Above the first image may be a title, the header, and rows whose images are lost."""
        above = []
        for start, row in rows.items():
            name = row[column].lower() if column < len(row) else ""
            if self._is_image(name) or name.endswith(pictures.SUFFIXES):
                break
            above.append(start)
        width = len(rows[start])
        while above and _is_like_a_row(rows[above[-1]], column, width):
            start = above.pop()
        above = [line for line in above if len(rows[line]) > max(column, width > 1)]
        if above:
            at = max(above, key=lambda i: (bool(_titled(rows[i], _CLASS)), len(rows[i]) >= width))
            self.header, start = rows[at], at + 1
        self._rows = []
        for line, row in rows.items():
            if line >= start and row != self.header:  # Joined files repeat it.
                self.lines.append(line)
                self._rows.append(row)
        # Between spaces no cell is empty, so a longer row has a class such as `Cessna 172`.
        sample = [row for row in self._rows[:_ROWS_SAMPLED] if len(row) > 1] or self._rows
        self._model_row = self.header or (min if is_spaced else max)(sample, key=len)
        self.width = len(self._model_row)

    def _name_column(self, hits: dict[int, _Hits]) -> int:
        """Where images are numbered, a column that counts rows or classes names some as well."""
        others = self.titled(_CLASS, *CORNERS, *SIZE)
        possible = [at for at in hits if at < self.width and at not in others]
        most = max(map(hits.__getitem__, possible), default=_Hits())
        choices = []
        for at in possible:
            if 2 * hits[at].with_suffix >= most.with_suffix and 2 * hits[at].in_all > most.in_all:
                choices.append(at)
        for pattern in _NAME:
            choices = sorted(set(choices).intersection(self.titled(pattern))) or choices
        if len(choices) == 1 or (choices and (self.width == 2 or most.with_suffix)):
            return choices[0]
        raise DatasetError(
            f"{self.blob.where}: which column has the images' names? Give it the title `file`."
        )

    def _is_sure(self, hits: _Hits) -> bool:
        """The numbers in a log or a note name the images 1, 2 and 3 by chance."""
        if hits.with_suffix or self.name_at in self.titled(*_NAME):
            return True
        names = filter(self._is_image, self.column(self.name_at))
        return not self.header and (self.width == 1 or not all(map(str.isdecimal, names)))

    def _split_column(self) -> int | None:
        """It is told by its title, or under any title by holding the names of splits."""
        if titled := self.titled(_SPLIT):
            return titled[0]
        others = set(range(self.width)) - {self.name_at, *self.titled(_CLASS)}
        return next(filter(self._holds_splits, sorted(others)), None)

    def _holds_splits(self, at: int) -> bool:
        """The less its title says, the more its cells must."""
        written = set(self.column(at))
        if len(written) > _FEW_SPLITS and at not in self.titled(_PERHAPS_SPLIT):
            return False
        values = set(splits.in_full(written).values()) - {""}
        known = set(filter(splits.is_plain, values))
        has_class_column = bool(self.titled(_CLASS))
        if at in self.titled(_LIKELY_SPLIT) and len(values) in (2, 3):
            return True
        if at in self.titled(_PERHAPS_SPLIT) and known:
            return True
        if at in self.titled(*_FLAGS) and len(values) <= 2 and not known:
            # Without a column of classes, `train` may be the title of a one-hot class.
            return has_class_column or at in self.titled("(is|in).*")
        # `valid` may stand beside `invalid`, and `test1` beside `test2`.
        sure = [value for value in known if value.isalpha() and value.lower() != "valid"]
        if has_class_column:  # Then `fit` beside `test` is a split that we cannot read.
            return bool(sure) and len(written) > 1
        return "train" in map(splits.named, sure) and len(values) > 1 and known == values

    def titled(self, *patterns: str) -> list[int]:
        return _titled(self.header, *patterns)

    def title(self, at: int) -> str:
        """A column as --label-column names it."""
        is_unique = self.header and self.header.count(self.header[at]) == 1
        return self.header[at] if is_unique and self.header[at] else str(at + 1)

    def column(self, at: int) -> list[str]:
        return [row[at] if at < len(row) else "" for row in self._rows]

    def names(self) -> list[str]:
        return [name.replace("\\", "/") for name in self.column(self.name_at)]

    def splits(self) -> list[str]:
        """Each row's split. It is "" where there is no column for that, or no name that we know."""
        if self.split_at is None:
            return [""] * len(self.lines)
        column = self.column(self.split_at)
        meanings = {}
        for cell, name in splits.in_full(set(column)).items():
            meanings[cell] = splits.named(name) or ""
        for pattern, (for_yes, for_no) in _FLAGS.items():
            if self.split_at in self.titled(pattern):
                for cell, is_yes in cells.yes_or_no(column).items():
                    meanings[cell] = for_yes if is_yes else for_no
        return list(map(meanings.__getitem__, column))

    def require_known_splits(self, *readings: Reading, among: Collection[int] = ()) -> None:
        """Of the rows that name images, or only of those on the lines `among`."""
        if self.split_at is None:
            return
        rows = zip(self.lines, self.names(), self.column(self.split_at), self.splits(), strict=True)
        for line, name, cell, split in rows:
            if not split and self._is_image(name) and (not among or line in among):
                problem = f"the split is {cell!r}, not train, val or test"
                raise AmbiguousSource(str(text.line_error(self.blob, line, problem)), *readings)

    def other_columns(self) -> list[int]:
        """Those that have neither the names nor the splits."""
        used = (self.name_at, self.split_at)
        return [at for at, cell in enumerate(self._model_row) if cell and at not in used]

    def class_columns(self, given: str | None) -> list[int]:
        """Those that have the given title or number, or else a title such as `label`."""
        if not given:
            return self.titled(_CLASS)
        by_title, by_number = [], []
        for at in range(self.width):
            if self.header and self.header[at].lower() == given.lower():
                by_title.append(at)
            elif str(at + 1) == given and at != self.name_at:
                by_number.append(at)
        return by_title or by_number

    def labels(self, given: str | None) -> list[str]:
        """Each row's class, which may be empty."""
        for line, row in zip(self.lines, self._rows, strict=True):
            if len(row) > self.width:
                problem = f"{len(row)} cells, not {self.width}; quote one that has the delimiter"
                raise text.line_error(self.blob, line, problem)
        choices = self.class_columns(given)
        if not given:
            if columns := self._one_hot_columns():
                return self._one_hot_labels(columns)
            choices = choices or self._untitled_class_columns()
        if len(choices) != 1:
            raise self._which_column(choices)
        return [pictures.clean_name(cell, self.blob.where) for cell in self.column(choices[0])]

    def _untitled_class_columns(self) -> list[int]:
        others = self.other_columns()
        has_box = len(others) == 5 and self._are_a_box(others[1:])  # As Tiny ImageNet's.
        return others[:1] if has_box else others

    def has_only_boxes(self) -> bool:
        return self._are_a_box(self.other_columns())

    def _are_a_box(self, columns: list[int]) -> bool:
        if len(columns) != 4:
            return False
        if self.header:
            return columns == self.titled(*CORNERS)
        return "".join(map(self._model_row.__getitem__, columns)).isdecimal()

    def _which_column(self, choices: list[int]) -> AmbiguousSource:
        """Columns of words come first, and one with a new value in each row comes last."""

        def oddity(at: int) -> tuple[bool, bool]:
            values = set(self.column(at))
            is_no_class = len(values) == 1 or len(values) == len(self.lines) > _FEW_ROWS
            return is_no_class, not re.search(r"[^\W\d]", "".join(values))

        readings = []
        for at in sorted(choices or self.other_columns(), key=oddity)[:_COLUMNS_OFFERED]:
            values = sorted(set(self.column(at)) - {""})
            meaning = f"the classes are in its column {self.title(at)} ({in_short(values)})"
            readings.append(Reading(meaning, {"label_column": self.title(at)}))
        return AmbiguousSource(
            f"{self.path}: which column has the class? The first row is "
            f"{in_short(self._model_row, 12)}. --label-column takes its title, or its number from "
            "1. A table with a column for each class may hold only 0 and 1.",
            *readings,
        )

    def _one_hot_columns(self) -> list[int]:
        """Those of a table with a column for each class. Roboflow's may have a column of notes."""
        others, titled = self.other_columns(), self.titled(_CLASS)
        is_roboflows = posixpath.basename(self.path) == "_classes.csv" and others != titled
        if not self.header or not (is_roboflows or (len(others) > 1 and not titled)):
            return []
        columns = []
        for at in others:
            values = set(self.column(at))
            has_numbers = any(map(_NUMBER.fullmatch, values))
            if None not in map(cells.flag, values) or (is_roboflows and has_numbers):
                columns.append(at)
        return columns if is_roboflows or columns == others else []

    def _one_hot_labels(self, columns: list[int]) -> list[str]:
        """Roboflow's column `Unlabeled` stands for no class. A row with several gets none."""
        labels, self.with_several = [], []
        for line, row in zip(self.lines, self._rows, strict=True):
            ones = []
            for at in columns:
                cell = row[at] if at < len(row) else ""
                is_set = cells.flag(cell)
                if is_set is None and self._is_image(row[self.name_at]):
                    raise text.line_error(self.blob, line, f"found {cell!r}, expected 0 or 1")
                if is_set and self.header[at] != "Unlabeled":
                    ones.append(self.header[at])
            if len(ones) > 1:
                problem = f"both {ones[0]} and {ones[1]} are 1, but an image has only one class"
                self.with_several.append(f"{self.path}, line {line}: {problem}")
                ones = []
            labels.append(pictures.clean_name("".join(ones), self.blob.where))
        return labels


def _is_like_a_row(row: list[str], column: int, width: int) -> bool:
    """`bus/img7` has lost its image, and is no title."""
    is_titled = _titled(row, _CLASS) or row[0].startswith("#")
    return len(row) == width and not is_titled and bool(re.search(r"[\d/]", row[column]))


def _titled(header: list[str], *patterns: str) -> list[int]:
    found = []
    for at, cell in enumerate(header):
        if re.fullmatch("|".join(patterns), re.sub(r"[\W_]", "", cell).lower()):
            found.append(at)
    return found
