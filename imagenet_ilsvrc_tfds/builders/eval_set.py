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
from imagenet_ilsvrc_tfds.files.folders import Folder, Source, open_folder
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources.ilsvrc import devkit, eval_set, facts, image_folders
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe


@dataclasses.dataclass(eq=False, kw_only=True)
class EvalConfig(Config):
    """Options of `ImagenetEval`. See docs/papers.md."""

    label_order: str = option(
        "wnid",
        "wnid: tench is 0, as pretrained models expect. devkit: that of a devkit beside the source",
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
        elif config.label_order == "devkit":
            classes = _devkit_classes(open_folder(posixpath.dirname(source.path)))
        else:
            classes = {wnid: wnid for wnid in facts.official_wnids()}
        return eval_set.read(open_source(source), classes)

    def recipe(self, labels: dict[str, int]) -> Recipe:
        config = self.builder_config
        treatment = Treatment(config.resize, config.quality)
        return IlsvrcRecipe(labels, treatment, bboxes=False, file_name=False)


def _classes_of(dataset: Dataset) -> dict[str, str]:
    if not all(map(image_folders.WNID.fullmatch, dataset.class_names)):
        raise DatasetError(f"The classes of {dataset.name} are not WNIDs. Give an ImageNet.")
    return dict(zip(dataset.class_names, dataset.metadata["readable_names"], strict=True))


def _devkit_classes(folder: Folder) -> dict[str, str]:
    if classes := devkit.read([folder]).classes:
        return classes
    raise DatasetError(
        f"The devkit's label order needs a devkit, and {folder.where} has none. Put one there, or "
        "take the order from a dataset that has it: --like imagenet_ilsvrc/default."
    )
