"""DATA_DIR DATASET START_METHOD: prints two shuffled epochs of `ImageDataset` in a DataLoader."""

import json
import sys

import numpy as np
from torch.utils.data import DataLoader

from imagenet_ilsvrc_tfds import ImageDataset


class Described(ImageDataset):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return {
            "name": self.example(index)["name"],
            "label": label,
            "pixels": np.asarray(image).tolist(),
            "tensorflow": "tensorflow" in sys.modules,
        }


if __name__ == "__main__":
    data_dir, name, start_method = sys.argv[1:]
    dataset = Described(name, "train", data_dir=data_dir)
    dataset[0]  # The workers start from a process that has read already.
    options = {"num_workers": 2, "multiprocessing_context": start_method, "timeout": 120}
    loader = DataLoader(dataset, 8, shuffle=True, collate_fn=list, **options)
    epochs = [[item for batch in loader for item in batch] for _ in range(2)]
    print(json.dumps({"epochs": epochs}))
