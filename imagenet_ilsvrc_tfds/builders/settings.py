"""A builder's arguments that change how a build runs, and not which records it makes."""

import dataclasses
from typing import Literal

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.job import READ_ORDERS
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats import devices

WRITERS = ("direct", "stock")


@dataclasses.dataclass(frozen=True)
class Settings:
    workers: int | None
    device: devices.Device
    writer: Literal["direct", "stock"]
    read_order: str
    file_format: str | None  # None: that of the dataset that is there, or else TFRecord.

    def __post_init__(self) -> None:
        parallel.check_workers(self.workers)
        for name, value, allowed in (
            ("device", self.device, devices.DEVICES),
            ("writer", self.writer, WRITERS),
            ("read_order", self.read_order, READ_ORDERS),
            ("file_format", self.file_format or "tfrecord", FILE_FORMATS),
        ):
            if value not in allowed:
                raise OptionError(f"{name} is {value!r}; expected one of {', '.join(allowed)}.")
