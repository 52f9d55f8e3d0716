"""The commands that read a built dataset: `verify`, `report`, `export` and `alias`."""

import argparse
import json
import re

from imagenet_ilsvrc_tfds.cli import flags
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published import alias
from imagenet_ilsvrc_tfds.published.exports.writer import FORMATS, export
from imagenet_ilsvrc_tfds.published.report.page import write_report
from imagenet_ilsvrc_tfds.published.sisters import SISTERS
from imagenet_ilsvrc_tfds.published.verification import verify


def add_commands(commands: flags.Commands) -> None:
    verifying, reporting, exporting, aliasing = parsers = [
        flags.add_command(
            commands, "verify", "Read every record of a dataset for damage.", _verify
        ),
        flags.add_command(commands, "report", "Write an HTML page about a dataset.", _report),
        flags.add_command(commands, "export", "Write a dataset for another trainer.", _export),
        flags.add_command(
            commands, "alias", "Let a dataset load under one of TFDS's own names.", _alias
        ),
    ]
    for parser in parsers:
        parser.add_argument("dataset", metavar="DATASET", help="a version folder, or a TFDS name")

    verifying.add_argument("--decode", action="store_true", help="decode every image too")
    verifying.add_argument("--json", action="store_true", help="print JSON")
    flags.add_workers(verifying)

    reporting.add_argument("-o", "--output", default="report.html", help="default: report.html")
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
        choices=SISTERS["imagenet2012"].versions,
        default="5.1.0",
        help="imagenet2012: the version to pose as (default: 5.1.0)",
    )
    add("--overwrite", action="store_true", help="replace the alias of another dataset")

    add = exporting.add_argument
    add("out", metavar="OUT", help="the folder to make")
    add("--format", required=True, choices=FORMATS)
    add("--overwrite", action="store_true", help="replace an earlier export in OUT")
    flags.add_workers(exporting)
    add("--num-shards", type=int, metavar="N", help="classic, webdataset: shards per split")
    add("--size", type=_size, metavar="WxH", help="raw: width and height, such as 64x64")
    add("--grey", "--gray", action="store_true", help="raw: one channel")
    add("--numeric-ids", action="store_true", help="detection: numbers as source_id")


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 64x64, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])


def _verify(args: argparse.Namespace) -> int:
    faults = verify(args.dataset, data_dir=args.data_dir, decode=args.decode, workers=args.workers)
    if args.json:
        print(json.dumps({"ok": not faults, "decoded": args.decode, "faults": faults}, indent=2))
    elif faults:
        raise DatasetError(
            f"{args.dataset} is damaged:\n{listing(faults)}\n"
            "Copy those files again, or rebuild with --overwrite."
        )
    else:
        print(f"{args.dataset} is whole{', and every image decodes' if args.decode else ''}.")
    return 1 if faults else 0


def _alias(args: argparse.Namespace) -> int:
    folder = alias.alias(
        args.dataset,
        data_dir=args.data_dir,
        version=args.as_version,
        overwrite=args.overwrite,
        name=args.name,
        real_labels=args.real_labels,
    )
    print(f"{args.dataset} now loads as {args.name} too, from {folder}")
    return 0


def _report(args: argparse.Namespace) -> int:
    write_report(
        args.dataset,
        args.output,
        data_dir=args.data_dir,
        samples=args.samples,
        classes=args.classes,
    )
    print(f"Wrote {args.output}")
    return 0


def _export(args: argparse.Namespace) -> int:
    counts = export(
        **{name: value for name, value in vars(args).items() if name not in ("run", "warnings")}
    )
    print(f"Wrote {args.out}: " + ", ".join(f"{split} {n:,}" for split, n in counts.items()))
    return 0
