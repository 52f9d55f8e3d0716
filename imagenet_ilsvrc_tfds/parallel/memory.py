"""Keeps the images that are decoded at once within a number of pixels, and big plans cheap."""

import contextlib
import ctypes
import functools
import gc
import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile

_SMALL = 2_000_000
_CGROUP_LIMITS = "/sys/fs/cgroup{}/memory.max", "/sys/fs/cgroup/memory{}/memory.limit_in_bytes"
_changed = threading.Condition()
_in_use = ctypes.c_int64()


def share(changed: Any, in_use: ctypes.c_int64) -> None:
    """Makes this process count with all the others that are given the same two objects."""
    global _changed, _in_use
    _changed, _in_use = changed, in_use


@functools.cache
def total() -> int:
    """The machine's bytes of memory, or the fewer that a container or a batch job is given."""
    found = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2])
            for group, pattern in itertools.product((own, *own.parents), _CGROUP_LIMITS):
                with contextlib.suppress(OSError, ValueError):  # There is none, or it is `max`.
                    found.append(int(Path(pattern.format(group)).read_text()))
    return int(min(found))


def pixel_budget() -> int:
    """A quarter of the memory, at 12 bytes a pixel: an image is held up to four times over."""
    return max(limits.IMAGE_PIXELS, total() // 4 // 12)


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
        _changed.wait_for(lambda: _in_use.value + pixels <= pixel_budget())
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
