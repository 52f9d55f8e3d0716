"""TARS: prints the labels of one epoch, as timm's trainer reads it on four workers."""

import json
import sys

import timm.data
from torch.utils.data import DataLoader

dataset = timm.data.create_dataset(
    "wds/", root=sys.argv[1], split="train", is_training=True, batch_size=4
)
dataset.transform = lambda image: 0
loader = DataLoader(dataset, 4, num_workers=4, multiprocessing_context="fork")
print(json.dumps([label for _, labels in loader for label in labels.tolist()]))
