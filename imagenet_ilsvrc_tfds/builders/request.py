"""All that one build needs to know. A builder works it out, and is not asked again."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.engine.spec import Spec
from imagenet_ilsvrc_tfds.sources.checksums import Published
from imagenet_ilsvrc_tfds.sources.options import Options
from imagenet_ilsvrc_tfds.sources.reading import Reader
from imagenet_ilsvrc_tfds.stats.devices import Device
from imagenet_ilsvrc_tfds.storage.stores import Stat

WriterName = Literal["direct", "stock"]


@dataclasses.dataclass(frozen=True)
class Description:
    """What TFDS is to be told of the dataset, less what only the source can tell."""

    info: tfds.core.DatasetInfo
    label: tfds.features.ClassLabel | None  # The feature that is to get the source's class names.
    default_config: str


@dataclasses.dataclass(frozen=True)
class Request:
    # What is wanted.
    name: str  # Such as imagenet_ilsvrc/standard.
    source: str  # Empty if none was named.
    reader: Reader
    options: Options
    defaults: Mapping[str, Any]  # An option that a dataset does not store had its default.
    spec: Spec
    description: Description
    # Where it goes.
    data_dir: str
    target: str  # The version folder.
    overwrite: bool
    replaces: Stat | None  # The dataset_info.json that was there when an overwrite was asked for.
    file_format: str | None  # None accepts that of a dataset that is there.
    sharding: Mapping[str, int]  # `num_shards` and `max_shard_size`, as far as they were given.
    permissions: Any  # TFDS's `Permissions`, or None.
    # How it runs.
    workers: int | None
    device: Device
    wait: bool
    settings: Mapping[str, Any]  # The flags that say how it runs, for the command that resumes it.
    published_archives: Mapping[str, Published]
    hash_archives: bool

    @property
    def stored_options(self) -> dict[str, Any]:
        return {**self.options.options(), "max_examples_per_split": self.spec.most_per_split}

    def as_json(self) -> dict[str, Any]:
        """What a later run needs to know of this one."""
        return {
            "options": self.stored_options,
            "file_format": self.spec.sharding.file_format,
            "source": self.source,
            "sharding": dict(self.sharding),
            "settings": {**self.settings, **self.options.paths()},
        }
