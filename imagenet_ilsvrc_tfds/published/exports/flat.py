"""One file per split, and the means, as the well-known AlexNet recipe reads them."""

import json
import logging

from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import layout

log = logging.getLogger(__name__)


def lay_out(dataset: Dataset) -> layout.Layout:
    layout.require_labels(dataset, "flat")
    layout.require_jpeg(dataset, "flat")
    means = dataset.metadata.get("rgb_mean")
    if not means:
        log.warning("%s has no statistics, so there is no imagenet_mean.json.", dataset.name)
    return layout.Layout(
        layout.file_per_split(dataset, lambda split: f"{layout.short_name(split)}.tfrecords"),
        lambda record, _: {"image": record.image, "label": record.label, "name": record.name},
        texts={"imagenet_mean.json": json.dumps(means)} if means else {},
    )
