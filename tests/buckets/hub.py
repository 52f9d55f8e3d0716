"""Parquet files laid out as Hugging Face's copy of ImageNet."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts


def write(folder, photos, *, train, files, row_group):
    """`train` images in so many files, and a twentieth as many for validation in one."""
    wnids, supply = facts.official_wnids(), itertools.cycle(photos)
    (folder / "data").mkdir(parents=True)
    for split, count, parts in ("train", train, files), ("validation", train // 20, 1):
        for part in range(parts):
            rows = []
            for number in range(1 + part, 1 + count, parts):
                if split == "train":
                    wnid = wnids[number % len(wnids)]
                    path = f"{wnid}_{number}_{wnid}.JPEG"
                else:
                    wnid = facts.official_validation_wnids()[number - 1]
                    path = f"ILSVRC2012_val_{number:08d}_{wnid}.JPEG"
                image = {"bytes": next(supply), "path": path}
                rows.append({"image": image, "label": wnids.index(wnid)})
            pq.write_table(
                pa.Table.from_pylist(rows),
                folder / f"data/{split}-{part:05d}-of-{parts:05d}.parquet",
                row_group_size=row_group,
                use_dictionary=False,  # Or a photograph that recurs would be stored once.
            )
    return folder
