"""Behaving well under `tfds build`, which has no place for a builder's messages."""

import contextlib
import sys
import traceback
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError, explained


def is_calling(function: str | None = None) -> bool:
    return any(
        frame.f_globals.get("__name__") == "tensorflow_datasets.scripts.cli.build"
        and function in (None, frame.f_code.co_name)
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    """`tfds build` catches nothing, so a user's mistake must end it here."""
    try:
        yield
    except (DatasetError, OSError) as error:
        if is_calling():
            raise SystemExit(f"error: {explained(error)}") from None
        raise
