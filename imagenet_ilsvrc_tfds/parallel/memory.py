"""Keeps the images that are decoded at once within a number of pixels, and big plans cheap."""

import contextlib
import ctypes
import gc
import threading
from collections.abc import Iterator
from typing import Any

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile

_SMALL = 2_000_000
_changed = threading.Condition()
_in_use = ctypes.c_int64()


def share(changed: Any, in_use: ctypes.c_int64) -> None:
    """Makes this process count with all the others that are given the same two objects."""
    global _changed, _in_use
    _changed, _in_use = changed, in_use


def check_size(width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise BadFile(
            f"{width}x{height} is above the limit of {limits.IMAGE_PIXELS // 10**6} megapixels"
        )


def room_for(width: int, height: int) -> contextlib.AbstractContextManager[None]:
    """Waits until the image fits beside those of other workers. Never nest two of these."""
    check_size(width, height)
    return _reserved(width * height) if width * height > _SMALL else contextlib.nullcontext()


@contextlib.contextmanager
def _reserved(pixels: int) -> Iterator[None]:
    with _changed:
        _changed.wait_for(lambda: _in_use.value + pixels <= limits.IMAGE_PIXELS)
        _in_use.value += pixels
    try:
        yield
    finally:
        with _changed:
            _in_use.value -= pixels
            _changed.notify_all()


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """Looking for cycles among millions of new entries would double the time to make them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
