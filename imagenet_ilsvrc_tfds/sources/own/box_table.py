"""A CSV file with a row for each box: `filename,class,xmin,ymin,xmax,ymax`, in pixels."""

import itertools
import math
import re

from imagenet_ilsvrc_tfds import boxes
from imagenet_ilsvrc_tfds.boxes import geometry
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.sources.own import cells
from imagenet_ilsvrc_tfds.sources.own.table import CORNERS, SCORE, SIZE, Table


def read(table: Table) -> list[boxes.Labelled]:
    """A row with neither a class nor a box stands for an image without objects."""
    columns = _number_columns(table)
    decimal_comma = cells.has_decimal_commas(itertools.chain(*columns))
    sizes: dict[tuple[str, str], geometry.Size] = {}
    shapes: dict[tuple[str, str], list[geometry.Shape]] = {}
    rows = zip(table.lines, table.names(), _subsets(table), table.labels(None), strict=True)
    for (line, name, subset, label), written in zip(rows, zip(*columns, strict=True), strict=True):
        numbers = []
        for cell in written:
            numbers.append(cells.number(cell, decimal_comma=decimal_comma))
            # `NA` and `#REF!` are missing numbers, as an empty cell is. The check finds those.
            if math.isnan(numbers[-1]) and re.search(r"\d", cell.removeprefix("#DIV/0")):
                problem = f"expected numbers such as 12.5, all written alike, but found {cell!r}"
                raise text.line_error(table.blob, line, problem)
        x0, y0, x1, y1, width, height = numbers
        if not name or (any(written[:4]) and not label):
            raise text.line_error(table.blob, line, "expected a file name and a class")
        image, size = (name, subset), boxes.size(width, height)
        if sizes.setdefault(image, size) != size and label:
            raise text.line_error(table.blob, line, f"{name} has another size in an earlier row")
        shapes.setdefault(image, [])
        if label:
            shapes[image].append(geometry.Shape(label, (x0, y0, x1, y1)))

    doubt = "it has scores, so it may hold a model's predictions" if table.titled(SCORE) else ""
    found = []
    for (name, subset), own in shapes.items():
        annotation = geometry.Annotation(sizes[name, subset], tuple(own))
        found.append(
            boxes.Labelled(annotation, file_name=name, listed=True, subset=subset, doubt=doubt)
        )
    return found


def _number_columns(table: Table) -> list[list[str]]:
    """The cells of xmin, ymin, xmax, ymax, width and height. The last two may all be empty."""
    where = table.blob.where
    if table.titled("x3|angle|rotation|theta"):
        raise BadFile("oriented boxes in a table are not read", where)
    needed = [*map(table.titled, CORNERS), table.class_columns(None)]
    if set(map(len, needed)) != {1}:
        raise BadFile("expected one column each for class, xmin, ymin, xmax, ymax", where)
    columns = []
    for title in (*CORNERS, *SIZE):
        titled = table.titled(title)
        columns.append(table.column(titled[0]) if titled else [""] * len(table.lines))
    return columns


def _subsets(table: Table) -> list[str]:
    """Each row's split. A name that we do not know stays as it is written, for the check."""
    if table.split_at is None:
        return table.splits()
    both = zip(table.splits(), table.column(table.split_at), strict=True)
    return [split or cell for split, cell in both]
