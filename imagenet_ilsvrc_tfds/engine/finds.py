"""Looking for known pictures among the images, while their records are made."""

from typing import NamedTuple


class Find(NamedTuple):
    """A known picture, found in a source or a dataset."""

    photograph: str  # The class that it is known to show.
    label: str  # The class that it was found in.
    image: str  # Its name there.
