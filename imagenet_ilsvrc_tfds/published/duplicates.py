"""Images that occur twice, in one dataset or two: with the same pixels, or as near copies."""

import collections
import functools
import itertools
import logging
import math
import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
import numpy.typing as npt
import xxhash

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile, OptionError
from imagenet_ilsvrc_tfds.images import codec, fingerprint, similar
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Span, each_shard, map_shards

log = logging.getLogger(__name__)

_COPY = re.compile(r"#\d+$").search
_CENTRAL_CROPS = {"adm", "center"}
_LARGEST_WITH_ALL_PAIRS = 10  # In a larger group, each image is paired with the first alone.

Image = dict[str, Any]  # As the result describes it.


class Seen(NamedTuple):
    """A span's images, packed. All of ImageNet takes 60 MB, and its fingerprints 85 MB."""

    names: str  # One a line.
    labels: npt.NDArray[np.int32]
    places: npt.NDArray[np.int32]  # In the split.
    digests: bytes
    fingerprints: fingerprint.Bits  # With `near`, each image's own and its mirror image's.
    is_blank: npt.NDArray[np.bool_]  # With `near`.


@checks_options
def find_duplicates(
    dataset: DatasetLike,
    other: "DatasetLike | None" = None,
    *,
    data_dir: storage.PathLike | None = None,
    near: Annotated[bool, Option("find resized, recompressed and mirrored copies too")] = False,
    workers: Workers = None,
) -> dict[str, Any]:
    """Returns the findings as plain data. See docs/content-checks.md.

    `groups` has each set of twins, `counts` sums them up by split, and `exclude` names the
    training images that have a twin in a split for evaluation.
    """
    datasets = [Dataset(given, data_dir) for given in (dataset, other) if given is not None]
    for each in datasets:
        each.require_images()
    titles = _titles(datasets)
    if not near and len(_values_of("resize", datasets)) > 1:
        log.warning("The two were built with another `resize`. Only --near finds shrunk twins.")
    spans, seen = _look_at_all(datasets, near, workers)

    by_folder = {stored.folder: stored for stored in datasets}
    images = collections.defaultdict(list)
    fingerprints = collections.defaultdict(list)
    for span, some, numbers in zip(spans, seen, repeated(seen, near), strict=True):
        class_names, names = by_folder[span.folder].class_names, some.names.split("\n")
        for row, number in numbers:
            label = some.labels[row]
            image = {
                "dataset": titles[span.folder],
                "split": span.split,
                "index": int(some.places[row]),
                "name": names[row],
                "label": None if label == NO_CLASS else class_names[label],
            }
            images[number].append(image)
            if near:
                fingerprints[number].append(some.fingerprints[row].tobytes())

    groups = []
    for number, twins in images.items():
        labels = {image["label"] for image in twins} - {None}
        groups.append({"images": twins, "labels_differ": len(labels) > 1})
        if near:
            groups[-1]["pairs"] = _pairs(fingerprints.pop(number))
    trained_on = datasets[0] if "train" in datasets[0].sizes else datasets[-1]
    result = {
        "datasets": {title: folder for folder, title in titles.items()},
        "images": sum(len(some.labels) for some in seen),
        "counts": _counts(list(images.values())),
        "exclude": _leaks(list(images.values()), titles[trained_on.folder]),
        "groups": groups,
    }
    if near:
        result["blank"] = sum(int(some.is_blank.sum()) for some in seen)
    return result


def _titles(datasets: list[Dataset]) -> dict[str, str]:
    """What the result calls each dataset, by its folder: its name, unless both have the same."""
    if len({stored.folder for stored in datasets}) < len(datasets):
        raise OptionError(f"Both datasets are {datasets[0].folder}. Give it once.")
    are_namesakes = len({stored.name for stored in datasets}) < len(datasets)
    return {stored.folder: stored.folder if are_namesakes else stored.name for stored in datasets}


def _values_of(option: str, datasets: list[Dataset]) -> set[Any]:
    return {stored.metadata["options"].get(option) for stored in datasets}


def _look_at_all(
    datasets: list[Dataset], near: bool, workers: int | None
) -> tuple[list[Span], list[Seen]]:
    splits, with_copies = list[Span](), set[str]()
    for stored in datasets:
        stored.require_shards()
        splits += stored.splits.values()
        if stored.metadata["options"].get("copies", 1) > 1:
            with_copies.add(stored.folder)
    # If one dataset was cropped, the central square is all that it shares with the other.
    only_centre = bool(_values_of("crop", datasets) & _CENTRAL_CROPS)
    look = functools.partial(_look, with_copies, near, only_centre)
    spans = _for_all_cores(splits, workers)
    return spans, map_shards(look, spans, "Comparing", workers=workers, decodes=True)


def _for_all_cores(splits: list[Span], workers: int | None) -> list[Span]:
    """At least 16 spans for each worker, so that no core waits long for the last one."""
    count = 16 * (workers or parallel.cores())
    return each_shard(splits, math.ceil(sum(map(len, splits)) / count))


def _look(
    with_copies: set[str], near: bool, only_centre: bool, span: Span, tick: parallel.Tick
) -> Seen:
    names, labels, places, digests, fingerprints, is_blank = [], [], [], [], [], []
    for place, record in enumerate(span.records(), span.places.start):
        tick(1)
        if span.folder in with_copies and _COPY(record.name):
            continue
        try:
            with codec.decoded(record.image) as pixels:
                # With 128 bits, chance collisions are out of reach.
                digests.append(xxhash.xxh3_128_digest(pixels.data, seed=pixels.shape[1]))
                if near:
                    compared = fingerprint.central_square(pixels) if only_centre else pixels
                    small = fingerprint.shrunk(compared)
                    fingerprints.append([fingerprint.of(small), fingerprint.of(small[:, ::-1])])
                    is_blank.append(fingerprint.is_blank(small))
        except BadFile as error:
            problem = f"{record.name} does not decode: {error.reason}"
            raise BadFile(problem, span.folder) from None
        names.append(record.name)
        labels.append(NO_CLASS if record.label is None else record.label)
        places.append(place)
    return Seen(
        "\n".join(names),
        np.array(labels, np.int32),
        np.array(places, np.int32),
        b"".join(digests),
        np.array(fingerprints, np.uint8).reshape(-1, 2, fingerprint.BYTES),
        np.array(is_blank, np.bool_),
    )


def repeated(seen: list[Seen], near: bool) -> Iterator[list[tuple[int, int]]]:
    """For each span: the row of each image that has a twin, and a number for its group."""
    digests = np.frombuffer(b"".join(some.digests for some in seen), "V16")
    groups = np.unique(digests, return_inverse=True)[1]
    if near:
        images = np.flatnonzero(~np.concatenate([some.is_blank for some in seen]))
        both_ways = np.concatenate([some.fingerprints[~some.is_blank] for some in seen])
        groups = similar.merge(groups, images.repeat(2), both_ways.reshape(-1, fingerprint.BYTES))
    sizes = np.bincount(groups)
    ends = np.cumsum([len(some.labels) for some in seen])
    for own in np.split(groups, ends[:-1]):
        rows = np.flatnonzero(sizes[own] > 1)
        yield list(zip(rows.tolist(), own[rows].tolist(), strict=True))


def _pairs(fingerprints: list[bytes]) -> list[dict[str, Any]]:
    """The distances within a group, whose images each have their own and their mirror image's."""
    count = len(fingerprints)
    bits = np.frombuffer(b"".join(fingerprints), np.uint8).reshape(count, 2, fingerprint.BYTES)
    pairs = []
    for first in range(count - 1 if count <= _LARGEST_WITH_ALL_PAIRS else 1):
        later = bits[first + 1 :]
        straight = fingerprint.distances(bits[first], later).min(axis=1).tolist()
        mirrored = fingerprint.distances(bits[first, ::-1], later).min(axis=1).tolist()
        for second, (one, other) in enumerate(zip(straight, mirrored, strict=True), first + 1):
            distance, is_mirrored = min(one, other), other < one
            pairs.append({"images": [first, second], "distance": distance, "mirrored": is_mirrored})
    return pairs


def _leaks(groups: list[list[Image]], trained_on: str) -> list[str]:
    """The names of that dataset's training images which have a twin outside any train split."""
    names = []
    for images in groups:
        if any(image["split"] != "train" for image in images):
            for image in images:
                if image["dataset"] == trained_on and image["split"] == "train":
                    names.append(image["name"])
    return sorted(names)


def _counts(groups: list[list[Image]]) -> list[dict[str, Any]]:
    """For each two splits, or one with itself: how many images of one have a twin in the other."""
    counts: collections.Counter[tuple[str, str, str, str]] = collections.Counter()
    for images in groups:
        sizes = collections.Counter((image["dataset"], image["split"]) for image in images)
        for here, there in itertools.product(sizes, repeat=2):
            if here != there or sizes[here] > 1:
                counts[*here, *there] += sizes[here]
    keys = "dataset", "split", "twin_dataset", "twin_split"
    return [dict(zip(keys, pair, strict=True), images=n) for pair, n in sorted(counts.items())]
