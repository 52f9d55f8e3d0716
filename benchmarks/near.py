"""The time and memory that `duplicates --near` takes beyond decoding, as a dataset grows tenfold.

python -m benchmarks.near [--images 130000 1300000]

It starts from what the workers return, with random fingerprints. One image in a hundred is a near
copy of another, and one in a thousand is a near copy of the first.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent import futures

import numpy as np

_PER_SPAN = 1250
_COPIED, _COPIED_FROM_FIRST = 100, 1000
_CHANGED_BYTES = 12  # In one bit each.


def _span(first: int, count: int, original: np.ndarray):
    from imagenet_ilsvrc_tfds.published.duplicates import Seen

    random = np.random.default_rng(first)
    bits = random.integers(0, 256, (count, 2, 32), np.uint8)
    copies, crowd = np.arange(1, count, _COPIED), np.arange(2, count, _COPIED_FROM_FIRST)
    bits[copies], bits[crowd] = bits[copies - 1], original
    for row in *copies, *crowd:
        changed = random.choice(32, _CHANGED_BYTES, replace=False)
        bits[row][:, changed] ^= 1 << random.integers(0, 8, _CHANGED_BYTES, np.uint8)
    numbers = np.arange(first, first + count, dtype=np.int32)
    names = "\n".join(f"n01440764_{number}.JPEG" for number in numbers)
    seen = Seen(names, numbers % 1000, numbers, random.bytes(16 * count), bits, numbers < 0)
    return seen, 2 * len(copies) + len(crowd)


def measure(images: int) -> tuple[float, int, int, int]:
    """The seconds, the process's peak memory, and the twins that were found and planted."""
    from imagenet_ilsvrc_tfds.published.duplicates import repeated

    original = np.random.default_rng(images).integers(0, 256, (2, 32), np.uint8)
    seen, planted = [], 0
    for first in range(0, images, _PER_SPAN):
        some, twins = _span(first, min(_PER_SPAN, images - first), original)
        seen.append(some)
        planted += twins
    began = time.perf_counter()
    found = sum(map(len, repeated(seen, near=True)))
    seconds = time.perf_counter() - began
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, found, planted


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.near", description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[130_000, 1_300_000])
    first = None
    for images in parser.parse_args().images:
        with futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds, peak, found, planted = fresh.submit(measure, images).result()
        first = first or seconds / images
        print(
            f"{images:>11,} images  {seconds:6.1f} s  {peak / 1e6:>5,.0f} MB  "
            f"{seconds / images / first:.2f}x the first's time an image  "
            f"found {found:,} of {planted:,} twins",
            flush=True,
        )


if __name__ == "__main__":
    main()
