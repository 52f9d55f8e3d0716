"""YOLO's text: a file per image, a row per object, and all in fractions of the image.

class cx cy w h                     a box, perhaps followed by a confidence or a track's id
class cx cy w h x y [visible] ...   a pose: a box with keypoints
class x1 y1 x2 y2 x3 y3 ...         a polygon, or a turned box
"""

import array
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.boxes.geometry import FRACTIONS, Annotation, Corners, Shape
from imagenet_ilsvrc_tfds.boxes.yolo_classes import ClassList
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

_ROW = re.compile(rb"\W*\d[\d.e+]*([ \t,]+-?[\d.][\d.e+-]*){4}", re.IGNORECASE)
_ROUNDING = 1e-4  # A centre and a width, each rounded, overshoot the edge by less than this.
_SLACK = 0.05  # A box that ends further outside its image was not drawn so.
_BEYOND_CHANCE = 5  # So many poses would not all look like rectangles.


class Row(NamedTuple):
    line: int
    class_number: float
    values: Sequence[float]


def matches(blob: Blob) -> bool:
    return blob.size <= limits.ANNOTATION_BYTES and bool(_ROW.match(blob.read(blob.size)))


def rows(blob: Blob) -> list[Row]:
    blob.check_size(limits.ANNOTATION_BYTES)
    found = []
    for number, line in text.lines(blob):
        try:
            class_number, *values = map(float, line.split())
        except ValueError:
            problem = f"found {line[:60]!r}, expected numbers with decimal points, between spaces"
            raise BadFile(problem, f"{blob.where}, line {number}") from None
        found.append(Row(number, class_number, array.array("d", values)))
    return found


def long_rows_may_be(files: Iterable[list[Row]]) -> list[str]:
    """["poses", "polygons"] with the likelier first, or nothing if the numbers show which.

    A row of nine numbers is a box with two keypoints, or a polygon with four corners. They are
    polygons if they differ in length, are rectangles, or as boxes would often leave the image.
    """
    long_rows = []
    for row in itertools.chain.from_iterable(files):
        if len(row.values) >= 6 and len(row.values) % 2 == 0 and not _is_surely_pose(row.values):
            long_rows.append(row.values)
    if len(set(map(len, long_rows))) != 1:
        return []
    if 4 * sum(map(_overruns, long_rows)) > len(long_rows):
        return []
    most_fit = 2 * sum(map(_has_points_in_box, long_rows)) > len(long_rows)
    may_be_chance = most_fit and len(set(map(tuple, long_rows))) < _BEYOND_CHANCE
    if all(map(_is_drawn_shape, long_rows)) and not may_be_chance:
        return []
    return ["poses", "polygons"] if most_fit else ["polygons", "poses"]


def _is_surely_pose(values: Sequence[float]) -> bool:
    """Its keypoints have flags for their visibility, or stand-ins for those that are unlabelled."""
    points = values[4:]
    flags = set(points[2::3])
    has_flags = len(points) % 3 == 0 and flags <= {0, 1, 2} and (len(points) % 2 or 2 in flags)
    return bool(has_flags) or (len(points) > 2 and (-1 in points or not any(points)))


def _is_drawn_shape(values: Sequence[float]) -> bool:
    """Whether the last point is the first again, or the four of them make a parallelogram."""
    if len(values) == 8:
        x1, y1, x2, y2, x3, y3, x4, y4 = values
        area = abs((x2 - x1) * (y4 - y1) - (y2 - y1) * (x4 - x1))
        if area > 1e-9 and math.dist((x1 + x3, y1 + y3), (x2 + x4, y2 + y4)) < 0.005:
            return True
    return len(values) > 6 and values[:2] == values[-2:]


def _overruns(values: Sequence[float]) -> bool:
    corners = boxes.centred(*values[:4])
    return min(corners) < -_SLACK or max(corners) > 1 + _SLACK


def _has_points_in_box(values: Sequence[float]) -> bool:
    left, top, right, bottom = boxes.centred(*values[:4])
    x0, y0, x1, y1 = boxes.around(values[4::2], values[5::2])
    return max(left - x0, top - y0, x1 - right, y1 - bottom) < _SLACK


def read(
    found: list[Row], classes: ClassList | None, long_rows: str | None, where: str
) -> boxes.Labelled:
    """Without a class list, a class is called by its number."""
    shapes, doubt = [], ""
    for line, class_number, values in found:
        try:
            corners = _corners(values, classes.keypoint_values if classes else 0, long_rows)
            shapes.append(Shape(_name(class_number, classes), corners))
        except BadFile as error:
            raise BadFile(error.reason, f"{where}, line {line}") from None
        if len(values) == 5:
            doubt = "its sixth column may be an angle, or the confidence of a model's prediction"
    return boxes.Labelled(Annotation(FRACTIONS, tuple(shapes)), doubt=doubt)


def _name(number: float, classes: ClassList | None) -> str:
    if not number.is_integer() or not 0 <= number < limits.UNNAMED_CLASSES:
        raise BadFile(f"{number:g} is not the number of a class")
    if classes and number not in classes.names:
        raise BadFile(f"class {number:g} is not among the {len(classes.names)} that have names")
    return classes.names[int(number)] if classes else str(int(number))


def _corners(values: Sequence[float], keypoint_values: int, long_rows: str | None) -> Corners:
    after_box = len(values) - 4
    if after_box == 1 and not (0 <= values[4] <= 1 or (values[4].is_integer() and values[4] >= -1)):
        raise BadFile("the sixth column is an angle, and oriented boxes of this kind are not read")
    if long_rows:
        is_pose = long_rows == "poses" and after_box > 0
    elif keypoint_values:
        is_pose = after_box - keypoint_values in (0, 1)
    else:
        is_pose = after_box > 0 and _is_surely_pose(values)

    if after_box in (0, 1) or is_pose:
        values = values[:4]
        corners = boxes.centred(*values)
    elif after_box > 0 and after_box % 2 == 0 and (long_rows or not keypoint_values):
        corners = boxes.around(values[0::2], values[1::2])
    else:
        raise BadFile(f"{len(values)} numbers after the class are no box, polygon or pose")
    if max(values) >= 2:
        raise BadFile("expected fractions of the image, from 0 to 1, and not pixels")
    x0, y0, x1, y1 = map(_snapped, corners)
    return x0, y0, x1, y1


def _snapped(value: float) -> float:
    return min(max(value, 0.0), 1.0) if -_ROUNDING < value < 1 + _ROUNDING else value
