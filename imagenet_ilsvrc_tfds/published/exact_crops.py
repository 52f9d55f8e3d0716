"""Square crops of a dataset's images, equal to those of the source's own files.

A crop that has been through JPEG once more shifts a latent by 15%, and a model's FID with it.
"""

import numpy as np
from PIL import Image

from imagenet_ilsvrc_tfds.errors import DatasetError, counted, in_short, listing
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.images.prepare import CROPS
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.sources.ilsvrc import verdict

USUAL_CROP = "adm"
_COMMANDS = {"class_folders": "folders SOURCE", "imagenet_eval": "eval-set SOURCE"}
_OF_IMAGENET = ("imagenet_ilsvrc", "imagenet_eval")
# Every copy of ILSVRC has 23 CMYK JPEGs and one PNG, which a build converts. They stop nothing.
_ODD_IMAGES_OF_ILSVRC = 24


def crop(image: bytes, side: int) -> codec.Pixels:
    """An image that is already a square of that side stays as it is."""
    with codec.decoded(image) as pixels:
        return np.asarray(CROPS[USUAL_CROP](Image.fromarray(pixels), side))


def building_command(dataset: Dataset, side: int, recipe: str = USUAL_CROP) -> str:
    """It builds exact crops from the dataset's source."""
    command = _COMMANDS.get(dataset.builder_name, "build SOURCE --config standard")
    return (
        f"imagenet-ilsvrc {command} --name {recipe}{side} --resize {side} --crop {recipe} "
        "--encoding png"
    )


def encoded_anew(dataset: Dataset) -> list[str]:
    """The names of the images that the build repaired, and stored as JPEG."""
    if dataset.has_png:
        return []
    return sorted({note["name"] for note in dataset.metadata["notes"]["repaired"]})


def require_original_source(dataset: Dataset) -> None:
    warnings = verdict.of_altered_images(dataset.metadata.get("verdict"))
    # The face-blurred release is a dataset in its own right, at the original sizes.
    if shrunk := [warning for warning in warnings if not warning.endswith(verdict.FACE_BLURRED)]:
        raise DatasetError(
            f"Exact crops need the original pixels, and {dataset.name} was built from an altered "
            f"copy:\n{listing(shrunk)}\nBuild it from a download of the original images."
        )


def require_croppable(dataset: Dataset, side: int) -> None:
    """Raises unless `crop` gives what it would give of the original files."""
    require_original_source(dataset)
    if loss := _loss(dataset, side):
        raise DatasetError(
            f"Latents need the original pixels, or exact crops of {side}x{side}. In "
            f"{dataset.name}, {loss}. Build exact crops from the source, with any flags that "
            "chose its images and splits, and give those:\n"
            f"  {building_command(dataset, side)}"
        )


def _loss(dataset: Dataset, side: int) -> str | None:
    options = dataset.metadata["options"]
    stored_side = options.get("resize")
    if options.get("crop") and not dataset.has_png:
        return "the crops were stored as JPEG"
    if options.get("crop"):
        return None if stored_side == side else f"the crops are {stored_side}x{stored_side}"
    if stored_side:
        return f"the images were shrunk to {stored_side}"
    names = encoded_anew(dataset)
    if len(names) > (_ODD_IMAGES_OF_ILSVRC if dataset.builder_name in _OF_IMAGENET else 0):
        return f"the build encoded {counted(len(names), 'image')} anew as JPEG ({in_short(names)})"
    return None
