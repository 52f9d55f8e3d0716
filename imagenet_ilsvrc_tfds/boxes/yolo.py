"""YOLO's text: a file per image, a row per object, and all in fractions of the image.

    class cx cy w h                     a box, perhaps followed by a confidence or a track's id
    class cx cy w h x y [visible] ...   a box with keypoints
    class x1 y1 x2 y2 x3 y3 ...         a polygon, or a turned box

The classes' names are in `data.yaml`, one a line in `classes.txt` or `obj.names`, or in Label
Studio's `notes.json`.
"""

import json
import logging
import math
import posixpath
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import yaml

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.boxes.geometry import FRACTIONS, Annotation, Corners, Shape
from imagenet_ilsvrc_tfds.errors import MALFORMED, BadFile
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

log = logging.getLogger(__name__)

CLASS_LISTS = r"(class(es|_?names)|labels?|names)\.txt|notes\.json|.*\.(ya?ml|names|labels)"

_ROW = re.compile(rb"\W*\d[\d.e+]*([ \t,]+-?[\d.][\d.e+-]*){4}", re.IGNORECASE)
_ROUNDING = 1e-4  # A centre and a width, each rounded, overshoot the edge by less than this.


class ClassList(NamedTuple):
    names: dict[int, str]
    keypoint_values: int = 0
    splits: dict[str, list[str]] = {}  # noqa: RUF012  # Folders and lists, by `train`, `val`, `test`.
    root: str = ""  # The folder that those start from.


def matches(blob: Blob) -> bool:
    return blob.size <= limits.ANNOTATION_BYTES and bool(_ROW.match(blob.read(blob.size)))


def read_class_list(blob: Blob) -> ClassList | None:
    """None for a YAML or JSON file that is about something else."""
    blob.check_size(limits.ANNOTATION_BYTES)
    if blob.name.lower().endswith((".yaml", ".yml", ".json")):
        classes = _read_settings(blob)
    else:
        classes = ClassList({number - 1: line for number, line in text.lines(blob)})
        if len(classes.names) <= max(classes.names, default=-1):
            raise BadFile("a blank line leaves the classes' numbers in doubt", blob.where)
    if classes and len(set(classes.names.values())) < len(classes.names):
        raise BadFile("two classes have the same name", blob.where)
    return classes if classes and classes.names else None


def _read_settings(blob: Blob) -> ClassList | None:
    content = text.read(blob)
    if "names" not in content and '"categories"' not in content:
        return None
    try:
        if blob.name.lower().endswith(".json"):
            categories = [c for c in json.loads(content)["categories"] if isinstance(c, dict)]
            return ClassList({int(item["id"]): boxes.label(item["name"]) for item in categories})
        # This loader makes nothing but text, so a class called `no` or `010` keeps its name.
        document = yaml.load(content, yaml.BaseLoader)
        given = document.get("names") if isinstance(document, dict) else None
        if not isinstance(given, dict | list):  # It may be a path: that file is found by itself.
            return None
        rows = given.items() if isinstance(given, dict) else enumerate(given)
        names = dict(sorted((int(number), boxes.label(name)) for number, name in rows))
        if str(document.get("nc", len(names))) != str(len(names)):
            log.warning("%s: `nc` is not the number of `names`, %d.", blob.where, len(names))
        paths = {key: document.get(key, []) for key in ("train", "val", "test")}
        splits = {key: some if isinstance(some, list) else [some] for key, some in paths.items()}
        keypoint_values = math.prod(map(int, document.get("kpt_shape") or [0]))
        return ClassList(names, keypoint_values, splits, str(document.get("path", "")))
    except (yaml.YAMLError, BadFile, *MALFORMED) as error:
        reason = " ".join(str(error).split())
        raise BadFile(f"expected a name for each class number ({reason})", blob.where) from None


def merged(lists: Mapping[str, ClassList]) -> ClassList | None:
    """The lists, by their paths, must agree."""
    names: dict[int, tuple[str, str]] = {}
    for path, classes in sorted(lists.items()):
        for number, name in classes.names.items():
            first, at = names.setdefault(number, (name, path))
            if first != name:
                raise BadFile(f"Class {number} is {first!r} in {at}, but {name!r} in {path}")
    keypoints = max((classes.keypoint_values for classes in lists.values()), default=0)
    return ClassList({n: name for n, (name, _) in names.items()}, keypoints) if lists else None


def declared_splits(lists: Mapping[str, ClassList], present: Collection[str]) -> dict[str, str]:
    """The split that `data.yaml` gives to each of these folders and lists. The first counts.

    A path from another machine may start anywhere, but `test/images` is not just any `images`.
    """
    splits: dict[str, str] = {}
    for file, classes in lists.items():
        for split, path in ((s, str(p)) for s, paths in classes.splits.items() for p in paths):
            names = [name for name in re.split(r"[/\\]", path) if name.strip(".")]
            starts = range(len(names) - (len(names) > 1 and names[-1].lower().endswith("images")))
            tails = [posixpath.join(posixpath.dirname(file), *names[i:]) for i in starts]
            whole = posixpath.normpath(posixpath.join(posixpath.dirname(file), classes.root, path))
            if found := next((each for each in (*tails, whole) if each in present), None):
                splits.setdefault(found, "validation" if split == "val" else split)
            elif names and split != "test":
                log.warning("%s gives %s as %s, which has no labelled image.", file, path, split)
    return splits


def read(blob: Blob, classes: ClassList | None) -> boxes.Labelled:
    """Without a class list, a class is called by its number."""
    blob.check_size(limits.ANNOTATION_BYTES)
    shapes, warning = [], ""
    for number, line in text.lines(blob):
        try:
            index, *values = _numbers(line)
            corners = _corners(values, classes.keypoint_values if classes else 0)
            shapes.append(Shape(_name(index, classes), corners))
            if len(values) == 5:
                warning = "a sixth column is passed over, which is wrong if it is an angle"
        except BadFile as error:
            raise BadFile(error.reason, f"{blob.where}, line {number}") from None
    return boxes.Labelled(Annotation(FRACTIONS, tuple(shapes)), warning=warning)


def _numbers(line: str) -> list[float]:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        raise BadFile(
            f"found {line[:60]!r}, expected numbers with decimal points, between spaces"
        ) from None


def _name(index: float, classes: ClassList | None) -> str:
    if not index.is_integer() or not 0 <= index < limits.UNNAMED_CLASSES:
        raise BadFile(f"{index:g} is not the number of a class")
    if classes and index not in classes.names:
        raise BadFile(f"class {index:g} is not among the {len(classes.names)} that have names")
    return classes.names[int(index)] if classes else str(int(index))


def _corners(values: list[float], keypoint_values: int) -> Corners:
    more = len(values) - 4
    if more == 1 and not (0 <= values[4] <= 1 or (values[4].is_integer() and values[4] >= -1)):
        raise BadFile("the sixth column is an angle, and oriented boxes of this kind are not read")
    visible = set(values[6::3])
    has_keypoints = more % 3 == 0 and visible <= {0, 1, 2} and (more % 2 or 2 in visible)
    has_keypoints |= more > 2 and (-1 in values[4:] or not any(values[4:]))  # Unlabelled ones.
    if more in (0, 1) or (more - keypoint_values in (0, 1) if keypoint_values else has_keypoints):
        values = values[:4]
        corners = boxes.centred(*values)
    elif more > 0 and more % 2 == 0 and not keypoint_values:
        corners = boxes.around(values[0::2], values[1::2])
    else:
        raise BadFile(f"{len(values)} numbers after the class are no box, polygon or pose")
    if any(value >= 2 for value in values):
        raise BadFile("expected fractions of the image, from 0 to 1, and not pixels")
    x0, y0, x1, y1 = map(_snapped, corners)
    return x0, y0, x1, y1


def _snapped(value: float) -> float:
    return min(max(value, 0.0), 1.0) if -_ROUNDING < value < 1 + _ROUNDING else value
