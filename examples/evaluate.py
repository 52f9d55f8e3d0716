"""Accuracy of a pretrained timm model: python examples/evaluate.py MODEL DATASET..."""

import argparse
import collections

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import input_pipeline, map_labels

COLUMNS = ["top-1", "top-5", "ReaL", "masked"]


def evaluate(model, name: str, data_dir: str | None = None, **settings) -> dict[str, float]:
    """`model` turns a batch of images into 1,000 logits, in sorted WNID order."""
    info = tfds.builder(name, data_dir=data_dir).info
    split = "validation" if "validation" in info.splits else "test"
    in_model = map_labels(range(info.features["label"].num_classes), info, "wnid")
    present = in_model[info.metadata.get("present_labels", slice(None))]
    features = ["label", "real_label"] if "real_label" in info.features else ["label"]
    batches = input_pipeline(
        name, split, data_dir=data_dir, batch_size=64, features=features, **settings
    )
    right = collections.defaultdict(list)
    for images, targets in batches.as_numpy_iterator():
        logits, labels = model(images), in_model[targets["label"]]
        best = np.argsort(-logits)[:, :5]
        right["top-1"].extend(best[:, 0] == labels)
        right["top-5"].extend((best == labels[:, None]).any(1))
        right["masked"].extend(present[logits[:, present].argmax(1)] == labels)
        for guess, real in zip(best[:, 0], targets.get("real_label", ()), strict=False):
            if (real >= 0).any():  # An image without ReaL labels does not count.
                right["ReaL"].append(guess in in_model[real[real >= 0]])
    return {column: 100 * np.mean(hits) for column, hits in right.items()}


def pretrained(name: str):
    """The model, and the pipeline's settings that it was evaluated with."""
    import timm
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = timm.create_model(name, pretrained=True).eval().to(device)
    config = timm.data.resolve_model_data_config(network)
    if config["crop_mode"] != "center":
        raise SystemExit(f"{name} was evaluated by {config['crop_mode']}, not a central crop.")

    @torch.inference_mode()
    def model(images):
        return network(torch.tensor(images, device=device).permute(0, 3, 1, 2)).cpu().numpy()

    return model, {
        "image_size": config["input_size"][-1],
        "crop_fraction": config["crop_pct"],
        "antialias": True,
        **{key: config[key] for key in ("interpolation", "mean", "std")},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as resnet50.a1_in1k")
    parser.add_argument("datasets", nargs="+", help="such as imagenet_eval/v2")
    parser.add_argument("--data-dir")
    args = parser.parse_args()
    model, settings = pretrained(args.model)
    tf.config.set_visible_devices([], "GPU")  # The GPU is the model's.
    print(f"| dataset | {' | '.join(COLUMNS)} |\n|---{'|---:' * len(COLUMNS)}|")
    for name in args.datasets:
        found = evaluate(model, name, args.data_dir, **settings)
        cells = [f"{found[column]:.2f}" if column in found else "" for column in COLUMNS]
        print(f"| {name} | {' | '.join(cells)} |")
