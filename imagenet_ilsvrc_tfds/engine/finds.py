"""Looking for known pictures among some of the images, while their records are made.

A source that cannot vouch for its labels brings a `Search`. The plan marks the entries to look at,
a worker looks at each when it has read it, and the finds travel in the journal like the sums.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from imagenet_ilsvrc_tfds.images.codec import Pixels


class Find(NamedTuple):
    """A known picture, found in a source or a dataset."""

    photograph: str  # The class that it is known to show.
    label: str  # The class that it was found in.
    image: str  # Its name there.


class Findings(NamedTuple):
    """The result of a search that has ended."""

    images: int  # How many were looked at.
    finds: Collection[Find]


class Search(Protocol):
    """It is plain data, like the recipe with which it goes to the workers."""

    @property
    def splits(self) -> Collection[str]:
        """Those in which the pictures can be."""

    @property
    def most_images(self) -> int | None:
        """How many are enough to look at. None asks for all."""

    def recognise(self, pixels: Pixels) -> str | None:
        """The class of the known picture that these pixels show, if they show one."""

    def stop_if_decided(self, finds: Collection[Find]) -> None:
        """Raises if these show the labels to be wrong, whatever else will be found."""

    def require_agreement(self, findings: Findings) -> None:
        """Raises if they contradict the labels."""


class Watch:
    """Collects finds as they come, and raises as soon as they are enough to stop for."""

    def __init__(self, search: Search | None) -> None:
        self._search = search
        self._finds: dict[tuple[str, str], Find] = {}

    def add(self, finds: Iterable[Find]) -> None:
        before = len(self._finds)
        for find in finds:
            self._finds.setdefault((find.photograph, find.label), find)
        if self._search and len(self._finds) > before:
            self._search.stop_if_decided(self.finds)

    @property
    def finds(self) -> Collection[Find]:
        return self._finds.values()
