"""Repacks images with Hugging Face's `datasets` and with `webdataset`.

    write_forms.py LISTING OUT

LISTING is JSON: the class names, and for each split the file, name, stem and label of its images.
"""

import json
import sys
from pathlib import Path

import datasets
import webdataset

listing, out = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
features = datasets.Features(
    {"image": datasets.Image(), "label": datasets.ClassLabel(names=listing["classes"])}
)
for folder in "datasets/data", "webdataset":
    (out / folder).mkdir(parents=True)

for split, rows in listing["splits"].items():
    images = [{"bytes": Path(row["file"]).read_bytes(), "path": row["name"]} for row in rows]
    columns = {"image": images, "label": [row["label"] for row in rows]}
    dataset = datasets.Dataset.from_dict(columns, features)
    for index in range(2):
        file = out / f"datasets/data/{split}-{index:05d}-of-00002.parquet"
        dataset.shard(2, index).to_parquet(file, batch_size=3)

    with webdataset.ShardWriter(f"{out}/webdataset/imagenet-{split}-%06d.tar", maxcount=5) as sink:
        for row, image in zip(rows, images, strict=True):
            sink.write({"__key__": row["stem"], "jpg": image["bytes"], "cls": row["label"]})
