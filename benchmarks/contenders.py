"""What is timed. Each contender imports and prepares, then returns the job, which counts images.

python -m benchmarks.contenders NAME SOURCE OUT
"""

import functools
import importlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import page_cache

Job = Callable[[], int]
CORES = len(os.sched_getaffinity(0))
AUGMENTATION = {
    "rotation_range": 20,
    "width_shift_range": 0.15,
    "height_shift_range": 0.15,
    "zoom_range": 0.15,
    "shear_range": 0.2,
    "horizontal_flip": True,
}
PIPELINE_SPLIT = "train[:8000]"


def _building(builder: Any, source: Path, **download: Any) -> Job:
    import tensorflow_datasets as tfds

    def job() -> int:
        config = tfds.download.DownloadConfig(manual_dir=source, try_download_gcs=False, **download)
        builder.download_and_prepare(download_config=config)
        return builder.info.splits.total_num_examples

    return job


def _ours(out: Path, workers: int | None = None, **options: Any) -> Any:
    from imagenet_ilsvrc_tfds import IlsvrcConfig, ImagenetIlsvrc

    config = IlsvrcConfig(name="timed", label_order="wnid", blacklist=False, **options)
    return ImagenetIlsvrc(data_dir=out, config=config, device="cpu", workers=workers)


def _written(source: Path, out: Path, stats: bool = False) -> Any:
    builder = _ours(out, test_size=0, file_name=True, stats=stats)
    _building(builder, source)()
    page_cache.prepare(out, cold=False)
    return builder


def _images(source: Path, split: str = "") -> list[Path]:
    return sorted((source / "ILSVRC/Data/CLS-LOC" / split).rglob("*.JPEG"))


# Building.


def writing(source: Path, out: Path) -> Job:
    return _building(_ours(out, test_size=0, file_name=True, stats=False), source)


def whole_build(source: Path, out: Path) -> Job:
    return _building(_ours(out, test_size=0), source)


def with_test_split(source: Path, out: Path) -> Job:
    return _building(_ours(out), source)


def _on_workers(workers: int, resize: int | None, source: Path, out: Path) -> Job:
    builder = _ours(out, workers, test_size=0, resize=resize)
    return _building(builder, source, num_shards=1 if resize else None)


one_worker = functools.partial(_on_workers, 1, None)
two_workers = functools.partial(_on_workers, 2, None)
one_worker_resizing = functools.partial(_on_workers, 1, 160)
two_workers_resizing = functools.partial(_on_workers, 2, 160)


def _cropping(side: int, source: Path, out: Path) -> Job:
    return _building(_ours(out, test_size=0, resize=side, crop="adm", encoding="png"), source)


def _pillow_loop(side: int, source: Path, out: Path) -> Job:
    from PIL import Image

    from benchmarks.crops import cropped

    paths = _images(source)

    def job() -> int:
        for path in paths:
            Image.fromarray(cropped(path, "adm", side)).save(out / f"{path.stem}.png")
        return len(paths)

    return job


crop_64, crop_256 = (functools.partial(_cropping, side) for side in (64, 256))
pillow_loop_64, pillow_loop_256 = (functools.partial(_pillow_loop, side) for side in (64, 256))


def pyarrow_into_tfds(source: Path, out: Path) -> Job:
    import pyarrow.parquet
    import tensorflow  # noqa: F401  Counted as start-up, not as building.
    import tensorflow_datasets as tfds

    class Rows(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self) -> Any:
            image, label = tfds.features.Image(), tfds.features.ClassLabel(num_classes=1000)
            features = {"image": image, "label": label, "file_name": tfds.features.Text()}
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager: Any) -> Any:
            return {split: self._generate_examples(split) for split in ("train", "validation")}

        def _generate_examples(self, split: str) -> Any:
            for path in sorted(source.rglob(f"{split}-*.parquet")):
                for batch in pyarrow.parquet.ParquetFile(path).iter_batches(256):
                    for row in batch.to_pylist():
                        name, data = row["image"]["path"], row["image"]["bytes"]
                        yield name, {"image": data, "label": row["label"], "file_name": name}

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    return _building(Rows(data_dir=out), source)


def imagenet2012(source: Path, out: Path) -> Job:
    import tensorflow  # noqa: F401  Counted as start-up, not as building.
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    return _building(tfds.builder("imagenet2012", data_dir=out), source)


def _litdata_sample(path: Path) -> dict[str, Any]:
    return {"image": path.read_bytes(), "label": path.parent.name, "name": path.name}


def litdata_optimize(source: Path, out: Path) -> Job:
    """It stores each file's bytes unchecked. Its workers are forked, so they import nothing."""
    import litdata

    os.environ["DATA_OPTIMIZER_CACHE_FOLDER"] = str(out / "chunks")
    os.environ["DATA_OPTIMIZER_DATA_CACHE_FOLDER"] = str(out / "cache")

    def job() -> int:
        paths = _images(source)
        options = {"num_workers": CORES, "chunk_bytes": "64MB", "start_method": "fork"}
        litdata.optimize(_litdata_sample, paths, str(out / "dataset"), verbose=False, **options)
        return len(paths)

    return job


def cat(source: Path, out: Path) -> Job:
    paths = _images(source)

    def job() -> int:
        with (out / "all").open("wb") as file:
            names = b"\0".join(map(bytes, paths))
            subprocess.run(["xargs", "-0", "cat"], input=names, stdout=file, check=True)
        return len(paths)

    return job


def serial_loop(source: Path, out: Path) -> Job:
    import cv2
    import tensorflow as tf

    paths = _images(source)

    def job() -> int:
        means = []
        with tf.io.TFRecordWriter(str(out / "all.tfrecords")) as writer:
            for label, path in enumerate(paths):
                example = tf.train.Example()
                features = example.features.feature
                features["image"].bytes_list.value.append(path.read_bytes())
                features["label"].int64_list.value.append(label)
                features["name"].bytes_list.value.append(path.name.encode())
                writer.write(example.SerializeToString())
                if path.parent.name != "val":
                    means.append(cv2.mean(cv2.imread(str(path))))
        return len(paths)

    return job


# Decoding.


def bare_decoding(source: Path, out: Path) -> Job:
    import simplejpeg

    images = [path.read_bytes() for path in _images(source, "train")]

    def decode(part: int) -> None:
        for image in images[part::CORES]:
            simplejpeg.decode_jpeg(image, fastdct=False, fastupsample=False, strict=False)

    def job() -> int:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(decode, range(CORES)))
        return len(images)

    return job


def duplicates(source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import find_duplicates

    builder = _written(source, out)

    def job() -> int:
        find_duplicates(builder)
        return builder.info.splits.total_num_examples

    return job


# Training batches of 224 by 224.


def _epoch(batches: Any) -> Job:
    next(iter(batches))
    epoch = iter(batches)  # Outlives the timing: closing it can wait seconds for the autotuner.
    return lambda: sum(len(labels) for _, labels in epoch)


def pipeline(source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import input_pipeline

    options = {"batch_size": 128, "training": True, "shuffle_buffer": 1000, "normalize": None}
    return _epoch(input_pipeline(_written(source, out), PIPELINE_SPLIT, rescale=1 / 255, **options))


def plain_tfds_load(source: Path, out: Path) -> Job:
    import tensorflow as tf
    import tensorflow_datasets as tfds

    def prepare(image: Any, label: Any) -> Any:
        start, size, _ = tf.image.sample_distorted_bounding_box(
            tf.shape(image),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        image = tf.image.resize(tf.slice(image, start, size), (224, 224))
        return tf.image.random_flip_left_right(tf.ensure_shape(image, (224, 224, 3))) / 255, label

    _written(source, out)
    pairs = tfds.load(
        "imagenet_ilsvrc/timed",
        split=PIPELINE_SPLIT,
        data_dir=out,
        shuffle_files=True,
        as_supervised=True,
    )
    auto = tf.data.AUTOTUNE
    return _epoch(pairs.shuffle(1000).map(prepare, auto).batch(128).prefetch(auto))


# Augmented copies of 341 by 256.


def copies(source: Path, out: Path) -> Job:
    from imagenet_ilsvrc_tfds import ClassFolders, FoldersConfig

    config = FoldersConfig(name="timed", copies=150, test_fraction=0, **AUGMENTATION)
    return _building(ClassFolders(data_dir=out, config=config, device="cpu"), source)


def image_data_generator(source: Path, out: Path) -> Job:
    """Starts from shrunk originals, makes a tenth of the copies, and computes no statistics."""
    import numpy as np
    import tensorflow as tf

    paths = sorted(source.rglob("*.jpg"))
    originals = np.stack([tf.keras.utils.load_img(path, target_size=(256, 341)) for path in paths])
    generator = tf.keras.preprocessing.image.ImageDataGenerator(**AUGMENTATION)
    flow = generator.flow(originals, batch_size=len(paths), save_to_dir=out, save_format="jpeg")
    return lambda: sum(len(next(flow)) for _ in range(15))


def _bytes_read() -> int:
    """By this process and the children that it has waited for, from the disk or its cache."""
    return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0])


def main(name: str, source: str, out: str) -> None:
    module, _, function = name.rpartition(".")
    contender = getattr(importlib.import_module(f"benchmarks.{module or 'contenders'}"), function)
    job = contender(Path(source), Path(out))
    os.sync()
    began, cpu, read = time.perf_counter(), time.process_time(), _bytes_read()
    images = job()
    os.sync()
    rate = images / (time.perf_counter() - began)
    cpu, read = time.process_time() - cpu, _bytes_read() - read
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    print(json.dumps({"rate": rate, "cpu": cpu / images, "read": read, "peak": peak}))


if __name__ == "__main__":
    main(*sys.argv[1:])
