"""Labels from one order to another."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts


def map_labels(
    labels: npt.ArrayLike,
    source: "tfds.core.DatasetInfo | Sequence[str] | str",
    target: "tfds.core.DatasetInfo | Sequence[str] | str",
) -> npt.NDArray[np.int64]:
    """Gives, for labels in the order `source`, the labels of the same classes in `target`.

    An order is a built dataset's `info`, a list of WNIDs, `"devkit"`, or `"wnid"` for the order
    of pretrained models. For example, `map_labels([489], default_info, "wnid")` is `[65]`.
    """
    source_names = _names(source)
    position = {name: label for label, name in enumerate(_names(target))}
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


def _names(order: "tfds.core.DatasetInfo | Sequence[str]") -> Sequence[str]:
    if isinstance(order, tfds.core.DatasetInfo):
        if not order.splits:
            raise OptionError(f"{order.full_name} has no label order until it is built.")
        return list(order.features["label"].names)
    if not isinstance(order, str):
        return order
    if order not in ("wnid", "devkit"):
        raise OptionError(
            f"{order!r} is not an order. Give 'wnid', 'devkit', some WNIDs or a dataset's info."
        )
    return facts.official_wnids() if order == "wnid" else list(facts.classes())
