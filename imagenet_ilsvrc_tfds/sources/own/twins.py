"""Identical files in two splits or two classes: a leak, or a label that contradicts another."""

import collections
import contextlib
import hashlib
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import NamedTuple

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Entry, Note
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import storage, zips
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, Member
from imagenet_ilsvrc_tfds.sources import pictures

_GLIMPSE_BYTES = 1024


class _Image(NamedTuple):
    split: str
    entry: Entry


def find(splits: Mapping[str, list[Entry]], excluded: Container[str], threads: int) -> list[Note]:
    """Only files that agree in their size, and then in a glimpse, are read in full."""
    images = [
        _Image(split, entry)
        for split, entries in splits.items()
        for entry in entries
        if 0 < entry.image.size <= limits.IMAGE_BYTES and entry.name not in excluded
    ]
    images = _flat(_at_odds(images, (image.entry.image.size for image in images)))
    glimpses = parallel.imap(_glimpse, (image.entry.image for image in images), threads)
    images = _flat(_at_odds(images, glimpses))

    digests = {}
    blobs = {image.entry.name: image.entry.image for image in images}
    for name, blob in pictures.fetched(blobs, limits.IMAGE_BYTES):
        with contextlib.suppress(BadFile):  # The build will say why.
            digests[name] = hashlib.sha256(blob.read(limits.IMAGE_BYTES)).digest()
    groups = _at_odds(images, (digests.get(i.entry.name, i.entry.name) for i in images))
    return [note for group in groups for note in _notes(group)]


def _at_odds(images: list[_Image], keys: Iterable[Hashable]) -> list[list[_Image]]:
    """The groups that share a key, but not a split and a class."""
    groups = collections.defaultdict(list)
    for image, key in zip(images, keys, strict=True):
        groups[key].append(image)
    return [g for g in groups.values() if len({(i.split, i.entry.label) for i in g}) > 1]


def _flat(groups: list[list[_Image]]) -> list[_Image]:
    return [image for group in groups for image in group]


def _glimpse(blob: Blob) -> tuple[int, int]:
    """Among many photographs, most share their size with another."""
    if isinstance(blob, Member) and isinstance(blob.container, zips.Zip):
        return blob.size, zips.crc(blob)
    if isinstance(blob, FileBlob) or (isinstance(blob, Member) and blob.seeks_cheaply):
        path, start = blob.place()
        half = blob.size // 2
        with contextlib.suppress(OSError):
            return blob.size, hash(
                storage.read_range(path, start + half, min(half, _GLIMPSE_BYTES))
            )
    return blob.size, 0


def _notes(group: list[_Image]) -> Iterable[Note]:
    first, *others = sorted(group, key=lambda i: (SPLITS.index(i.split), i.entry.name))
    for split, entry in others:
        odds = [f"in {first.split}, and this is in {split}"] if split != first.split else []
        odds += ["of another class"] if entry.label != first.entry.label else []
        if odds:
            reason = f"the same file as {first.entry.name}, which is {'; it is '.join(odds)}"
            yield Note("suspect", entry.name, reason)
