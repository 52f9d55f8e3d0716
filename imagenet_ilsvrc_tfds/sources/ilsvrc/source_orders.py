"""The ways in which people number ILSVRC's classes. `--source-labels` names one."""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts


class Order(NamedTuple):
    about: str
    first: int = 0  # The number of the first class.
    # How a readable name is spelt for sorting. Such orders differ in as few as 8 classes.
    spelling: Callable[[str], str] | None = None


def _short(name: str) -> str:
    return name.partition(",")[0]


def _folder(name: str) -> str:
    return _short(name).replace(" ", "_")


def _alphabetical(name: str, example: str, spelling: Callable[[str], str]) -> dict[str, Order]:
    about = f'sorted readable names such as "{example}"'
    return {
        name: Order(f"{about}, capitals first", 0, spelling),
        f"{name}-caseless": Order(f"{about}, in any case", 0, lambda n: spelling(n).lower()),
    }


ORDERS = {
    "wnid": Order("sorted WNIDs"),
    "wnid-from-1": Order("sorted WNIDs, with numbers from 1", first=1),
    "wnid-as-text": Order("the folders 0 to 999 of sorted WNIDs, sorted as text: 0, 1, 10, 100"),
    "devkit": Order("the devkit's order"),
    "devkit-from-1": Order("the devkit's order, with numbers from 1", first=1),
    **_alphabetical("names", "kit fox, Vulpes macrotis", str),
    **_alphabetical("short-names", "kit fox", _short),
    **_alphabetical("folder-names", "kit_fox", _folder),
}


@functools.cache
def classes(name: str) -> tuple[str, ...]:
    """The WNID that each number stands for, from 0.

    Where the numbers run from 1 to 1,000, a 0 is the last class again, as a remainder leaves it.
    """
    order, readable = ORDERS[name], facts.readable_names()
    wnids = list(readable if name.startswith("devkit") else facts.official_wnids())
    if name == "wnid-as-text":  # As ImageFolder numbers such folders.
        wnids = [wnids[number] for number in sorted(range(len(wnids)), key=str)]
    if spelling := order.spelling:
        wnids.sort(key=lambda wnid: spelling(readable[wnid]))
    return (wnids[-1], *wnids) if order.first else tuple(wnids)


def best_fits(seen: Collection[tuple[int, str]]) -> tuple[list[str], int]:
    """The orders that agree with most of these numbers and classes, and with how many."""
    scores = {}
    for name in ORDERS:
        scores[name] = len(set(enumerate(classes(name))).intersection(seen))
    best = max(scores.values())
    return [name for name, score in scores.items() if score == best], best
