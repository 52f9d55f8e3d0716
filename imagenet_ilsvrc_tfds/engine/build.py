"""A build, from the claim on its folder to the published dataset. To follow one, start here."""

import contextlib
import dataclasses
import logging
import random
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import beam, means, unusable, workspace
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS
from imagenet_ilsvrc_tfds.engine.plan import READ_ORDERS, Plan, in_tfds_order
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Writer
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.records import FILE_FORMATS
from imagenet_ilsvrc_tfds.stats import devices
from imagenet_ilsvrc_tfds.storage import lease, staging

if TYPE_CHECKING:  # `Job` wraps TFDS, which the engine never imports.
    from imagenet_ilsvrc_tfds.builders.job import Job

log = logging.getLogger(__name__)

WRITERS = ("direct", "stock")
_MEMORY_PER_WORKER = 3 << 29
_WORTH_ANNOUNCING = 50_000  # Images. Planning fewer takes no more than a second.


@dataclasses.dataclass(frozen=True)
class Settings:
    """What changes how a build runs, and not which records it makes."""

    workers: int | None = None
    device: devices.Device = "auto"
    writer: Literal["direct", "stock"] = "direct"
    read_order: str = "auto"
    file_format: str | None = None  # None: that of the dataset that is there, or else TFRecord.
    wait: bool = True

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


def build(job: "Job") -> bool:
    """Builds and publishes the dataset. Returns False if it was already built."""
    with _claimed(job) as staged, parallel.Pool(_workers(job)) as pool:
        if staged is None or job.is_built():
            return False
        workspace.require_replaceable(job.target)
        staged.check_can_publish()
        work, request = Workspace(staged.work), job.request()
        work.take_over_failed_attempt(request, job.target)
        work.note_request(request)

        plan = make_plan(job, Source(job.source, pool, work.listings))
        sizes = {split: len(entries) for split, entries in plan.catalog.splits.items()}
        work.note_request({**request, "splits": sizes, "shards": len(plan.shards)})
        job.review(plan)
        unusable.refuse_early(plan, work)

        if job.settings.writer == "stock":
            written = job.write_with_tfds(plan, work)
        else:
            runner = beam.Beam(*job.beam) if job.beam else pool
            device = job.settings.device if job.options["stats"] else None
            with means.Hook(plan, device, runner) as hook:
                written = Writer(plan, work, runner, hook, staged.lease.require).run()

        job.describe(plan, written, work)
        staged.publish(lambda: workspace.require_replaceable(job.target))
    return True


def _workers(job: "Job") -> int | None:
    """The number of workers. Writing to a bucket is half waiting, so that gets two per core."""
    if job.settings.workers or storage.is_local(job.target):
        return job.settings.workers
    cores = parallel.cores()
    return max(cores, min(2 * cores, memory.total() // _MEMORY_PER_WORKER))


def make_plan(job: "Job", source: Source) -> Plan:
    """Decides every record and its place, reading no pixels."""
    most, skip_bad = job.options["max_examples_per_split"], job.options["on_bad_image"] == "skip"
    with memory.without_collection():
        log.info("Listing %s", source.path)
        catalog = job.catalog(source)
        if (images := sum(map(len, catalog.splits.values()))) >= _WORTH_ANNOUNCING:
            log.info("Shuffling %s images, and dividing them into shards.", f"{images:,}")
        catalog.splits = {
            split: in_tfds_order(catalog.splits.pop(split), split)[:most]
            for split in sorted(
                catalog.splits, key=lambda s: SPLITS.index(s) if s in SPLITS else len(SPLITS)
            )
        }
        recipe = job.recipe(catalog)
        return Plan(catalog, recipe, job.sharding, skip_bad, source.pool, job.settings.read_order)


@contextlib.contextmanager
def _claimed(job: "Job") -> Iterator[staging.Staging | None]:
    """Yields None if we waited for another process, and that has built the dataset."""
    with contextlib.ExitStack() as stack:
        staged, holder, info = None, None, f"{job.target}/dataset_info.json"
        while not staged and not (holder and storage.stat(info) and job.is_built()):
            try:
                staged = stack.enter_context(staging.staged(job.target, resumable=True))
            except lease.Busy as busy:
                if not job.settings.wait:
                    raise
                if holder != busy.holder:
                    log.warning("Waiting for %s, which is building %s.", busy.holder, job.target)
                holder = busy.holder
                lease.wait(busy.work)
                time.sleep(random.random())  # So that those who waited do not all come at once.
        yield staged
