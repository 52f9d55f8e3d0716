"""Writing an export: on all cores, and whole or not at all."""

import collections
import functools
import inspect
import itertools
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike, seconds_to_read
from imagenet_ilsvrc_tfds.published.exports import edm2, folders, output, tfrecords, webdataset
from imagenet_ilsvrc_tfds.published.exports.output import Output
from imagenet_ilsvrc_tfds.published.exports.schema import RecordFile, Schema

log = logging.getLogger(__name__)

EXPORTS: dict[str, Callable[..., Schema]] = {
    "flat": tfrecords.flat,
    "classic": tfrecords.classic,
    "raw": tfrecords.raw,
    "detection": tfrecords.detection,
    "webdataset": webdataset.make_schema,
    "folders": folders.make_schema,
    "edm2": edm2.make_schema,
}
_RUNS_PER_WORKER = 4


def export(
    dataset: DatasetLike,
    out: storage.PathLike,
    format: str,
    *,
    data_dir: storage.PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    num_shards: int | None = None,
    size: tuple[int, int] | None = None,
    grey: bool = False,
    numeric_ids: bool = False,
) -> dict[str, int]:
    """Writes the folder `out`, and returns the number of records per split.

    `num_shards` is for `classic` and `webdataset`, `size` (width, height) and `grey` for `raw`,
    and `numeric_ids` for `detection`.
    """
    given = {"num_shards": num_shards, "size": size, "grey": grey, "numeric_ids": numeric_ids}
    options = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if format not in EXPORTS:
        raise OptionError(f"format is {format!r}; expected one of {', '.join(EXPORTS)}.")
    if foreign := sorted(options.keys() - inspect.signature(EXPORTS[format]).parameters.keys()):
        raise OptionError(f"The {format} format has no option {foreign[0]}.")
    stored = Dataset(dataset, data_dir)
    schema = EXPORTS[format](stored, **options)
    target = storage.resolved(out)
    require_replaceable = functools.partial(_require_replaceable, target, overwrite)

    total = sum(len(file.span) for file in schema.files)
    counts: collections.Counter[str] = collections.Counter()
    with output.staged(target, require_replaceable) as folder, parallel.Pool(workers) as pool:
        runs = _runs(schema.files, _RUNS_PER_WORKER * pool.size)
        results = pool.run(
            functools.partial(_write_run, stored, schema, folder),
            runs,
            parallel.Progress("Exporting", total),
            seconds=seconds_to_read(stored.manifest, decode=schema.decodes),
        )
        for run, (count, written) in zip(runs, results, strict=True):
            counts[run[0].split] += count
            folder.written += written
        for name, text in schema.texts.items():
            folder.put(name, text.encode())
        (name, uses), *_ = collections.Counter(name for name, _ in folder.written).most_common(1)
        if uses > 1:
            raise DatasetError(f"Two images would both be {name}. Rename one, and build again.")

    if left_out := total - counts.total():
        log.warning("Left out %s images: %s.", f"{left_out:,}", schema.why_left_out)
    return dict(counts)


def _require_replaceable(target: str, overwrite: bool) -> None:
    if target == os.getcwd() or os.path.ismount(target):
        raise DatasetError(f"{target} cannot be replaced. Name a new folder inside it.")
    if storage.stat(target):
        raise DatasetError(f"{target} is a file. Choose a new folder.")
    if (foreign := output.first_foreign(target)) and not output.is_export_without_receipt(target):
        raise DatasetError(
            f"{target} holds other things than an export: we cannot show that we wrote {foreign}. "
            "Choose a new folder, or delete this one yourself."
        )
    if not overwrite and output.contents(target):
        raise DatasetError(f"{target} holds an export. Replace it with --overwrite.")


def _runs(files: list[RecordFile], most: int) -> list[list[RecordFile]]:
    """Neighbouring files share one reader, since reaching a record means passing those before."""
    length = -(-len(files) // most)
    splits = [list(some) for _, some in itertools.groupby(files, lambda file: file.split)]
    return [some[i : i + length] for some in splits for i in range(0, len(some), length)]


def _write_run(
    stored: Dataset, schema: Schema, into: Output, files: list[RecordFile], tick: parallel.Tick
) -> tuple[int, list[tuple[str, int]]]:
    """Returns how many records were kept, and the files that they went to."""
    split, start, stop = files[0].split, files[0].span.start, files[-1].span.stop
    earlier = itertools.takewhile(lambda name: name != split, stored.sizes)
    first = sum(stored.sizes[name] for name in earlier) + start
    source = enumerate(stored.records(split, start, stop), first)
    kept, own = 0, Output(into.folder)

    def converted(count: int) -> Iterator[Any]:
        nonlocal kept
        for position, record in itertools.islice(source, count):
            tick(1)
            if (item := schema.convert(record, position)) is not None:
                kept += 1
                yield item

    for file in files:
        schema.write(own, file.name, converted(len(file.span)))
    return kept, own.written
