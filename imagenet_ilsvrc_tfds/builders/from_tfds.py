"""TFDS's `DownloadConfig` and `FileFormat`, as the plain values of a request."""

from collections.abc import Mapping
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.engine.spec import Sharding, Spec
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.records import FILE_FORMATS
from imagenet_ilsvrc_tfds.sources.options import Options


def check(download: Any) -> None:
    for name in "max_examples_per_split", "num_shards", "max_shard_size":
        if (value := getattr(download, name)) is not None and value < 1:
            raise OptionError(f"{name} is {value}; give 1 or more.")


def format_name(file_format: str | tfds.core.FileFormat | None) -> str | None:
    name: str | None = getattr(file_format, "value", file_format)
    if name is not None and name not in FILE_FORMATS:
        raise OptionError(f"file_format is {name!r}; expected one of {', '.join(FILE_FORMATS)}.")
    return name


def spec(dataset: str, options: Options, settings: Mapping[str, Any], download: Any) -> Spec:
    shards, beam = download.get_shard_config(), (download.beam_runner, download.beam_options)
    most_bytes = None if shards.num_shards else shards.max_shard_size
    file_format = settings["file_format"] or "tfrecord"
    return Spec(
        Sharding(dataset, file_format, shards.get_number_shards, most_bytes),
        skip_bad=options.skips_bad_images,
        most_per_split=download.max_examples_per_split,
        device=settings["device"] if options.wants_rgb_means else None,
        read_order=settings["read_order"],
        beam=beam if any(beam) else None,
    )


def sharding(download: Any) -> dict[str, int]:
    given = {"num_shards": download.num_shards, "max_shard_size": download.max_shard_size}
    return {name: value for name, value in given.items() if value}


def flags(settings: Mapping[str, Any], download: Any) -> dict[str, Any]:
    """How the build runs, by the names of the command's flags."""
    found = {name: settings[name] for name in ("workers", "device", "writer", "read_order")}
    if download.beam_options:  # They may hold a secret, so they are not kept.
        found["beam_pipeline_options"] = "KEY=VALUE,..."
    return found
