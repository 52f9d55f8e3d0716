"""Identical files in two splits or two classes: a leak, or a label that contradicts another."""

import collections
import contextlib
import hashlib
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping

from imagenet_ilsvrc_tfds import limits, parallel, storage
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import zips
from imagenet_ilsvrc_tfds.files.blobs import Blob, FileBlob, Member
from imagenet_ilsvrc_tfds.sources import pictures

Images = list[tuple[str, Entry]]  # Each with its split.


def find(splits: Mapping[str, Entries], excluded: Container[str], threads: int) -> Iterator[Note]:
    """Only files that agree in their size, and then in a sample, are read in full."""
    images = []
    for split, entries in splits.items():
        for entry in entries:
            if entry.name not in excluded and 0 < entry.image.size <= limits.IMAGE_BYTES:
                images.append((split, entry))
    images = _conflicting(images, (entry.image.size for _, entry in images))
    images = _conflicting(images, parallel.imap(_sample, (e.image for _, e in images), threads))
    digests = {}
    for name, blob in pictures.fetched({e.name: e.image for _, e in images}, limits.IMAGE_BYTES):
        with contextlib.suppress(BadFile):  # The build will say why.
            digests[name] = hashlib.sha256(blob.read(limits.IMAGE_BYTES)).digest()
    firsts: dict[Hashable, tuple[str, Entry]] = {}
    for split, entry in sorted(images, key=lambda image: (SPLITS.index(image[0]), image[1].name)):
        home, first = firsts.setdefault(digests.get(entry.name, entry.name), (split, entry))
        facts = []
        if split != home:
            facts.append(f"in {home}, and this is in {split}")
        if entry.label != first.label:
            facts.append("of another class")
        if facts:
            reason = f"the same file as {first.name}, which is {'; it is '.join(facts)}"
            yield Note("suspect", entry.name, reason)


def _conflicting(images: Images, keys: Iterable[Hashable]) -> Images:
    """Those that share a key with one of another split or class."""
    groups = collections.defaultdict(list)
    for image, key in zip(images, keys, strict=True):
        groups[key].append(image)
    found = []
    for group in groups.values():
        places = {(split, entry.label) for split, entry in group}
        if len(places) > 1:
            found += group
    return found


def _sample(blob: Blob) -> tuple[int, int]:
    """Among many photographs, most share their size with another."""
    if isinstance(blob, Member) and isinstance(blob.container, zips.Zip):
        return blob.size, zips.crc(blob)
    if isinstance(blob, FileBlob) or (isinstance(blob, Member) and blob.seeks_cheaply):
        (path, start), half = blob.place(), blob.size // 2
        with contextlib.suppress(OSError):
            return blob.size, hash(storage.read_range(path, start + half, min(half, 1024)))
    return blob.size, 0
