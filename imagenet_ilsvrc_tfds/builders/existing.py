"""A dataset that is already where a build would put its own: is it the one asked for?"""

import contextlib
import json
import logging
from collections.abc import Mapping
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders import changes
from imagenet_ilsvrc_tfds.builders.request import Request
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published.aliases import following
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.storage import attempts

log = logging.getLogger(__name__)

_REBUILD = "Rebuild it with --overwrite, or build under another name."


def is_built(request: Request) -> bool:
    """An overwrite replaces only the dataset that was there when it was asked for."""
    found = storage.stat(f"{request.target}/{file_names.INFO}")
    if found is None or request.replaces is None:
        return found is not None
    return (found.size, found.mtime) != (request.replaces.size, request.replaces.mtime)


def require_replaceable(request: Request) -> None:
    """Raises unless all that is in the target, and the aliases of it, may go."""
    workspace.require_replaceable(request.target)
    if not request.overwrite and storage.store(request.target).walk(request.target):
        raise DatasetError(f"{request.target} holds no whole dataset. {_REBUILD}")
    following.require_removable(request.target)


def require_as_asked(request: Request) -> Dataset:
    """The dataset that is there, if it is whole and has the options that are asked for."""
    try:
        stored = Dataset(request.target)
        stored.require_shards()
    except DatasetError as damage:
        raise DatasetError(f"{damage}\n{_REBUILD}") from None
    if difference := _differences(request, stored):
        raise DatasetError(
            f"{request.target} was built with other options:\n{difference}\n{_REBUILD}"
        )
    _warn_of_other_shards(stored, request.sharding.get("num_shards"))
    if attempts.unfinished(request.target):
        work = attempts.work_folder(request.target)
        log.warning("%s holds an unfinished --overwrite. Run that again, or delete it.", work)
    return stored


def _warn_of_other_shards(stored: Dataset, num_shards: int | None) -> None:
    # Skipped images may have emptied a shard, which building again would not bring back.
    if not num_shards or stored.metadata["notes"]["skipped"]:
        return
    if any(len(span.shards) != min(num_shards, len(span)) for span in stored.splits.values()):
        log.warning("It keeps the shards that it has. For %d, add --overwrite.", num_shards)


def _differences(request: Request, stored: Dataset) -> str:
    has = {**request.defaults, **stored.metadata["options"]}
    asked = request.stored_options
    if request.file_format:
        has["file_format"], asked["file_format"] = stored.manifest.file_format, request.file_format
    return other_options(has, asked)


def other_options(has: Mapping[str, Any], asked: Mapping[str, Any]) -> str:
    """A line for each option that is not as asked."""
    lines = []
    for name, value in asked.items():
        if has.get(name) != value:
            lines.append(f"{name}: stored {_short(has.get(name))}, asked for {_short(value)}")
    return listing(lines)


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:100]}... ({len(value)} in all)"


def announce_changes(request: Request, catalog: Catalog) -> None:
    """Says how the dataset that is about to be replaced differs from the new one."""
    if not request.replaces:
        return
    with contextlib.suppress(DatasetError):  # A damaged dataset can still be replaced.
        stored = Dataset(request.target)
        if difference := _differences(request, stored):
            log.warning("%s is replaced with other options:\n%s", stored.name, difference)
        if lines := changes.describe(stored, catalog):
            log.warning("%s changes:\n%s", stored.name, listing(lines))


def require_same_source(stored: Dataset, plan: Plan, source: str) -> None:
    if stored.metadata["source"]["digest"] != plan.source_digest:
        raise DatasetError(
            f"{source} has changed since {stored.folder} was built (files were added, removed or "
            f"saved again), or is another source.\n{_REBUILD}"
        )
    before, now = stored.metadata["source"].get("made_with", ""), plan.catalog.made_with
    if before != now:
        raise DatasetError(f"{stored.name} was made with {before}. This is {now}.\n{_REBUILD}")
    if plan.catalog.class_ids not in (None, stored.metadata["class_ids"]):
        raise DatasetError(f"{stored.name} has other class ids than {source} has now. {_REBUILD}")


def refuse_as_source(target: str, catalog: Catalog) -> None:
    for entries in catalog.splits.values():
        for first in entries[:1]:
            if storage.resolved(first.image.place()[0]).startswith(f"{storage.resolved(target)}/"):
                raise DatasetError(f"{target} is the source itself. Give the new dataset a --name.")
