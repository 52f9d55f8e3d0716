"""What it costs to check a source's labels by its pictures.

python -m benchmarks.labels [--photos PHOTOS]

A whole build varies by more than that cost. So each image's record is made with the search and
without it, in turn, and the CPU times are compared. Reading and writing are left out, so the share
of a whole build is smaller still.
"""

import argparse
import io
import itertools
import math
import time
from pathlib import Path

import cv2
from PIL import Image, ImageOps

from benchmarks import gpu_jobs
from imagenet_ilsvrc_tfds.engine.entries import Entry
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.files.blobs import MemoryBlob
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, label_check
from imagenet_ilsvrc_tfds.sources.ilsvrc.label_check import PhotographSearch


def _mirrored(photo: bytes, side: int | None) -> bytes:
    """A mirror image is no known photograph, like nearly every image of a real source."""
    image, out = ImageOps.mirror(Image.open(io.BytesIO(photo)).convert("RGB")), io.BytesIO()
    (ImageOps.fit(image, (side, side)) if side else image).save(out, "JPEG", quality=90)
    return out.getvalue()


def measure(photos: list[bytes], images: int) -> dict[tuple[bool, bool], float]:
    """The seconds for a record, by whether the worker decodes, and whether it searches."""
    search = PhotographSearch(None, ("train",), "", {}, frozenset(), 0, None)
    plain = Recipe({"a": 0}, Treatment(None, 90), search=search)
    recipes = {False: plain, True: plain.with_decoding()}
    blobs = [MemoryBlob("a", len(photo), "", photo) for photo in photos]
    recipes[True].make(Entry("a", "a", blobs[0], is_searched=True))  # It loads the table.

    seconds = dict.fromkeys(itertools.product([True, False], repeat=2), 0.0)
    rounds = math.ceil(images / len(photos))
    for _, (decodes, searches) in itertools.product(range(rounds), seconds):
        began = time.thread_time()
        for blob in blobs:
            recipes[decodes].make(Entry("a", "a", blob, is_searched=searches))
        seconds[decodes, searches] += (time.thread_time() - began) / rounds / len(blobs)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.labels", description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs (default: synthetic ones)")
    parser.add_argument("--images", type=int, default=5000, help="of each size")
    args = parser.parse_args()
    cv2.setNumThreads(1)  # As in a worker.
    photos = gpu_jobs.photographs(args.photos)[:100]
    searched = label_check.MOST_IMAGES / facts.OFFICIAL_COUNTS["train"]
    for side in None, 256, 64:
        seconds = measure([_mirrored(photo, side) for photo in photos], args.images)
        default = seconds[True, False]
        print(f"{f'{side} pixels' if side else 'original size'}: {default * 1e6:,.0f} µs a record")
        for title, decodes in ("with statistics", True), ("without, or on a GPU", False):
            cost = seconds[decodes, True] - seconds[decodes, False]
            print(
                f"  {title:<22}{cost * 1e6:>6,.0f} µs a searched image: {cost / default:6.1%} of "
                f"that, and {searched * cost / default:.2%} at full size"
            )


if __name__ == "__main__":
    main()
