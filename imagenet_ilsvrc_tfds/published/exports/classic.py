"""The sharded records that TF Model Garden, the TPU ResNet, MLPerf and DALI read."""

import itertools

import numpy as np

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.published.dataset import Dataset, Record
from imagenet_ilsvrc_tfds.published.exports import layout
from imagenet_ilsvrc_tfds.records.example import Example


def lay_out(dataset: Dataset, *, num_shards: int | None = None) -> layout.Layout:
    layout.require_labels(dataset, "classic")
    if num_shards is not None and num_shards < 1:
        raise OptionError(f"num_shards is {num_shards}; give 1 or more.")
    files = []
    for split, size in dataset.sizes.items():
        count = min(size, num_shards or (1024 if split == "train" else 128))
        edges = [size * index // count for index in range(count + 1)]
        files += [
            layout.RecordFile(f"{split}-{index:05d}-of-{count:05d}", split, range(*span))
            for index, span in enumerate(itertools.pairwise(edges))
        ]

    names, readable = dataset.class_names, dataset.metadata["readable_names"]
    classic_label = {name: label for label, name in enumerate(sorted(names), 1)}

    def convert(record: Record, _: int) -> Example:
        assert record.label is not None
        label = classic_label[names[record.label]]
        return {
            **layout.image_features(record),
            "image/format": "JPEG",
            "image/colorspace": "RGB",
            "image/channels": 3,
            "image/class/label": label,
            "image/class/synset": names[record.label],
            "image/class/text": readable[record.label],
            "image/object/bbox/label": np.full(len(record.boxes), label),
        }

    return layout.Layout(files, convert, indexed=True)
