"""Opens an unpacked tree with torchvision's two classes.

with_torchvision.py TREE
"""

import json
import sys
from pathlib import Path

from torchvision import datasets

tree, found = Path(sys.argv[1]), {}
for split in "train", "val":
    readers = datasets.ImageNet(tree, split), datasets.ImageFolder(tree / split)
    for dataset in readers:
        items = {}
        for (path, _), (image, label) in zip(dataset.samples, dataset, strict=True):
            items[Path(path).name] = {"label": label, "pixel": image.getpixel((0, 0))}
        found[f"{type(dataset).__name__} {split}"] = {"classes": dataset.classes, "items": items}
print(json.dumps(found))
