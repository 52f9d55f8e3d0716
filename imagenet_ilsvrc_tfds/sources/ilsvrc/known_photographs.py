"""One photograph of each class is known by its fingerprint. Where it lies shows what a label means.

`recognise` looks at one image, and `judge` weighs all that was found. See docs/content-checks.md.
"""

import dataclasses
import functools
import importlib.resources
import math
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

import numpy as np

from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.errors import counted
from imagenet_ilsvrc_tfds.images import codec, fingerprint
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

# About one ImageNet photograph in a hundred has a twin in another class. This leaves room for luck.
_MOST_TWINS_PER_CONFIRMED = 1 / 15


class _Table(NamedTuple):
    """Each class has two rows: for the whole photograph, and for its central square."""

    wnids: list[str]
    fingerprints: fingerprint.Bits
    coarse: fingerprint.Bits


@functools.cache
def _table() -> _Table:
    file = importlib.resources.files(__package__).joinpath("known_photographs.tsv")
    wnids, packed = [], bytearray()
    for line in file.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            wnid, whole, centre = line.split("\t")
            wnids += [wnid, wnid]
            packed += bytes.fromhex(whole + centre)
    fingerprints = np.frombuffer(packed, np.uint8).reshape(-1, fingerprint.BYTES)
    return _Table(wnids, fingerprints, fingerprint.coarse(fingerprints))


def recognise(pixels: codec.Pixels) -> str | None:
    """The class whose known photograph these RGB or grey pixels show, if they show one."""
    table = _table()
    _, distance = fingerprint.nearest(fingerprint.glance(pixels), table.coarse)
    if distance > fingerprint.GLANCE_MATCH:  # So it is for 98 pictures in 100.
        return None
    bits = fingerprint.of(fingerprint.shrunk(pixels))
    row, distance = fingerprint.nearest(bits, table.fingerprints)
    return table.wnids[row] if distance <= fingerprint.MATCH else None


@dataclasses.dataclass(frozen=True)
class Judgement:
    confirmed: frozenset[str]  # The classes that hold their own photograph.
    contradictions: list[Find]
    twins: list[Find]  # These lie in another class too, but show nothing against the labels.

    @property
    def contradicted(self) -> set[str]:
        return {find.photograph for find in self.contradictions}

    def sentence(self) -> str:
        if not self.confirmed and not self.contradictions:
            return "The labels are unconfirmed: no class was found to hold its known photograph."
        contradicted = f"{len(self.contradicted):,}" if self.contradictions else "none"
        their = "its picture" if len(self.confirmed) == 1 else "their pictures"
        confirmed = counted(len(self.confirmed), "class")
        sentence = f"{confirmed} confirmed by {their}, {contradicted} contradicted."
        if astray := {find.photograph for find in self.twins} - self.confirmed:
            sentence += f" Found only in another class, and taken for twins: {len(astray):,}."
        return sentence

    def as_json(self, images: int) -> dict[str, Any]:
        """`images` is how many were looked at."""
        return {
            "summary": self.sentence(),
            "images": images,
            "confirmed": sorted(self.confirmed),
            "contradicted": [find._asdict() for find in self.contradictions],
            "twins": [find._asdict() for find in self.twins],
        }


def judge(finds: Iterable[Find], searched: Container[str]) -> Judgement:
    """`searched` has the classes of which the copy's every image was looked at.

    Say that the tench's photograph is found among the goldfish. If it is among the tenches too, it
    is one of ImageNet's twins. If the tenches were searched in vain, the labels are wrong. If they
    were not searched, it counts as a twin, unless other finds speak against the labels too.
    """
    finds = _one_for_each_place(finds)
    confirmed = frozenset(find.label for find in finds if find.photograph == find.label)
    elsewhere = [find for find in finds if find.photograph != find.label]
    strays = []
    for find in elsewhere:
        is_label_proved = find.label in confirmed and find.photograph not in searched
        if find.photograph not in confirmed and not is_label_proved:
            strays.append(find)

    photographs = {find.photograph for find in strays}
    labels = {find.label for find in strays}
    are_too_many = len(photographs) > math.ceil(_MOST_TWINS_PER_CONFIRMED * len(confirmed))
    contradictions = []
    for find in strays:
        # In a swap, the goldfish's photograph is astray too.
        is_linked = find.label in photographs or find.photograph in labels
        if find.photograph in searched or is_linked or are_too_many:
            contradictions.append(find)
    return Judgement(confirmed, contradictions, sorted(set(elsewhere) - set(contradictions)))


def _one_for_each_place(finds: Iterable[Find]) -> list[Find]:
    """A photograph that lies in a class twice shows no more than one that lies there once."""
    firsts: dict[tuple[str, str], Find] = {}
    for find in sorted(finds):
        firsts.setdefault((find.photograph, find.label), find)
    return list(firsts.values())


def describe(find: Find) -> str:
    """Such as `n01443537 (goldfish) holds the photograph of n01440764 (tench): a.JPEG`."""
    return f"{_titled(find.label)} holds the photograph of {_titled(find.photograph)}: {find.image}"


def _titled(wnid: str) -> str:
    about = facts.classes().get(wnid)
    return f"{wnid} ({about.name.partition(',')[0]})" if about else wnid
