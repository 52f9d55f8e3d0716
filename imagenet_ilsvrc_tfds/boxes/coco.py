"""COCO's JSON: one file for many images. A box of width w ends at x + w."""

import collections
import itertools
from collections.abc import Iterable
from typing import Any

from imagenet_ilsvrc_tfds import boxes
from imagenet_ilsvrc_tfds.boxes.geometry import Annotation, Corners, Shape
from imagenet_ilsvrc_tfds.errors import BadFile

KEYS = ("images", "annotations", "categories")


def matches(document: object) -> bool:
    if not isinstance(document, dict) or not all(key in document for key in KEYS):
        return False
    items = document["annotations"]
    first = items[0] if isinstance(items, list) and items else None
    return not isinstance(first, dict) or first.keys().isdisjoint({"caption", "segments_info"})


def slimmed(item: dict[str, Any]) -> dict[str, Any]:
    """Drops an outline that is not needed as soon as it is parsed: they are most of a file."""
    if item.get("bbox"):
        item.pop("segmentation", None)
    return item


def read(document: dict[str, Any]) -> list[boxes.Labelled]:
    images, categories = _by_id(document, "images"), _by_id(document, "categories")
    shapes: dict[str, list[Shape]] = collections.defaultdict(list)
    crowds: dict[str, list[Shape]] = collections.defaultdict(list)
    crowds_may_be_objects = False
    for item in document["annotations"]:
        key, category = _id(item["image_id"]), _id(item["category_id"])
        if key not in images or category not in categories:
            raise BadFile(f"annotation {item.get('id')} has an unknown image_id or category_id")
        shape = _shape(boxes.label(categories[category].get("name")), item)
        is_crowd = item.get("iscrowd") in (1, "1")
        if is_crowd or item.get("ignore") == 1:
            crowds[key].append(shape)
            # Only CVAT writes `attributes`, and to it `iscrowd` means that the object is a mask.
            crowds_may_be_objects |= "attributes" in item or not is_crowd
        else:
            shapes[key].append(shape)
    crowds_may_be_objects |= _are_unlike_cocos(crowds.values(), shapes.values())
    split_key = _split_key(images.values())

    ids = {str(item.get("name")).strip(): key for key, item in categories.items()}
    doubt = _check_areas(document["annotations"])
    found = []
    for key, image in images.items():
        size = boxes.size(image.get("width"), image.get("height"))
        labelled = boxes.Labelled(
            Annotation(size, tuple(shapes.get(key, ()))),
            file_name=image["file_name"].replace("\\", "/"),
            listed=True,
            class_ids=ids,
            subset=str(image.get(split_key) or ""),
            doubt=doubt,
            crowds=tuple(crowds.get(key, ())),
            crowds_may_be_objects=crowds_may_be_objects,
        )
        found.append(labelled)
    return found


def _are_unlike_cocos(crowds: Iterable[list[Shape]], objects: Iterable[list[Shape]]) -> bool:
    """In COCO itself one object in a hundred is a crowd, and every class has single objects."""
    of_crowds = [shape.label for shape in itertools.chain.from_iterable(crowds)]
    if not of_crowds:
        return False
    of_objects = [shape.label for shape in itertools.chain.from_iterable(objects)]
    return len(of_crowds) > 1 + len(of_objects) / 10 or not set(of_crowds) <= set(of_objects)


def _split_key(images: Iterable[dict[str, Any]]) -> str:
    """COCO has no field for an image's split, so people add `split`, `subset` or `mode`."""
    for image in images:
        for key, value in image.items():
            if isinstance(value, str) and value.lower() in ("train", "training"):
                return key
    return "split"


def _check_areas(items: list[dict[str, Any]]) -> str:
    """An object's `area` is at most that of its box. Returns a doubt if most are far above it."""
    count = as_corners = too_large = 0
    for item in items:
        if item.get("bbox") and item.get("area"):
            x, y, width, height, area = map(boxes.number, [*item["bbox"], item["area"]])
            fits_corners = x < width and abs((width - x) * (height - y) - area) < 1
            as_corners += fits_corners and width * height - area > 1
            too_large += area > 2 * (width + 1) * (height + 1)
            count += 1
    if 2 * as_corners > count:
        raise BadFile("by its `area`, a `bbox` is two corners; COCO has [x, y, width, height]")
    return "its `area` is too large for its `bbox`" if 2 * too_large > count else ""


def _id(value: Any) -> str:
    """3, 3.0 and "3" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_id(document: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    items = {_id(item["id"]): item for item in document[key]}
    if len(items) != len(document[key]):
        raise BadFile(f"an id occurs twice in {key!r}")
    return items


def _shape(label: str, item: dict[str, Any]) -> Shape:
    cvat = item["attributes"] if isinstance(item.get("attributes"), dict) else {}
    corners = boxes.turned(_corners(item), cvat.get("rotation", 0))
    return boxes.shape(label, corners, cvat.get("difficult"))


def _corners(item: dict[str, Any]) -> Corners:
    if item.get("bbox"):
        x, y, width, height = map(boxes.number, item["bbox"])
        return x, y, x + width, y + height
    outline = item.get("segmentation") or []
    if isinstance(outline, dict):
        return _around_mask(outline["counts"], height=outline["size"][0])
    values = list(itertools.chain.from_iterable(outline))
    return boxes.around(values[0::2], values[1::2])


def _around_mask(counts: list[int] | str, height: int) -> Corners:
    """The counts are of pixels outside and inside the mask in turn, column by column."""
    edges = list(itertools.accumulate(_unpacked(counts) if isinstance(counts, str) else counts))
    xs: list[int] = []
    ys: list[int] = []
    for start, stop in zip(edges[0::2], edges[1::2], strict=False):
        if start < stop and height:
            (left, top), (right, bottom) = divmod(start, height), divmod(stop - 1, height)
            xs += left, right + 1
            ys += (top, bottom + 1) if left == right else (0, height)
    return boxes.around(xs, ys)


def _unpacked(text: str) -> list[int]:
    """Signed numbers, 5 bits a letter from "0", low bits first; bit 6 says that more follow."""
    counts: list[int] = []
    value = bits = 0
    for letter in text:
        digit = ord(letter) - ord("0")
        value |= (digit & 0x1F) << bits
        bits += 5
        if not digit & 0x20:
            value -= 1 << bits if digit & 0x10 else 0
            # From the fourth on, each is the difference from the last count of its kind.
            counts.append(value + counts[-2] if len(counts) > 2 else value)
            value = bits = 0
        elif bits > 64:
            raise BadFile("a mask's counts are damaged")
    return counts
