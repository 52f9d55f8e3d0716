"""Groups of matching fingerprints among millions, by locality-sensitive hashing.

Each round sorts the fingerprints by 26 of their bits, chosen at random, and compares only those
that agree in all 26. Two unrelated pictures do so once in 67 million rounds. Two at the greatest
matching distance, 32, do so once in 39, so 400 rounds miss 3 such pairs in 100,000. At a distance
of 24 they miss one in a million million.

The time is that of 400 sorts. A thousand copies of one picture are not compared pair by pair,
since those that are in one group already are passed over.
"""

import contextlib

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.images import fingerprint

Indices = npt.NDArray[np.intp]

_ROUNDS = 400
_SAMPLED_BITS = 26
_COMPARED_AT_ONCE = 1 << 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it carries every bit into the high ones.


def merge(groups: Indices, images: Indices, fingerprints: fingerprint.Bits) -> Indices:
    """Returns the groups, with those merged that have matching fingerprints.

    Image `i` is in the group `groups[i]`, which is a number below `len(groups)`. Fingerprint `k` is
    of the image `images[k]`, so an image may have several, or none.
    """
    random = np.random.default_rng(0)
    with contextlib.closing(parallel.Progress("Searching", _ROUNDS, " rounds")) as progress:
        for done in range(_ROUNDS):
            progress.show(done)
            rows, buckets = _collisions(fingerprints, random)
            while len(rows):
                rows, buckets = _in_mixed_buckets(rows, buckets, groups[images[rows]])
                firsts, rows, buckets = _without_firsts(rows, buckets)
                are_apart = groups[images[firsts]] != groups[images[rows]]
                some, others = _matching(fingerprints, firsts[are_apart], rows[are_apart])
                if len(some):
                    groups = _joined(groups, images[some], images[others])
    return groups


def _collisions(
    fingerprints: fingerprint.Bits, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """The rows that agree with another in one choice of bits, and each one's bucket."""
    words = fingerprints.view(np.uint64)
    # No two of the bits have the same place in their words, so that one word can hold them all.
    masks = np.zeros(words.shape[1], np.uint64)
    for place in random.choice(64, _SAMPLED_BITS, replace=False):
        masks[random.integers(len(masks))] |= np.uint64(1 << int(place))
    keys = np.zeros(len(words), np.uint64)
    for column, mask in enumerate(masks):
        keys |= words[:, column] & mask

    # With the row in the low bits of its key, a plain sort does the work of a far slower argsort.
    row_bits = np.uint64(len(words).bit_length())
    keys *= _MIXER
    keys >>= row_bits
    keys <<= row_bits
    keys |= np.arange(len(words), dtype=np.uint64)
    keys.sort()

    buckets = keys >> row_bits
    is_shared = np.zeros(len(keys), np.bool_)
    is_shared[1:] = buckets[1:] == buckets[:-1]
    is_shared[:-1] |= is_shared[1:].copy()
    keys, buckets = keys[is_shared], buckets[is_shared]
    return (keys - (buckets << row_bits)).astype(np.intp), buckets.astype(np.intp)


def _in_mixed_buckets(rows: Indices, buckets: Indices, groups: Indices) -> tuple[Indices, Indices]:
    """The rows of the buckets that hold more than one group. `groups` has each row's.

    A bucket's smallest group comes first. So one stranger among a thousand copies is compared with
    each of them, and then the bucket is done.
    """
    starts = np.flatnonzero(np.diff(buckets, prepend=-1))
    is_mixed = np.minimum.reduceat(groups, starts) != np.maximum.reduceat(groups, starts)
    kept = np.repeat(is_mixed, np.diff(starts, append=len(rows)))
    rows, buckets = rows[kept], buckets[kept]
    _, places, sizes = np.unique(groups[kept], return_inverse=True, return_counts=True)
    order = np.lexsort((sizes[places], buckets))
    return rows[order], buckets[order]


def _without_firsts(rows: Indices, buckets: Indices) -> tuple[Indices, Indices, Indices]:
    """Takes each bucket's first row out. For each other row: that first, itself, and its bucket."""
    is_first = np.diff(buckets, prepend=-1) != 0
    firsts = rows[is_first][np.cumsum(is_first) - 1]
    return firsts[~is_first], rows[~is_first], buckets[~is_first]


def _matching(
    fingerprints: fingerprint.Bits, some: Indices, others: Indices
) -> tuple[Indices, Indices]:
    """Those of the pairs of rows whose fingerprints match."""
    matches = np.zeros(len(some), np.bool_)
    for start in range(0, len(some), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        distances = fingerprint.distances(fingerprints[some[part]], fingerprints[others[part]])
        matches[part] = distances <= fingerprint.MATCH
    return some[matches], others[matches]


def _joined(groups: Indices, some: Indices, others: Indices) -> Indices:
    """The groups, after each image of `some` has joined its partner in `others`."""
    from scipy import sparse
    from scipy.sparse import csgraph

    links = np.ones(len(some), np.bool_), (groups[some], groups[others])
    graph = sparse.coo_array(links, shape=(len(groups), len(groups)))
    _, new_numbers = csgraph.connected_components(graph, directed=False)
    return np.asarray(new_numbers[groups], np.intp)
