"""The post-processing hook: the statistics of the stored training images, before publishing.

On the CPU the writers have decoded every image, and the hook adds up their sums. A GPU decodes
each shard as soon as it is finished, beside the writers, while it is still in the page cache.
The CPU decodes any shard that is then left without sums.
"""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any, Self

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import runners
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.shard import Outcome, ShardFile
from imagenet_ilsvrc_tfds.engine.tally import Tally
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats import devices, sums
from imagenet_ilsvrc_tfds.stats.sums import Totals

log = logging.getLogger(__name__)

_ON_BEAM = "nvImageCodec on the Beam workers' GPUs"
_SHARDS_AT_ONCE = 2
_DECODED_BYTES_A_SECOND = 50e6


@dataclasses.dataclass(frozen=True)
class _MeasureTask:
    file: ShardFile
    decoder: str
    gpu: Any = None  # On Beam, each worker takes its own.
    images: int = 0

    @property
    def finishes(self) -> list[ShardFile]:
        return []

    @property
    def key(self) -> str:
        """Decoders differ a little, so one's sums never stand in for another's."""
        about = f"{self.file.digest()} {self.decoder}"
        return f"sums-{hashlib.sha256(about.encode()).hexdigest()}"

    def recorded(self) -> Any:
        return self.file.work.recorded(self.key)

    def run(self, tick: parallel.Tick) -> None:
        work, gpu = self.file.work, self.gpu or devices.own_gpu()
        if self.recorded() is not None or work.store.stat(self.file.path) is None:
            return
        try:
            with work.store.local_copy(self.file.path, work.scratch) as path:
                totals = vars(gpu.measure(path, self.file.file_format, tick))
        except BadFile:
            totals = {}  # The CPU must decode this shard, to name the image.
        work.record(self.key, totals)


@dataclasses.dataclass(frozen=True)
class _DecodeTask:
    """Adds to a shard's journal what its writer would have, had it decoded the images."""

    file: ShardFile
    images: int

    @property
    def finishes(self) -> list[ShardFile]:
        return []

    def run(self, tick: parallel.Tick) -> None:
        store = self.file.work.store
        outcome = self.file.outcome(store.stat(self.file.path))
        if outcome is None or outcome.decoded:
            return
        tally = Tally(outcome.tally.notes, outcome.tally.labels)
        try:
            for record in FILE_FORMATS[self.file.file_format].read(self.file.path):
                features, warnings = example.decode(record), list[str]()
                tally.totals.add_image(sums.image_sums(features["image"][0], warnings))
                tally.notes += [Note("suspect", features["name"][0].decode(), w) for w in warnings]
                tick(1)
        except BadFile:
            store.remove([self.file.path])  # To be written again, without that image.
        else:
            self.file.amend(tally)


class Hook:
    def __init__(self, device: devices.Device, runner: runners.Runner, workers: int) -> None:
        self._runner, self._gpu, self._decoder = runner, None, sums.NAME
        if not isinstance(runner, runners.Beam):
            self._gpu = devices.open_gpu(device, workers)
            self._decoder = self._gpu.name if self._gpu else sums.NAME
        elif device == "gpu":
            self._decoder = _ON_BEAM
        else:
            log.info("Statistics: on the Beam workers' CPUs; if all have GPUs, use --device gpu.")
        self._threads = futures.ThreadPoolExecutor(_SHARDS_AT_ONCE)
        self._started: list[futures.Future[None]] = []
        self._stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        self._threads.shutdown(cancel_futures=True)

    @property
    def on_cpu(self) -> bool:
        return self._decoder == sums.NAME

    def start(self, file: ShardFile) -> None:
        """Hears of a training shard that has just been finished."""
        if self._gpu:
            self._started.append(self._threads.submit(self._task(file).run, self._tick))

    def finish(
        self, outcomes: Mapping[ShardFile, Outcome], train: Sequence[ShardFile]
    ) -> list[ShardFile]:
        """Decodes what has no sums yet. Returns the shards that this has amended or removed."""
        files = list(outcomes) if self.on_cpu else self._refused_by_gpu(train)
        left = {file: outcomes[file].summary for file in files if not outcomes[file].decoded}
        tasks = [_DecodeTask(file, summary.records) for file, summary in left.items()]
        seconds = sum(summary.payload for summary in left.values()) / _DECODED_BYTES_A_SECOND
        self._runner.run(runners.Stage("Statistics", tasks, seconds))
        return list(left)

    def _refused_by_gpu(self, files: Sequence[ShardFile]) -> list[ShardFile]:
        for started in self._started:
            started.result()
        tasks = [task for task in map(self._task, files) if task.recorded() is None]
        if self._gpu:
            list(self._threads.map(lambda task: task.run(self._tick), tasks))
        else:
            self._runner.run(runners.Stage("Statistics", tasks, seconds=0))
        return [file for file in files if not self._task(file).recorded()]

    def statistics(self, outcomes: Mapping[ShardFile, Outcome]) -> dict[str, Any]:
        """As entries of the dataset's metadata."""
        totals = Totals()
        for file, outcome in outcomes.items():
            if self.on_cpu:
                totals.add(outcome.tally.totals)
            elif measured := self._task(file).recorded():
                totals.add(Totals(**measured))
            else:
                totals.add(outcome.tally.totals)
                totals.cpu_fallbacks += outcome.tally.totals.images
        stored = sum(outcome.summary.records for outcome in outcomes.values())
        if totals.images != stored:
            raise RuntimeError(f"{totals.images} images were measured, and {stored} stored.")
        if totals.cpu_fallbacks:
            log.info("The GPU refused %d images; the CPU decoded them.", totals.cpu_fallbacks)
        return totals.as_metadata(self._decoder)

    def _task(self, file: ShardFile) -> _MeasureTask:
        return _MeasureTask(file, self._decoder, self._gpu)

    def _tick(self, units: int) -> None:
        if self._stopping:
            raise futures.CancelledError
