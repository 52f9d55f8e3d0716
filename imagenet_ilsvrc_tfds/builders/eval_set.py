"""The `imagenet_eval` builder and its options."""

import dataclasses
import os
import posixpath
from typing import ClassVar

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config, option
from imagenet_ilsvrc_tfds.builders.own import path_text
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.files.archives import open_source
from imagenet_ilsvrc_tfds.files.folders import Source, open_folder
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import devkit, eval_set, facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe


@dataclasses.dataclass(eq=False, kw_only=True)
class EvalConfig(Config):
    """Options of `ImagenetEval`. See docs/papers.md."""

    label_order: str = option(
        "wnid",
        "wnid: tench is 0, as pretrained models expect. devkit: kit fox is 0",
        choices=("devkit", "wnid"),
    )
    like: str | os.PathLike[str] | None = option(
        None, "take the classes and their labels from this built dataset", object
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.like = path_text("like", self.like)
        if self.like and self.label_order != "wnid":
            raise OptionError("Give label_order or like, not both.")


class ImagenetEval(Builder):
    """A test set in ImageNet's classes, such as ImageNet-V2, -A, -R or -Sketch."""

    PRESETS: ClassVar = {"default": EvalConfig(name="default")}
    BUILDER_CONFIGS: ClassVar = list(PRESETS.values())
    MANUAL_DOWNLOAD_INSTRUCTIONS = "manual_dir holds a folder per class, named by WNID or number."
    OWN_IMAGES = True

    def catalog(self, source: Source) -> Catalog:
        config = self.builder_config
        if config.like:
            classes = _classes_of(Dataset(config.like, self.data_dir_root))
        else:
            classes = facts.readable_names()
            if config.label_order == "wnid":
                classes = dict(sorted(classes.items()))
            elif beside := devkit.read([open_folder(posixpath.dirname(source.path))]).classes:
                classes = beside
        catalog = eval_set.read(open_source(source), classes)
        name_lists.exclude(catalog, config.exclude)
        return catalog

    def recipe(self, catalog: Catalog) -> Recipe:
        return IlsvrcRecipe(catalog.labels, self.builder_config.treatment())


def _classes_of(dataset: Dataset) -> dict[str, str]:
    if not all(map(facts.WNID.fullmatch, dataset.class_names)):
        raise DatasetError(f"The classes of {dataset.name} are not WNIDs. Give an ImageNet.")
    return dict(zip(dataset.class_names, dataset.metadata["readable_names"], strict=True))
