"""The commands that read a built dataset: `verify`, `report`, `export`, `alias`, `duplicates`."""

import argparse
import json
import os
import re
from typing import Any

from imagenet_ilsvrc_tfds import parallel, storage
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published import places
from imagenet_ilsvrc_tfds.published.aliases.making import alias
from imagenet_ilsvrc_tfds.published.dataset import Damaged
from imagenet_ilsvrc_tfds.published.duplicates import find_duplicates
from imagenet_ilsvrc_tfds.published.exports.writer import export
from imagenet_ilsvrc_tfds.published.report import write_report
from imagenet_ilsvrc_tfds.published.verification import examine, verify

_HELP = {
    "verify": """Read every record of a dataset for damage.
        DATASET [flags]
        imagenet_ilsvrc/standard --decode
        imagenet_ilsvrc/standard --content""",
    "report": """Write an HTML page about a dataset.
        DATASET [flags]
        imagenet_ilsvrc/bboxes -o report.html""",
    "export": """Write a dataset for another trainer.
        DATASET OUT --format FORMAT [flags]
        imagenet_ilsvrc/standard ~/shards --format webdataset""",
    "alias": """Let a dataset load under one of TFDS's own names.
        DATASET [flags]
        imagenet_ilsvrc/standard
        imagenet_ilsvrc/standard --name imagenet2012_real --real-labels real.json""",
    "duplicates": """Find images that occur twice.
        DATASET [OTHER] [flags]
        imagenet_ilsvrc/standard --near --json
        imagenet_ilsvrc/standard imagenet_eval/v2 -o leaks.txt""",
}
_GROUPS_SHOWN = 10
_IMAGES_SHOWN = 3  # Of a group.
_NEEDS_NO_QUOTES = re.compile(r"\w[\w ()/-]*\.\w+").fullmatch


def add_commands(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "verify", _verify, _HELP["verify"])
    flags.add_options_of(verify, parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = flags.add_command(commands, "report", _report, _HELP["report"])
    parser.add_argument(
        "-o", "--output", dest="out", default="report.html", help="default: %(default)s"
    )
    flags.add_options_of(write_report, parser)

    parser = flags.add_command(commands, "export", _export, _HELP["export"])
    parser.add_argument("out", metavar="OUT", help="the folder to make")
    flags.add_options_of(export, parser)

    parser = flags.add_command(commands, "alias", _alias, _HELP["alias"])
    flags.add_options_of(alias, parser)

    parser = flags.add_command(commands, "duplicates", _duplicates, _HELP["duplicates"])
    parser.add_argument(
        "other", metavar="OTHER", nargs="?", help="a second dataset, such as a test set"
    )
    leaks = "list the training images that have a twin in another split, for --exclude"
    parser.add_argument("-o", "--output", metavar="FILE", help=leaks)
    parser.add_argument("--json", action="store_true", help="print every group of twins, as JSON")
    flags.add_options_of(find_duplicates, parser)


def _verify(args: argparse.Namespace) -> int:
    parallel.check_workers(args.workers)
    found = examine(args.dataset, args.data_dir, **flags.given(verify, args))
    shown = found.content["summary"] if found.content else ""
    if args.json:
        result = {"ok": not found.faults, "decoded": args.decode, "faults": found.faults}
        if args.content:
            result["content"] = found.content
        print(json.dumps(result, indent=2))
    elif found.damage:
        raise Damaged(args.dataset, found.faults)
    elif wrong := found.wrong_labels:
        raise DatasetError(
            f"{args.dataset} has wrong labels. {shown}\n{listing(wrong, len(wrong))}\n"
            "Correct its source, and build it again with --overwrite."
        )
    else:
        decodes = ", and every image decodes" if args.decode else ""
        print(f"{args.dataset} is whole{decodes}. {shown}".strip())
    return 1 if found.faults else 0


def _alias(args: argparse.Namespace) -> int:
    folder = alias(args.dataset, data_dir=args.data_dir, **flags.given(alias, args))
    print(f"{args.dataset} now loads as {args.name} too, from {folder}")
    return 0


def _report(args: argparse.Namespace) -> int:
    write_report(args.dataset, args.out, data_dir=args.data_dir, **flags.given(write_report, args))
    print(f"Wrote {args.out}")
    return 0


def _export(args: argparse.Namespace) -> int:
    counts = export(args.dataset, args.out, data_dir=args.data_dir, **flags.given(export, args))
    print(f"Wrote {args.out}: " + ", ".join(f"{split} {n:,}" for split, n in counts.items()))
    return 0


def _duplicates(args: argparse.Namespace) -> int:
    output = args.output and storage.absolute(args.output)
    if output and storage.is_local(output) and not os.path.isdir(os.path.dirname(output)):
        raise DatasetError(f"{output}: its folder does not exist. Make it, or choose another.")
    options = flags.given(find_duplicates, args)
    found = find_duplicates(args.dataset, args.other, data_dir=args.data_dir, **options)
    if output:
        places.write_output(
            output, "".join(f"{_line(name)}\n" for name in found["exclude"]).encode()
        )
    if args.json:
        print(json.dumps(found, indent=1))
        return 0
    _print_duplicates(found, two=args.other is not None)
    if output:
        print(f"Wrote {args.output}: {len(found['exclude']):,} training images, for --exclude.")
    elif found["exclude"]:
        print("To take the twins of other splits out of train, list them with -o for --exclude.")
    return 0


def _line(name: str) -> str:
    return name if _NEEDS_NO_QUOTES(name) else '"' + name.replace('"', '""') + '"'


def _print_duplicates(found: dict[str, Any], *, two: bool) -> None:
    def place(dataset: str, split: str) -> str:
        return f"{dataset} {split}" if two else split

    def line(group: dict[str, Any]) -> str:
        images, shown = group["images"], []
        for index, image in enumerate(images[:_IMAGES_SHOWN]):
            about = place(image["dataset"], image["split"])
            if index and is_near:  # The first pairs are those of the first image.
                pair = group["pairs"][index - 1]
                about += f", distance {pair['distance']}{', mirrored' if pair['mirrored'] else ''}"
            shown.append(f"{image['name']} ({about})")
        rest = len(images) - len(shown)
        return (" ~ " if is_near else " = ").join(shown) + (f" and {rest:,} more" if rest else "")

    is_near = "blank" in found
    kind = "of near copies" if is_near else "with the same pixels"
    print(f"Groups {kind} among {found['images']:,} images: {len(found['groups']):,}")
    if found.get("blank"):
        print(f"Nearly blank, and so compared by their exact pixels alone: {found['blank']:,}")
    for row in found["counts"]:
        here = place(row["dataset"], row["split"])
        there = place(row["twin_dataset"], row["twin_split"])
        print(f"  {row['images']:>9,} of {here} have a twin in {there}")
    for title, differ in ("With different labels", True), ("With one label", False):
        if lines := [line(g) for g in found["groups"] if g["labels_differ"] == differ]:
            print(f"{title} ({len(lines):,}):\n{listing(lines, _GROUPS_SHOWN)}")
