"""From a stored image to the record of its latent. Workers crop, and the encoders do the rest."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe, RecordInfo, Tally
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.latents import encoders
from imagenet_ilsvrc_tfds.latents.serving import Moments, Settings
from imagenet_ilsvrc_tfds.published import exact_crops
from imagenet_ilsvrc_tfds.published.shards import Record
from imagenet_ilsvrc_tfds.published.stored_latents import (
    CHANNELS,
    DTYPE,
    MIRRORED,
    MOMENTS,
    SHRINKS_BY,
)
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.stats.devices import Device
from imagenet_ilsvrc_tfds.stats.sums import ImageSums

Made = tuple[Example | None, RecordInfo]

_BATCHES_UNDER_WAY = 2  # For each worker, which meanwhile crops the next ones.
_WORKERS_PER_GPU, _WORKERS_FOR_THE_CPU = 12, 2  # docs/performance.md has what one can crop.
_UNIT = 2.0**-32  # Sums are whole numbers of this, so that their order cannot change the result.
_BYTES_AROUND_THE_MOMENTS = 100


@dataclasses.dataclass(frozen=True)
class LatentsRecipe(Recipe):
    size: int
    settings: Settings
    running: encoders.Encoders | None = dataclasses.field(default=None, repr=False)

    @contextlib.contextmanager
    def started(self, device: Device) -> Iterator[Self]:
        with encoders.running(self.settings, device) as running:
            yield dataclasses.replace(self, running=running)

    @property
    def enough_workers(self) -> int:
        assert self.running
        return _WORKERS_PER_GPU * self.running.gpus or _WORKERS_FOR_THE_CPU

    def make_all(self, entries: Entries, threads: int = 1) -> Iterator[Made]:
        assert self.running
        examples = super().make_all(entries, threads)
        length = self.running.batch
        batches = iter(lambda: list(itertools.islice(examples, length)), [])
        for batch in parallel.imap(self._encoded, batches, _BATCHES_UNDER_WAY):
            yield from batch

    def make(self, entry: Entry) -> Made:
        """An example that has its `crop` in the place of its moments."""
        try:
            record = Record.parse(entry.image.read(limits.IMAGE_BYTES * 2), entry.name)
            crop = exact_crops.crop(record.image, self.size)
        except BadFile as error:
            raise DatasetError(
                f"{entry.image.where}: {error.reason}. Find such images with `verify --decode`, "
                "and build that dataset again without them."
            ) from None
        example = {"crop": crop, "label": record.label, "name": record.name}
        return example, RecordInfo([], self.counted_labels(example))

    def _encoded(self, batch: list[Any]) -> list[Made]:
        assert self.running
        crops = np.stack([example.pop("crop") for example, _ in batch])
        made: list[Made] = []
        for (example, info), views in zip(batch, self.running.encode(crops), strict=True):
            for feature, moments in zip((MOMENTS, MIRRORED), views, strict=False):
                example[feature] = moments.astype(DTYPE).tobytes()
            made.append((example, info._replace(sums=_sums(views[0]))))
        return made

    def estimated_bytes(self, entries: Entries) -> npt.NDArray[np.int64]:
        one = CHANNELS * (self.size // SHRINKS_BY) ** 2 * DTYPE.itemsize
        views = 2 if self.settings.mirror else 1
        return np.full(len(entries), one * views + _BYTES_AROUND_THE_MOMENTS)

    @property
    def growth(self) -> float:
        return 1

    def summary(self, tallies: Mapping[str, Tally]) -> dict[str, Any]:
        """The statistics of the unmirrored latents of train, or else of the first split."""
        split = "train" if "train" in tallies else next(iter(tallies))
        totals = tallies[split].totals
        means = np.array(totals.values, float) * _UNIT / totals.pixels
        squares = np.array(totals.squares, float) * _UNIT / totals.pixels
        variances = np.maximum(squares - means**2, 0)
        half = CHANNELS // 2
        about = {
            "split": split,
            "mean": means.tolist(),
            "std": np.sqrt(variances).tolist(),
            # A trainer draws `mean + std * noise`, which varies more than the mean alone.
            "sample_std": np.sqrt(variances[:half] + squares[half:]).tolist(),
        }
        return {"channels": about}


def _sums(moments: Moments) -> ImageSums:
    values = moments.reshape(CHANNELS, -1).astype(np.float64)
    sums = [round(total / _UNIT) for total in values.sum(axis=1).tolist()]
    squares = [round(total / _UNIT) for total in np.square(values).sum(axis=1).tolist()]
    return ImageSums(values.shape[1], sums, squares)
