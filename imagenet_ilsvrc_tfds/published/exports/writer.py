"""Writing an export: on all cores, and whole or not at all."""

import collections
import dataclasses
import functools
import inspect
import itertools
import logging
import math
import os
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options, declared
from imagenet_ilsvrc_tfds.published import output, stored_latents
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.exports import edm2, folders, repa, tfrecords, webdataset
from imagenet_ilsvrc_tfds.published.exports.schema import Schema
from imagenet_ilsvrc_tfds.published.output import Output
from imagenet_ilsvrc_tfds.published.places import Place
from imagenet_ilsvrc_tfds.published.shards import Span, map_shards
from imagenet_ilsvrc_tfds.records import file_names

log = logging.getLogger(__name__)

EXPORTS: dict[str, Callable[..., Schema]] = {
    "flat": tfrecords.flat,
    "classic": tfrecords.classic,
    "raw": tfrecords.raw,
    "detection": tfrecords.detection,
    "webdataset": webdataset.make_schema,
    "folders": folders.make_schema,
    "edm2": edm2.make_schema,
    "repa": repa.make_schema,
}
_FOR_LATENTS = ("edm2", "repa")
_RUNS_PER_WORKER = 4
_BYTES_AROUND_A_RECORD = 4096  # At most: a tar has three headers, and padding.


@dataclasses.dataclass(frozen=True)
class FormatOption(Option):
    """It is passed on to each format whose function has a parameter of its name."""


def width_and_height(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise OptionError(f"expected WIDTHxHEIGHT, such as 64x64, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])


@checks_options
def export(
    dataset: DatasetLike,
    out: storage.PathLike,
    format: Annotated[str, Option("see docs/exports.md", EXPORTS)],
    *,
    data_dir: storage.PathLike | None = None,
    overwrite: Annotated[bool, Option("replace an earlier export in OUT")] = False,
    workers: Workers = None,
    num_shards: Annotated[
        int | None, FormatOption("classic, webdataset: shards per split", within=(1, math.inf))
    ] = None,
    size: Annotated[
        tuple[int, int] | None,
        FormatOption("raw: width and height, such as 64x64", metavar="WxH", parse=width_and_height),
    ] = None,
    grey: Annotated[bool, FormatOption("raw: one channel", flags=("--grey", "--gray"))] = False,
    numeric_ids: Annotated[bool, FormatOption("detection: numbers as source_id")] = False,
) -> dict[str, int]:
    """Writes the folder `out`, and returns the number of records per split."""
    options = _options_of(format, arguments=locals())
    stored = Dataset(dataset, data_dir)
    if stored_latents.are_in(stored) and format not in _FOR_LATENTS:
        recipe = stored.metadata["options"]["recipe"]
        raise DatasetError(f"{stored.name} holds latents, not images. Use --format {recipe}.")
    target = storage.resolved(out)
    _require_outside_datasets(target)
    schema = EXPORTS[format](stored, **options)
    layout = output.layout(f"content/{pattern}" for pattern in schema.patterns())

    counts: collections.Counter[str] = collections.Counter()
    with output.staged(target, layout, lambda: _require_replaceable(target, overwrite)) as folder:
        needed = schema.record_bytes * sum(len(file.span) for file in schema.files)
        storage.require_space(folder.folder, needed, "for the export")
        runs = _runs(stored, schema, _RUNS_PER_WORKER * (workers or parallel.cores()))
        for_workers = dataclasses.replace(schema, texts={})  # The labels of a split may be there.
        write = functools.partial(_write_run, for_workers, stored.sizes, folder.folder)
        results = map_shards(write, runs, "Exporting", workers=workers, decodes=schema.decodes)
        for run, (count, written) in zip(runs, results, strict=True):
            counts[run.split] += count
            folder.written += written
        for name, text in schema.texts.items():
            folder.put(name, text.encode())
        (name, uses), *_ = collections.Counter(name for name, _ in folder.written).most_common(1)
        if uses > 1:
            raise DatasetError(f"Two images would both be {name}. Rename one, and build again.")

    if left_out := sum(map(len, runs)) - counts.total():
        log.warning("Left out %s images: %s.", f"{left_out:,}", schema.why_left_out)
    return dict(counts)


def _options_of(format_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of `export`'s arguments that the format takes. Any other must be left alone."""
    taken, options = inspect.signature(EXPORTS[format_name]).parameters, {}
    for each in declared(export):
        if each.name in taken:
            options[each.name] = arguments[each.name]
        elif isinstance(each.option, FormatOption) and arguments[each.name] != each.default:
            raise OptionError(f"The {format_name} format has no option {each.name}.")
    return options


def _require_outside_datasets(target: str) -> None:
    """A dataset that holds other files can no longer be replaced."""
    folder = target
    while folder.count("/") > (0 if storage.is_local(target) else 2):
        if Place(folder).has(file_names.INFO) and Place(folder).has(file_names.MANIFEST):
            raise DatasetError(
                f"{target} lies in the dataset {folder}. Choose a folder outside it."
            )
        folder = folder.rpartition("/")[0]


def _require_replaceable(target: str, overwrite: bool) -> None:
    if target == os.getcwd() or os.path.ismount(target):
        raise DatasetError(f"{target} cannot be replaced. Name a new folder inside it.")
    if storage.stat(target):
        raise DatasetError(f"{target} is a file. Choose a new folder.")
    if foreign := output.first_foreign(target):
        raise DatasetError(
            f"{target} holds other things than an export: we cannot show that we wrote {foreign}. "
            "Choose a new folder, or delete this one yourself."
        )
    if not overwrite and output.contents(target):
        raise DatasetError(f"{target} holds an export. Replace it with --overwrite.")


def _runs(stored: Dataset, schema: Schema, most: int) -> list[Span]:
    """Neighbouring files share one reader, since reaching a record means passing those before."""
    length, runs = math.ceil(len(schema.files) / most), []
    for split, grouped in itertools.groupby(schema.files, lambda file: file.split):
        files = list(grouped)
        for index in range(0, len(files), length):
            own = files[index : index + length]
            runs.append(stored.splits[split].part(own[0].span.start, own[-1].span.stop))
    return runs


def _write_run(
    schema: Schema, sizes: dict[str, int], folder: str, run: Span, tick: parallel.Tick
) -> tuple[int, list[tuple[str, int]]]:
    """Returns how many records were kept, and the files that they went to."""
    earlier_splits = itertools.takewhile(lambda split: split != run.split, sizes)
    first = sum(sizes[split] for split in earlier_splits) + run.places.start
    source = enumerate(run.parsed(schema.parse), first)
    kept, into = 0, Output(folder)

    def converted(count: int) -> Iterator[Any]:
        nonlocal kept
        for position, record in itertools.islice(source, count):
            tick(1)
            if (item := schema.convert(record, position)) is not None:
                kept += 1
                yield item

    record_bytes = max(schema.record_bytes, run.size // len(run) + _BYTES_AROUND_A_RECORD)
    for file in schema.files:
        if file.split == run.split and file.span.start in run.places:
            into.expected_size = record_bytes * len(file.span)
            schema.write(into, file.name, converted(len(file.span)))
    return kept, into.written
