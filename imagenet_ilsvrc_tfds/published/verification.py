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
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, manifest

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
    listed = manifest.load(folder)
    files, faults = description.read(folder, listed)
    if not files:
        return faults
    faults = faults or _loading_faults(files)
    spans = shards.each_shard(
        shards.whole_splits(folder, listed.file_format, listed.splits).values()
    )
    read = functools.partial(_shard_faults, listed, decode)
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
    listed: manifest.Manifest, decode: bool, span: shards.Span, tick: parallel.Tick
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
    elif stat.size < expected.size and all(s.size != stat.size for _, s in listed.shards):
        faults.append(f"cut short, at {stat.size:,} of {expected.size:,} bytes")
    else:
        try:
            found = FILE_FORMATS[listed.file_format].summarise(path, visit)
        except BadFile as error:
            faults.append(error.reason)
        else:
            if found.digest != expected.digest:
                twin = next((file for file, s in listed.shards if s.digest == found.digest), None)
                faults.append(f"swapped: it holds {twin}" if twin else "not what was written")
            elif found != expected:
                faults.append(f"wrong counts: it has {found[:3]}, the manifest {expected[:3]}")
    return [f"{shard.file}: {fault}" for fault in faults], suspects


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
