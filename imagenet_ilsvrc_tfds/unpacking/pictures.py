"""The check of labels by the pictures, for a source that has lost its file names.

It runs before anything is written, so the few images that it looks at are read twice.
"""

import contextlib
import functools
import math

import numpy as np

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine import source_order
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Indices
from imagenet_ilsvrc_tfds.engine.finds import Find, Findings, Search, Watch
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import loading
from imagenet_ilsvrc_tfds.images import fingerprint

_IMAGES_PER_RUN = 256
_RUNS_AT_ONCE = 128  # After so many, the finds may be enough to stop for.


def check(catalog: Catalog, search: Search, pool: parallel.Pool) -> Findings:
    """Raises if the pictures contradict the labels."""
    entries = Entries.joined(some for name, some in catalog.splits.items() if name in search.splits)
    runs, watch = _runs(entries, search.most_images), Watch(search)
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        tasks = [entries[rows] for rows in runs[start : start + _RUNS_AT_ONCE]]
        images, size = sum(map(len, tasks)), sum(int(task.columns.size.sum()) for task in tasks)
        for finds in pool.run(
            functools.partial(_look_at, search),
            tasks,
            parallel.Progress("Checking the labels", images),
            seconds=parallel.seconds(images, size, decodes=True),
        ):
            watch.add(finds)
    findings = Findings(sum(map(len, runs)), watch.finds)
    search.require_agreement(findings)
    return findings


def _runs(entries: Entries, most_images: int | None) -> list[Indices]:
    """Neighbours in the source. They are spread over it, as it may be sorted by class."""
    if not entries:
        return []
    order = source_order.rows(entries)
    seconds = np.ones(len(order))
    runs = source_order.divide(entries, order, seconds, math.ceil(len(order) / _IMAGES_PER_RUN))
    if most_images is None or len(order) <= most_images:
        return runs
    # A gzip stream is one run, however long, so the runs are cut short too.
    count = math.ceil(len(runs) * most_images / len(order))
    chosen = np.linspace(0, len(runs) - 1, count).astype(int)
    return [runs[index][: math.ceil(most_images / count)] for index in chosen]


def _look_at(search: Search, entries: Entries, tick: parallel.Tick) -> list[Find]:
    listed, finds = list(entries), []
    blobs = loading.loaded([entry.image for entry in listed], limits.IMAGE_BYTES)
    for entry, blob in zip(listed, blobs, strict=True):
        with contextlib.suppress(BadFile):  # It shows nothing, for or against.
            if photograph := search.recognise(fingerprint.decode(blob.read(limits.IMAGE_BYTES))):
                finds.append(Find(photograph, str(entry.label), entry.name))
        tick(1)
    return finds
