"""Writing an export: in parallel, and whole or not at all."""

import functools
import inspect
import itertools
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from etils import epath

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike, Record
from imagenet_ilsvrc_tfds.published.exports import classic, detection, flat, raw
from imagenet_ilsvrc_tfds.published.exports.layout import Layout, RecordFile
from imagenet_ilsvrc_tfds.records import example, tfrecord

log = logging.getLogger(__name__)

FORMATS: dict[str, Callable[..., Layout]] = {
    "flat": flat.lay_out,
    "classic": classic.lay_out,
    "raw": raw.lay_out,
    "detection": detection.lay_out,
}
_RUNS_PER_THREAD = 4
_EXPORTED = re.compile(
    r"(train|val|validation|test)(\.tfrecords|\.record|-\d+-of-\d+)"
    r"|idx|imagenet_mean\.json|labels\.txt|label_map\.pbtxt|\.DS_Store"
)


def export(
    dataset: DatasetLike,
    out: epath.PathLike,
    format: str,
    *,
    data_dir: epath.PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    num_shards: int | None = None,
    size: tuple[int, int] | None = None,
    grey: bool = False,
    numeric_ids: bool = False,
) -> dict[str, int]:
    """Writes the folder `out`, and returns the number of records per split.

    `num_shards` is for `classic`, `size` (width, height) and `grey` for `raw`, and
    `numeric_ids` for `detection`.
    """
    given = {"num_shards": num_shards, "size": size, "grey": grey, "numeric_ids": numeric_ids}
    options = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if format not in FORMATS:
        raise OptionError(f"format is {format!r}; expected one of {', '.join(FORMATS)}.")
    if foreign := sorted(options.keys() - inspect.signature(FORMATS[format]).parameters.keys()):
        raise OptionError(f"The {format} format has no option {foreign[0]}.")
    stored = Dataset(dataset, data_dir)
    layout = FORMATS[format](stored, **options)
    target = _target(out, overwrite)

    with storage.store(target).staged(str(target), resumable=False) as content:
        folder = Path(content)
        threads = parallel.io_threads(workers)
        results = parallel.run(
            functools.partial(_write_run, stored, layout, folder),
            _runs(layout.files, _RUNS_PER_THREAD * threads),
            threads=threads,
            title="Exporting",
            total=sum(stored.sizes.values()),
        )
        for name, text in layout.texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        _target(out, overwrite)  # Again, in case something was put there meanwhile.

    counts = [count for result in results for count in result]
    written = dict.fromkeys(stored.sizes, 0)
    for file, count in zip(layout.files, counts, strict=True):
        written[file.split] += count
    if left_out := sum(stored.sizes.values()) - sum(counts):
        log.warning("Left out %s images: %s.", f"{left_out:,}", layout.why_left_out)
    return written


def _target(out: epath.PathLike, overwrite: bool) -> Path:
    if not storage.is_local(out):
        raise OptionError(f"{out}: an export needs a local folder. Copy it to the bucket after.")
    target = Path(storage.absolute(out)).resolve()
    if not target.exists():
        return target
    if target == Path.cwd() or target.is_mount():
        raise DatasetError(f"{target} cannot be replaced. Name a new folder inside it.")
    if not target.is_dir() or not all(_EXPORTED.fullmatch(path.name) for path in target.iterdir()):
        raise DatasetError(f"{target} holds other things than an export. Choose a new folder.")
    if not overwrite and any(target.iterdir()):
        raise DatasetError(f"{target} holds an export. Replace it with --overwrite.")
    return target


def _runs(files: list[RecordFile], most: int) -> list[list[RecordFile]]:
    """Neighbouring files share one reader, since reaching a record means passing those before."""
    length = -(-len(files) // most)
    splits = [list(some) for _, some in itertools.groupby(files, lambda file: file.split)]
    return [some[i : i + length] for some in splits for i in range(0, len(some), length)]


def _write_run(
    stored: Dataset, layout: Layout, folder: Path, files: list[RecordFile], tick: parallel.Tick
) -> list[int]:
    split, start, stop = files[0].split, files[0].span.start, files[-1].span.stop
    earlier = itertools.takewhile(lambda name: name != split, stored.sizes)
    first = sum(stored.sizes[name] for name in earlier) + start
    source = enumerate(stored.records(split, start, stop), first)
    return [
        _write_file(layout, folder, file, itertools.islice(source, len(file.span)), tick)
        for file in files
    ]


def _write_file(
    layout: Layout,
    folder: Path,
    file: RecordFile,
    source: Iterator[tuple[int, Record]],
    tick: parallel.Tick,
) -> int:
    sizes = []

    def records() -> Iterator[example.Parts]:
        for position, record in source:
            tick(1)
            if (converted := layout.convert(record, position)) is not None:
                parts = example.encode(converted)
                sizes.append(sum(map(len, parts)) + tfrecord.FRAMING)
                yield parts

    with storage.whole_file(folder / file.name) as temporary:
        tfrecord.write(temporary, records())
    if layout.indexed:  # For DALI; in a folder of their own, where `train*` does not match them.
        offsets = itertools.accumulate(sizes, initial=0)
        lines = (f"{offset} {size}\n" for offset, size in zip(offsets, sizes, strict=False))
        (folder / "idx").mkdir(exist_ok=True)
        (folder / "idx" / f"{file.name}.idx").write_text("".join(lines))
    return len(sizes)
