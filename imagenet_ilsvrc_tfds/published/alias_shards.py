"""The shards of an alias: links where the records can stay, or else the records rewritten."""

import dataclasses
import errno
import functools
import json
import logging
import os
import shutil
from typing import Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.engine import means, writing
from imagenet_ilsvrc_tfds.engine.catalog import Entry, Note
from imagenet_ilsvrc_tfds.engine.plan import Plan, Sharding, in_tfds_order
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.images.prepare import Prepared, Treatment
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.sisters import Sister
from imagenet_ilsvrc_tfds.records.example import Example
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import IlsvrcCatalog
from imagenet_ilsvrc_tfds.sources.ilsvrc.recipe import IlsvrcRecipe

log = logging.getLogger(__name__)


def link(paths: dict[str, str]) -> None:
    """Makes each key show the shard that is its value, without taking space if that can be."""
    (new, old), *others = paths.items()
    if storage.is_local(old) and storage.is_local(new):
        os.makedirs(os.path.dirname(new), exist_ok=True)
        for make in os.link, os.symlink:
            try:
                make(os.path.realpath(old), new)
            except OSError as error:
                if error.errno == errno.EXDEV:  # An alias on another disk stands on its own.
                    break
                continue
            for new, old in others:
                make(os.path.realpath(old), new)
            if make is os.symlink:
                log.warning(
                    "Hard links are not allowed here, so the alias has symbolic links. It works "
                    "only until the dataset is moved, deleted or rebuilt."
                )
            return
    size = sum(open_file(old).size for old in paths.values())
    storage.require_space(os.path.dirname(new), size, "for a copy of the shards")
    log.warning("The shards cannot be linked, so %s are now copied.", storage.size_text(size))

    def copy(new: str, tick: parallel.Tick) -> None:
        with (
            storage.open_binary(paths[new]) as old,
            storage.store(new).create(new, durable=True) as file,
        ):
            shutil.copyfileobj(old, file, 1 << 20)
        tick(1)

    progress = parallel.Progress("Copying", len(paths), " shards")
    parallel.run(copy, list(paths), progress, threads=parallel.io_threads(None))


@dataclasses.dataclass(frozen=True, kw_only=True)
class _SisterRecipe(IlsvrcRecipe):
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
    stored: Dataset, sister: Sister, real: Any, work: Workspace, sharding: Sharding
) -> writing.Written:
    """`real` is None, or ReaL's lists, or True to take those that the records have."""
    (split,), wnids = sister.sizes, stored.class_names
    catalog = IlsvrcCatalog("", dict.fromkeys(wnids, ""), {split: []}, metadata=stored.metadata)
    file_names: dict[str, str] = {}
    with parallel.Pool() as pool:
        for features, image in stored.listed(split, ["name", "label", "real_label"], pool):
            image.name, label = features["name"][0].decode(), features["label"][0]
            parts = {"file": image.name.split("/", 1)[-1], "label": label, "wnid": wnids[label]}
            if (key := sister.key.format(**parts)) in file_names:
                raise DatasetError(
                    f"{stored.name} has two images called {key}, which TFDS refuses."
                )
            file_names[key] = str(sister.file_name).format(**parts)
            catalog.splits[split].append(Entry(key, wnids[label], image))
            catalog.real_labels[key] = [wnids[n] for n in features.get("real_label", [])]
        if real not in (None, True):
            real_labels.attach(catalog, real, is_subset=False)
        catalog.splits[split] = in_tfds_order(catalog.splits[split], split)
        lists = catalog.real_labels_as_json() if real else None
        recipe = _SisterRecipe(
            catalog.labels,
            Treatment(None, 90),
            real_labels=lists,
            file_names=json.dumps(file_names),
        )
        plan = Plan(catalog, recipe, sharding, False, pool)
        with means.Hook(plan, None, pool) as hook:
            return writing.Writer(plan, work, pool, hook, lambda: None).run()
