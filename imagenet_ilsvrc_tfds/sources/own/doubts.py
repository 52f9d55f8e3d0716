"""The stop for a source that can be read in more than one way. It holds each reading as data."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.errors import DatasetError, in_short

# The doubts that --accept can lay to rest, where no other option says what is meant.
ACCEPTABLE = (
    *("one-class", "class-names", "split-classes", "twins", "splits"),
    *("left-out", "unpaired", "pairs", "negatives", "boxes", "files", "unreadable"),
)
# A reading adds to the user's values of these options, and replaces those of any other.
REPEATABLE = ("ignore", "labels", "split", "accept")


class Reading(NamedTuple):
    """Such as `Reading("Examples/ is no class", {"ignore": ["Examples"]})`."""

    meaning: str  # It completes a sentence that begins with "If".
    options: Mapping[str, Any]


def ignoring(meaning: str, *paths: str) -> Reading:
    """`paths` are files and folders, from the source's top."""
    return Reading(meaning, {"ignore": list(paths)})


def stating(meaning: str, splits: Mapping[str, str]) -> Reading:
    """`splits` gives each of some files and folders its split."""
    return Reading(meaning, {"split": [f"{split}={path}" for path, split in splits.items()]})


def labelling(*paths: str) -> Reading:
    return Reading(f"the classes are in {in_short(paths)}", {"labels": list(paths)})


def accepting(meaning: str, doubt: str) -> Reading:
    return Reading(meaning, {"accept": [doubt]})


class AmbiguousSource(DatasetError):
    """The source does not settle its labels, boxes or splits.

    Each of the `readings` has the options that make a config pass the check.
    """

    def __init__(self, problem: str, *readings: Reading) -> None:
        super().__init__(problem, *readings)
        self.problem = problem
        self.readings = readings

    def __str__(self) -> str:
        return self.message(_as_keywords)

    def message(self, spelt: Callable[[Mapping[str, Any]], str]) -> str:
        """`spelt` turns a reading's options into what the user should type."""
        paragraphs = [self.problem]
        for reading in self.readings:
            paragraphs.append(f"If {reading.meaning}:\n  {spelt(reading.options)}")
        return "\n\n".join(paragraphs)


def flag_words(option: str, value: Any) -> list[str]:
    """An option as it is typed: `--labels a.csv --labels b.csv`, or `--no-stats`."""
    name = option.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    values = list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
    if option not in REPEATABLE and len(values) > 1:
        return [f"--{name}", *values]
    words = []
    for each in values:
        words += [f"--{name}={each}"] if each.startswith("-") else [f"--{name}", each]
    return words


def _as_keywords(options: Mapping[str, Any]) -> str:
    keywords, flags = [], []
    for option, value in options.items():
        keywords.append(f"{option}={value!r}")
        flags += flag_words(option, value)
    return f"give the config {', '.join(keywords)}\n  (as flags: {shlex.join(flags)})"
