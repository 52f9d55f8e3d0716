"""Building datasets for tests, and reading them back with none of the package's own code."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
from PIL import Image

from imagenet_ilsvrc_tfds import (
    BoxesConfig,
    ClassFolders,
    FoldersConfig,
    IlsvrcConfig,
    ImagenetIlsvrc,
    LabelledBoxes,
)

ROOT = Path(__file__).parents[2]
DUMMY = ROOT / "dummy_data"
BIN = Path(sys.executable).parent

# Parts of an ILSVRC tree.
TRAIN = "ILSVRC/Data/CLS-LOC/train"
VAL = "ILSVRC/Data/CLS-LOC/val"
BOXES = "ILSVRC/Annotations/CLS-LOC"
TRAIN_LIST = "ILSVRC/ImageSets/CLS-LOC/train_cls.txt"
VAL_LIST = "ILSVRC/ImageSets/CLS-LOC/val.txt"
TABLE = "ILSVRC/devkit/data/map_clsloc.txt"
TRUTH = "ILSVRC/devkit/data/ILSVRC2015_clsloc_validation_ground_truth.txt"
BLACKLIST = "ILSVRC/devkit/data/ILSVRC2015_clsloc_validation_blacklist.txt"

DEVKIT_ORDER = ["n90000003", "n90000001", "n90000004", "n90000002"]


def prepare(builder, source, *, overwrite=False, **download):
    if overwrite:
        download["download_mode"] = tfds.download.GenerateMode.REUSE_CACHE_IF_EXISTS
    config = tfds.download.DownloadConfig(manual_dir=source, **download)
    builder.download_and_prepare(download_config=config)
    return builder


def build(source, data_dir, preset="default", *, how=None, download=None, **options):
    """Builds a preset or, given options, a config called `mine`."""
    config = IlsvrcConfig(name="mine", **options) if options else preset
    builder = ImagenetIlsvrc(data_dir=data_dir, config=config, **(how or {}))
    return prepare(builder, source, **(download or {}))


def build_folders(source, data_dir, *, accept=("one-class", "twins"), **options):
    """Tests often have one class, or one plain picture in several formats."""
    config = FoldersConfig(name="mine", accept=accept, **options)
    return prepare(ClassFolders(data_dir=data_dir, config=config), source)


def build_boxes(source, data_dir, **options):
    config = BoxesConfig(name="mine", **options)
    return prepare(LabelledBoxes(data_dir=data_dir, config=config), source)


def parse(record):
    features = tf.train.Example.FromString(record).features.feature
    return {key: list(getattr(f, f.WhichOneof("kind")).value) for key, f in features.items()}


def read_file(path):
    """A TFRecord file's examples, as TensorFlow reads them."""
    return list(map(parse, tf.compat.v1.io.tf_record_iterator(os.fspath(path))))


def records(builder):
    """Each split's examples, in the stored order."""
    return {
        split: [example for path in info.filepaths for example in read_file(path)]
        for split, info in builder.info.splits.items()
    }


def by_name(builder, *splits):
    """The examples of these splits, or of all."""
    stored = records(builder)
    return {e["name"][0].decode(): e for split in splits or stored for e in stored[split]}


def notes(builder, kind):
    return [(note["name"], note["reason"]) for note in builder.info.metadata["notes"][kind]]


def files(folder):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def validation_name(number):
    return f"ILSVRC2012_val_{number:08d}.JPEG"


def encode(image, file_format="JPEG", **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    out = io.BytesIO()
    image.save(out, file_format, **options)
    return out.getvalue()


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def pillow_means(examples):
    return np.mean([pixels(e["image"][0]).mean(axis=(0, 1)) for e in examples], axis=0)


def rgb(values):
    return [values[channel] for channel in "RGB"]


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def plain(colour, size=(40, 30)):
    return encode(Image.new("RGB", size, colour), quality=95)


def write(path, content):
    """Writes bytes, text or JSON, making the folders on the way."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def edit(path, change):
    write(path, change(path.read_text()))


def run(*command, status=0, **options):
    """Runs a program of this environment, and checks how it ends."""
    program, *arguments = map(str, command)
    done = subprocess.run(
        [BIN / program, *arguments], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done
