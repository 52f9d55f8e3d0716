"""The commands `list` and `info`."""

import argparse
import dataclasses
import json
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.cli import flags, remaking
from imagenet_ilsvrc_tfds.errors import listing
from imagenet_ilsvrc_tfds.published import inventory, places
from imagenet_ilsvrc_tfds.published.inventory import Item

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
            "state": [_state(item), *map(str.strip, listing(item.faults).splitlines())],
            "folder": [item.folder],
            "size": [storage.size_text(item.size)],
            "shards": [item.shards and f"{item.shards:,}, {item.file_format}"],
            "images": [_counts(item.splits)],
            "classes": [item.classes and f"{item.classes:,}"],
            "rgb_mean": [means],
            "source": _verdict_lines(item.verdict),
            "notes": [_counts(item.notes)],
            "options": [text if len(text) <= 80 else f"{text[:77]}..." for text in options],
            "resume with" if item.state == "unfinished" else "build with": [remaking.command(item)],
        }
        rows = []
        for title, texts in lines.items():
            for number, text in enumerate(filter(None, texts)):
                rows.append(("" if number else title, text))
        _print_table(rows)
    return 1 if item.faults else 0


def _verdict_lines(verdict: dict[str, Any] | None) -> list[str]:
    texts = [verdict["summary"] or "", *verdict["warnings"]] if verdict else []
    return [line for text in texts for line in text.splitlines()]


def _as_json(item: Item) -> dict[str, Any]:
    return {**dataclasses.asdict(item), "command": remaking.command(item)}


def _state(item: Item) -> str:
    if item.set_aside:
        return "unfinished; the dataset that it replaces is kept beside it"
    if item.state == "unfinished" and item.shards:
        return f"unfinished ({item.shards_finished:,} of {item.shards:,} shards)"
    if item.state != "built":
        return item.state
    if item.alias_of:
        return f"alias of {item.alias_of}"
    options = item.options or {}
    if options.get("allow_incomplete"):
        return "built, incomplete"
    return "built, a trial" if options.get("max_examples_per_split") else "built"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _print_table(rows: list[Any]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
