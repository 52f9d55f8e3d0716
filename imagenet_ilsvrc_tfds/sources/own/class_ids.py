"""The order of a detection dataset's classes, and their ids in a label map."""

import logging

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own.annotations import Annotations
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft

log = logging.getLogger(__name__)


def class_ids(draft: BoxesDraft) -> dict[str, int]:
    """The classes in label order."""
    first_use: dict[str, str] = {}  # Each class, and a file that has it.
    for path in draft.split_of:
        file = draft.paired[path].path
        for label in draft.classes_of(path):
            first_use.setdefault(pictures.clean_name(label, file), file)
    label_map = draft.options.label_map
    if isinstance(label_map, dict):
        unknown = []
        for name in sorted(first_use.keys() - label_map.keys()):
            unknown.append(f"{name!r} in {first_use[name]}")
        if unknown:
            raise DatasetError(
                f"The label map lacks these labels:\n{listing(unknown)}\nAdd them, or relabel."
            )
        return dict(sorted(label_map.items(), key=lambda item: item[1]))

    names = _yolo_names(draft.used, first_use) if draft.used.format == "yolo" else sorted(first_use)
    if not names:
        raise DatasetError(
            f"{draft.contents.root.where}: no annotation has a box. Draw some, or give a label map."
        )
    return _coco_ids(draft.used, names) or {name: id_ for id_, name in enumerate(names, 1)}


def _yolo_names(used: Annotations, in_use: dict[str, str]) -> list[str]:
    """YOLO's classes keep their order, used or not."""
    if not used.class_lists:
        log.warning("There is no data.yaml or classes.txt, so classes are called by their numbers.")
        return list(map(str, range(max(map(int, in_use), default=-1) + 1)))
    numbered = set()
    for path, classes in used.class_lists.items():
        for number, name in classes.names.items():
            numbered.add((number, pictures.clean_name(name, path)))
    return list(dict.fromkeys(name for _, name in sorted(numbered)))


def _coco_ids(used: Annotations, names: list[str]) -> dict[str, int] | None:
    """Those that the files give, if they agree and a label map can hold them."""
    given: dict[str, set[str]] = {name: set() for name in names}
    for path, labelled in dict(used.found).items():  # One image of each file has them all.
        for name, id_ in (labelled.class_ids or {}).items():
            given.get(pictures.clean_name(name, path), set()).add(str(id_))
    if not any(given.values()):
        return None

    usable = {}
    for name, ids_of_name in given.items():
        id_ = min(ids_of_name, default="")
        if len(ids_of_name) == 1 and id_.isdecimal() and 0 < int(id_) < 1 << 31:
            usable[name] = int(id_)
    if len(set(usable.values())) == len(names):
        return usable
    log.warning(
        "A label map needs one id for each class, from 1, and the COCO files' ids are not so. "
        "Exports will number the classes afresh, unless you give --label-map."
    )
    return None
