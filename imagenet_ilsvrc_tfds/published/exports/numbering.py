"""The file names and the labels of the exports for diffusion trainers.

A split's images are numbered in the order of their source paths, as EDM2's own tool does. Of N
images, the mirrored one of number n has the number N + n.
"""

import functools
import json
from collections.abc import Iterable

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.entries import Texts, texts
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.files.listings import Listings
from imagenet_ilsvrc_tfds.published import shards, stored_latents
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.exports import schema
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS
from imagenet_ilsvrc_tfds.records import listing

Numbers = npt.NDArray[np.int32]


def image_file(number: int) -> str:
    """1234 gives 00001/img00001234.png."""
    return f"{number // 1000:05d}/img{number:08d}.png"


def latent_file(number: int) -> str:
    return f"{number // 1000:05d}/img-mean-std-{number:08d}.npy"


def labels_json(rows: Iterable[tuple[str, int]]) -> str:
    """`dataset.json`, from each file's name and label."""
    ordered = sorted(rows)
    return json.dumps({"labels": None if ordered[0][1] == NO_CLASS else ordered})


def numbers_and_labels(dataset: Dataset, workers: int | None) -> dict[str, tuple[Numbers, Numbers]]:
    """For each split, each record's number and the label that a trainer expects of it."""
    content = stored_latents.MOMENTS if stored_latents.are_in(dataset) else "image"
    public = schema.public_labels(dataset)
    read = functools.partial(_paths_and_labels, content, dataset.class_names)
    found = {}
    for split, span in dataset.splits.items():
        parts = shards.map_shards(read, span.by_shard(), "Numbering", workers=workers)
        order = np.argsort(np.concatenate([paths for paths, _ in parts]), kind="stable")
        labels = [public[label] for _, some in parts for label in some]
        found[split] = np.argsort(order).astype(np.int32), np.array(labels, np.int32)
    return found


def _paths_and_labels(
    content: str, class_names: list[str], span: shards.Span, tick: parallel.Tick
) -> tuple[Texts, list[int]]:
    (shard,) = span.shards
    paths, labels = [], []
    file = open_file(span.path(shard))
    for features, _ in listing.records(file, content, ["name", "label"], Listings()):
        name, label = shards.name_of(features) or "", features["label"][0]
        has_its_folder = "/" in name or label == NO_CLASS
        paths.append(name if has_its_folder else f"{class_names[label]}/{name}")
        labels.append(label)
    tick(len(paths))
    return texts(paths), labels
