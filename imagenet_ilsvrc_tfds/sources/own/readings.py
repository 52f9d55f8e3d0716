"""Reads a source and checks the result. If that stops, it finds the readings that would not.

A doubt only proposes readings. Each is tried on the same listing, and completed with an answer to
any further doubt that it meets. So a reading that reaches the user is known to pass the check.
"""

import copy
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files import folders
from imagenet_ilsvrc_tfds.sources.options import path_list
from imagenet_ilsvrc_tfds.sources.own import ignoring
from imagenet_ilsvrc_tfds.sources.own.contents import Listing
from imagenet_ilsvrc_tfds.sources.own.doubts import REPEATABLE, AmbiguousSource, Reading
from imagenet_ilsvrc_tfds.sources.own.options import OwnOptions

log = logging.getLogger(__name__)

Options = TypeVar("Options", bound=OwnOptions)
Result = TypeVar("Result")

_TRIES_PER_READING = 16


def settled(
    read: Callable[[Listing, Options], Result], listed: Listing, options: Options
) -> Result:
    """The result of `read`, or else a stop with only such readings as it passes."""
    try:
        return read(listed, options)
    except AmbiguousSource as doubt:
        problem, proposed = doubt.problem, doubt.readings
    log.info("The source is in doubt, so each reading of it is tried.")
    trails: list[_Trail] = []
    for reading in proposed:
        completions = _Search(read, listed, options).completed(_Trail((), (), {}), reading)
        # The likeliest reading is shown with a second answer to the doubt that follows it.
        for trail in itertools.islice(completions, 1 if trails else 2):
            if all(trail.options != other.options for other in trails):
                trails.append(trail)
    problems = [problem, *trails[0].problems] if trails else [problem]
    readings = [Reading(", and ".join(trail.meanings), trail.options) for trail in trails]
    raise AmbiguousSource("\n".join(problems), *readings)


def changed(options: Options, changes: Mapping[str, Any]) -> Options:
    result = copy.copy(options)
    vars(result).update(changes)
    return result


class _Trail(NamedTuple):
    """The doubts that came after the first, the answers to all, and the options for those."""

    problems: tuple[str, ...]
    meanings: tuple[str, ...]
    options: dict[str, Any]


class _Search(Generic[Options]):
    def __init__(
        self, read: Callable[[Listing, Options], object], listed: Listing, options: Options
    ) -> None:
        self._read, self._listing, self._options = read, listed, options
        self._tries_left = _TRIES_PER_READING

    def completed(self, trail: _Trail, reading: Reading) -> Iterator[_Trail]:
        """Ways to pass the check after this reading: one for each answer to the next doubt."""
        options = self._joined(trail.options, reading)
        if options is None or options == trail.options or not self._tries_left:
            return
        self._tries_left -= 1
        trail = _Trail(trail.problems, (*trail.meanings, reading.meaning), options)
        try:
            self._read(self._listing, changed(self._options, options))
        except AmbiguousSource as doubt:
            trail = trail._replace(problems=(*trail.problems, doubt.problem))
            further = doubt.readings
        except DatasetError:
            return
        else:
            yield trail
            return
        for reading in further:
            yield from itertools.islice(self.completed(trail, reading), 1)

    def _joined(self, changes: dict[str, Any], reading: Reading) -> dict[str, Any] | None:
        """The changes with those of the reading. None if the reading cannot be put into words."""
        so_far, joined = changed(self._options, changes), dict(changes)
        for option, value in reading.options.items():
            if option in REPEATABLE:
                added = self._spelt(option, value, so_far)
                if added is None:
                    return None
                value = list(dict.fromkeys([*path_list(option, getattr(so_far, option)), *added]))
            elif option in changes:  # It would undo an earlier answer.
                return None
            joined[option] = value
        return joined

    def _spelt(self, option: str, values: list[str], so_far: OwnOptions) -> list[str] | None:
        """A doubt names paths from the source's top. An option needs them as a user types them."""
        if option == "ignore":
            paths = set(self._listing.files)
            for pattern in so_far.ignore or ():
                paths -= ignoring.matched(pattern, paths)
            return ignoring.patterns_for(values, paths) or None
        if option == "labels":
            return list(map(self._unmistakable, values))
        if option == "split":
            spelt = []
            for value in values:
                name, _, path = value.partition("=")
                spelt.append(f"{name}={self._unmistakable(path)}")
            return spelt
        return values

    def _unmistakable(self, path: str) -> str:
        """`train.txt` would mean the file in the current folder, if there is one."""
        return f"{self._listing.root.where}/{path}" if folders.file_at(path) else path
