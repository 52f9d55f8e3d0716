"""Tables and lists with a row per image or box, as spreadsheets and scripts save them."""

import collections
import contextlib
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
from imagenet_ilsvrc_tfds.sources.own import pairing, splits

# Patterns for a column's title, in lower case and with only its letters and digits.
CORNERS = [f"(b?box)?({t})" for t in ("xmin|x1", "ymin|y1", "xmax|x2", "ymax|y2")]
SIZE = ["(image|img)?width", "(image|img)?height"]
_CLASS = "(label|class|category|target)(e?s)?(name|id)?"
_NAME = [".*(file|image|img|path).*", ".*(name|id).*"]
_SPLIT = "split|subset|(data)?set|partition"
# Tables of labels that are read unasked.
USUAL = re.compile(
    r"(?i).*(labels|annotations)\.(csv|tsv|txt)|(.*/)?(train|metadata|_classes)\.csv"
)
_ROWS_SAMPLED = 1000


class Table:
    """It has no rows if it names no image. The delimiter is the one that names the most."""

    def __init__(self, path: str, blob: Blob, stems: Collection[str], least_width: int = 2) -> None:
        self.path, self.blob, self._stems = path, blob, stems
        self.header: list[str] = []
        self.lines: list[int] = []
        self.images: list[str | None] = []  # Of each row. `read_all` sets these two.
        self.split: str | None = None  # If it is a split's list.
        content = text.read(blob)
        # With NUL for a delimiter, a whole line is one name, which may have spaces.
        start = "".join(io.StringIO(content, newline="").readlines(1 << 22))
        scores = {d: self._naming(start, d, least_width) for d in ",\t;|\0 " if d in f"\0{start}"}
        delimiter = max(scores, key=lambda d: max(scores[d].values(), default=(0, 0)))
        if naming := scores[delimiter]:
            rows = dict(self._cells(content, delimiter))
            self._take_rows(rows, max(naming, key=naming.__getitem__))
            self.name_at = self._name_column(naming)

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

    def _take_rows(self, rows: dict[int, list[str]], column: int) -> None:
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
        self._widest = self.header or max(self._rows[:_ROWS_SAMPLED], key=len)
        self.width = len(self._widest)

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
        # The epochs in `train_log.csv` name the images 1, 2 and 3 by chance.
        self.is_sure = bool(most[0] or not self.header or choices[0] in self.titled(*_NAME))
        return choices[0]

    def titled(self, *patterns: str) -> list[int]:
        return _titled(self.header, *patterns)

    def column(self, at: int) -> list[str]:
        return [cells[at] if at < len(cells) else "" for cells in self._rows]

    def names(self) -> list[str]:
        return [name.replace("\\", "/") for name in self.column(self.name_at)]

    def splits(self) -> list[str]:
        """Each row's split, or "" if there is no column for that."""
        if not (columns := self.titled(_SPLIT)):
            return [""] * len(self.lines)
        cells = self.column(columns[0])
        for line, name, cell in zip(self.lines, self.names(), cells, strict=True):
            if not splits.named(cell) and self._is_image(name):
                problem = f"the split is {cell!r}, not train, val or test"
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
        first, used = self._widest, (self.name_at, *self.titled(_SPLIT))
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
                f"{self.blob.where}: which of {in_short(first, 12)} is the class? Give its "
                "title, or its number from 1, as --label-column. One-hot cells are 0 or 1."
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


def read_all(
    evidence: splits.Evidence,
    index: pairing.Index,
    *,
    labels: Collection[str] = (),
    declared: Mapping[str, str] | None = None,
    has_folders: bool = False,
) -> list[Table]:
    """The tables and lists that name images. What they say of splits is added to the evidence.

    A fault stops the build only in a file that is needed: `labels`, those that --split names, and
    a list with a plain name such as `val.txt`, unless the source `has_folders` for its splits.
    """
    contents = evidence.contents
    names = {
        path: name[:-4]
        for path in contents.files
        if (name := posixpath.basename(path)).lower().endswith((".csv", ".tsv", ".txt"))
        and (name[:-4].lower() not in contents.stems or splits.is_plain(name[:-4]))
        and not re.search("(?i)submission|predict|result", name)
    }
    lists = splits.preferring_plain(names) | dict(declared or {})
    if any("imagesets/main/" in path.lower() for path in lists):  # VOC's other tasks differ.
        lists = {p: s for p, s in lists.items() if not re.search("(?i)imagesets/(?!main/).+/", p)}
    if not evidence.counts(splits.Rank.LIST) or (has_folders and set(lists.values()) == {"train"}):
        lists = {}  # Folders for held-out images were cut out of what `train.csv` lists.
    needed = {*labels, *evidence.stated}
    needed |= {p for p in lists if not has_folders and splits.is_plain(names.get(p, "train"))}
    wanted = {*needed, *lists, *(p for p in names if USUAL.fullmatch(p) or p[-3:].lower() != "txt")}
    tables = []
    for path in filter(wanted.__contains__, list(contents.files)):
        with contextlib.nullcontext() if path in needed else contextlib.suppress(DatasetError):
            table = Table(path, contents.files[path], contents.stems, 1 + (path in labels))
            if not table.lines or not (table.is_sure or path in needed):
                continue
            # A row's own split comes before that of its file.
            table.split = split = evidence.stated.get(path) or lists.get(path)
            subset = split or splits.named(posixpath.basename(path)) or ""
            rows = list(zip(table.names(), table.splits(), strict=True))
            table.images = index.find(
                [pairing.Reference(path, n, True, s or subset) for n, s in rows]
            )
            tables.append(table)
            if split or path in needed or table.titled(_SPLIT):
                del contents.files[path]
                for (name, own), image in zip(rows, table.images, strict=True):
                    if image:
                        evidence.add([image], splits.Rank.LIST, path, own or split)
                    else:
                        contents.leave_out([name], f"in {path}, but not to be found")
    return tables
