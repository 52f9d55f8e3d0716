"""Times the GPU path beside torchvision and the CPU, and writing on 1 to 16 workers.

Each job has a fresh process, so one that fails hides no other's figure. See docs/development.md.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys

CORES = len(os.sched_getaffinity(0))
# With this variable the package imports no TFDS.
WITHOUT_TFDS = {"IMAGENET_ILSVRC_WORKER": "1"}
_PEER = "torchvision"
_TIMEOUT_SECONDS = 150


def report(job: str, workers: int, args: argparse.Namespace) -> bool:
    """Prints the median of the rounds, or why there is none."""
    request = {"job": job, "workers": workers}
    request |= {key: getattr(args, key) for key in ("photos", "images", "rehearse")}
    command = [sys.executable, "-m", "benchmarks.gpu_jobs", json.dumps(request)]
    title = f"{job}, workers: {workers}" if job == "writing" else job
    rounds = []
    try:
        for _ in range(args.rounds):
            done = subprocess.run(
                command,
                env=os.environ | WITHOUT_TFDS,
                capture_output=True,
                check=True,
                timeout=_TIMEOUT_SECONDS,
            )
            rounds.append(json.loads(done.stdout.splitlines()[-1]))
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"").decode(errors="replace").splitlines()[-8:]
        print(f"{title:<26}failed ({type(error).__name__})", *said, sep="\n    ", flush=True)
        return False
    wall, cpu = (statistics.median(one[key] for one in rounds) for key in ("wall", "cpu"))
    figures = f"{1 / wall:>9,.0f}/s{wall * 1e6:>9,.1f} µs an image"
    print(f"{title:<26}{figures}{cpu * 1e6:>9,.1f} µs of the driver's CPU", flush=True)
    return True


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("--photos", help="a folder of JPEGs (default: synthetic ones)")
    add(
        "--host", action="store_true", help="only the host's time, with a decoder that does nothing"
    )
    add("--rehearse", action="store_true", help="let the CPU back end stand for the GPU")
    add("--images", type=int, default=40_000, help="per job; a build writes them all to TMPDIR")
    add("--rounds", type=int, default=1, help="the median is printed")
    args = parser.parse_args(argv)
    if min(args.images, args.rounds) < 1:
        parser.error("--images and --rounds must be 1 or more")

    jobs = [("host, tfrecord", 1)]
    if importlib.util.find_spec("array_record"):
        jobs.append(("host, array_record", 1))
    if not args.host:
        on_all_cores = "decoding", "build, means on the GPU", "build, means on the CPU"
        jobs += [(job, CORES) for job in on_all_cores]
        jobs += [("writing", workers) for workers in (1, 2, 4, 8, 16) if workers <= CORES]
        jobs.append((_PEER, CORES))
    if args.rehearse:
        print("A rehearsal: the CPU stands for the GPU.", flush=True)
    failed = {job for job, workers in jobs if not report(job, workers, args)}
    return int(bool(failed - {_PEER}))


if __name__ == "__main__":
    sys.exit(main())
