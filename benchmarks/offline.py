"""The GPU's checks and benchmark, on a machine that has CuPy but no network and no TensorFlow.

`prepare` fetches the wheels that such a machine lacks. `run` installs them in a temporary folder,
runs tests/stats/test_gpu.py, and passes its further arguments to benchmarks/gpu.py.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.gpu import WITHOUT_TFDS

ROOT = Path(__file__).parent.parent
WHEELS = ROOT / ".gpu-wheels"
_PYTHON = "3.12"
_PLATFORMS = "manylinux_2_28_x86_64", "manylinux2014_x86_64"
_PACKAGES = (
    "nvidia-nvimgcodec-cu13>=0.9,<0.10",
    "nvidia-nvjpeg==13.0.1.86",  # That of CUDA 13.0, which any CUDA 13 driver runs.
    "cloudpickle",
    "filelock",
    "google-crc32c",
    "loky",
    "psutil",
    "simplejpeg",
    "tqdm",
    "xxhash",
)
_PIP = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"


def prepare() -> int:
    shutil.rmtree(WHEELS, ignore_errors=True)
    machine = [f"--python-version={_PYTHON}", *(f"--platform={name}" for name in _PLATFORMS)]
    wanted = "--no-deps", "--only-binary=:all:", *machine, *_PACKAGES
    status = subprocess.call([*_PIP, "download", f"--dest={WHEELS}", *wanted])
    if not status:
        print(f"{WHEELS}: {sum(path.stat().st_size for path in WHEELS.iterdir()) >> 20} MiB")
    return status


def run(arguments: list[str]) -> int:
    if not (wheels := sorted(WHEELS.glob("*.whl"))):
        sys.exit(f"{WHEELS} has no wheels. Run `make gpu-wheels` where there is a network.")
    with tempfile.TemporaryDirectory() as site:
        offline = "--no-index", "--no-deps", "--root-user-action=ignore"
        if status := subprocess.call([*_PIP, "install", *offline, f"--target={site}", *wheels]):
            return status
        env = os.environ | WITHOUT_TFDS | {"PYTHONPATH": f"{ROOT}{os.pathsep}{site}"}
        marks = "not gpu" if "--rehearse" in arguments else "gpu"
        checks = ["pytest", "-q", "-s", "--noconftest", "-m", marks, "tests/stats/test_gpu.py"]
        statuses = [
            subprocess.call([sys.executable, "-m", *command], cwd=ROOT, env=env)
            for command in (checks, ["benchmarks.gpu", *arguments])
        ]
    return int(any(statuses))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.offline", description=__doc__)
    parser.add_argument("step", choices=["prepare", "run"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    return prepare() if args.step == "prepare" else run(args.arguments)


if __name__ == "__main__":
    sys.exit(main())
