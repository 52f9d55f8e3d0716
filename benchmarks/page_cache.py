"""Puts a folder into the page cache, or takes it out."""

import os
from collections.abc import Iterator
from pathlib import Path


def files(source: Path) -> Iterator[str]:
    return (f"{folder}/{name}" for folder, _, names in os.walk(source) for name in names)


def prepare(source: Path, cold: bool) -> None:
    """Every contender finds all of its source there, or none."""
    os.sync()
    for path in files(source):
        with open(path, "rb", buffering=0) as file:
            if cold:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while not cold and file.read(1 << 17):
                pass
