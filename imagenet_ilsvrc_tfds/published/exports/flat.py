"""Three single files and the means, as the well-known AlexNet recipe reads them."""

import json

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import layout


def lay_out(dataset: Dataset) -> layout.Layout:
    layout.require_labels(dataset, "flat")
    lacking = [f"{split} split" for split in layout.SHORT_SPLIT_NAMES if split not in dataset.sizes]
    if "rgb_mean" not in dataset.metadata:
        lacking.append("means")
    if lacking:
        raise DatasetError(
            f"The flat format needs train, validation, test and the means, and {dataset.name} has "
            f"no {' and no '.join(lacking)}. Build a dataset with them, or use the classic format."
        )
    return layout.Layout(
        layout.file_per_split(
            dataset, lambda split: f"{layout.SHORT_SPLIT_NAMES[split]}.tfrecords"
        ),
        lambda record, _: {"image": record.image, "label": record.label, "name": record.name},
        texts={"imagenet_mean.json": json.dumps(dataset.metadata["rgb_mean"])},
    )
