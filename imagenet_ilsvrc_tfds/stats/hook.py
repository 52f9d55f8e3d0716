"""Decodes the stored training shards and adds them up. One shard is one resumable task."""

import dataclasses
import hashlib
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine.runners import Runner, Threads
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.images import jpeg
from imagenet_ilsvrc_tfds.records import example
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS
from imagenet_ilsvrc_tfds.records.manifest import Shard
from imagenet_ilsvrc_tfds.stats import cpu
from imagenet_ilsvrc_tfds.stats.decoder import Decoder, Jpeg
from imagenet_ilsvrc_tfds.stats.sums import Totals

log = logging.getLogger(__name__)

_CPU_THREADS_PER_READER = 8
_GPU_READERS = 4
_BATCH_BYTES = 64 << 20


@dataclasses.dataclass(frozen=True)
class StatisticsTask:
    workspace: Workspace
    shard: Shard
    file_format: str
    decoder: Decoder
    threads: int = 1

    @property
    def images(self) -> int:
        return self.shard.summary.records

    @property
    def key(self) -> str:
        """Decoders differ a little, so one's sums never stand in for another's."""
        about = f"{self.shard.summary.digest} {self.decoder.name}"
        return f"sums-{hashlib.sha256(about.encode()).hexdigest()}"

    def run(self, tick: parallel.Tick) -> None:
        path = f"{self.workspace.dataset}/{self.shard.file}"
        batches = _batches(FILE_FORMATS[self.file_format].read(path), self.decoder)
        totals = Totals()
        for part in parallel.imap(self._measure, batches, self.threads):
            totals.add(part)
            tick(part.images)
        self.workspace.record(self.key, dataclasses.asdict(totals))

    def _measure(self, batch: list[Jpeg]) -> Totals:
        totals = Totals()
        for image, sums in zip(batch, self.decoder.sums(batch), strict=True):
            totals.cpu_fallbacks += sums is None
            totals.add_image(sums or cpu.image_sums(image))
        return totals


def measure(
    workspace: Workspace,
    shards: list[Shard],
    file_format: str,
    decoder: Decoder,
    runner: Runner,
    workers: int | None,
) -> dict[str, Any]:
    """The statistics, as entries of the dataset's metadata."""
    tasks = [StatisticsTask(workspace, shard, file_format, decoder) for shard in shards]
    pending = [task for task in tasks if workspace.recorded(task.key) is None]
    readers = min(_GPU_READERS, parallel.io_threads(workers))
    if decoder.on_cpu and pending and isinstance(runner, Threads):
        # One shard's batches are shared among threads, so a single shard fills the cores too.
        cores = workers or parallel.cores()
        readers = min(
            len(pending), -(-cores // _CPU_THREADS_PER_READER), parallel.io_threads(workers)
        )
        pending = [dataclasses.replace(task, threads=-(-cores // readers)) for task in pending]
    runner.run(pending, "Statistics", readers)

    totals = Totals()
    for task in tasks:
        totals.add(Totals(**workspace.recorded(task.key)))
    if totals.cpu_fallbacks:
        log.info("The GPU refused %d images; the CPU decoded them.", totals.cpu_fallbacks)
    return totals.as_metadata(decoder.name)


def _batches(records: Iterable[bytes], decoder: Decoder) -> Iterator[list[Jpeg]]:
    batch: list[Jpeg] = []
    pixels = size = 0
    for record in records:
        features = example.decode(record)
        (name,), (data,) = features["name"], features["image"]
        header = jpeg.read_header(data)
        image = Jpeg(name.decode(), data, header.width, header.height)
        full = len(batch) == decoder.batch_images or size > _BATCH_BYTES
        if batch and (full or pixels + image.pixels > decoder.batch_pixels):
            yield batch
            batch, pixels, size = [], 0, 0
        batch.append(image)
        pixels += image.pixels
        size += len(data)
    if batch:
        yield batch
