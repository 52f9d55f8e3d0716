"""Small sources for imagenet2012 and its relatives, and TFDS's own builders run on them offline."""

import collections
import functools
import io
import json
import shutil
import tarfile
from pathlib import Path
from unittest import mock

import tensorflow_datasets as tfds
from PIL import Image
from tensorflow_datasets.core.utils import gcs_utils

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

RELATIVES = [
    "imagenet2012_real",
    "imagenet2012_subset/1pct",
    "imagenet2012_subset/10pct",
    "imagenet_v2/matched-frequency",
    "imagenet_v2/threshold-0.7",
    "imagenet_v2/topimages",
    "imagenet_a",
    "imagenet_r",
    "imagenet_sketch",
]
_INSTALLED = tfds.core.tfds_path("datasets/imagenet2012")
_WNIDS = (_INSTALLED / "labels.txt").read_text().split()
_TOPS = {
    "imagenet_v2/matched-frequency": "imagenetv2-matched-frequency-format-val",
    "imagenet_v2/threshold-0.7": "imagenetv2-threshold0.7-format-val",
    "imagenet_v2/topimages": "imagenetv2-top-images-format-val",
    "imagenet_a": "imagenet-a",
    "imagenet_r": "imagenet-r",
    "imagenet_sketch": "sketch",
}


def _tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return out.getvalue()


@functools.cache
def _image(number):
    out = io.BytesIO()
    Image.new("RGB", (8 + number % 7, 8), (number % 250, number // 4, 9)).save(out, "JPEG")
    return out.getvalue()


def write_tars(folder: Path, names=None) -> Path:
    """The 2012 tars, with these training images or else one of each class."""
    classes = collections.defaultdict(dict)
    for number, name in enumerate(names or [f"{wnid}_1.JPEG" for wnid in _WNIDS]):
        classes[name.split("_")[0]][name] = _image(number % 1000)
    train = {f"{wnid}.tar": _tar(images) for wnid, images in classes.items()}
    validation = {f"ILSVRC2012_val_{n:08d}.JPEG": _image(n) for n in range(1, 21)}
    folder.mkdir(parents=True)
    (folder / "ILSVRC2012_img_train.tar").write_bytes(_tar(train))
    (folder / "ILSVRC2012_img_val.tar").write_bytes(_tar(validation))
    return folder


def build_stock(tars: Path, data_dir: Path, **options) -> Path:
    gcs_utils._is_gcs_disabled = True  # It would look for itself in a bucket.
    builder = tfds.builder("imagenet2012", data_dir=data_dir, **options)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=tars))
    return data_dir


def build_relative(name, tars, folder):
    """Has TFDS build `name` in `folder/stock`. Returns our command, and the alias's flags."""
    if name == "imagenet2012_real":
        truth = (_INSTALLED / "validation_labels.txt").read_text().split()
        lists = [[_WNIDS.index(wnid), 7][: n % 3] for n, wnid in enumerate(truth)]
        (download := folder / "real.json").write_text(json.dumps(lists))
        ours = ["build", tars, "--config", "standard"], ["--real-labels", download]
    elif "subset" in name:
        length = 12_811 if name.endswith("/1pct") else 128_116
        names = [f"{_WNIDS[n % 1000]}_{n // 1000 + 1}.JPEG" for n in range(length)]
        (download := folder / "list.txt").write_text("\n".join(names))
        tars = write_tars(folder / "long", names)
        ours = ["build", tars, "--config", "standard", "--images", download], ["--allow-resized"]
    else:
        download = _class_folders(name, folder)
        ours = ["eval-set", download], []

    gcs_utils._is_gcs_disabled = True  # It would look for itself in a bucket.
    answers = {"download": lambda *_: download, "download_and_extract": lambda *_: folder / "files"}
    with mock.patch.multiple(tfds.download.DownloadManager, **answers):
        config = tfds.download.DownloadConfig(manual_dir=tars, try_download_gcs=False)
        tfds.builder(name, data_dir=folder / "stock").download_and_prepare(download_config=config)
    return ours


def _class_folders(name, folder):
    # Classes that both ImageNet-A and ImageNet-R have, and for the others any.
    shared = facts.test_set_classes("imagenet_a") & facts.test_set_classes("imagenet_r")
    labels = (
        sorted(map(_WNIDS.index, shared))
        if name in ("imagenet_a", "imagenet_r")
        else range(0, 1000, 83)
    )
    for number in range(60):
        label = labels[number % 12]
        place = folder / "files" / _TOPS[name] / (str(label) if "v2" in name else _WNIDS[label])
        place.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9, 8), (number, 0, 9)).save(out := io.BytesIO(), "JPEG")
        file = f"sketch_{number // 12}.JPEG" if "sketch" in name else f"0.{number}_a _ b.jpg"
        (place / file).write_bytes(out.getvalue())
    return shutil.make_archive(str(folder / "set"), "zip", folder / "files")
