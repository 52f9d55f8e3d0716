"""The steps of a build that are the same for every dataset, and owe nothing to TFDS."""

import contextlib
import os
from collections.abc import Callable, Collection
from typing import Any, cast

from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.engine import build, plan, runners
from imagenet_ilsvrc_tfds.engine.catalog import SPLITS, Catalog
from imagenet_ilsvrc_tfds.engine.hook import Hook
from imagenet_ilsvrc_tfds.engine.job import Job
from imagenet_ilsvrc_tfds.engine.recipe import Recipe
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.stats import devices


def source_path(given: storage.PathLike, data_dir: str) -> str:
    """What is no path may be the TFDS name of a dataset in `data_dir`."""
    path = storage.absolute(given)
    if storage.is_local(path) and not os.path.lexists(path) and not os.path.isabs(given):
        name, _, version = os.fspath(given).partition(":")
        store = storage.store(data_dir)
        for folder in f"{data_dir}/{name}/default", f"{data_dir}/{name}":
            if store.stat(f"{folder}/{version or manifest.FORMAT_VERSION}/dataset_info.json"):
                return f"{folder}/{version or manifest.FORMAT_VERSION}"
        if store.folders(f"{data_dir}/{name}"):
            return f"{data_dir}/{name}/{version}".rstrip("/")
    return path


def planned(
    source: Source,
    config: Config,
    read: Callable[[Source], Catalog],
    recipe: Callable[[dict[str, int]], Recipe],
    max_examples: int | None,
    read_order: str,
) -> Job:
    """Decides every record and its place, reading no pixels."""
    with memory.without_collection():
        catalog = read(source)
        name_lists.exclude(catalog, cast("Collection[str] | None", config.exclude))
        catalog.splits = {
            split: plan.in_tfds_order(catalog.splits.pop(split), split)[:max_examples]
            for split in SPLITS
            if split in catalog.splits
        }
    labels = {name: label for label, name in enumerate(catalog.classes)}
    return Job(catalog, recipe(labels), config.on_bad_image == "skip", source.pool, read_order)


def write(
    job: Job,
    work: Workspace,
    target: str,
    request: dict[str, Any],
    sharding: plan.Sharding,
    runner: runners.Runner,
    device: devices.Device | None,
) -> build.Written:
    """Without a `device` there are no statistics."""
    if "train" not in job.catalog.splits and device:
        device = "cpu"  # There is nothing to measure, but the images are still decoded as a check.
    with Hook(device, runner, job.pool.size) if device else contextlib.nullcontext() as hook:
        shards = build.shards_of(job, work, sharding, hook)
        sizes = {split: len(entries) for split, entries in job.catalog.splits.items()}
        work.begin({**request, "splits": sizes, "shards": len(shards)}, target)
        return build.run(job, work, shards, sharding, runner, hook)
