"""The exports that are TFRecord files, each with the keys that its readers expect."""

import itertools
import json
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.boxes import label_map
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.images import codec, jpeg
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record
from imagenet_ilsvrc_tfds.records.example import Example

log = logging.getLogger(__name__)


def classic(dataset: Dataset, *, num_shards: int | None) -> schema.Schema:
    """The shards that TF Model Garden, the TPU ResNet, MLPerf and DALI read."""
    schema.require_labels(dataset, "classic")
    _require_jpeg(dataset, "classic")
    files = schema.shards(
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
            **_image_features(record),
            "image/format": "JPEG",
            "image/colorspace": "RGB",
            "image/channels": 3,
            "image/class/label": label,
            "image/class/synset": synset,
            "image/class/text": text,
            "image/object/bbox/label": np.full(len(record.boxes), label),
        }

    return schema.Schema(files, convert, write=_write_indexed, other_files=r"idx/.*-of-\d+\.idx")


def _write_indexed(output: Output, name: str, examples: Iterator[Example]) -> None:
    """DALI's indexes have a folder of their own, where `train*` does not match them."""
    sizes = schema.write_records(output, name, examples)
    rows = zip(itertools.accumulate(sizes, initial=0), sizes, strict=False)
    output.put(f"idx/{name}.idx", "".join(f"{offset} {size}\n" for offset, size in rows).encode())


def flat(dataset: Dataset) -> schema.Schema:
    """One file per split, and the means, as the well-known AlexNet recipe reads them."""
    schema.require_labels(dataset, "flat")
    _require_jpeg(dataset, "flat")
    means = dataset.metadata.get("rgb_mean")
    if not means:
        log.warning("%s has no statistics, so there is no imagenet_mean.json.", dataset.name)
    return schema.Schema(
        schema.file_per_split(dataset, lambda split: f"{_short_name(split)}.tfrecords"),
        lambda record, _: {"image": record.image, "label": record.label, "name": record.name},
        texts={"imagenet_mean.json": json.dumps(means)} if means else {},
    )


def raw(dataset: Dataset, *, size: tuple[int, int] | None, grey: bool) -> schema.Schema:
    """Decoded pixels at one size, with one-hot labels."""
    schema.require_labels(dataset, "raw")
    if size is None or min(size) < 1 or size[0] * size[1] > limits.IMAGE_PIXELS:
        raise OptionError("The raw format needs a width and a height, such as --size 64x64.")
    classes = np.arange(len(dataset.class_names))

    def convert(record: Record, _: int) -> Example:
        with codec.decoded(record.image) as decoded:
            image = Image.fromarray(decoded).resize(size, Image.Resampling.LANCZOS)
        pixels = (image.convert("L") if grey else image).tobytes()
        return {"img_raw": pixels, "label": (classes == record.label).astype(np.int64)}

    return schema.Schema(
        schema.file_per_split(dataset, lambda split: f"{split}.tfrecords"),
        convert,
        texts={"labels.txt": "".join(f"{name}\n" for name in dataset.class_names)},
        decodes=True,
        record_bytes=size[0] * size[1] * 3 + len(classes),
    )


_NUMERIC_IDS = 1 << 24  # Readers pass them through float32.


def detection(dataset: Dataset, *, numeric_ids: bool) -> schema.Schema:
    """The records and label map that the TF Object Detection API reads."""
    _require_jpeg(dataset, "detection")
    if not dataset.has_boxes:
        raise DatasetError(
            f"The detection format needs boxes, and {dataset.name} has none. "
            "Export imagenet_ilsvrc/bboxes, or a dataset made by the boxes command."
        )
    if numeric_ids and sum(dataset.sizes.values()) >= _NUMERIC_IDS:
        raise DatasetError(f"{dataset.name} has too many records for ids below 2^24.")
    names, ids = dataset.class_names, dataset.metadata["class_ids"]

    def convert(record: Record, position: int) -> Example | None:
        if record.label is not None and not record.boxes:
            return None
        example = {
            **_image_features(record),
            "image/format": "jpeg",
            "image/source_id": str(position + 1) if numeric_ids else record.name,
            "image/object/class/text": [names[label] for label in record.box_labels],
            "image/object/class/label": np.array([ids[i] for i in record.box_labels], np.int64),
        }
        if record.difficult is not None:
            example["image/object/difficult"] = np.array(record.difficult, np.int64)
        return example

    files = schema.file_per_split(dataset, lambda s: f"{_short_name(s)}.record")
    return schema.Schema(
        [file for file in files if file.split != "unlabelled"],
        convert,
        texts={"label_map.pbtxt": label_map.render(dict(zip(names, ids, strict=True)))},
        why_left_out="they show their class but have no box, so they are not negative examples",
    )


def _short_name(split: str) -> str:
    return "val" if split == "validation" else split


def _require_jpeg(dataset: Dataset, format_name: str) -> None:
    if dataset.has_png:
        raise DatasetError(
            f"Readers of the {format_name} format expect JPEG, and {dataset.name} has PNG. "
            "Use edm2, webdataset or folders, or build it without --encoding png."
        )


def _image_features(record: Record) -> Example:
    """The keys that the classic and detection schemas share."""
    header = jpeg.read_header(record.image)
    corners = np.array(record.boxes, np.float32).reshape(-1, 4).T
    features: dict[str, Any] = {
        "image/encoded": record.image,
        "image/filename": record.name,
        "image/height": header.height,
        "image/width": header.width,
    }
    for side, values in zip(("ymin", "xmin", "ymax", "xmax"), corners, strict=True):
        features[f"image/object/bbox/{side}"] = values
    return features
