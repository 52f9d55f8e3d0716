"""LabelMe's JSON."""

import math
from typing import Any

from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Shape

_NOT_REGIONS = ("point", "points", "line", "linestrip")


def matches(document: object) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(document: dict[str, Any]) -> list[labelled.Labelled]:
    shapes, dropped = [], []
    for item in document["shapes"] or []:
        label, kind = labelled.label(item.get("label")), item.get("shape_type")
        points = [(labelled.number(x), labelled.number(y)) for x, y in item["points"]]
        if kind in _NOT_REGIONS:
            dropped.append(f"{label}: a {kind} encloses nothing")
            continue
        if kind == "circle":  # Its centre, and a point on it.
            (x, y), radius = points[0], math.dist(*points)
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        shapes.append(Shape(label, labelled.around([x for x, _ in points], [y for _, y in points])))
    size = labelled.size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = Annotation(size, tuple(shapes))
    file_name, embedded = str(document.get("imagePath", "")), document.get("imageData")
    return [labelled.Labelled(annotation, tuple(dropped), file_name, embedded=embedded)]
