"""RectLabel's JSON. Its boxes are inclusive: one of width w ends at x + w - 1."""

from typing import Any

from imagenet_ilsvrc_tfds.boxes import labelled
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Shape


def matches(document: object) -> bool:
    return isinstance(document, dict) and "image_w_h" in document


def read(document: dict[str, Any]) -> list[labelled.Labelled]:
    shapes = []
    for item in document.get("objects") or []:
        x, y, width, height = map(labelled.number, item["x_y_w_h"])
        corners = x, y, _far_side(x, width), _far_side(y, height)
        shapes.append(Shape(labelled.label(item.get("label")), corners))
    annotation = Annotation(labelled.size(*document["image_w_h"]), tuple(shapes))
    return [labelled.Labelled(annotation, file_name=str(document.get("filename", "")))]


def _far_side(start: float, length: float) -> float:
    # A length of 0 must stay without area, not turn into a reversed box.
    return start if 0 <= length < 1 else start + length - 1
