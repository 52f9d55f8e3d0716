"""Reading a whole dataset, and holding it against its manifest."""

import dataclasses
import functools
import logging
from typing import Annotated, Any, NamedTuple

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.errors import BadFile, listing
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.options import Option, Workers, checks_options
from imagenet_ilsvrc_tfds.published import description, places, shards
from imagenet_ilsvrc_tfds.published.content import ContentCheck
from imagenet_ilsvrc_tfds.published.dataset import Damaged, DatasetLike, load_builder
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example, index, manifest
from imagenet_ilsvrc_tfds.sources.ilsvrc import known_photographs

log = logging.getLogger(__name__)


class Examination(NamedTuple):
    damage: list[str]
    wrong_labels: list[str]
    content: dict[str, Any] | None = None  # What the pictures have shown, as a verdict has it.

    @property
    def faults(self) -> list[str]:
        return self.damage + self.wrong_labels


@dataclasses.dataclass
class _Read:
    """What reading some shards has shown."""

    faults: list[str] = dataclasses.field(default_factory=list)
    # The images that libjpeg warns of. Those were so in the source.
    suspects: list[str] = dataclasses.field(default_factory=list)
    finds: list[Find] = dataclasses.field(default_factory=list)
    searched: int = 0


@checks_options
def verify(
    dataset: DatasetLike,
    *,
    data_dir: storage.PathLike | None = None,
    decode: Annotated[bool, Option("decode every image too")] = False,
    content: Annotated[bool, Option("check the classes by their pictures too")] = False,
    workers: Workers = None,
) -> list[str]:
    """Returns one line for each fault, so an empty list for a sound dataset."""
    return examine(dataset, data_dir, decode=decode, content=content, workers=workers).faults


def examine(
    dataset: DatasetLike,
    data_dir: storage.PathLike | None,
    *,
    decode: bool,
    content: bool,
    workers: int | None,
) -> Examination:
    folder = places.find(dataset, data_dir).folder
    listed = manifest.load(folder, with_index=True)
    files, faults = description.read(folder, listed)
    if not files:
        return Examination(faults, [])
    faults = faults or _loading_faults(files)
    # Without sound small files, nothing tells what the labels mean.
    check = ContentCheck.of(folder, files) if content and not faults else None
    spans = shards.each_shard(
        shards.whole_splits(folder, listed.file_format, listed.splits).values()
    )
    # Each task gets all the shards' sizes and digests, and only its own index.
    others = [shard._replace(summary=shard.summary.without_index()) for shard in listed.shards]
    read_shard, whole = functools.partial(_read_shard, others, decode, check), _Read(faults)
    decodes = decode or content
    for read in shards.map_shards(read_shard, spans, "Verifying", workers=workers, decodes=decodes):
        whole.faults += read.faults
        whole.suspects += read.suspects
        whole.finds += read.finds
        whole.searched += read.searched
    if whole.suspects:
        log.warning("These decode, but may be damaged:\n%s", listing(whole.suspects))
    if not check:
        return Examination(whole.faults, [])
    judgement = check.judge(whole.finds, saw_all=not whole.faults)
    wrong_labels = list(map(known_photographs.describe, judgement.contradictions))
    return Examination(whole.faults, wrong_labels, judgement.as_json(whole.searched))


def _loading_faults(files: dict[str, bytes]) -> list[str]:
    """TFDS has the last word."""
    with description.local_copy(files) as copy:
        try:
            load_builder(copy)
        except Damaged as error:
            return error.faults
    return []


def _read_shard(
    others: list[manifest.StoredShard],
    decode: bool,
    check: ContentCheck | None,
    span: shards.Span,
    tick: parallel.Tick,
) -> _Read:
    (shard,) = span.shards
    path, expected = span.path(shard), shard.summary
    read = _Read()
    faults = read.faults
    if check and span.split not in check.splits:
        check = None

    def visit(record: bytes) -> None:
        tick(1)
        if decode or check:
            _look_at(example.decode(record), decode, check, read)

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
    read.faults = [f"{shard.file}: {fault}" for fault in faults]
    return read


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


def _look_at(
    features: example.Features, decode: bool, check: ContentCheck | None, read: _Read
) -> None:
    name = shards.name_of(features) or "an image"
    if not features.get("image"):  # A subclass's features are its own.
        return
    try:
        if decode:
            warnings: list[str] = []
            with codec.decoded(features["image"][0], warnings):
                read.suspects += [f"{name}: {warning}" for warning in warnings]
        if check and (wnid := check.class_of(features)):
            read.searched += 1
            if find := check.look(features["image"][0], wnid, name):
                read.finds.append(find)
    except BadFile as error:
        read.faults.append(f"{name} does not decode: {error.reason}")
