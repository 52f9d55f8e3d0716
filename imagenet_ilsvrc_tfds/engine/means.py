"""The post-processing hook: the statistics of the stored training images, before publishing.

On the CPU the writers have decoded every image, and the hook adds up their sums. A GPU decodes
each shard as soon as it is finished, beside the writers, while it is still on this machine.
A shard that an earlier attempt left without the right sums is decoded at the end.
"""

import collections
import contextlib
import logging
from collections.abc import Mapping
from concurrent import futures
from typing import Any, NamedTuple, Self

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine.beam import Beam, Runner
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.shard import Outcome, ShardFile
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example
from imagenet_ilsvrc_tfds.stats import devices
from imagenet_ilsvrc_tfds.stats.sums import CPU_DECODER, Totals, image_sums

log = logging.getLogger(__name__)

_ON_BEAM = "nvImageCodec on the Beam workers' GPUs"
_SHARDS_AT_ONCE = 2
SHARDS_WAITING = 8  # The writers are held back when the GPU is this far behind.


class MeasureTask(NamedTuple):
    """Gives a shard its sums. A shard with an undecodable image is removed, to be made again."""

    file: ShardFile
    decoder: str
    gpu: Any = None  # On Beam, each worker takes its own.

    def run(self, tick: parallel.Tick) -> None:
        file = self.file
        if not (outcome := file.outcome(storage.stat(file.path))):
            return
        with file.on_this_machine() as path:
            try:
                outcome.tally.totals = self._measure(path, outcome.tally.notes, tick)
            except BadFile:
                file.work.store.remove([file.path])
            else:
                file.save_outcome(outcome._replace(decoder=self.decoder))

    def _measure(self, path: Any, notes: list[Note], tick: parallel.Tick) -> Totals:
        on_gpu, totals = self.decoder != CPU_DECODER, Totals()
        if on_gpu:
            with contextlib.suppress(BadFile):  # Only the CPU can name the image.
                return (self.gpu or devices.own_gpu()).measure(path, self.file.file_format, tick)
        for record in FILE_FORMATS[self.file.file_format].read(path):
            features, warnings = example.decode(record), list[str]()
            totals.add_image(image_sums(features["image"][0], warnings))
            totals.cpu_fallbacks += on_gpu
            notes += [Note("suspect", features["name"][0].decode(), text) for text in warnings]
            tick(1)
        return totals


def write_shard(decoder: str, task: Any, tick: parallel.Tick) -> None:
    """Runs a task that writes a shard. A Beam worker with a GPU then measures that shard."""
    task.run(tick)
    if decoder == _ON_BEAM and task.file.for_gpu:
        MeasureTask(task.file, decoder).run(tick)


class Hook:
    """Computes the train split's RGB statistics. Without a `device` it does nothing."""

    def __init__(self, plan: Plan, device: devices.Device | None, runner: Runner) -> None:
        self._runner, self._gpu, self.decoder = runner, None, CPU_DECODER if device else ""
        train = plan.catalog.splits.get("train")
        if device and plan.recipe.treatment.encoding == "png":
            if device == "gpu":
                raise DatasetError("The GPU decodes only JPEG. With PNG, leave --device gpu out.")
        elif device and train and isinstance(runner, Beam):
            self.decoder = _ON_BEAM if device == "gpu" else CPU_DECODER
            log.info("Statistics: by %s. Only --device gpu uses Beam's GPUs.", self.decoder)
        elif device and train:
            size = sum(shard.size for shard in plan.shards if shard.split == "train")
            seconds = parallel.seconds(len(train), size, decodes=True)
            self._gpu = devices.open_gpu(device, plan.pool.size, seconds, plan.sharding.file_format)
            self.decoder = self._gpu.name if self._gpu else CPU_DECODER
        self.on_gpu = self.decoder not in ("", CPU_DECODER)
        self._threads = futures.ThreadPoolExecutor(_SHARDS_AT_ONCE)
        self._started: collections.deque[futures.Future[None]] = collections.deque()
        self._stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        self._threads.shutdown(cancel_futures=True)

    def start(self, file: ShardFile) -> None:
        """Queues a finished training shard for this machine's GPU, if that is in use."""
        if self._gpu and file.for_gpu:
            task = MeasureTask(file, self.decoder, self._gpu)
            self._started.append(self._threads.submit(task.run, self._tick))
            self.wait(SHARDS_WAITING)

    def wait(self, until_left: int = 0) -> None:
        while len(self._started) > until_left:
            self._started.popleft().result()

    def catch_up(self, outcomes: Mapping[ShardFile, Outcome]) -> list[ShardFile]:
        """Measures the shards that still need it, and returns them.

        On the CPU that is all splits: decoding is also the images' check.
        """
        wanted = {f: o for f, o in outcomes.items() if f.for_gpu or self.decoder == CPU_DECODER}
        left = {file: o.summary for file, o in wanted.items() if o.decoder != self.decoder}
        if self._gpu:
            for file in left:
                self.start(file)
            self.wait()
        else:
            images = sum(summary.records for summary in left.values())
            size = sum(summary.payload for summary in left.values())
            tasks = [MeasureTask(file, self.decoder) for file in left]
            seconds = parallel.seconds(images, size, decodes=True)
            progress = parallel.Progress("Statistics", images)
            self._runner.run(MeasureTask.run, tasks, progress, seconds=seconds)
        return list(left)

    def statistics(self, totals: Totals, stored: int) -> dict[str, Any]:
        """As entries of the dataset's metadata."""
        if totals.images != stored:
            raise RuntimeError(f"{totals.images} images were measured, and {stored} stored.")
        if totals.cpu_fallbacks:
            log.info("The GPU refused %d images; the CPU decoded them.", totals.cpu_fallbacks)
        return totals.as_metadata(self.decoder)

    def _tick(self, units: int) -> None:
        if self._stopping:
            raise futures.CancelledError
