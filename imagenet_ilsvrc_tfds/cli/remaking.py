"""The command that builds a dataset again, or resumes it, for `info` to print."""

import shlex
from collections.abc import Mapping
from typing import Any

from imagenet_ilsvrc_tfds.builder_table import ALL_BUILDERS
from imagenet_ilsvrc_tfds.builders.base import Builder
from imagenet_ilsvrc_tfds.builders.config import Config
from imagenet_ilsvrc_tfds.cli import building
from imagenet_ilsvrc_tfds.options import declared
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.inventory import Item
from imagenet_ilsvrc_tfds.published.originals import REAL
from imagenet_ilsvrc_tfds.records import file_names
from imagenet_ilsvrc_tfds.sources.ilsvrc import verdict
from imagenet_ilsvrc_tfds.sources.own.doubts import flag_words
from imagenet_ilsvrc_tfds.storage import attempts

_COMMANDS = {builder.name: command for command, builder in ALL_BUILDERS.items()}


def command(item: Item) -> str | None:
    """None for a subclass's dataset. A path that is not stored stands in capitals."""
    if item.alias_of:
        words = _alias_words(item)
    elif item.options is not None and item.name.partition("/")[0] in _COMMANDS:
        words = _build_words(item, item.options)
    else:
        return None
    if item.data_dir and item.data_dir != places.root(None):
        words += ["--data-dir", item.data_dir]
    return shlex.join(map(str, ["imagenet-ilsvrc", *words]))


def _build_words(item: Item, options: dict[str, Any]) -> list[object]:
    builder, _, name = item.name.partition("/")
    presets = ALL_BUILDERS[_COMMANDS[builder]].PRESETS
    start, changes = _nearest_preset(presets, options)
    words: list[object] = [_COMMANDS[builder], item.source or "SOURCE"]
    if start != "default":
        words += ["--config", start]
    if name != start or changes or len(presets) == 1:
        words += ["--name", name]

    usual = {each.name: each.default for each in declared(Builder.__init__)}
    changes |= {key: value for key, value in item.settings.items() if value != usual.get(key)}
    for option, value in changes.items():
        words += flag_words(option, "FILE" if isinstance(value, dict) else value)

    if item.file_format not in (None, "tfrecord"):
        words += ["--file-format", item.file_format]
    if count := item.sharding.get("num_shards"):
        words += ["--num-shards", count]
    megabytes = item.sharding.get("max_shard_size", 0) >> 20
    if megabytes not in (0, building.USUAL_SHARD_MB):
        words += ["--max-shard-size-mb", megabytes]
    published = places.Place(item.folder.removesuffix(attempts.SUFFIX))
    if item.set_aside or (item.state != "built" and published.has(file_names.INFO)):
        words.append("--overwrite")
    return words


def _nearest_preset(
    presets: Mapping[str, Config], options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The preset that needs the fewest flags, and the options that differ from it."""
    options = presets["default"].options() | options  # One that is not stored had its default.
    changes = {}
    for name, preset in presets.items():
        usual = preset.options()
        changes[name] = {key: value for key, value in options.items() if value != usual.get(key)}
    # No flag takes an option back to None.
    start = min(changes, key=lambda name: (None in changes[name].values(), len(changes[name])))
    return start, changes[start]


def _alias_words(item: Item) -> list[object]:
    options = item.options or {}
    words: list[object] = ["alias", item.alias_of_folder or item.alias_of, "--name", item.name]
    if item.name == "imagenet2012" and item.folder.endswith("/5.0.0"):
        words += ["--as-version", "5.0.0"]
    if item.name == REAL and not options.get("real_labels"):
        words += ["--real-labels", "FILE"]
    if options.get("resize") or verdict.of_altered_images(item.verdict):
        words.append("--allow-resized")
    return words
