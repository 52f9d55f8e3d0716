"""YOLO's text: a file per picture, a row per object, and all in fractions of the picture.

    class cx cy w h                     a box, perhaps followed by a confidence or a track's id
    class cx cy w h x y [visible] ...   a box with keypoints
    class x1 y1 x2 y2 x3 y3 ...         a polygon, or a turned box

The classes' names are in `data.yaml`, or one a line in `classes.txt` or `obj.names`.
"""

import math
import re
from typing import NamedTuple

import yaml

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import FRACTIONS, Annotation, Corners, Shape
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

SUFFIXES = (".txt", ".yaml", ".yml", ".names", ".labels")
LEGEND_NAMES = re.compile(r"(class(es|_?names)|labels?|names)\.txt|.*\.(ya?ml|names|labels)")

_ROW = re.compile(rb"\W*\d[\d.e+]*([ \t,]+-?[\d.][\d.e+-]*){4}", re.IGNORECASE)
_ROUNDING = 1e-4  # A centre and a width, each rounded, overshoot the edge by less than this.


class Legend(NamedTuple):
    names: dict[int, str]
    keypoint_values: int = 0
    splits: dict[str, list[str]] = {}  # noqa: RUF012  # Folders and lists, by `train`, `val`, `test`.


def matches(blob: Blob) -> bool:
    return blob.size <= limits.ANNOTATION_BYTES and bool(_ROW.match(blob.read(blob.size)))


def read_legend(blob: Blob) -> Legend | None:
    """None for a YAML file that is about something else."""
    blob.check_size(limits.ANNOTATION_BYTES)
    if blob.name.lower().endswith((".yaml", ".yml")):
        legend = _read_yaml(blob)
    else:
        legend = Legend({number - 1: line for number, line in text.lines(blob)})
        if len(legend.names) <= max(legend.names, default=-1):
            raise BadFile("a blank line leaves the classes' numbers in doubt", blob.where)
    if legend and len(set(legend.names.values())) < len(legend.names):
        raise BadFile("two classes have the same name", blob.where)
    return legend if legend and legend.names else None


def _read_yaml(blob: Blob) -> Legend | None:
    content = text.read(blob)
    if "names" not in content:
        return None
    try:
        # This loader makes nothing but text, so a class called `no` or `010` keeps its name.
        document = yaml.load(content, yaml.BaseLoader)
        given = document.get("names") if isinstance(document, dict) else None
        if not isinstance(given, dict | list):  # It may be a path: that file is found by itself.
            return None
        rows = given.items() if isinstance(given, dict) else enumerate(given)
        names = dict(sorted((int(number), labelled.label(name)) for number, name in rows))
        paths = {key: document[key] for key in ("train", "val", "test") if document.get(key)}
        return Legend(
            names,
            math.prod(map(int, document.get("kpt_shape") or [0])),
            {key: list(map(str, p if isinstance(p, list) else [p])) for key, p in paths.items()},
        )
    except (yaml.YAMLError, BadFile, TypeError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise BadFile(f"expected `names` as a list, or by number ({reason})", blob.where) from None


def read(blob: Blob, legend: Legend | None) -> labelled.Labelled:
    """Without a legend, a class is called by its number."""
    blob.check_size(limits.ANNOTATION_BYTES)
    shapes = []
    for number, line in text.lines(blob):
        try:
            index, *values = _numbers(line)
            corners = _corners(values, legend.keypoint_values if legend else 0)
            shapes.append(Shape(_name(index, legend), corners))
        except BadFile as error:
            raise BadFile(error.reason, f"{blob.where}, line {number}") from None
    return labelled.Labelled(Annotation(FRACTIONS, tuple(shapes)))


def _numbers(line: str) -> list[float]:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        raise BadFile(
            f"found {line[:60]!r}, expected numbers with decimal points, between spaces"
        ) from None


def _name(index: float, legend: Legend | None) -> str:
    if not index.is_integer() or not 0 <= index < limits.UNNAMED_CLASSES:
        raise BadFile(f"{index:g} is not the number of a class")
    if legend and index not in legend.names:
        raise BadFile(f"class {index:g} is not among the {len(legend.names)} that have names")
    return legend.names[int(index)] if legend else str(int(index))


def _corners(values: list[float], keypoint_values: int) -> Corners:
    more = len(values) - 4
    visible = set(values[6::3])
    has_keypoints = more % 3 == 0 and visible <= {0, 1, 2} and (more % 2 or 2 in visible)
    if more in (0, 1) or (more - keypoint_values in (0, 1) if keypoint_values else has_keypoints):
        values = values[:4]
        corners = labelled.centred(*values)
    elif more > 0 and more % 2 == 0 and not keypoint_values:
        corners = labelled.around(values[0::2], values[1::2])
    else:
        raise BadFile(f"{len(values)} numbers after the class are no box, polygon or pose")
    if any(value >= 2 for value in values):
        raise BadFile("expected fractions of the picture, from 0 to 1, and not pixels")
    x0, y0, x1, y1 = map(_snapped, corners)
    return x0, y0, x1, y1


def _snapped(value: float) -> float:
    return min(max(value, 0.0), 1.0) if -_ROUNDING < value < 1 + _ROUNDING else value
