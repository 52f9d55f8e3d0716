"""DATA_DIR FOLDERS DATASET...: a ResNet's answer and the label of each training image, by name."""

import json
import os
import sys

import timm
import torch
from torchvision.datasets import ImageFolder

from imagenet_ilsvrc_tfds import ImageDataset


@torch.inference_mode()
def answers(dataset, names):
    found = {}
    for name, (image, label) in zip(names, dataset, strict=True):
        score, best = model(image[None])[0].max(0)
        found[name] = {"label": label, "best": best.item(), "score": score.item()}
    return {"classes": dataset.classes, "images": found}


data_dir, folders, *datasets = sys.argv[1:]
model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
tree = ImageFolder(folders, transform, allow_empty=True)
found = {"ImageFolder": answers(tree, [os.path.basename(path) for path, _ in tree.samples])}
for name in datasets:
    split = "train+test" if name.endswith("/default") else "train"
    ours = ImageDataset(name, split, transform, data_dir=data_dir)
    found[name] = answers(ours, [ours.example(index)["name"] for index in range(len(ours))])
print(json.dumps(found))
