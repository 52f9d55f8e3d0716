"""The commands `list` and `info`."""

import argparse
import dataclasses
import json
import shlex
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.checking import BUILDERS
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import listing
from imagenet_ilsvrc_tfds.published import inventory, places
from imagenet_ilsvrc_tfds.published.description import INFO
from imagenet_ilsvrc_tfds.published.inventory import Item
from imagenet_ilsvrc_tfds.published.sisters import REAL
from imagenet_ilsvrc_tfds.storage import staging

_COMMANDS = {builder.name: command for command, builder in BUILDERS.items()}
_USUAL_SHARD_MB = 1024
_HELP = {
    "list": """List what is built or unfinished.
        [flags]
        --data-dir /scratch/tfds""",
    "info": """Describe a dataset, with the command that builds it.
        DATASET [flags]
        imagenet_ilsvrc/standard""",
}


def add_commands(commands: flags.Commands) -> None:
    for name, run in ("list", _list), ("info", _info):
        parser = flags.add_command(commands, name, run, _HELP[name])
        parser.add_argument("--json", action="store_true", help="print JSON")


def _list(args: argparse.Namespace) -> int:
    items = inventory.survey(args.data_dir)
    if args.json:
        print(json.dumps([_as_json(item) for item in items], indent=2))
    elif items:
        rows = [(i.name, _state(i), storage.size_text(i.size), _counts(i.splits)) for i in items]
        _print_table([("DATASET", "STATE", "SIZE", "IMAGES"), *rows])
    else:
        print(f"Nothing is built in {places.root(args.data_dir)}.")
    return 0


def _info(args: argparse.Namespace) -> int:
    item = inventory.describe(args.dataset, args.data_dir)
    if args.json:
        print(json.dumps(_as_json(item), indent=2))
    else:
        means = "  ".join(f"{c} {mean:.3f}" for c, mean in (item.rgb_mean or {}).items())
        options = [f"{name}={json.dumps(value)}" for name, value in (item.options or {}).items()]
        lines: dict[str, list[Any]] = {
            "dataset": [item.name],
            "state": [
                _state(item),
                *listing(item.faults).replace("\n  ", "\n").strip().splitlines(),
            ],
            "folder": [item.folder],
            "size": [storage.size_text(item.size)],
            "shards": [item.shards and f"{item.shards:,}, {item.file_format}"],
            "images": [_counts(item.splits)],
            "classes": [item.classes and f"{item.classes:,}"],
            "rgb_mean": [means],
            "source": _verdict_lines(item.verdict),
            "notes": [_counts(item.notes)],
            "options": [text if len(text) <= 80 else f"{text[:77]}..." for text in options],
            "resume with" if item.state == "unfinished" else "build with": [_command(item)],
        }
        rows = [(title, text) for title, texts in lines.items() for text in texts if text]
        above = ["", *(title for title, _ in rows)]
        _print_table([("" if t == up else t, v) for (t, v), up in zip(rows, above, strict=False)])
    return 1 if item.faults else 0


def _verdict_lines(verdict: dict[str, Any] | None) -> list[str]:
    texts = [verdict["summary"] or "", *verdict["warnings"]] if verdict else []
    return [line for text in texts for line in text.splitlines()]


def _as_json(item: Item) -> dict[str, Any]:
    return {**dataclasses.asdict(item), "command": _command(item)}


def _state(item: Item) -> str:
    if item.state == "unfinished" and item.shards:
        return f"unfinished ({item.shards_finished:,} of {item.shards:,} shards)"
    return f"alias of {item.alias_of}" if item.alias_of and not item.faults else item.state


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _print_table(rows: list[Any]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _command(item: Item) -> str | None:
    """What was read from a path is stored without it, and stands in capitals."""
    if item.alias_of:
        return _alias_command(item, item.alias_of)
    builder, _, name = item.name.partition("/")
    if item.options is None or builder not in _COMMANDS:
        return None
    options = item.options
    presets = BUILDERS[_COMMANDS[builder]].PRESETS
    usual = presets["default"].options()  # An option that is not stored had its default.
    changes = {
        start: {k: v for k, v in (usual | options).items() if v != preset.options().get(k)}
        for start, preset in presets.items()
    }
    # No flag takes an option back to None.
    start = min(changes, key=lambda key: (None in changes[key].values(), len(changes[key])))

    words: list[object] = ["imagenet-ilsvrc", _COMMANDS[builder], item.source or "SOURCE"]
    words += ["--config", start] if start != "default" else []
    words += ["--name", name] if name != start or changes[start] or len(presets) == 1 else []
    for option, value in changes[start].items():
        words += _flag(option, value)
    if item.file_format not in (None, "tfrecord"):
        words += ["--file-format", item.file_format]
    if count := item.sharding.get("num_shards"):
        words += ["--num-shards", count]
    if (megabytes := item.sharding.get("max_shard_size", 0) >> 20) not in (0, _USUAL_SHARD_MB):
        words += ["--max-shard-size-mb", megabytes]
    published = places.Place(item.folder.removesuffix(staging.SUFFIX))
    words += ["--overwrite"] if item.state != "built" and published.has(INFO) else []
    return shlex.join(map(str, [*words, *_data_dir_flag(item)]))


def _alias_command(item: Item, dataset: str) -> str:
    words = ["imagenet-ilsvrc", "alias", dataset, "--name", item.name]
    if (version := item.folder.rpartition("/")[2]) == "5.0.0" and item.name == "imagenet2012":
        words += ["--as-version", version]
    if item.name == REAL and not (item.options or {}).get("real_labels"):
        words += ["--real-labels", "FILE"]
    return shlex.join(words + _data_dir_flag(item))


def _data_dir_flag(item: Item) -> list[str]:
    return (
        ["--data-dir", item.data_dir]
        if item.data_dir and item.data_dir != places.root(None)
        else []
    )


def _flag(option: str, value: Any) -> list[object]:
    flag = option.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if option in flags.REPEATABLE and isinstance(value, list):
        return [word for each in value for word in _flag(option, each)]
    if isinstance(value, dict):
        return [f"--{flag}", "FILE"]
    if str(value).startswith("-"):
        return [f"--{flag}={value}"]
    return [f"--{flag}", *(value if isinstance(value, list) else [value])]
