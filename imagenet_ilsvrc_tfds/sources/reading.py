"""What every kind of source offers, and what it may be given beside its options."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.files.folders import Source


@dataclasses.dataclass(frozen=True)
class Earlier:
    """The built dataset that the option `like` names."""

    name: str
    classes: dict[str, str]  # Name to readable name, in label order.
    class_ids: list[int]
    splits: Mapping[str, str]  # Of its images, by their names, if the reader `keeps_splits`.


@dataclasses.dataclass(frozen=True)
class Reader:
    """A kind of source. Both functions take that kind's own options."""

    read: Callable[[Source, Any, Earlier | None], Catalog]
    recipe: Callable[[Catalog, Any], Recipe]
    # A small source that people change is listed at every build, and must not hold the data_dir.
    changes_often: bool = True
    keeps_splits: bool = False  # With `like`, each known image stays in its split.
