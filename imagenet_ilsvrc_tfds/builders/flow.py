"""A build, from the lease to the published dataset. To follow one, start at `build`."""

import contextlib
import dataclasses
import logging
import random
import time
from collections.abc import Iterator

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.builders import existing, metadata, permissions
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.engine import workspace, writing
from imagenet_ilsvrc_tfds.engine.plan import Plan, make_plan
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.engine.writing import Written
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.aliases import following
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.sources import checksums, outline
from imagenet_ilsvrc_tfds.sources.reading import Earlier
from imagenet_ilsvrc_tfds.storage import lease, staging
from imagenet_ilsvrc_tfds.storage.staging import Staging

log = logging.getLogger(__name__)

_MEMORY_PER_WORKER = 3 << 29


def build(request: Request) -> bool:
    """Builds and publishes the dataset. Returns False if another process has built it meanwhile."""
    with claimed(request) as staged, parallel.Pool(_workers(request)) as pool:
        if staged is None:
            return False
        work = Workspace(staged.attempt.folder)
        source_outline = outline.of(request.source)

        plan = list_and_plan(request, Source(request.source, pool, work.listings))
        review(request, plan, work)
        written = write(request, plan, staged, pool)

        about = metadata.describe(request, plan, written, source_outline)
        publish(request, staged, written, metadata.small_files(request, written, about))
    return True


@contextlib.contextmanager
def claimed(request: Request) -> Iterator[Staging | None]:
    """Holds the lease, with a folder to work in. Yields None if the dataset is built by then."""
    _require_data_dir(request)
    with _leased(request) as staged:
        if staged is None or existing.is_built(request):
            yield None
            return
        existing.require_replaceable(request)
        staged.check_can_publish()
        permissions.protect(staged.attempt.folder, request.permissions)
        work, asked = Workspace(staged.attempt.folder), request.as_json()
        if request.spec.skip_bad:
            failed = {key: value for key, value in asked.items() if key != "settings"}
            failed["options"] = asked["options"] | {"on_bad_image": "error"}
            work.take_over_failed_build(failed, request.target)
        work.note_request(asked)
        yield staged


def list_and_plan(request: Request, source: Source) -> Plan:
    """Decides every record and its place, reading no pixels."""
    like = _earlier_dataset(request)
    with memory.without_collection():
        log.info("Listing %s", source.path)
        catalog = request.reader.read(source, request.options, like)
        existing.refuse_as_source(request.target, catalog)
        return make_plan(catalog, request.reader.recipe(catalog, request.options), request.spec)


def review(request: Request, plan: Plan, work: Workspace) -> None:
    """The last checks and messages before anything is written."""
    sizes = {split: len(entries) for split, entries in plan.catalog.splits.items()}
    work.note_request({**request.as_json(), "splits": sizes, "shards": len(plan.shards)})
    archives = plan.catalog.archives
    checksums.compare(archives, request.published_archives, in_full=request.hash_archives)
    if request.reader.changes_often:
        existing.announce_changes(request, plan.catalog)


def write(request: Request, plan: Plan, staged: Staging, pool: parallel.Pool) -> Written:
    """Leaves the shards in the attempt's folder."""
    with plan.recipe.started(request.device) as recipe:
        if recipe.enough_workers and not request.workers:
            pool.size = min(pool.size, recipe.enough_workers)
        plan = dataclasses.replace(plan, recipe=recipe)
        return writing.write(plan, Workspace(staged.attempt.folder), pool, staged.lease)


def publish(request: Request, staged: Staging, written: Written, files: dict[str, bytes]) -> None:
    """Puts the small `files` beside the shards, and all of them in the target's place."""
    work = Workspace(staged.attempt.folder)
    for name, content in files.items():
        work.store.write(f"{work.content}/{name}", content, durable=True)
    metadata.save_default_config(request)
    written.require_intact(work, files)
    sizes = {name: len(content) for name, content in files.items()} | written.sizes
    permissions.apply(work.content, request.permissions)
    staged.lease.renew()
    with following.renewed(request.target):
        staged.publish(sizes, lambda: workspace.require_replaceable(request.target))
    permissions.apply(request.target, request.permissions)


def require_destination(request: Request) -> None:
    """For `check`: what would stop the build at its `data_dir`, as far as looking can tell."""
    _require_data_dir(request)
    staging.require_usable(request.target, workspace.LAYOUT)
    existing.require_replaceable(request)


def _require_data_dir(request: Request) -> None:
    if not storage.stat(places.default_config_file(request.target)):
        storage.require_writable(places.config_folder(request.target))
    if request.reader.changes_often and request.target.startswith(f"{request.source}/"):
        raise OptionError(f"The data_dir lies inside {request.source}. Choose one outside it.")


def _workers(request: Request) -> int | None:
    """Writing to a bucket is half waiting, so that gets two workers per core."""
    if request.workers or storage.is_local(request.target):
        return request.workers
    cores = parallel.cores()
    return max(cores, min(2 * cores, memory.total() // _MEMORY_PER_WORKER))


def _earlier_dataset(request: Request) -> Earlier | None:
    """The dataset that `like` names, unless it is this one and is not yet built."""
    given = getattr(request.options, "like", None)
    if given is None or (
        given == request.name and not places.Place(request.target).has(file_names.INFO)
    ):
        return None
    stored = Dataset(given, request.data_dir)
    classes = dict(zip(stored.class_names, stored.metadata["readable_names"], strict=True))
    splits = stored.splits_by_name() if request.reader.keeps_splits else {}
    return Earlier(stored.name, classes, stored.metadata["class_ids"], splits)


@contextlib.contextmanager
def _leased(request: Request) -> Iterator[Staging | None]:
    """Yields None if we waited for another process, and that has built the dataset."""
    with contextlib.ExitStack() as stack:
        staged, holder = None, None
        while not staged and not (holder and existing.is_built(request)):
            try:
                staged = stack.enter_context(staging.staged(request.target, workspace.LAYOUT))
            except lease.Busy as busy:
                if not request.wait:
                    raise
                if holder != busy.holder:
                    log.warning(
                        "Waiting for %s, which is building %s.", busy.holder, request.target
                    )
                holder = busy.holder
                lease.wait(busy.work)
                time.sleep(random.random())  # So that those who waited do not all come at once.
        yield staged
