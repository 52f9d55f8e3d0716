"""Tar shards and `_info.json`, as timm publishes ImageNet and as `webdataset` reads it.

A sample is `<key>.cls`, `<key>.jpg` and `<key>.json`. The first dot of a name ends its key.
"""

import io
import json
import math
import tarfile
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import Record

# Each loader process reads whole shards, so there must be many. ImageNet's train gets 1,024.
_RECORDS_PER_SHARD = {"train": 1252}
_RECORDS_PER_OTHER_SHARD = 782
_FEWEST_SHARDS = 8


def make_schema(dataset: Dataset, *, num_shards: int | None) -> schema.Schema:
    schema.require_labels(dataset, "webdataset")
    sizes, names = dataset.sizes, dataset.class_names
    prefix = dataset.builder_name
    files = schema.shards(
        dataset,
        num_shards,
        lambda split: _shard_count(split, sizes[split]),
        lambda split, index, count: f"{prefix}-{split}-{index:0{max(4, len(str(count)))}d}.tar",
    )
    labels = schema.public_labels(dataset)
    order = [names[own] for own in sorted(range(len(names)), key=labels.__getitem__)]

    def convert(record: Record, _: int) -> dict[str, bytes]:
        assert record.label is not None
        label, (width, height) = labels[record.label], codec.stored_size(record.image)
        about = {
            "label": label,
            "width": width,
            "height": height,
            "filename": record.name,
        }
        if record.boxes:
            about["bboxes"] = record.boxes
        key = schema.escaped(record.name.removesuffix(".JPEG"), ".")
        return {
            f"{key}.cls": str(label).encode(),
            f"{key}.png" if codec.is_png(record.image) else f"{key}.jpg": record.image,
            f"{key}.json": json.dumps(about).encode(),
        }

    splits = {}
    for split, size in sizes.items():
        own = [file for file in files if file.split == split]
        splits[split] = {
            "name": split,
            "filenames": [file.name for file in own],
            "shard_lengths": [len(file.span) for file in own],
            "num_samples": size,
        }
    texts = {
        "_info.json": json.dumps({"name": prefix, "splits": splits}, indent=1),
        "labels.txt": "".join(f"{name}\n" for name in order),
    }
    return schema.Schema(files, convert, texts, write=_write_tar)


def _shard_count(split: str, records: int) -> int:
    """A multiple of 8, so that 2, 4 or 8 readers get equally many."""
    needed = records / _RECORDS_PER_SHARD.get(split, _RECORDS_PER_OTHER_SHARD)
    return _FEWEST_SHARDS * math.ceil(needed / _FEWEST_SHARDS)


def _write_tar(output: Output, name: str, samples: Iterator[dict[str, bytes]]) -> None:
    with output.file(name) as file, tarfile.open(None, "w", file, encoding="utf-8") as tar:
        for sample in samples:
            for member, content in sample.items():
                header = tarfile.TarInfo(member)
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
