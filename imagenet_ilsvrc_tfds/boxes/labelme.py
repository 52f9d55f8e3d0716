"""LabelMe's JSON. Shapes that share a label and a `group_id` are parts of one object."""

import math
from typing import Any

from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, DifficultShape, Shape

_NOT_REGIONS = ("point", "points", "line", "linestrip")


def matches(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(document: dict[str, Any]) -> list[labelled.Labelled]:
    objects: dict[object, list[tuple[float, float]]] = {}
    firsts: dict[object, dict[str, Any]] = {}
    dropped = []
    for index, item in enumerate(document["shapes"] or []):
        label, kind = labelled.label(item.get("label")), item.get("shape_type")
        points = [(labelled.number(x), labelled.number(y)) for x, y in item["points"]]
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
    size = labelled.size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = Annotation(size, tuple(shapes))
    file_name, embedded = str(document.get("imagePath", "")), document.get("imageData")
    return [labelled.Labelled(annotation, tuple(dropped), file_name, embedded=embedded)]


def _shape(item: dict[str, Any], points: list[tuple[float, float]]) -> Shape:
    kind = DifficultShape if labelled.is_set(item.get("difficult")) else Shape
    corners = labelled.around([x for x, _ in points], [y for _, y in points])
    return kind(labelled.label(item["label"]), corners)
