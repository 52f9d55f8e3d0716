"""The sharded records that TF Model Garden, the TPU ResNet, MLPerf and DALI read."""

import itertools
from collections.abc import Iterator

import numpy as np

from imagenet_ilsvrc_tfds.published.dataset import NO_CLASS, Dataset, Record
from imagenet_ilsvrc_tfds.published.exports import layout
from imagenet_ilsvrc_tfds.published.exports.output import Output
from imagenet_ilsvrc_tfds.records.example import Example


def lay_out(dataset: Dataset, *, num_shards: int | None = None) -> layout.Layout:
    layout.require_labels(dataset, "classic")
    layout.require_jpeg(dataset, "classic")
    files = layout.shards(
        dataset,
        num_shards,
        lambda split: 1024 if split == "train" else 128,
        "{}-{:05d}-of-{:05d}".format,
    )
    names, readable = dataset.class_names, dataset.metadata["readable_names"]
    classic_label = {name: label for label, name in enumerate(sorted(names), 1)}
    classes = {i: (classic_label[name], name, readable[i]) for i, name in enumerate(names)}
    classes[NO_CLASS] = NO_CLASS, "", ""

    def convert(record: Record, _: int) -> Example:
        assert record.label is not None
        label, synset, text = classes[record.label]
        return {
            **layout.image_features(record),
            "image/format": "JPEG",
            "image/colorspace": "RGB",
            "image/channels": 3,
            "image/class/label": label,
            "image/class/synset": synset,
            "image/class/text": text,
            "image/object/bbox/label": np.full(len(record.boxes), label),
        }

    return layout.Layout(files, convert, write=_write_indexed)


def _write_indexed(output: Output, name: str, examples: Iterator[Example]) -> None:
    """DALI's indexes have a folder of their own, where `train*` does not match them."""
    sizes = layout.write_records(output, name, examples)
    rows = zip(itertools.accumulate(sizes, initial=0), sizes, strict=False)
    output.put(f"idx/{name}.idx", "".join(f"{offset} {size}\n" for offset, size in rows).encode())
