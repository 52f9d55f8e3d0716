"""The schema of an export: its files, and how a record becomes one of theirs."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record
from imagenet_ilsvrc_tfds.records import example, tfrecord
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import WNID


@dataclasses.dataclass(frozen=True)
class RecordFile:
    name: str
    split: str
    span: range


def write_records(output: Output, name: str, examples: Iterator[Example]) -> list[int]:
    """Returns the size of each record in the file."""
    sizes = []
    with output.file(name) as file:
        for each in examples:
            sizes.append(file.write(b"".join(tfrecord.frame(example.encode(each)))))
    return sizes


@dataclasses.dataclass(frozen=True)
class Schema:
    """It is pickled to worker processes, with all that its functions refer to."""

    files: list[RecordFile]
    # From a record and its place in the whole dataset. None leaves it out, for `why_left_out`.
    convert: Callable[[Any, int], Any]
    texts: dict[str, str] = dataclasses.field(default_factory=dict)
    write: Callable[[Output, str, Iterator[Any]], object] = write_records
    parse: Callable[[bytes, str], Any] = Record.parse
    decodes: bool = False
    why_left_out: str = ""
    # A pattern for the files that `write` makes under other names than those in `files`.
    other_files: str | None = None
    record_bytes: int = 0  # About what a record takes, if that is more than its stored size.

    def patterns(self) -> list[str]:
        """Regular expressions for every file of the export."""
        names = {*(file.name for file in self.files), *self.texts}
        patterns = list(map(re.escape, sorted(names)))
        return [*patterns, self.other_files] if self.other_files else patterns


def file_per_split(dataset: Dataset, name: Callable[[str], str]) -> list[RecordFile]:
    return [RecordFile(name(split), split, range(size)) for split, size in dataset.sizes.items()]


def shards(
    dataset: Dataset,
    num_shards: int | None,
    usual: Callable[[str], int],
    name: Callable[[str, int, int], str],
) -> list[RecordFile]:
    """`num_shards` files per split, or `usual(split)`. Each is `name(split, index, count)`."""
    files = []
    for split, size in dataset.sizes.items():
        count = min(size, num_shards or usual(split))
        edges = [size * index // count for index in range(count + 1)]
        for index, (start, stop) in enumerate(itertools.pairwise(edges)):
            files.append(RecordFile(name(split, index, count), split, range(start, stop)))
    return files


def public_labels(dataset: Dataset) -> dict[int, int]:
    """Readers take ImageNet's labels for those of pretrained models, so they get that order."""
    names = dataset.class_names
    order = sorted(names) if all(map(WNID.fullmatch, names)) else names
    places = {name: label for label, name in enumerate(order)}
    return {NO_CLASS: NO_CLASS} | {own: places[name] for own, name in enumerate(names)}


def escaped(text: str, characters: str) -> str:
    """As in a URL, so that different texts stay different."""
    return text.translate({ord(c): f"%{ord(c):02X}" for c in f"%/\0{characters}"})


def require_labels(dataset: Dataset, format_name: str) -> None:
    if not dataset.has_labels:
        raise DatasetError(
            f"The {format_name} format needs one class per image, and {dataset.name} has one per "
            "box. Use the detection format."
        )
