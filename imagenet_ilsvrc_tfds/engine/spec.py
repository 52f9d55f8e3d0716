"""What a caller asks of the engine, beside the catalog and the recipe."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.stats.devices import Device

ReadOrder = Literal["auto", "shuffled", "sequential"]


@dataclasses.dataclass(frozen=True)
class Sharding:
    """How a dataset is cut into files."""

    dataset: str  # The first part of each file's name.
    file_format: str
    count: Callable[[int, int], int]  # The number of shards, from a split's bytes and records.
    most_bytes: int | None = None  # Of one shard. None where the count is fixed.

    def name(self, split: str, index: int, count: int) -> str:
        return file_names.shard(self.dataset, split, self.file_format, index, count)


@dataclasses.dataclass(frozen=True)
class Spec:
    sharding: Sharding
    skip_bad: bool = False
    most_per_split: int | None = None  # For a trial.
    device: Device | None = None  # For the statistics. None does without them.
    read_order: ReadOrder = "auto"
    beam: tuple[Any, Any] | None = None  # A runner and its options, to run on Apache Beam.
