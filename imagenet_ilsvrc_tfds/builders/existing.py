"""A dataset that is already where a build would put its own: is it the one asked for?"""

import contextlib
import dataclasses
import json
import logging
import os
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.builders import like
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Member
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.storage.staging import work_folder

log = logging.getLogger(__name__)

REBUILD = "Rebuild it with --overwrite, or build under another name."


def differences(
    stored: Dataset, defaults: Config, asked: dict[str, Any], file_format: str | None
) -> list[str]:
    """An option that is not stored had its default. No `file_format` means any."""
    has = defaults.options() | stored.metadata["options"]
    has["file_format"] = stored.manifest.file_format
    asked = defaults.options() | asked | {"file_format": file_format or has["file_format"]}
    return [
        f"{name}: stored {_short(has.get(name))}, asked for {_short(value)}"
        for name, value in asked.items()
        if has.get(name) != value
    ]


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:100]}... ({len(value)} in all)"


def require_whole(stored: Dataset, num_shards: int | None) -> None:
    folder = stored.folder
    try:
        stored.require_shards()
    except DatasetError as error:
        raise DatasetError(f"{error}\n{REBUILD}") from None
    # Skipped images may have emptied a shard, which building again would not bring back.
    if (
        num_shards
        and not stored.metadata["notes"]["skipped"]
        and any(
            len(stored.manifest.splits[split]) != min(num_shards, size)
            for split, size in stored.sizes.items()
        )
    ):
        log.warning("It keeps the shards that it has. For %d, add --overwrite.", num_shards)
    if workspace.request_for(folder):
        log.warning(
            "%s holds an unfinished --overwrite. Run that again, or delete it.", work_folder(folder)
        )


def announce(stored: Dataset, catalog: Catalog, other_options: str) -> None:
    """Says how the dataset that is about to be replaced differs from the new one."""
    if other_options:
        log.warning("%s is replaced with other options:\n%s", stored.name, other_options)
    with contextlib.suppress(DatasetError):  # A damaged dataset can still be replaced.
        if lines := like.describe(stored, catalog):
            log.warning("%s changes:\n%s", stored.name, listing(lines))


def require_same_source(stored: Dataset, plan: Plan, source: str) -> None:
    if stored.metadata["source"]["digest"] not in _digests(plan):
        raise DatasetError(
            f"{source} has changed since {stored.folder} was built (files were added, removed or "
            f"saved again), or is another source.\n{REBUILD}"
        )
    if plan.catalog.class_ids not in (None, stored.metadata["class_ids"]):
        log.warning("%s has other class ids than %s has now. %s", stored.name, source, REBUILD)


def _digests(plan: Plan) -> Iterator[str]:
    yield plan.source_digest
    # Release 1.0.0 took whole seconds as the time of an archive that was given as a file.
    for entry in plan.entries:
        for blob in entry.image, entry.boxes:
            if isinstance(blob, Member) and blob.file:
                blob.file.mtime = float(int(blob.file.mtime))
    yield dataclasses.replace(plan).source_digest


def require_empty(folder: str) -> None:
    if storage.store(folder).walk(folder):
        workspace.require_replaceable(folder)
        raise DatasetError(f"{folder} holds no whole dataset. {REBUILD}")


def require_deletable(folder: str, given: storage.PathLike | None, data_dir: str) -> None:
    """`tfds build --overwrite` deletes the dataset before it looks at its source, `given`."""
    workspace.require_replaceable(folder)
    source = given and storage.resolved(places.source_path(given, data_dir))
    if source in (storage.resolved(folder), storage.resolved(os.path.dirname(folder))):
        raise DatasetError(f"{folder} is the source itself. Build with another --data_dir.")
    if os.path.islink(folder):
        raise DatasetError(f"{folder} is a link. Use `imagenet-ilsvrc build --overwrite`.")


def refuse_as_source(folder: str, catalog: Catalog) -> None:
    for entries in catalog.splits.values():
        first = storage.resolved(entries[0].image.place()[0]) if entries else ""
        if first.startswith(f"{storage.resolved(folder)}/"):
            raise DatasetError(f"{folder} is the source itself. Give the new dataset a --name.")
