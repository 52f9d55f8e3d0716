"""The post-processing hook: the statistics of the stored training images, before publishing.

On the CPU the writers have decoded every image, and the hook adds up their sums. A GPU decodes
each shard as soon as it is finished, beside the writers, while it is still on this machine.
A shard that has no sums at the end, because of an earlier attempt or a GPU that failed, is decoded
then.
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
from imagenet_ilsvrc_tfds.stats.gpu_process import SHARDS_AT_ONCE, GpuFailed, GpuProcess
from imagenet_ilsvrc_tfds.stats.sums import CPU_DECODER, Totals, image_sums

log = logging.getLogger(__name__)

_ON_BEAM = "nvImageCodec on the Beam workers' GPUs"
SHARDS_WAITING = 8  # The writers are held back when the GPU is this far behind.


class MeasureTask(NamedTuple):
    """Gives a shard its sums. A shard with an undecodable image is removed, to be made again."""

    file: ShardFile
    decoder: str
    gpu: GpuProcess | None = None  # On Beam, each worker takes its own.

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


class Means:
    """Computes the train split's RGB statistics. Without a device in the spec it does nothing."""

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._runner, self._device = runner, plan.spec.device
        self._gpu: GpuProcess | None = None
        self._gpu_failure: str | None = None
        self.decoder = self._choose_decoder(plan) if self._device else ""
        self.on_gpu = self.decoder not in ("", CPU_DECODER)
        self._threads = futures.ThreadPoolExecutor(SHARDS_AT_ONCE)
        self._started: collections.deque[futures.Future[None]] = collections.deque()

    def _choose_decoder(self, plan: Plan) -> str:
        if plan.recipe.treatment.encoding == "png":
            if self._device == "gpu":
                raise DatasetError("The GPU decodes only JPEG. With PNG, leave --device gpu out.")
            return CPU_DECODER
        if not (train := plan.catalog.splits.get("train")):
            return CPU_DECODER
        if isinstance(self._runner, Beam):
            decoder = _ON_BEAM if self._device == "gpu" else CPU_DECODER
            log.info("Statistics: by %s. Only --device gpu uses Beam's GPUs.", decoder)
            return decoder
        size = sum(shard.size for shard in plan.shards if shard.split == "train")
        seconds = parallel.seconds(len(train), size, decodes=True)
        file_format = plan.spec.sharding.file_format
        self._gpu = devices.open_gpu(self._device or "cpu", self._runner.size, seconds, file_format)
        return self._gpu.name if self._gpu else CPU_DECODER

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._gpu:
            self._gpu.close()
        self._threads.shutdown()

    def start(self, file: ShardFile) -> None:
        """Queues a finished training shard for this machine's GPU, if that is in use."""
        if self._gpu and file.for_gpu:
            self._started.append(self._threads.submit(self._measure_on_gpu, file))
            self.wait(SHARDS_WAITING)

    def _measure_on_gpu(self, file: ShardFile) -> None:
        try:
            if not self._gpu_failure:
                MeasureTask(file, self.decoder, self._gpu).run(lambda units: None)
        finally:
            file.drop_local_copy()

    def wait(self, until_left: int = 0) -> None:
        while len(self._started) > until_left:
            try:
                self._started.popleft().result()
            except GpuFailed as failure:
                if self._device == "gpu":
                    raise
                if not self._gpu_failure:
                    log.warning("The GPU failed (%s). The CPU does the rest.", failure.reason)
                    self._gpu_failure = failure.reason

    def catch_up(self, outcomes: Mapping[ShardFile, Outcome]) -> list[ShardFile]:
        """Measures the shards that still need it, and returns them."""
        left = {}
        for file, outcome in outcomes.items():
            # On the CPU that is every split, since decoding is also the images' check.
            is_wanted = file.for_gpu or self.decoder == CPU_DECODER
            if is_wanted and outcome.decoder != self.decoder:
                left[file] = outcome
        if not self._gpu:
            self._measure_on_workers(left, self.decoder)
            return list(left)
        for file in left:
            self.start(file)
        self.wait()
        if self._gpu_failure:
            now = {file: file.outcome(storage.stat(file.path)) for file in left}
            without_sums = {file: o for file, o in now.items() if o and not o.decoder}
            self._measure_on_workers(without_sums, CPU_DECODER)
        return list(left)

    def _measure_on_workers(self, outcomes: Mapping[ShardFile, Outcome], decoder: str) -> None:
        images = sum(outcome.summary.records for outcome in outcomes.values())
        size = sum(outcome.summary.payload for outcome in outcomes.values())
        tasks = [MeasureTask(file, decoder) for file in outcomes]
        seconds = parallel.seconds(images, size, decodes=True)
        progress = parallel.Progress("Statistics", images)
        self._runner.run(MeasureTask.run, tasks, progress, seconds=seconds)

    def statistics(self, outcomes: list[Outcome]) -> dict[str, Any]:
        """Of the training shards, as entries of the dataset's metadata."""
        totals = Totals()
        for outcome in outcomes:
            if outcome.tally.totals.images != outcome.summary.records:
                raise RuntimeError("A shard's images were not all measured.")
            totals.add(outcome.tally.totals)
            if outcome.decoder != self.decoder:
                totals.cpu_fallbacks += outcome.summary.records
        if totals.cpu_fallbacks:
            log.info("The CPU decoded %s images for the GPU.", f"{totals.cpu_fallbacks:,}")
        if not self._gpu_failure:
            return totals.as_metadata(self.decoder)
        about = totals.as_metadata(f"{self.decoder}, and then {CPU_DECODER}")
        about["statistics"]["gpu_failure"] = self._gpu_failure
        return about
