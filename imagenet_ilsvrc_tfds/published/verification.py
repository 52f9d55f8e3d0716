"""Reading a whole dataset, and holding it against its manifest."""

import functools
import logging
from typing import Annotated

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.errors import BadFile, listing
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options
from imagenet_ilsvrc_tfds.published import description, places, shards
from imagenet_ilsvrc_tfds.published.dataset import Damaged, DatasetLike, load_builder
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, index, manifest

log = logging.getLogger(__name__)


@checks_options
def verify(
    dataset: DatasetLike,
    *,
    data_dir: storage.PathLike | None = None,
    decode: Annotated[bool, Option("decode every image too")] = False,
    workers: Workers = None,
) -> list[str]:
    """Returns one line for each fault, so an empty list for a sound dataset."""
    folder = places.find(dataset, data_dir).folder
    listed = manifest.load(folder, with_index=True)
    files, faults = description.read(folder, listed)
    if not files:
        return faults
    faults = faults or _loading_faults(files)
    spans = shards.each_shard(
        shards.whole_splits(folder, listed.file_format, listed.splits).values()
    )
    # Each task gets all the shards' sizes and digests, and only its own index.
    others = [shard._replace(summary=shard.summary.without_index()) for shard in listed.shards]
    read = functools.partial(_shard_faults, others, decode)
    suspects = []
    for own_faults, own_suspects in shards.map_shards(
        read, spans, "Verifying", workers=workers, decodes=decode
    ):
        faults += own_faults
        suspects += own_suspects
    if suspects:
        log.warning("These decode, but may be damaged:\n%s", listing(suspects))
    return faults


def _loading_faults(files: dict[str, bytes]) -> list[str]:
    """TFDS has the last word."""
    with description.local_copy(files) as copy:
        try:
            load_builder(copy)
        except Damaged as error:
            return error.faults
    return []


def _shard_faults(
    others: list[manifest.StoredShard], decode: bool, span: shards.Span, tick: parallel.Tick
) -> tuple[list[str], list[str]]:
    """Its faults, and the images that libjpeg warns of. Those were so in the source."""
    (shard,) = span.shards
    path, expected = span.path(shard), shard.summary
    faults: list[str] = []
    suspects: list[str] = []

    def visit(record: bytes) -> None:
        tick(1)
        if decode:
            _decode(example.decode(record), faults, suspects)

    stat = storage.stat(path)
    if stat is None:
        faults.append("missing")
    elif stat.size < expected.size and all(s.size != stat.size for _, s in others):
        faults.append(f"cut short, at {stat.size:,} of {expected.size:,} bytes")
    else:
        try:
            found = FILE_FORMATS[span.file_format].summarise(path, visit)
            _require_as_listed(found, expected, others)
        except BadFile as error:
            faults.append(error.reason)
    return [f"{shard.file}: {fault}" for fault in faults], suspects


def _require_as_listed(
    found: manifest.Summary, expected: manifest.Summary, others: list[manifest.StoredShard]
) -> None:
    if found.digest != expected.digest:
        for other in others:
            if other.summary.digest == found.digest:
                raise BadFile(f"swapped: it holds {other.file}")
        raise BadFile("not what was written")
    if found.without_index() != expected.without_index():
        raise BadFile(f"wrong counts: it has {found[:3]}, the manifest {expected[:3]}")
    if expected.index and not index.agree(found.index, expected.index, found.records):
        raise BadFile("its index in the manifest is not that of its records")


def _decode(features: example.Features, faults: list[str], suspects: list[str]) -> None:
    warnings: list[str] = []
    name = shards.name_of(features) or "an image"
    if not features.get("image"):  # A subclass's features are its own.
        return
    try:
        with codec.decoded(features["image"][0], warnings):
            suspects += [f"{name}: {warning}" for warning in warnings]
    except BadFile as error:
        faults.append(f"{name} does not decode: {error.reason}")
