"""The command `duplicates`."""

import argparse
import json
import os
import re
from typing import Any

from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import storage
from imagenet_ilsvrc_tfds.published.duplicates import find_duplicates

_GROUPS_SHOWN = 10
_NEEDS_NO_QUOTES = re.compile(r"\w[\w ()/-]*\.\w+").fullmatch


def add_commands(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "duplicates", "Find images with the same pixels.", _run)
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a version folder, or a TFDS name")
    add("other", metavar="OTHER", nargs="?", help="a second dataset, such as a test set")
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="list the training images that have a twin in another split, for --exclude",
    )
    add("--json", action="store_true", help="print every group of twins, as JSON")
    flags.add_workers(parser)


def _run(args: argparse.Namespace) -> int:
    output = args.output and storage.absolute(args.output)
    if output and storage.is_local(output) and not os.path.isdir(os.path.dirname(output)):
        raise DatasetError(f"{output}: its folder does not exist. Make it, or choose another.")
    found = find_duplicates(args.dataset, args.other, data_dir=args.data_dir, workers=args.workers)
    if output:
        storage.write(output, "".join(f"{_line(name)}\n" for name in found["exclude"]).encode())
    if args.json:
        print(json.dumps(found, indent=1))
        return 0
    _print_summary(found, two=args.other is not None)
    if output:
        print(f"Wrote {args.output}: {len(found['exclude']):,} training images, for --exclude.")
    elif found["exclude"]:
        print("To take the twins of other splits out of train, list them with -o for --exclude.")
    return 0


def _line(name: str) -> str:
    return name if _NEEDS_NO_QUOTES(name) else '"' + name.replace('"', '""') + '"'


def _print_summary(found: dict[str, Any], *, two: bool) -> None:
    def place(dataset: str, split: str) -> str:
        return f"{dataset} {split}" if two else split

    def line(images: list[dict[str, Any]]) -> str:
        shown = [f"{i['name']} ({place(i['dataset'], i['split'])})" for i in images[:3]]
        return " = ".join(shown) + (f" and {len(images) - 3:,} more" if images[3:] else "")

    print(f"Groups with the same pixels among {found['images']:,} images: {len(found['groups']):,}")
    for row in found["counts"]:
        here = place(row["dataset"], row["split"])
        there = place(row["twin_dataset"], row["twin_split"])
        print(f"  {row['images']:>9,} of {here} have a twin in {there}")
    for title, differ in ("With different labels", True), ("With one label", False):
        if lines := [line(g["images"]) for g in found["groups"] if g["labels_differ"] == differ]:
            print(f"{title} ({len(lines):,}):\n{listing(lines, _GROUPS_SHOWN)}")
