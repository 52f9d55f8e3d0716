"""The records and label map that the TF Object Detection API reads."""

import numpy as np

from imagenet_ilsvrc_tfds.boxes import label_map
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset, Record
from imagenet_ilsvrc_tfds.published.exports import layout
from imagenet_ilsvrc_tfds.records.example import Example

_NUMERIC_IDS = 1 << 24  # Readers pass them through float32.


def lay_out(dataset: Dataset, *, numeric_ids: bool = False) -> layout.Layout:
    layout.require_jpeg(dataset, "detection")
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
            **layout.image_features(record),
            "image/format": "jpeg",
            "image/source_id": str(position + 1) if numeric_ids else record.name,
            "image/object/class/text": [names[label] for label in record.box_labels],
            "image/object/class/label": np.array([ids[i] for i in record.box_labels], np.int64),
        }
        if record.difficult is not None:
            example["image/object/difficult"] = np.array(record.difficult, np.int64)
        return example

    files = layout.file_per_split(dataset, lambda s: f"{layout.short_name(s)}.record")
    return layout.Layout(
        [file for file in files if file.split != "unlabelled"],
        convert,
        texts={"label_map.pbtxt": label_map.render(dict(zip(names, ids, strict=True)))},
        why_left_out="they show their class but have no box, so they are not negative examples",
    )
