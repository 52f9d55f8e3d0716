"""The classes of a source of boxes, in label order, and their ids in a label map."""

import logging
from collections.abc import Mapping

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own.annotations import Annotations

log = logging.getLogger(__name__)


def ids(
    first_use: Mapping[str, str], annotations: Annotations, label_map: Mapping[str, int] | None
) -> dict[str, int]:
    """`first_use` has each label that occurs, and a file where it does."""
    if label_map is not None:
        if unknown := [f"{n!r} in {at}" for n, at in first_use.items() if n not in label_map]:
            raise DatasetError(
                f"The label map lacks these labels:\n{listing(unknown)}\nAdd them, or relabel."
            )
        return dict(sorted(label_map.items(), key=lambda item: item[1]))
    names = _of_yolo(first_use, annotations) if annotations.format == "yolo" else sorted(first_use)
    return _of_coco(names, annotations) or {name: id_ for id_, name in enumerate(names, 1)}


def _of_yolo(first_use: Mapping[str, str], annotations: Annotations) -> list[str]:
    """In the source's own order, used or not."""
    if not annotations.legends:
        log.warning("There is no data.yaml or classes.txt, so classes are called by their numbers.")
        return [str(number) for number in range(max(map(int, first_use), default=-1) + 1)]
    numbered = sorted(
        (number, pictures.clean_name(name, path))
        for path, legend in annotations.legends.items()
        for number, name in legend.names.items()
    )
    return list(dict.fromkeys(name for _, name in numbered))


def _of_coco(names: list[str], annotations: Annotations) -> dict[str, int] | None:
    tables = {item.path: item.labelled.class_ids for item in annotations.found}
    pairs = {
        (pictures.clean_name(name, path), str(id_))
        for path, table in tables.items()
        for name, id_ in (table or {}).items()
    }
    wanted = set(names)
    pairs = {(name, id_) for name, id_ in pairs if name in wanted}
    given = {name: int(id_) for name, id_ in pairs if id_.isdecimal() and 0 < int(id_) < 1 << 31}
    if len(pairs) == len(names) == len(set(given.values())):
        return {name: given[name] for name in names}
    if pairs:
        log.warning(
            "A label map needs one id for each class, from 1, and the COCO files' ids are not so. "
            "Exports will number the classes afresh, unless you give --label-map."
        )
    return None
