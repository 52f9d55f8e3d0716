"""Boxes on an image. Every annotation format is read into a `Labelled`, with these helpers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Corners, DifficultShape, Shape, Size
from imagenet_ilsvrc_tfds.errors import BadFile


class Labelled(NamedTuple):
    annotation: Annotation
    dropped: tuple[str, ...] = ()  # Shapes that give no box, and why.
    file_name: str = ""  # As the annotation gives it.
    listed: bool = False  # One file covers many images, so only `file_name` tells which.
    embedded: str | None = None  # The image itself, in base 64.
    class_ids: Mapping[str, Any] | None = None  # The ids that its file gives to the classes.
    subset: str = ""  # The split that it gives to the image, in its own words.
    doubt: str = ""  # Why the boxes may have been misread.
    deleted: tuple[str, ...] = ()  # Shapes that the annotation itself takes back.
    crowds: tuple[Shape, ...] = ()  # COCO's objects with `iscrowd` or `ignore`.
    crowds_may_be_objects: bool = False  # Some tools give `iscrowd` another meaning.


def number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def size(width: Any, height: Any) -> Size:
    sides = number(width), number(height)
    return sides if 0 < sides[0] < math.inf and 0 < sides[1] < math.inf else (0, 0)


def label(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise BadFile("an object has no label; give it one")
    return str(value).strip()


def shape(name: Any, corners: Corners, difficult: Any) -> Shape:
    is_difficult = str(difficult).strip().lower() in ("1", "true", "yes")
    return (DifficultShape if is_difficult else Shape)(label(name), corners)


def turned(corners: Corners, degrees: Any) -> Corners:
    """The bounding box of a box that is turned about its centre."""
    angle = math.radians(number(degrees))
    if not angle or not math.isfinite(angle):
        return corners
    x0, y0, x1, y1 = corners
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    width, height = abs(x1 - x0), abs(y1 - y0)
    return centred(
        (x0 + x1) / 2, (y0 + y1) / 2, width * cos + height * sin, width * sin + height * cos
    )


def centred(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def around(xs: Sequence[Any], ys: Sequence[Any]) -> Corners:
    """The bounding box of some points."""
    xs, ys = list(map(number, xs)), list(map(number, ys))
    if not xs or len(xs) != len(ys) or any(map(math.isnan, [*xs, *ys])):
        return (math.nan,) * 4
    return min(xs), min(ys), max(xs), max(ys)
