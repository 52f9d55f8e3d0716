"""Reading a whole dataset, and holding it against its manifest."""

import functools

from etils import epath

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError
from imagenet_ilsvrc_tfds.images import codec, jpeg
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike, Record
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.records.formats import FILE_FORMATS


def verify(
    dataset: DatasetLike,
    *,
    data_dir: epath.PathLike | None = None,
    decode: bool = False,
    workers: int | None = None,
) -> list[str]:
    """Returns one line for each fault, so an empty list for a sound dataset."""
    stored = Dataset(dataset, data_dir)
    faults = parallel.run(
        functools.partial(_shard_faults, stored, decode),
        stored.manifest.shards,
        threads=parallel.io_threads(workers),
        title="Verifying",
        total=sum(stored.sizes.values()),
    )
    return [*_description_faults(stored), *(fault for some in faults for fault in some)]


def _description_faults(stored: Dataset) -> list[str]:
    digests = manifest.file_digests(stored.folder)
    faults = [
        f"{name}: {'changed since the build' if name in digests else 'missing'}"
        for name, digest in stored.manifest.files.items()
        if digests.get(name) != digest
    ]
    try:
        splits = stored.builder.info.splits
    except DatasetError as error:
        return [*faults, str(error)]
    for split in sorted({*splits, *stored.manifest.splits}):
        counts = [shard.summary.records for shard in stored.manifest.splits.get(split, [])]
        if split not in splits or list(splits[split].shard_lengths) != counts:
            faults.append(f"dataset_info.json: the counts of {split} are not the manifest's")
    return faults


def _shard_faults(
    stored: Dataset, decode: bool, shard: manifest.Shard, tick: parallel.Tick
) -> list[str]:
    path, expected = stored.folder / shard.file, shard.summary
    faults = []

    def visit(record: bytes) -> None:
        tick(1)
        if decode:
            parsed = Record.parse(record)
            try:
                header = jpeg.read_header(parsed.image)
                with memory.room_for(header.width, header.height):
                    codec.decode_jpeg(parsed.image)
            except BadFile as error:
                faults.append(f"{parsed.name} does not decode: {error.reason}")

    if not path.exists():
        faults.append("missing")
    elif (size := path.stat().length) < expected.size and not _twin(stored, size=size):
        faults.append(f"cut short, at {size:,} of {expected.size:,} bytes")
    else:
        try:
            found = FILE_FORMATS[stored.manifest.file_format].summarise(path, visit)
        except BadFile as error:
            faults.append(error.reason)
        else:
            if found.digest != expected.digest:
                twin = _twin(stored, digest=found.digest)
                faults.append(f"swapped: it holds {twin}" if twin else "not what was written")
            elif found != expected:
                faults.append(f"wrong counts: it has {found[:3]}, the manifest {expected[:3]}")
    return [f"{shard.file}: {fault}" for fault in faults]


def _twin(stored: Dataset, *, size: int | None = None, digest: str | None = None) -> str | None:
    """The shard that the manifest gives this size or digest."""
    shards = stored.manifest.shards
    return next(
        (s.file for s in shards if s.summary.size == size or s.summary.digest == digest), None
    )
