"""The options of `labelled_boxes`."""

import dataclasses
import os
from collections.abc import Mapping

from imagenet_ilsvrc_tfds.boxes import label_map
from imagenet_ilsvrc_tfds.builders import pictures
from imagenet_ilsvrc_tfds.builders.config import option
from imagenet_ilsvrc_tfds.builders.labelled_boxes.annotations import FORMATS
from imagenet_ilsvrc_tfds.builders.labelled_boxes.splits import WAYS
from imagenet_ilsvrc_tfds.builders.own import OwnConfig
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import open_file


@dataclasses.dataclass(eq=False, kw_only=True)
class BoxesConfig(OwnConfig):
    """Options of `LabelledBoxes`. See docs/own-images.md."""

    train_fraction: float = option(
        0.7, "share of the images for train, unless the source has splits", within=(0, 1)
    )
    annotations: str | None = option(
        None, "the format to read, where there are several", str, choices=FORMATS
    )
    label_map: Mapping[str, int] | str | os.PathLike[str] | None = option(
        None, "a label_map.pbtxt that fixes the classes and their ids", object
    )
    splits: str = option("auto", "which of the source's own splits count", choices=WAYS)
    pair_by: str = option(
        "path", "what an image and its annotation have in common", choices=("path", "name")
    )
    difficult: bool = option(False, "keep VOC's flag, as the feature objects/is_difficult")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_map is not None:
            self.label_map = _class_ids(self.label_map)


def _class_ids(given: Mapping[str, int] | str | os.PathLike[str]) -> dict[str, int]:
    if isinstance(given, Mapping):
        where = "label_map"
    else:
        file = open_file(given)
        where, given = file.where, label_map.parse(text.read(file), file.where)
    ids = {pictures.clean_name(name, where).strip(): id_ for name, id_ in given.items()}
    numbered = all(isinstance(id_, int) and id_ >= 1 for id_ in ids.values())
    if not ids or "" in ids or not numbered or len(set(ids.values())) != len(given):
        raise DatasetError(f"{where}: each class needs a name and an id of its own, from 1.")
    return ids
