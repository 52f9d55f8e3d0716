"""The `labelled_boxes` builder and its options: a user's own images with bounding boxes."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.boxes import label_map
from imagenet_ilsvrc_tfds.builders.config import option
from imagenet_ilsvrc_tfds.builders.like import Splits
from imagenet_ilsvrc_tfds.builders.own import OwnBuilder, OwnConfig
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import Source, open_file
from imagenet_ilsvrc_tfds.sources import pictures, sampling
from imagenet_ilsvrc_tfds.sources.own import labelled_boxes
from imagenet_ilsvrc_tfds.sources.own.annotations import FORMATS
from imagenet_ilsvrc_tfds.sources.own.recipes import BoxesRecipe

log = logging.getLogger(__name__)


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


class LabelledBoxes(OwnBuilder):
    """Upright images with labelled bounding boxes, from a labelling tool's annotations."""

    PRESETS: ClassVar = {"default": BoxesConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds images and their annotation files."

    def _features(self) -> dict[str, Any]:
        objects = {"bbox": tfds.features.BBoxFeature(), "label": self._class_label()}
        if self.builder_config.difficult:
            objects["is_difficult"] = np.bool_
        return {"name": tfds.features.Text(), "objects": tfds.features.Sequence(objects)}

    def _read(self, source: Source) -> Catalog:
        return labelled_boxes.read(source, self.builder_config)

    def _divide(self, new: Splits, known: Splits) -> Splits:
        config = self.builder_config
        if len(new) > 1:
            log.info("The source has its own splits, so train_fraction is not used.")
            return new
        entries = sampling.ranked(new["train"], config.seed)
        total, trained = len(entries) + sum(map(len, known.values())), len(known.get("train", []))
        cut = max(0, int(config.train_fraction * total) - trained)
        if not cut + trained:
            log.warning("train_fraction leaves no image for train, so there is no such split.")
        return {"train": entries[:cut], "validation": entries[cut:]}

    def catalog(self, source: Source) -> Catalog:
        catalog = super().catalog(source)
        ids = dict(zip(catalog.classes, catalog.class_ids or (), strict=True))
        for name, id_ in (self.builder_config.label_map or {}).items():
            if ids[name] != id_:
                raise DatasetError(
                    f"The label map gives {name!r} the id {id_}, but with --like it is "
                    f"{ids[name]}. Correct the map, or leave it out."
                )
        return catalog

    def recipe(self, catalog: Catalog) -> Recipe:
        config = self.builder_config
        return BoxesRecipe(catalog.labels, config.treatment(), config.difficult)
