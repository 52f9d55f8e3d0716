"""Feeds PyTorch from an ArrayRecord dataset: python torch_loader.py NAME [DATA_DIR]

It needs neither TensorFlow nor this package:
    pip install torch torchvision tensorflow-datasets importlib-resources
"""

import sys

import tensorflow_datasets as tfds
import torch
from torchvision.transforms import v2


class Images(torch.utils.data.Dataset):
    def __init__(self, source, transform):
        self.source, self.transform = source, transform

    def __len__(self):
        return len(self.source)

    def __getitem__(self, index):
        example = self.source[index]
        return self.transform(example["image"].copy()), example["label"]


def training_loader(name, data_dir=None, batch_size=256, workers=4):
    source = tfds.data_source(name, split="train", data_dir=data_dir)
    transform = v2.Compose(
        [
            v2.ToImage(),
            v2.RandomResizedCrop(224),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
        ]
    )
    return torch.utils.data.DataLoader(
        Images(source, transform), batch_size, shuffle=True, num_workers=workers
    )


if __name__ == "__main__":
    images, labels = next(iter(training_loader(*sys.argv[1:])))
    print(images.shape, images.dtype, labels[:8])
