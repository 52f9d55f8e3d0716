"""Times a build from bucket to bucket against merely moving its bytes with the same client.

The servers are the tests' emulators, in a network of their own, and share this machine's cores.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import gpu_jobs
from tests.buckets import hub, servers

# Both are whole processes, start-up included. The copy is as concurrent as fsspec makes it.
_BUILD = [sys.executable, "-m", "imagenet_ilsvrc_tfds", "build", "--config", "standard"]
_COPY = """
import sys, fsspec
source, download, dataset, upload = sys.argv[1:]
files = fsspec.url_to_fs(source)[0]
files.get(source, download, recursive=True)
files.put(dataset, upload, recursive=True)
"""


def measure(server: servers.Server, command: list[str], delay: float) -> tuple[float, int, int]:
    """Seconds, requests, and bytes up and down."""
    proxy = server.proxy
    proxy.reset()
    proxy.delay = delay
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    server.files.rm(f"{server.root}/out", recursive=True)
    return seconds, len(proxy.requests), proxy.uploaded + proxy.downloaded


def compare(server: servers.Server, folder: Path, args: argparse.Namespace) -> None:
    source, out = f"{server.root}/source", f"{server.root}/out"
    server.files.put(f"{folder}/source", source, recursive=True)
    build = [*_BUILD, source, "--data-dir", out, "--device", "cpu"]
    copy = [sys.executable, "-c", _COPY, source, f"{folder}/download", f"{folder}/dataset", out]
    commands = {"copy": copy, "build": build, "build --no-stats": [*build, "--no-stats"]}
    rounds = []
    for _ in range(args.rounds):
        rounds.append({n: measure(server, c, args.delay_ms / 1000) for n, c in commands.items()})
        shutil.rmtree(folder / "download")

    print(f"{server.scheme}://, {args.images:,} training images, {args.delay_ms} ms a request")
    for name in commands:
        seconds, requests, moved = map(
            statistics.median, zip(*(result[name] for result in rounds), strict=True)
        )
        line = f"  {name:<18}{seconds:>7.1f} s{requests:>8,.0f} requests{moved / 1e6:>8,.0f} MB"
        if name != "copy":
            ratios = sorted(result["copy"][0] / result[name][0] for result in rounds)
            line += f"  {statistics.median(ratios):.2f}x ({ratios[0]:.2f}-{ratios[-1]:.2f})"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.buckets", description=__doc__)
    add = parser.add_argument
    add("--photos", type=Path, help="a folder of JPEGs (default: synthetic ones)")
    add("--images", type=int, default=20_000, help="in the training split")
    add("--scheme", choices=["s3", "gs"], default="s3", help="gs serves one request at a time")
    add("--delay-ms", type=int, default=30, help="added to every request")
    add("--rounds", type=int, default=3, help="the median and the range are printed")
    args = parser.parse_args()
    servers.isolate()
    photos = gpu_jobs.photographs(args.photos)
    if not photos:
        parser.error(f"{args.photos} has no JPEG")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = -(-args.images // 4400)  # As many in a file as in the real download.
        hub.write(folder / "source", photos, train=args.images, files=files, row_group=900)
        local = [*_BUILD, folder / "source", "--data-dir", folder / "dataset", "--no-stats"]
        subprocess.run(local, check=True, stdout=subprocess.DEVNULL)
        with servers.Server(args.scheme, folder / "server") as server:
            compare(server, folder, args)


if __name__ == "__main__":
    main()
