"""What benchmarks/gpu.py times, with no TensorFlow or TFDS. A job prepares, then returns its work.

python -m benchmarks.gpu_jobs JSON, with the fields of `Setting` and the job's name
"""

import dataclasses
import functools
import io
import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks import stand_ins
from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.engine import plan, writing
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.engine.spec import Sharding, Spec
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.images.prepare import Treatment
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example
from imagenet_ilsvrc_tfds.sources.own.recipes import FoldersRecipe
from imagenet_ilsvrc_tfds.stats import devices, gpu
from imagenet_ilsvrc_tfds.stats.gpu_process import GpuProcess

SHARD_IMAGES = 1251  # As in ImageNet's 1,024 training shards.
Work = Callable[[], int]


@dataclasses.dataclass
class Setting:
    photos: list[bytes]
    folder: Path
    images: int
    workers: int
    rehearse: bool

    def opener(self) -> Callable[[], gpu.GpuDecoder]:
        if self.rehearse:
            return functools.partial(stand_ins.on_the_cpu, self.workers)
        return functools.partial(devices.open_tested, 0, self.workers)

    def repeated(self, count: int) -> list[bytes]:
        return list(itertools.islice(itertools.cycle(self.photos), count))


def photographs(folder: Path | None) -> list[bytes]:
    """The folder's JPEGs, or else pictures of about ImageNet's size and weight."""
    if folder:
        paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
        return [path.read_bytes() for path in paths[:1000]]
    files = [io.BytesIO() for _ in range(100)]
    for seed, file in enumerate(files):
        noise = np.random.default_rng(seed).integers(0, 256, (125, 166, 3), np.uint8)
        Image.fromarray(noise).resize((500, 375)).save(file, "JPEG", quality=90)
    return [file.getvalue() for file in files]


def build(
    photos: list[bytes],
    images: int,
    folder: Path,
    workers: int,
    device: GpuProcess | str | None,
    shard_images: int = SHARD_IMAGES,
) -> writing.Written:
    """The engine's whole build of a training split that repeats the photographs.

    The means are made by `device`: a decoder that is already open, "cpu", or None for no means.
    """
    source = Path(tempfile.mkdtemp(dir=folder))
    blobs = []
    for number, photo in enumerate(photos):
        (source / f"{number}.jpg").write_bytes(photo)
        blobs.append(open_file(source / f"{number}.jpg"))
    entries = [Entry(f"{n}.jpg", "photo", blobs[n % len(blobs)]) for n in range(images)]
    catalog = Catalog("photographs", {"photo": "photo"}, {"train": Entries.of(entries)})
    recipe = FoldersRecipe({"photo": 0}, Treatment(None, 90), None, 0)
    sharding = Sharding("class_folders", "tfrecord", lambda _, n: -(-n // shard_images))
    planned = plan.make_plan(catalog, recipe, Spec(sharding, device="auto" if device else None))
    decoder = device if isinstance(device, GpuProcess) else None
    with (
        parallel.Pool(workers) as pool,
        mock.patch.object(devices, "open_gpu", return_value=decoder),
    ):
        return writing.write(planned, Workspace(f"{source}/built"), pool)


def _building(setting: Setting, device: GpuProcess | str | None) -> Work:
    def work() -> int:
        written = build(setting.photos, setting.images, setting.folder, setting.workers, device)
        return sum(shard.summary.records for shard in written.shards["train"])

    return work


def _measuring(setting: Setting, decoder: gpu.GpuDecoder, file_format: str) -> Work:
    """One shard in the page cache, again and again, from two threads as in a build."""
    path, jpegs = setting.folder / "shard", setting.repeated(min(setting.images, SHARD_IMAGES))
    records = (example.encode({"image": jpeg, "label": 0, "name": "0.jpg"}) for jpeg in jpegs)
    FILE_FORMATS[file_format].write(path, records)

    def measure(_: int) -> int:
        return decoder.measure(path, file_format, lambda images: None).images

    def work() -> int:
        with ThreadPoolExecutor(2) as threads:
            return sum(threads.map(measure, range(setting.images // len(jpegs))))

    os.sync()
    measure(0)
    return work


def _host(file_format: str, setting: Setting) -> Work:
    return _measuring(setting, stand_ins.doing_nothing(setting.folder)[0], file_format)


def _torchvision(setting: Setting) -> Work:
    """Starts from tensors in memory, and takes the means alone."""
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg

    device = "cpu" if setting.rehearse else "cuda"
    jpegs = setting.repeated(min(setting.images, gpu.BATCH_IMAGES))
    batch = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in jpegs]

    def means(_: int) -> int:
        decoded = decode_jpeg(batch, ImageReadMode.RGB, device=device)
        return len(torch.stack([image.float().mean((1, 2)) for image in decoded]).cpu())

    means(0)
    return lambda: sum(map(means, range(setting.images // len(batch))))


JOBS: dict[str, Callable[[Setting], Work]] = {
    "host, tfrecord": functools.partial(_host, "tfrecord"),
    "host, array_record": functools.partial(_host, "array_record"),
    "decoding": lambda setting: _measuring(setting, setting.opener()(), "tfrecord"),
    "torchvision": _torchvision,
    "build, means on the GPU": lambda setting: _building(setting, GpuProcess(setting.opener())),
    "build, means on the CPU": lambda setting: _building(setting, "cpu"),
    "writing": lambda setting: _building(setting, None),
}


def main(job: str, photos: str | None, **fields: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if not (jpegs := photographs(Path(photos) if photos else None)):
            sys.exit(f"{photos} has no JPEG")
        work = JOBS[job](Setting(jpegs, Path(folder), **fields))
        wall, cpu = time.perf_counter(), time.process_time()
        images = work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"wall": wall / images, "cpu": cpu / images}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
