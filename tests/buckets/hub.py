"""Parquet files laid out as Hugging Face's copy of ImageNet."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq

from imagenet_ilsvrc_tfds.builders.ilsvrc import labels


def write(folder, photos, *, train, files, row_group):
    """`train` images in so many files, and a twentieth as many for validation in one."""
    wnids, supply = sorted(labels.official_wnids()), itertools.cycle(photos)
    (folder / "data").mkdir(parents=True)
    for split, count, parts in ("train", train, files), ("validation", train // 20, 1):
        for part in range(parts):
            rows = []
            for number in range(1 + part, 1 + count, parts):
                label = number % len(wnids)
                stem = f"{wnids[label]}_" if split == "train" else "ILSVRC2012_val_"
                path = f"{stem}{number:08d}_{wnids[label]}.JPEG"
                rows.append({"image": {"bytes": next(supply), "path": path}, "label": label})
            pq.write_table(
                pa.Table.from_pylist(rows),
                folder / f"data/{split}-{part:05d}-of-{parts:05d}.parquet",
                row_group_size=row_group,
                use_dictionary=False,  # Or a photograph that recurs would be stored once.
            )
    return folder
