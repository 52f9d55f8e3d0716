"""What a build prints at its end."""

import shlex
from collections.abc import Iterable

from imagenet_ilsvrc_tfds.errors import counted, in_short
from imagenet_ilsvrc_tfds.published.dataset import Dataset

_LABEL_ORDERS = {
    "devkit": "devkit order, which does not fit pretrained models (--config standard does)",
    "wnid": "sorted WNID order, as pretrained models expect",
}


def column_width(splits: Iterable[str]) -> int:
    """Of a column of split names, with a space after the longest."""
    return max(map(len, ["validation", *splits])) + 1


def _split_summary(dataset: Dataset, split: str) -> str:
    """For the user's own images, it has what would show a mistake."""
    about, size = dataset.metadata, dataset.sizes[split]
    if "origins" not in about:
        return f"{size:,}"
    labels = about["class_counts"][split]
    counts = {"image": size, "class": sum(map(bool, labels))}
    if dataset.has_boxes:
        counts |= {"box": sum(labels), "negative": about.get("negatives", {}).get(split, 0)}
    text = ", ".join(counted(number, noun) for noun, number in counts.items())
    return f"{text}; from {about['origins'].get(split, 'the source')}"


def show(dataset: Dataset, data_dir: str | None) -> None:
    about = dataset.metadata
    width = column_width(dataset.sizes)
    print(f"{dataset.name} is in {dataset.folder}")
    for split in dataset.sizes:
        print(f"  {split:<{width}}{_split_summary(dataset, split)}")
    if "rgb_mean" in about:
        means = "  ".join(f"{channel} {mean:.3f}" for channel, mean in about["rgb_mean"].items())
        print(f"  {'rgb_mean':<{width}}{means}")
    if latents := about.get("latents"):
        how = f"{latents['crop']} crops of {about['options']['size']}, by {latents['vae']}"
        print(f"  {'moments':<{width}}for {latents['recipe']}, from {how}")
    options, names = about["options"], dataset.class_names
    order = _LABEL_ORDERS.get(options.get("label_order", ""))
    if order and options.get("classes"):
        order = f"{order.partition(',')[0]}, renumbered from 0"
    which = f" in {order}" if order else f": {in_short(names, 8)}"
    print(f"  {'labels':<{width}}{len(names):,}{which}")
    if "origins" in about:
        print(f"  {'':<{width}}from {about['origins']['labels']}")
    if summary := about.get("verdict", {}).get("summary"):
        print(summary)
    _show_how_to_load(dataset, data_dir)


def _show_how_to_load(dataset: Dataset, data_dir: str | None) -> None:
    place = f", data_dir={data_dir!r}" if data_dir else ""
    split = next(iter(dataset.sizes))
    if dataset.has_labels and "image" in dataset.features and split != "unlabelled":
        is_reordered = dataset.metadata["options"].get("label_order") == "devkit"
        print("For PyTorch, with labels in sorted WNID order:" if is_reordered else "For PyTorch:")
        print(f"  imagenet_ilsvrc_tfds.ImageDataset({dataset.name!r}, {split!r}{place})")
    if latents := dataset.metadata.get("latents"):
        words = ["imagenet-ilsvrc", "export", dataset.folder, "OUT", "--format", latents["recipe"]]
        print(f"For its trainer:\n  {shlex.join(words)}")
    function = "load" if dataset.manifest.file_format == "tfrecord" else "data_source"
    print(f"Load it with:\n  tfds.{function}({dataset.name!r}{place})")
