"""Labels from one order to another."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

Order: TypeAlias = "DatasetLike | tfds.core.DatasetInfo | Sequence[str]"


def map_labels(
    labels: npt.ArrayLike,
    source: Order,
    target: Order,
    *,
    data_dir: storage.PathLike | None = None,
) -> npt.NDArray[np.int64]:
    """Gives, for labels in the order `source`, the labels of the same classes in `target`.

    An order is a built dataset or its `info`, a list of WNIDs, `"devkit"`, or `"wnid"` for that of
    pretrained models. So `map_labels([489], "imagenet_ilsvrc/default", "wnid")` is `[65]`.
    """
    source_names = _names(source, data_dir)
    position = {name: label for label, name in enumerate(_names(target, data_dir))}
    given = np.asarray(labels)
    if given.size and (
        given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= len(source_names)
    ):
        raise OptionError(f"Labels must be whole numbers from 0 to {len(source_names) - 1}.")
    table = np.array([position.get(name, -1) for name in source_names], np.int64)
    mapped = table[given.astype(np.int64)]
    if (mapped < 0).any():
        absent = source_names[given[mapped < 0].flat[0]]
        raise OptionError(f"The target order has no class {absent}.")
    return mapped


def _names(order: Order, data_dir: storage.PathLike | None) -> Sequence[str]:
    if isinstance(order, tfds.core.DatasetInfo):
        if not order.splits:
            raise OptionError(f"{order.full_name} has no label order until it is built.")
        return list(order.features["label"].names)
    if not isinstance(order, str | os.PathLike | tfds.core.DatasetBuilder):
        return list(order)
    if order == "wnid":
        return facts.official_wnids()
    if order == "devkit":
        return list(facts.classes())
    try:
        return Dataset(order, data_dir, may_be_alias=True).class_names
    except DatasetError as error:
        raise OptionError(
            f"{error}\nAn order is a built dataset, a list of WNIDs, 'wnid' or 'devkit'."
        ) from None
