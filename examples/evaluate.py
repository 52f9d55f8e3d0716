"""Accuracy of a pretrained timm model: python examples/evaluate.py MODEL DATASET..."""

import argparse

import numpy as np
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import ImageDataset, map_labels

COLUMNS = ["top-1", "top-5", "ReaL", "masked"]


def evaluate(predict, name: str, data_dir: str | None = None, transform=None) -> dict[str, float]:
    """`predict` turns an `ImageDataset` into 1,000 logits for each image, in sorted WNID order."""
    info = tfds.builder(name, data_dir=data_dir).info
    split = "validation" if "validation" in info.splits else "test"
    dataset = ImageDataset(name, split, transform, data_dir=data_dir)
    logits = predict(dataset)
    best = np.argsort(-logits)[:, :5]

    # A subset numbers its own classes from 0, and the model numbers all 1,000.
    in_model = map_labels(range(len(dataset.classes)), dataset.classes, "wnid")
    labels = in_model[dataset.targets]
    present = in_model
    if "present_labels" in info.metadata:  # A test set may have 200 of the classes.
        present = map_labels(info.metadata["present_labels"], info, "wnid")
    right = {
        "top-1": best[:, 0] == labels,
        "top-5": (best == labels[:, None]).any(1),
        "masked": present[logits[:, present].argmax(1)] == labels,
    }
    if "real_label" in info.features:
        right["ReaL"] = []
        for index, guess in enumerate(best[:, 0]):
            if real := dataset.example(index)["real_label"]:  # An image with none does not count.
                right["ReaL"].append(guess in in_model[real])
    return {column: 100 * np.mean(hits) for column, hits in right.items()}


def pretrained(name: str, workers: int):
    """A `predict` for this model, and the transform that the model was evaluated with."""
    import timm
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(name, pretrained=True).eval().to(device)
    if model.num_classes != 1000:
        raise SystemExit(f"{name} has {model.num_classes:,} classes, not ImageNet's 1,000.")

    @torch.inference_mode()
    def predict(dataset):
        logits = []
        for images, _ in torch.utils.data.DataLoader(dataset, 64, num_workers=workers):
            logits.append(model(images.to(device)).cpu())
        return torch.cat(logits).numpy()

    return predict, timm.data.create_transform(**timm.data.resolve_model_data_config(model))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as resnet50.a1_in1k")
    parser.add_argument("datasets", nargs="+", help="such as imagenet_eval/v2")
    parser.add_argument("--data-dir")
    parser.add_argument("--workers", type=int, default=8)
    args = parser.parse_args()
    predict, transform = pretrained(args.model, args.workers)
    print(f"| dataset | {' | '.join(COLUMNS)} |\n|---{'|---:' * len(COLUMNS)}|")
    for name in args.datasets:
        found = evaluate(predict, name, args.data_dir, transform)
        cells = [f"{found[column]:.2f}" if column in found else "" for column in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} |")
