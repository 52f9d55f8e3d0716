"""The commands that read a built dataset: `verify`, `report`, `export`, `alias`, `duplicates`."""

import argparse
import json
import os
import re
from typing import Any

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published import alias, places
from imagenet_ilsvrc_tfds.published.dataset import Damaged
from imagenet_ilsvrc_tfds.published.duplicates import find_duplicates
from imagenet_ilsvrc_tfds.published.exports.writer import EXPORTS, export
from imagenet_ilsvrc_tfds.published.report import write_report
from imagenet_ilsvrc_tfds.published.sisters import SISTERS
from imagenet_ilsvrc_tfds.published.verification import verify

_HELP = {
    "verify": """Read every record of a dataset for damage.
        DATASET [flags]
        imagenet_ilsvrc/standard --decode""",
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
    "duplicates": """Find images with the same pixels.
        DATASET [OTHER] [flags]
        imagenet_ilsvrc/standard imagenet_eval/v2 -o leaks.txt""",
}
_GROUPS_SHOWN = 10
_NEEDS_NO_QUOTES = re.compile(r"\w[\w ()/-]*\.\w+").fullmatch


def add_commands(commands: flags.Commands) -> None:
    runs = _verify, _report, _export, _alias, _duplicates
    verifying, reporting, exporting, aliasing, comparing = (
        flags.add_command(commands, name, run, text)
        for (name, text), run in zip(_HELP.items(), runs, strict=True)
    )

    verifying.add_argument("--decode", action="store_true", help="decode every image too")
    verifying.add_argument("--json", action="store_true", help="print JSON")
    flags.add_workers(verifying)

    reporting.add_argument(
        "-o", "--output", dest="out", default="report.html", help="default: report.html"
    )
    reporting.add_argument(
        "--samples",
        type=int,
        metavar="N",
        help="per split (default: 1,000, or all of a small dataset)",
    )
    reporting.add_argument("--classes", nargs="+", metavar="NAME", help="show only these classes")

    add = aliasing.add_argument
    add("--name", default="imagenet2012", help=f"one of {', '.join(SISTERS)} (default: the first)")
    add("--real-labels", metavar="FILE", help="imagenet2012_real: ReaL's real.json")
    add(
        "--as-version",
        dest="version",
        choices=SISTERS["imagenet2012"].versions,
        default=alias.DEFAULT_VERSION,
        help="imagenet2012: the version to pose as (default: %(default)s)",
    )
    add("--overwrite", action="store_true", help="replace the alias of another dataset")

    add = exporting.add_argument
    add("out", metavar="OUT", help="the folder to make")
    add("--format", required=True, choices=EXPORTS, help="see docs/exports.md")
    add("--overwrite", action="store_true", help="replace an earlier export in OUT")
    flags.add_workers(exporting)
    add = exporting.add_argument_group("options of some formats").add_argument
    add("--num-shards", type=int, metavar="N", help="classic, webdataset: shards per split")
    add("--size", type=_size, metavar="WxH", help="raw: width and height, such as 64x64")
    add("--grey", "--gray", action="store_true", help="raw: one channel")
    add("--numeric-ids", action="store_true", help="detection: numbers as source_id")

    add = comparing.add_argument
    add("other", metavar="OTHER", nargs="?", help="a second dataset, such as a test set")
    leaks = "list the training images that have a twin in another split, for --exclude"
    add("-o", "--output", metavar="FILE", help=leaks)
    add("--json", action="store_true", help="print every group of twins, as JSON")
    flags.add_workers(comparing)


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 64x64, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])


def _verify(args: argparse.Namespace) -> int:
    faults = verify(args.dataset, data_dir=args.data_dir, decode=args.decode, workers=args.workers)
    if args.json:
        print(json.dumps({"ok": not faults, "decoded": args.decode, "faults": faults}, indent=2))
    elif faults:
        raise Damaged(args.dataset, faults)
    else:
        print(f"{args.dataset} is whole{', and every image decodes' if args.decode else ''}.")
    return 1 if faults else 0


def _alias(args: argparse.Namespace) -> int:
    folder = alias.alias(**_by_name(args))
    print(f"{args.dataset} now loads as {args.name} too, from {folder}")
    return 0


def _report(args: argparse.Namespace) -> int:
    write_report(**_by_name(args))
    print(f"Wrote {args.out}")
    return 0


def _export(args: argparse.Namespace) -> int:
    counts = export(**_by_name(args))
    print(f"Wrote {args.out}: " + ", ".join(f"{split} {n:,}" for split, n in counts.items()))
    return 0


def _by_name(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of a command whose flags are its function's parameters."""
    return {name: value for name, value in vars(args).items() if name not in ("run", "warnings")}


def _duplicates(args: argparse.Namespace) -> int:
    output = args.output and storage.absolute(args.output)
    if output and storage.is_local(output) and not os.path.isdir(os.path.dirname(output)):
        raise DatasetError(f"{output}: its folder does not exist. Make it, or choose another.")
    found = find_duplicates(args.dataset, args.other, data_dir=args.data_dir, workers=args.workers)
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
