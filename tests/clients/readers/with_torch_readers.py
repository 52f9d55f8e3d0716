"""TARS FOLDERS SPLIT: prints the records that each reader gets from the two exports."""

import glob
import json
import os
import sys

import numpy as np
import timm.data
import torchvision
import webdataset


def plain(name, image, label):
    pixels = np.asarray(image).tolist()
    return {"name": os.path.basename(name), "label": int(label), "pixels": pixels}


def from_timm(kind, root, **options):
    dataset = timm.data.create_dataset(kind, root=root, split=split, batch_size=1, **options)
    names = dataset.filenames()
    return [plain(name, *pair) for name, pair in zip(names, dataset, strict=True)]


tars, folders, split = sys.argv[1:]
shards = webdataset.WebDataset(sorted(glob.glob(f"{tars}/*-{split}-*.tar")), shardshuffle=False)
tree = torchvision.datasets.ImageFolder(f"{folders}/{split}", allow_empty=True)
found = {
    "webdataset": [plain(s["json"]["filename"], s["jpg"], s["cls"]) for s in shards.decode("pil")],
    "timm on tars": from_timm("wds/", tars),
    "timm on folders": from_timm("", folders, class_map=f"{folders}/labels.txt"),
    "ImageFolder": [plain(path, *tree[index]) for index, (path, _) in enumerate(tree.samples)],
}
print(json.dumps(found))
