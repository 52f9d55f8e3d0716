"""Lists of image names, as people save them, and the images that they mean."""

import collections
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard, TypeVar

import numpy as np

from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.sources.pictures import SUFFIXES

log = logging.getLogger(__name__)

T = TypeVar("T")
Names = Iterable[str] | str | os.PathLike[str]  # The names, or the path of a file of them.

_HEADER = re.compile(r"(?i)(file|image|img)?[ _]?(name|path|id)?s?([\t,;].*)?").fullmatch
_ILSVRC_NAME = re.compile(r"(n\d{8}_(0|[1-9]\d*)|ILSVRC2012_(val|test)_\d{8})\.JPEG").fullmatch
_QUOTED = re.compile(r"""(["'])((?:\1\1|(?!\1).)+)\1(?=[\s,;]|$)""").match
_END_OF_NAME = re.compile(rf"""(?i)({"|".join(map(re.escape, SUFFIXES))})(?=[\s,;"']|$)""")


def is_to_read(value: T | None) -> TypeGuard[T]:
    """False for no list, and for a list's digest, which is all that a built dataset keeps."""
    return value is not None and not (isinstance(value, dict) and "sha256" in value)


def given(option: str, value: Any) -> Any:
    if not is_to_read(value):
        raise DatasetError(f"The source was not built with this `{option}`. Give the file itself.")
    return value


def read(option: str, names: Names) -> tuple[str, ...]:
    """Sorted, as a file's place and a list's order change nothing in the dataset."""
    if isinstance(names, str | os.PathLike):
        names = _names_in(names)
    elif not isinstance(names, Iterable):
        raise OptionError(f"{option} is {names!r}; expected a file of image names, or the names.")
    return tuple(sorted({unicodedata.normalize("NFC", str(name)) for name in names}))


def _names_in(path: str | os.PathLike[str]) -> Iterator[str]:
    """The first column, without comments and a header."""
    file = open_file(path)
    for index, (number, line) in enumerate(text.lines(file)):
        if line.startswith("#") or not line.strip(",;"):
            continue
        quoted = _QUOTED(line)
        end = quoted or _END_OF_NAME.search(line)
        if end and _END_OF_NAME.search(line, end.end()):
            raise text.line_error(file, number, f"found {line[:80]!r}, expected one name a line")
        name = line[: end.end()] if end else line
        if quoted:
            name = quoted[2].replace(quoted[1] * 2, quoted[1])
        if index or not _HEADER(name):
            yield name.removeprefix("./")


def require_real_names(catalog: Catalog, option: str) -> None:
    if catalog.metadata.get("made_up_names"):
        raise DatasetError(
            f"`{option}` goes by the images' names, and this source has lost them. "
            "Leave the option out, or build from a download that has the names."
        )


def exclude(catalog: Catalog, names: Any, *, is_ilsvrc: bool = False) -> None:
    """Takes these images, and their augmented copies, out of every split."""
    if not names:
        return
    require_real_names(catalog, "exclude")
    names = given("exclude", names)
    present = {entry.original_name for entries in catalog.splits.values() for entry in entries}
    meant = {name: [name] for name in names if name in present}
    meant |= _loosely([name for name in names if name not in meant], present)
    if unclear := [f"{name}: {', '.join(some[:3])}" for name, some in meant.items() if some[1:]]:
        raise DatasetError(
            f"These names in `exclude` each fit several images:\n{listing(unclear)}\n"
            "Give them with their folders and suffixes."
        )
    # In a subset of ILSVRC, an image that is not found by its ILSVRC name is surely not there.
    # In any other source it may be there under another name.
    is_surely_absent = is_ilsvrc and all(map(_ILSVRC_NAME, names))
    if not meant and not is_surely_absent:
        raise DatasetError(
            f"None of the names in `exclude` is among the images, so it would do nothing:\n"
            f"{listing(names, 5)}\nExpected names such as {min(present)}. Correct the list."
        )
    if absent := [name for name in names if name not in meant]:
        log.warning(
            "Names in `exclude` that are not among the images (%s of %s):\n%s",
            *(f"{len(absent):,}", f"{len(names):,}", listing(absent, 5)),
        )
    unwanted = {name for (name,) in meant.values()}
    for split, entries in catalog.splits.items():
        kept = entries[np.array([entry.original_name not in unwanted for entry in entries], bool)]
        if not kept:
            raise DatasetError(f"`exclude` leaves no image in {split}. Shorten the list.")
        if len(kept) < len(entries):
            log.info("Excluded from %s: %s.", split, f"{len(entries) - len(kept):,}")
        catalog.splits[split] = kept


def _loosely(listed: list[str], present: Iterable[str]) -> Mapping[str, list[str]]:
    """The images that each name fits, given with more or fewer folders, or without its suffix."""
    if not listed:
        return {}
    files = {_tails(name)[-1] for name in listed}
    whole, ending = collections.defaultdict(list), collections.defaultdict(list)
    for name in present:
        for spelling in {name, os.path.splitext(name)[0]}:
            if spelling.rpartition("/")[2] in files:
                whole[spelling].append(name)
                for tail in _tails(spelling):
                    ending[tail].append(name)
    fits = {}
    for name in listed:
        tails = _tails(name)
        if found := ending.get(tails[0]) or next(filter(None, map(whole.get, tails)), None):
            fits[name] = sorted(found)
    return fits


def _tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = re.split(r"[/\\]+", path)
    return ["/".join(parts[start:]) for start in range(len(parts))]
