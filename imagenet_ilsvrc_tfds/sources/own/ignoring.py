"""The patterns of --ignore: what one matches, and which to suggest for some files."""

import fnmatch
import glob
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from imagenet_ilsvrc_tfds.sources import pictures

_MOST_SPELT_OUT = 3  # Up to so many paths are clearer than a pattern.
_MOST_PATTERNS = 200


def matched(pattern: str, paths: Iterable[str]) -> set[str]:
    """A pattern matches any run of whole names in a path, or after `./` only its start."""
    if pattern.startswith("./"):
        whole = f"/{pattern[2:].strip('/')}/*"
    else:
        whole = f"*/{pattern.strip('/')}/*"
    fits = re.compile(fnmatch.translate(whole)).match
    return {path for path in paths if fits(f"/{path}/")}


def patterns_for(unwanted: Collection[str], paths: Collection[str]) -> list[str] | None:
    """Patterns for these files and folders, and for no other of the `paths`.

    A thousand masks give `*_mask.png`. It returns None if they are too many and have no pattern.
    """
    given = set(unwanted)
    files = {path for path in paths if not given.isdisjoint(pictures.upward(path))}
    patterns: list[str] = []
    covered: set[str] = set()
    useless: set[str] = set()
    for path in sorted(given):
        if path in covered:
            continue
        if len(patterns) == _MOST_PATTERNS:
            return None
        for pattern, is_general in _candidates(path, generalise=len(given) > _MOST_SPELT_OUT):
            if pattern in useless:
                continue
            found = matched(pattern, paths)
            taken: set[str] = set()
            for file in found:
                taken.update(given.intersection(pictures.upward(file)))
            is_worthwhile = not is_general or len(taken) > max(1, len(given) / 20)
            if not found <= files or not is_worthwhile:
                useless.add(pattern)
            elif path in taken:
                patterns.append(pattern)
                covered |= taken
                break
    return patterns


def _candidates(path: str, *, generalise: bool) -> Iterator[tuple[str, bool]]:
    """From the widest pattern to the one for this path alone, each with whether it is general."""
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    if generalise:
        general: list[str] = []
        for above in reversed(list(pictures.upward(folder))):
            general += glob.escape(posixpath.basename(above)), glob.escape(above)
        if suffix := glob.escape(suffix):
            general.append(f"*{suffix}")
            for word in re.findall(r"[ _.-]?[^\W\d_]{2,}", stem):
                general += f"*{word}{suffix}", f"*{word}*{suffix}"
            if folder:
                general.append(f"{glob.escape(folder)}/*{suffix}")
        for pattern in (*general, glob.escape(name)):
            yield pattern, True
    yield glob.escape(path), False
    yield f"./{glob.escape(path)}", False
