"""The errors that a user can act on. Anything else that escapes is a bug."""

import errno
from collections.abc import Sequence

SHOWN = 20


class DatasetError(Exception):
    """Bad input or a failed job. The message gives the file, the cause and what to do."""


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


def explained(error: BaseException) -> str:
    """The message of a `DatasetError` or an `OSError`, with its notes."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        text = f"{where}{error.strerror}. {remedy}, and run this again."
    return "\n".join([text, *getattr(error, "__notes__", [])])


def listing(items: Sequence[str], most: int = SHOWN) -> str:
    """Indented lines for a message, shortened to `most`."""
    rest = [f"... and {len(items) - most:,} more"] if len(items) > most else []
    return "\n".join(f"  {item}" for item in [*items[:most], *rest])
