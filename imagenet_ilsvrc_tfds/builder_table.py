"""The builders, by the command that builds each."""

from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.class_folders import ClassFolders
from imagenet_ilsvrc_tfds.builders.eval_set import ImagenetEval
from imagenet_ilsvrc_tfds.builders.image_latents import ImageLatents
from imagenet_ilsvrc_tfds.builders.labelled_boxes import LabelledBoxes
from imagenet_ilsvrc_tfds.imagenet_ilsvrc_tfds_dataset_builder import ImagenetIlsvrc

# Those that read a source, which `check` can do too.
BUILDERS: dict[str, type[Builder]] = {
    "build": ImagenetIlsvrc,
    "eval-set": ImagenetEval,
    "folders": ClassFolders,
    "boxes": LabelledBoxes,
}
ALL_BUILDERS: dict[str, type[Builder]] = BUILDERS | {"latents": ImageLatents}
