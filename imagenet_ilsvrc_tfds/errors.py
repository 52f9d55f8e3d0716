"""The errors that a user can act on. Anything else that escapes is a bug."""

import contextlib
import errno
import importlib.util
import logging
from collections.abc import Iterator, Sequence
from typing import Any

SHOWN = 20
# What is raised on the way through a JSON or YAML document that has another shape than expected.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_REMEDIES: dict[int | None, str] = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], "Free some space"),
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], "Get access or use another folder"),
    errno.EIO: "Check the disk or the mount",
    errno.EMFILE: "Raise `ulimit -n`",
}


class DatasetError(Exception):
    """Bad input or a failed job. The message gives the file, the cause and what to do."""

    found: dict[str, Any] | None = None  # What `check` had seen of the source by then.


class OptionError(DatasetError, ValueError):
    """An option has a value that no source could satisfy."""


class BadFile(DatasetError):
    """One file's content is unusable, and reading it again would not help."""

    def __init__(self, reason: str, where: str = "") -> None:
        super().__init__(reason, where)
        self.reason = reason
        self.where = where

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" if self.where else self.reason


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """The error of a read or a write on an open file has no file name. This gives it one."""
    try:
        yield
    except OSError as error:
        if error.errno:
            error.filename = error.filename or path
        raise


def explained(error: BaseException) -> str:
    """The message of a `DatasetError` or an `OSError`, with its notes."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        remedy = _REMEDIES.get(error.errno, "Check that path and its file system")
        text = f"{where}{error.strerror}. {remedy}, and run this again."
    return "\n".join([text, *getattr(error, "__notes__", [])])


def listing(items: Sequence[str], most: int = SHOWN) -> str:
    """Indented lines for a message, shortened to `most`."""
    rest = [f"... and {len(items) - most:,} more"] if len(items) > most else []
    return "\n".join(f"  {item}" for item in [*items[:most], *rest])


def in_short(items: Sequence[str], most: int = 3) -> str:
    """The items on one line, shortened to `most`."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(number: int, noun: str) -> str:
    """`1 class`, or `1,000 classes`."""
    ending = "" if number == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{number:,} {noun}{ending}"


def require_tensorflow(what: str) -> None:
    if not importlib.util.find_spec("tensorflow"):
        raise DatasetError(f"{what} needs TensorFlow, which is missing: pip install tensorflow")


@contextlib.contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yields a list that gets each warning that this package logs within the block."""
    warnings: list[str] = []
    handler, log = logging.Handler(logging.WARNING), logging.getLogger(__package__)
    handler.emit = lambda record: warnings.append(record.getMessage())  # type: ignore[method-assign]
    log.addHandler(handler)
    try:
        yield warnings
    finally:
        log.removeHandler(handler)
