"""ImageNet, or your own images, as a TFDS dataset. Importing this registers the builders."""

import os

# Our worker processes need no builder, and TFDS would triple their start-up and memory.
if "IMAGENET_ILSVRC_WORKER" not in os.environ:
    from imagenet_ilsvrc_tfds.builders.class_folders import ClassFolders, FoldersConfig
    from imagenet_ilsvrc_tfds.builders.eval_set import EvalConfig, ImagenetEval
    from imagenet_ilsvrc_tfds.builders.image_latents import (
        ImageLatents,
        LatentsConfig,
        build_latents,
    )
    from imagenet_ilsvrc_tfds.builders.labelled_boxes import BoxesConfig, LabelledBoxes
    from imagenet_ilsvrc_tfds.checking import check
    from imagenet_ilsvrc_tfds.errors import DatasetError
    from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import (
        IlsvrcConfig,
        ImagenetIlsvrc,
    )
    from imagenet_ilsvrc_tfds.published.aliases.making import alias
    from imagenet_ilsvrc_tfds.published.duplicates import find_duplicates
    from imagenet_ilsvrc_tfds.published.exports.writer import export
    from imagenet_ilsvrc_tfds.published.loading.image_dataset import ImageDataset
    from imagenet_ilsvrc_tfds.published.loading.labels import map_labels
    from imagenet_ilsvrc_tfds.published.loading.pipeline import input_pipeline
    from imagenet_ilsvrc_tfds.published.report import write_report
    from imagenet_ilsvrc_tfds.published.verification import verify
    from imagenet_ilsvrc_tfds.unpacking.flow import unpack

__all__ = [
    "BoxesConfig",
    "ClassFolders",
    "DatasetError",
    "EvalConfig",
    "FoldersConfig",
    "IlsvrcConfig",
    "ImageDataset",
    "ImageLatents",
    "ImagenetEval",
    "ImagenetIlsvrc",
    "LabelledBoxes",
    "LatentsConfig",
    "alias",
    "build_latents",
    "check",
    "export",
    "find_duplicates",
    "input_pipeline",
    "map_labels",
    "unpack",
    "verify",
    "write_report",
]
