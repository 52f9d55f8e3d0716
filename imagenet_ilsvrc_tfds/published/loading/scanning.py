"""The index of a split that an earlier release stored without one.

The shards are scanned once, and the result is kept in the user's cache folder, so the dataset's own
folder may be read-only. The file is named after the shards' digests. So it also serves a copy or
an alias of the dataset, and never a dataset that was built again with other records.
"""

import contextlib
import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

import filelock

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.published import shards
from imagenet_ilsvrc_tfds.records import index

log = logging.getLogger(__name__)


class Scan(NamedTuple):
    indexes: list[str]  # Of each shard, as a manifest would have them.
    file: Path | None  # None if it could not be kept.


def digest(split: shards.Span) -> str:
    """Changes with any record of the split."""
    digests = [shard.summary.digest for shard in split.shards]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def scan(split: shards.Span) -> Scan:
    """Of the eight processes of a trainer, one scans, and seven wait for its file."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    file = Path(cache, "imagenet-ilsvrc-tfds", "indexes", digest(split))
    if kept := _read(file, split):
        return Scan(kept, file)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):  # Then each process scans.
            file.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(f"{file}.lock"))
        if kept := _read(file, split):
            return Scan(kept, file)
        log.warning("%s has no index, so its %s split is scanned.", split.folder, split.split)
        indexes = shards.map_shards(_scan_shard, split.by_shard(), "Indexing")
        try:
            storage.write(str(file), "\n".join(indexes).encode())
        except OSError as error:
            log.warning(
                "The next run will scan it again, as %s cannot be written (%s). "
                "Set XDG_CACHE_HOME to a folder that can.",
                file.parent,
                error.strerror,
            )
            return Scan(indexes, None)
    return Scan(indexes, file)


def _read(file: Path, split: shards.Span) -> list[str] | None:
    """None if the file is absent or damaged."""
    try:
        indexes = file.read_text().split("\n")
        for packed, shard in zip(indexes, split.shards, strict=True):
            index.unpack(packed, shard.summary.records)
    except (OSError, ValueError, BadFile):
        return None
    return indexes


def _scan_shard(span: shards.Span, tick: parallel.Tick) -> str:
    (shard,), indexer = span.shards, index.Indexer()
    for features, image in shards.small_features(["label"], span, tick):
        _, record_length = image.details
        labels = features.get("label", [])
        has_class = len(labels) == 1 and isinstance(labels[0], int)
        indexer.note(record_length, labels[0] if has_class else None)
    if (len(indexer.lengths), sum(indexer.lengths)) != (len(span), shard.summary.payload):
        raise BadFile("records are missing or changed; verify the dataset", span.path(shard))
    return indexer.packed()
