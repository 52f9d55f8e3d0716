"""Decoded pixels at one size, with one-hot labels."""

import numpy as np
from PIL import Image

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published.dataset import Dataset, Record
from imagenet_ilsvrc_tfds.published.exports import layout
from imagenet_ilsvrc_tfds.records.example import Example


def lay_out(
    dataset: Dataset, *, size: tuple[int, int] | None = None, grey: bool = False
) -> layout.Layout:
    layout.require_labels(dataset, "raw")
    if size is None or min(size) < 1 or size[0] * size[1] > limits.IMAGE_PIXELS:
        raise OptionError("The raw format needs a width and a height, such as --size 64x64.")
    classes = np.arange(len(dataset.class_names))

    def convert(record: Record, _: int) -> Example:
        with codec.decoded(record.image) as decoded:
            image = Image.fromarray(decoded).resize(size, Image.Resampling.LANCZOS)
        pixels = (image.convert("L") if grey else image).tobytes()
        return {"img_raw": pixels, "label": (classes == record.label).astype(np.int64)}

    return layout.Layout(
        layout.file_per_split(dataset, lambda split: f"{split}.tfrecords"),
        convert,
        texts={"labels.txt": "".join(f"{name}\n" for name in dataset.class_names)},
        decodes=True,
    )
