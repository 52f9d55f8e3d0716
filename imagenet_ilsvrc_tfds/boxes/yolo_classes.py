"""The names of YOLO's classes, and what else its `data.yaml` says.

They are in `data.yaml`, one a line in `classes.txt` or `obj.names`, or in Label Studio's
`notes.json`.
"""

import json
import math
import posixpath
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import yaml

from imagenet_ilsvrc_tfds import boxes, limits
from imagenet_ilsvrc_tfds.errors import MALFORMED, BadFile
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob

is_class_list = re.compile(
    r"(?i)(.*/)?((class(es|_?names)|labels?|names)\.txt|notes\.json)|.*\.(ya?ml|names|labels)"
).fullmatch


class ClassList(NamedTuple):
    names: dict[int, str]
    keypoint_values: int = 0
    splits: tuple[tuple[str, str], ...] = ()  # Such as ("validation", "images/val").
    root: str = ""  # The folder that those paths start from.
    stated_count: str = ""  # Its `nc`, if that is not the number of its names.


def read(blob: Blob) -> ClassList | None:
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
            return _from_label_studio(json.loads(content))
        # This loader makes nothing but text, so a class called `no` or `010` keeps its name.
        return _from_yaml(yaml.load(content, yaml.BaseLoader))
    except (yaml.YAMLError, BadFile, *MALFORMED) as error:
        reason = " ".join(str(error).split())
        raise BadFile(f"expected a name for each class number ({reason})", blob.where) from None


def _from_label_studio(document: Any) -> ClassList:
    names = {}
    for item in document["categories"]:
        if isinstance(item, dict):
            names[int(item["id"])] = boxes.label(item["name"])
    return ClassList(names)


def _from_yaml(document: Any) -> ClassList | None:
    given = document.get("names") if isinstance(document, dict) else None
    if not isinstance(given, dict | list):  # It may be a path: that file is found by itself.
        return None
    names = {}
    for number, name in given.items() if isinstance(given, dict) else enumerate(given):
        names[int(number)] = boxes.label(name)

    splits = []
    for key, split in {"train": "train", "val": "validation", "test": "test"}.items():
        paths = document.get(key, [])
        for path in paths if isinstance(paths, list) else [paths]:
            splits.append((split, str(path)))
    count = str(document.get("nc", len(names)))
    return ClassList(
        dict(sorted(names.items())),
        keypoint_values=math.prod(map(int, document.get("kpt_shape") or [0])),
        splits=tuple(splits),
        root=str(document.get("path", "")),
        stated_count="" if count == str(len(names)) else count,
    )


def merged(lists: Mapping[str, ClassList]) -> ClassList | None:
    """The lists, by their paths, must agree."""
    names: dict[int, str] = {}
    first_path: dict[int, str] = {}
    keypoint_values = 0
    for path, classes in sorted(lists.items()):
        keypoint_values = max(keypoint_values, classes.keypoint_values)
        for number, name in classes.names.items():
            at = first_path.setdefault(number, path)
            if names.setdefault(number, name) != name:
                raise Disagreement(number, {at: names[number], path: name})
    return ClassList(names, keypoint_values) if lists else None


class Disagreement(Exception):
    """Two class lists give one number different names."""

    def __init__(self, number: int, names: dict[str, str]) -> None:
        (first, one), (second, other) = names.items()
        super().__init__(f"Class {number} is {one!r} in {first}, but {other!r} in {second}.")
        self.paths = first, second


def declared_splits(lists: Mapping[str, ClassList], present: Collection[str]) -> dict[str, str]:
    """The split that `data.yaml` gives to each of these folders and lists. The first counts."""
    splits: dict[str, str] = {}
    for file, classes in lists.items():
        for split, path in classes.splits:
            for place in _places(posixpath.dirname(file), classes.root, path):
                if place in present:
                    splits.setdefault(place, split)
                    break
    return splits


def _places(home: str, root: str, path: str) -> list[str]:
    """Where a path may lead that was written on another machine.

    `/old/test/images` is tried as `old/test/images` and as `test/images`, but not as `images`.
    """
    names = [name for name in re.split(r"[/\\]", path) if name.strip(".")]
    shortest = 2 if len(names) > 1 and names[-1].lower().endswith("images") else 1
    places = []
    for start in range(len(names) - shortest + 1):
        places.append(posixpath.join(home, *names[start:]))
    return [*places, posixpath.normpath(posixpath.join(home, root, path))]
