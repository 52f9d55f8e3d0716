"""From an annotation's pixel coordinates to boxes on the stored image."""

import math
import operator
from typing import NamedTuple

Size = tuple[float, float]  # Width, height.
Corners = tuple[float, float, float, float]

# The size of an annotation whose coordinates are fractions of the upright image.
FRACTIONS: Size = (-1.0, -1.0)

# EXIF orientation: whether to swap x and y, then to mirror x, then to mirror y.
_UPRIGHT = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


class Shape(NamedTuple):
    """Two opposite corners in pixels, `(x, y, x, y)`. NaN stands for anything but a number."""

    label: str
    corners: Corners


class DifficultShape(Shape):
    """A subclass, as a new field in `Shape` would change the source digest of built datasets."""

    __slots__ = ()


class Annotation(NamedTuple):
    """`size` is the image's as the annotation states it, or `FRACTIONS`, or (0, 0)."""

    size: Size
    shapes: tuple[Shape, ...]


class NormalisedBoxes(NamedTuple):
    labels: list[str]
    boxes: list[Corners]  # As TFDS has them: ymin, xmin, ymax, xmax in 0..1.
    mended: list[str]
    dropped: list[str]
    difficult: list[bool]


def normalise_boxes(
    annotation: Annotation, source_size: Size, orientation: int = 1
) -> NormalisedBoxes:
    """Normalises and clips the boxes, and turns them as the image is turned by `orientation`."""
    result = NormalisedBoxes([], [], [], [], [])
    upright = _upright(source_size, orientation)
    size, turn = annotation.size, 1
    if size == FRACTIONS:
        size = 1, 1
    elif not all(0 < side < math.inf for side in size):
        size = upright
        result.mended.append("no size is given; the image's was used")
    elif size == source_size != upright or (
        not _same_shape(size, upright) and _same_shape(size, source_size)
    ):
        turn = orientation
    elif not _same_shape(size, upright):
        result.mended.append(
            f"drawn on {size[0]:g}x{size[1]:g}, stretched to the image's {upright[0]}x{upright[1]}"
        )

    for shape in annotation.shapes:
        label, corners = shape
        about = f"{label} ({', '.join(f'{value:g}' for value in corners)})"
        if not all(map(math.isfinite, corners)):
            result.dropped.append(f"{about}: not a number")
            continue
        x0, y0, x1, y1 = map(operator.truediv, corners, size * 2)
        ordered = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
        left, top, right, bottom = (min(max(value, 0.0), 1.0) for value in ordered)
        if left == right or top == bottom:
            fault = "no area" if x0 == x1 or y0 == y1 else "outside the image"
            result.dropped.append(f"{about}: {fault}")
            continue
        if x0 > x1 or y0 > y1:
            result.mended.append(f"{about}: corners reversed")
        if (left, top, right, bottom) != ordered:
            result.mended.append(f"{about}: clipped to the image")
        result.labels.append(label)
        result.difficult.append(isinstance(shape, DifficultShape))
        result.boxes.append(_turn((top, left, bottom, right), turn))
    return result


def has_usable_box(annotation: Annotation) -> bool:
    """Whether `normalise_boxes` will keep any, as far as can be told without the image."""
    width, height = (1, 1) if annotation.size == FRACTIONS else annotation.size
    for _, (x0, y0, x1, y1) in annotation.shapes:
        across = min(max(x0, x1), width or math.inf) - max(min(x0, x1), 0)
        down = min(max(y0, y1), height or math.inf) - max(min(y0, y1), 0)
        if across > 0 and down > 0:
            return True
    return False


def fits(size: Size, source_size: Size, orientation: int = 1) -> bool:
    """Whether an annotation of this size can be of the image, at any scale."""
    for other in (source_size, _upright(source_size, orientation)):
        if _same_shape(size, other) or _rounded_from(size, other):
            return True
    return min(size) <= 0


def agree(one: Annotation, other: Annotation) -> bool:
    """Whether two annotations give the same boxes, but for rounding. A number fits any label."""
    size = max(one.size, other.size)
    if size <= (0, 0):  # Neither gives the image's size.
        if one.size != other.size:  # Pixels cannot be held against fractions.
            return len(one.shapes) == len(other.shapes)
        side = max([1, *(max(shape.corners) for shape in one.shapes)])
        size = side, side
    ours, theirs = normalise_boxes(one, size), normalise_boxes(other, size)
    unmatched = list(zip(ours.labels, ours.boxes, strict=True))
    for label, box in zip(theirs.labels, theirs.boxes, strict=True):
        for own_label, own_box in unmatched:
            is_same_class = label == own_label or label.isdecimal() != own_label.isdecimal()
            if is_same_class and math.dist(box, own_box) < 0.03:
                unmatched.remove((own_label, own_box))
                break
        else:
            return False
    return not unmatched


def _upright(source_size: Size, orientation: int) -> Size:
    return source_size[::-1] if _UPRIGHT[orientation][0] else source_size


def _rounded_from(a: Size, b: Size) -> bool:
    """Whether shrinking the larger gives the smaller, to within a pixel."""
    return abs(a[0] * b[1] - a[1] * b[0]) < max(*a, *b)


def _same_shape(a: Size, b: Size) -> bool:
    return math.isclose(a[0] * b[1], a[1] * b[0], rel_tol=0.01)


def _turn(box: Corners, orientation: int) -> Corners:
    swap, mirror_x, mirror_y = _UPRIGHT[orientation]
    top, left, bottom, right = box
    if swap:
        top, left, bottom, right = left, top, right, bottom
    if mirror_x:
        left, right = 1 - right, 1 - left
    if mirror_y:
        top, bottom = 1 - bottom, 1 - top
    return top, left, bottom, right
