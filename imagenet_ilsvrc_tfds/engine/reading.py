"""Fetching entries' files: each by its offset, or the source's files once, front to back."""

import array
import collections
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.engine.catalog import Entry
from imagenet_ilsvrc_tfds.files import sequential
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, PackedBlob

Indices = npt.NDArray[np.intp]
# A cold disk is asked for this many images ahead, so that the core need not wait for it.
_AHEAD = 8
_WORTH_ASKING_BYTES = 16 << 10


def announced(entries: Sequence[Entry]) -> Iterator[Entry]:
    """The same entries, in any order, while the disk is at work on the next few."""
    for index, entry in enumerate(entries, _AHEAD):
        if index < len(entries) and (coming := entries[index].image).size >= _WORTH_ASKING_BYTES:
            coming.announce()
        yield entry


def order(entries: Sequence[Entry]) -> Indices:
    """Sorted one holder at a time: a key for every entry at once would take 200 MB."""
    holders: dict[str, array.array[int]] = collections.defaultdict(lambda: array.array("q"))
    for index, entry in enumerate(entries):
        holders[_place(entry.image)[0]].append(index)
    indices = (
        index
        for holder in sorted(holders)
        for index in sorted(holders[holder], key=lambda index: _place(entries[index].image)[1])
    )
    return np.fromiter(indices, np.intp, len(entries))


def _place(blob: Blob) -> tuple[str, str | int]:
    return (blob.folder, blob.name) if isinstance(blob, FileBlob) else blob.place()


def cut(entries: Sequence[Entry], weights: npt.NDArray[np.float64]) -> list[range]:
    """Spans that weigh about 1 each, or more where reading cannot begin in between."""
    edges = [0]
    totals = np.cumsum(weights)
    while edges[-1] < len(entries):
        start = edges[-1]
        stop = int(np.searchsorted(totals, totals[start] - weights[start] + 1)) + 1
        while stop < len(entries) and _run(entries[stop].image) == _run(entries[stop - 1].image):
            stop += 1
        edges.append(min(stop, len(entries)))
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def _run(blob: Blob) -> tuple[object, ...]:
    if isinstance(blob, PackedBlob):
        return id(blob.container), blob.container.run(blob.position)
    return (id(blob),)  # An image stays with its augmented copies.


def loaded(entries: Sequence[Entry]) -> Iterator[Entry]:
    """The same entries, with their files in memory. Those of one image must be neighbours."""
    files = {id(e.boxes): e.boxes for e in entries if isinstance(e.boxes, Blob)}
    far = sorted((b for b in files.values() if not b.seeks_cheaply), key=lambda b: b.place())
    boxes = dict(zip(map(id, far), sequential.loaded(far, limits.ANNOTATION_BYTES), strict=True))
    alike = [list(some) for _, some in itertools.groupby(entries, lambda e: id(e.image))]
    images = sequential.loaded([some[0].image for some in alike], limits.IMAGE_BYTES)
    for some, image in zip(alike, images, strict=True):
        for entry in some:
            own_boxes = boxes.get(id(entry.boxes), entry.boxes)
            yield Entry(entry.name, entry.label, image, own_boxes, entry.copy)
