"""The formats with a JSON file for each image.

In LabelMe's, shapes that share a label and a `group_id` are parts of one object. RectLabel's boxes
are inclusive: one of width w ends at x + w - 1.
"""

import math
from typing import Any

from imagenet_ilsvrc_tfds import boxes
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Shape

_NOT_REGIONS = ("point", "points", "line", "linestrip")


def is_labelme(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read_labelme(document: dict[str, Any]) -> list[boxes.Labelled]:
    objects: dict[object, list[tuple[float, float]]] = {}
    firsts: dict[object, dict[str, Any]] = {}
    dropped = []
    for index, item in enumerate(document["shapes"] or []):
        label, kind = boxes.label(item.get("label")), item.get("shape_type")
        points = [(boxes.number(x), boxes.number(y)) for x, y in item["points"]]
        if kind in _NOT_REGIONS:
            dropped.append(f"{label}: a {kind} encloses nothing")
            continue
        if label == "__ignore__":
            dropped.append(f"{label}: a region to ignore, not an object")
            continue
        if kind == "circle":  # Its centre, and a point on it.
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        key = index if item.get("group_id") in (None, "") else (label, item["group_id"])
        objects.setdefault(key, []).extend(points)
        firsts.setdefault(key, item)
    shapes = [_shape(firsts[key], points) for key, points in objects.items()]
    size = boxes.size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = Annotation(size, tuple(shapes))
    file_name, embedded = str(document.get("imagePath", "")), document.get("imageData")
    return [boxes.Labelled(annotation, tuple(dropped), file_name, embedded=embedded)]


def _shape(item: dict[str, Any], points: list[tuple[float, float]]) -> Shape:
    xs, ys = zip(*points, strict=True) if points else ((), ())
    return boxes.shape(item["label"], boxes.around(xs, ys), item.get("difficult"))


def is_rectlabel(document: object) -> bool:
    return isinstance(document, dict) and "image_w_h" in document


def read_rectlabel(document: dict[str, Any]) -> list[boxes.Labelled]:
    shapes = []
    for item in document.get("objects") or []:
        x, y, width, height = map(boxes.number, item["x_y_w_h"])
        corners = x, y, _far_side(x, width), _far_side(y, height)
        shapes.append(Shape(boxes.label(item.get("label")), corners))
    annotation = Annotation(boxes.size(*document["image_w_h"]), tuple(shapes))
    return [boxes.Labelled(annotation, file_name=str(document.get("filename", "")))]


def _far_side(start: float, length: float) -> float:
    # A length of 0 must stay without area, not turn into a reversed box.
    return start if 0 <= length < 1 else start + length - 1
