"""The builders, by the command that builds each."""

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.class_folders import ClassFolders
from imagenet_ilsvrc_tfds.builders.eval_set import ImagenetEval
from imagenet_ilsvrc_tfds.builders.labelled_boxes import LabelledBoxes
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc

BUILDERS: dict[str, type[Builder]] = {
    "build": ImagenetIlsvrc,
    "eval-set": ImagenetEval,
    "folders": ClassFolders,
    "boxes": LabelledBoxes,
}
