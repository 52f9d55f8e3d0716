"""Times the package and its peers in turn, each in a fresh process, and prints the ratios."""

import argparse
import contextlib
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import gpu_jobs, page_cache, sources

# A comparison is our contender and its source, then each peer and its source. A contender is a
# function of contenders.py, or `module.function` of another module here.
COMPARISONS = {
    "stock": [("writing", "tars"), ("imagenet2012", "tars")],
    "cat": [("writing", "tree"), ("cat", "tree")],
    "litdata": [("writing", "tree"), ("litdata_optimize", "tree")],
    "whole": [("whole_build", "tree"), ("bare_decoding", "tree"), ("serial_loop", "tree")],
    "workers": [("two_workers", "tiny"), ("one_worker", "tiny")],
    "resize": [("two_workers_resizing", "few"), ("one_worker_resizing", "few")],
    "adm-64": [("crop_64", "few"), ("pillow_loop_64", "few")],
    "adm-256": [("crop_256", "few"), ("pillow_loop_256", "few")],
    "parquet": [("writing", "parquet"), ("writing", "tars"), ("pyarrow_into_tfds", "parquet")],
    "stock-in-memory": [("writing", "tars"), ("imagenet2012", "tars")],
    "cat-in-memory": [("writing", "tree"), ("cat", "tree")],
    "litdata-in-memory": [("writing", "tree"), ("litdata_optimize", "tree")],
    "parquet-in-memory": [("writing", "parquet"), ("writing", "tars")],
    "scale": [("with_test_split", "full"), ("with_test_split", "tiny")],
    "duplicates": [("duplicates", "tree"), ("bare_decoding", "tree")],
    "pipeline": [("pipeline", "tree"), ("plain_tfds_load", "tree")],
    "loader": [
        ("loading.from_tfrecord", "tree"),
        ("loading.image_folder", "tree"),
        ("loading.data_source", "tree"),
    ],
    "loader-array-record": [
        ("loading.from_array_record", "tree"),
        ("loading.image_folder", "tree"),
        ("loading.data_source", "tree"),
    ],
    "opening": [("loading.open_dataset", "full"), ("loading.scan_folders", "full")],
    "unpack": [("unpacking.ours", "tars"), ("unpacking.shell_loop", "tars")],
    "unpack-in-memory": [("unpacking.ours", "tars"), ("unpacking.shell_loop", "tars")],
    "latents": [("latents.with_the_vae", "few"), ("latents.bare_encoder", "few")],
    "latents-feeding": [("latents.with_no_encoder", "few"), ("crop_256", "few")],
    "copies": [("copies", "gestures"), ("image_data_generator", "gestures")],
}


def measure(contender: str, source: Path, into: Path, cold: bool) -> dict[str, float]:
    page_cache.prepare(source, cold)
    worker = 0
    with tempfile.TemporaryDirectory(dir=into) as out, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "benchmarks.contenders", contender, source, out]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            while process.poll() is None:
                worker = max([worker, *_peaks_of_children(process)])
                time.sleep(0.5)
            printed = process.stdout.read()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{contender} failed:\n{log.read()}")
    return json.loads(printed.splitlines()[-1]) | {"worker": worker}


def _peaks_of_children(process: psutil.Process) -> Iterator[int]:
    with contextlib.suppress(psutil.Error, OSError):
        for child in process.children():
            status = Path(f"/proc/{child.pid}/status").read_text()
            if (
                child.cmdline() != process.cmdline()
            ):  # Else it has not yet left its parent's memory.
                yield from (int(kb) * 1024 for kb in re.findall(r"VmHWM:\s*(\d+)", status))


@functools.cache
def _size(source: Path) -> int:
    return sum(map(os.path.getsize, page_cache.files(source)))


def compare(title: str, folder: Path, photos: sources.Photos, args: argparse.Namespace) -> None:
    contenders = COMPARISONS[title]
    for _, source in contenders:
        if not (folder / source).exists():
            (folder / source).mkdir(parents=True)
            sources.MAKERS[source](folder / source, photos)
    into = args.memory if title.endswith("-in-memory") else folder
    results = [
        [measure(name, folder / at, into, args.cold) for name, at in contenders]
        for _ in range(args.rounds)
    ]

    print(title)
    for index, (name, source) in enumerate(contenders):
        rate, cpu, read, peak, worker = (
            statistics.median(result[index][key] for result in results)
            for key in ("rate", "cpu", "read", "peak", "worker")
        )
        line = f"  {f'{name} ({source})':<32}{rate:>7,.0f}/s"
        line += f"  main process {cpu * 1e6:>5,.0f} µs {peak / 1e6:>5,.0f} MB"
        line += f"  worker {worker / 1e6:>3,.0f} MB  read {read / _size(folder / source):4.2f}"
        if index:
            ratios = sorted(result[0]["rate"] / result[index]["rate"] for result in results)
            line += f"  ours: {statistics.median(ratios):.2f}x ({ratios[0]:.2f}-{ratios[-1]:.2f})"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--photos", type=Path, help="a folder of JPEGs (default: synthetic ones)")
    add("--sources", type=Path, help=f"keeps {', '.join(sources.MAKERS)}; what is there is used")
    add("--memory", type=Path, default="/dev/shm", help="where the rows *-in-memory write")
    add("--only", nargs="+", choices=COMPARISONS, help="default: all")
    add("--cold", action="store_true", help="take each source out of the page cache first")
    add("--rounds", type=int, default=3, help="the median and the range are printed")
    args = parser.parse_args()
    photos = gpu_jobs.photographs(args.photos)
    if not photos:
        parser.error(f"{args.photos} has no JPEG")
    with tempfile.TemporaryDirectory() as temporary:
        for title in args.only or COMPARISONS:
            compare(title, args.sources or Path(temporary), photos, args)


if __name__ == "__main__":
    main()
