"""Images with the same decoded pixels, in one dataset or two."""

import collections
import functools
import itertools
import logging
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import xxhash

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile, OptionError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.options import Workers, checks_options
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Span, each_shard, map_shards

log = logging.getLogger(__name__)

_SPANS_PER_WORKER = 16  # So that no core waits long for the last one.
_COPY = re.compile(r"#\d+$").search


class _Seen(NamedTuple):
    """A span's images, packed: all of ImageNet takes 55 MB."""

    digests: bytes
    labels: npt.NDArray[np.int32]
    names: str  # One a line.


@checks_options
def find_duplicates(
    dataset: DatasetLike,
    other: "DatasetLike | None" = None,
    *,
    data_dir: storage.PathLike | None = None,
    workers: Workers = None,
) -> dict[str, Any]:
    """Returns the findings as plain data. See docs/papers.md.

    `groups` has each set of identical images, `counts` sums them up by split, and `exclude` names
    the training images that have a twin in a split for evaluation.
    """
    datasets = [Dataset(given, data_dir) for given in (dataset, other) if given is not None]
    first, last = datasets[0], datasets[-1]
    if other is not None and first.folder == last.folder:
        raise OptionError(f"Both datasets are {first.folder}. Give it once.")
    if first.metadata["options"]["resize"] != last.metadata["options"]["resize"]:
        log.warning("The two were built with another `resize`: shrunk twins will not be found.")
    namesakes = other is not None and first.name == last.name
    titles = {stored: stored.folder if namesakes else stored.name for stored in datasets}

    by_folder = {stored.folder: stored for stored in datasets}
    spans, seen = _digest_all(datasets, workers)
    twins: dict[int, list[dict[str, Any]]] = collections.defaultdict(list)
    for group, index, name, label in _repeated(seen):
        stored, split = by_folder[spans[index].folder], spans[index].split
        twins[group].append(
            {
                "dataset": titles[stored],
                "split": split,
                "name": name,
                "label": None if label == NO_CLASS else stored.class_names[label],
            }
        )
    trained_on = titles[first if "train" in first.sizes else last]
    groups, leaks = [], []
    for images in twins.values():
        labels = {image["label"] for image in images} - {None}
        groups.append({"images": images, "labels_differ": len(labels) > 1})
        if any(image["split"] != "train" for image in images):
            leaks += [
                i["name"] for i in images if (i["dataset"], i["split"]) == (trained_on, "train")
            ]
    return {
        "images": sum(len(some.labels) for some in seen),
        "counts": _counts(list(twins.values())),
        "exclude": sorted(leaks),
        "groups": groups,
    }


def _digest_all(datasets: list[Dataset], workers: int | None) -> tuple[list[Span], list[_Seen]]:
    splits, with_copies = list[Span](), set[str]()
    for stored in datasets:
        stored.require_shards()
        splits += stored.splits.values()
        if stored.metadata["options"].get("copies", 1) > 1:
            with_copies.add(stored.folder)
    most = math.ceil(sum(map(len, splits)) / ((workers or parallel.cores()) * _SPANS_PER_WORKER))
    spans, digest = each_shard(splits, most), functools.partial(_digest, with_copies)
    return spans, map_shards(digest, spans, "Comparing", workers=workers, decodes=True)


def _digest(with_copies: set[str], span: Span, tick: parallel.Tick) -> _Seen:
    """XXH3 of 128 bits: chance collisions are out of reach, at a small part of a decode's cost."""
    digests, labels, names = [], [], []
    for record in span.records():
        tick(1)
        if span.folder in with_copies and _COPY(record.name):
            continue
        try:
            with codec.decoded(record.image) as pixels:
                digests.append(xxhash.xxh3_128_digest(pixels.data, seed=pixels.shape[1]))
        except BadFile as error:
            problem = f"{record.name} does not decode: {error.reason}"
            raise BadFile(problem, span.folder) from None
        labels.append(NO_CLASS if record.label is None else record.label)
        names.append(record.name)
    return _Seen(b"".join(digests), np.array(labels, np.int32), "\n".join(names))


def _repeated(seen: list[_Seen]) -> Iterator[tuple[int, int, str, int]]:
    """The group, span, name and label of each image whose digest occurs again."""
    digests = np.frombuffer(b"".join(some.digests for some in seen), "V16")
    _, groups, sizes = np.unique(digests, return_inverse=True, return_counts=True)
    ends = np.cumsum([len(some.labels) for some in seen])
    for index, (some, own) in enumerate(zip(seen, np.split(groups, ends[:-1]), strict=True)):
        names = some.names.split("\n")
        for row in np.flatnonzero(sizes[own] > 1):
            yield int(own[row]), index, names[row], int(some.labels[row])


def _counts(groups: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """For each two splits, or one with itself: how many images of one have a twin in the other."""
    counts: collections.Counter[tuple[str, str, str, str]] = collections.Counter()
    for images in groups:
        sizes = collections.Counter((image["dataset"], image["split"]) for image in images)
        for here, there in itertools.product(sizes, repeat=2):
            if here != there or sizes[here] > 1:
                counts[*here, *there] += sizes[here]
    keys = "dataset", "split", "twin_dataset", "twin_split"
    return [dict(zip(keys, pair, strict=True), images=n) for pair, n in sorted(counts.items())]
