"""The shards of an alias: links where the records can stay, or else the records rewritten."""

import dataclasses
import errno
import functools
import json
import logging
import os
import shutil
from collections.abc import Callable

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import writing
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.plan import make_plan
from imagenet_ilsvrc_tfds.engine.spec import Sharding, Spec
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images.prepare import Prepared, Treatment
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.originals import ORIGINALS, REAL
from imagenet_ilsvrc_tfds.published.shards import Span, each_shard, map_shards
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.records.manifest import StoredShard
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels
from imagenet_ilsvrc_tfds.sources.ilsvrc.catalog import IlsvrcCatalog
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe

log = logging.getLogger(__name__)

Shards = dict[str, list[StoredShard]]


def link(
    stored: Dataset, splits: dict[str, str], folder: str, sharding: Sharding, follows: bool
) -> Shards:
    """Shows the shards in `folder` too. `splits` has the alias's name for each of its splits.

    A symbolic link would show a rebuilt dataset under the old description, so those are made only
    if the alias `follows` a rebuild.
    """
    taken = [span for split, span in stored.splits.items() if split in splits]
    shards: Shards = {}
    new_paths = {}
    for span in taken:
        own = shards[splits[span.split]] = []
        for index, shard in enumerate(span.shards):
            own.append(
                shard._replace(file=sharding.name(splits[span.split], index, len(span.shards)))
            )
            new_paths[span.path(shard)] = f"{folder}/{own[-1].file}"
    are_local = storage.is_local(stored.folder) and storage.is_local(folder)
    if are_local and _make_links(new_paths, [os.link, os.symlink] if follows else [os.link]):
        return shards
    size = sum(shard.summary.size for span in taken for shard in span.shards)
    storage.require_space(folder, size, "for a copy of the shards")
    log.warning("The shards cannot be linked, so %s are now copied.", storage.size_text(size))
    map_shards(functools.partial(_copy, new_paths), each_shard(taken), "Copying")
    return shards


def _make_links(new_paths: dict[str, str], kinds: list[Callable[[str, str], None]]) -> bool:
    """The first shard shows which kind of link is allowed. Returns False if none is."""
    (old, new), *others = new_paths.items()
    os.makedirs(os.path.dirname(new), exist_ok=True)
    for make in kinds:
        try:
            make(os.path.realpath(old), new)
        except OSError as error:
            if error.errno == errno.EXDEV:  # An alias on another disk stands on its own.
                return False
            continue
        for other_old, other_new in others:
            make(os.path.realpath(other_old), other_new)
        if make is os.symlink:
            log.warning(
                "Hard links are not allowed here, so the alias has symbolic links. It works only "
                "until the dataset is moved or deleted."
            )
        return True
    return False


def _copy(new_paths: dict[str, str], span: Span, tick: parallel.Tick) -> None:
    (shard,) = span.shards
    new = new_paths[span.path(shard)]
    with (
        storage.open_binary(span.path(shard)) as old,
        storage.store(new).create(new, durable=True, expected_size=shard.summary.size) as file,
    ):
        shutil.copyfileobj(old, file, 1 << 20)
    tick(len(span))


@dataclasses.dataclass(frozen=True, kw_only=True)
class _RenamingRecipe(IlsvrcRecipe):
    """`Entry.name` is the key that TFDS sorts by, and gives the `file_name` to store."""

    file_names: str  # By name. As JSON, it travels to a worker quickly.

    def example(self, entry: Entry, image: Prepared, notes: list[Note]) -> Example:
        example = dict(super().example(entry, image, notes))
        example["file_name"] = _parsed(self.file_names)[example.pop("name")]
        if self.real_labels:
            example["original_label"] = example.pop("label")
        return example

    def counted_labels(self, example: Example) -> list[int]:
        return []


_parsed = functools.lru_cache(1)(json.loads)


def rewrite(
    stored: Dataset, name: str, lists: real_labels.Rows | None, work: Workspace, sharding: Sharding
) -> Shards:
    """`lists` are ReaL's. Without them, `imagenet2012_real` gets those that the records have."""
    original, wnids = ORIGINALS[name], stored.class_names
    (split,) = original.sizes
    catalog = IlsvrcCatalog("", dict.fromkeys(wnids, ""), {}, metadata=stored.metadata)
    entries, file_names = [], {}
    for features, image in stored.listed(split, ["name", "label", "real_label"]):
        image.name, label = features["name"][0].decode(), features["label"][0]
        parts = {"file": image.name.split("/", 1)[-1], "label": label, "wnid": wnids[label]}
        if (key := original.key.format(**parts)) in file_names:
            raise DatasetError(f"{stored.name} has two images called {key}, which TFDS refuses.")
        file_names[key] = str(original.file_name).format(**parts)
        entries.append(Entry(key, wnids[label], image))
        catalog.real_labels[key] = [wnids[n] for n in features.get("real_label", [])]
    catalog.splits[split] = Entries.of(entries)
    if lists:
        real_labels.attach(catalog, lists, is_subset=False)
    recipe = _RenamingRecipe(
        catalog.labels,
        Treatment(None, 90),
        real_labels=catalog.real_labels_as_json() if name == REAL else None,
        file_names=json.dumps(file_names),
    )
    with parallel.Pool() as pool:
        return writing.write(make_plan(catalog, recipe, Spec(sharding)), work, pool).shards
