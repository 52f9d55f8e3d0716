"""The 2012 tars in small: one image of each of the 1,000 classes, and a few for validation."""

import io
import tarfile
from pathlib import Path

import tensorflow_datasets as tfds
from PIL import Image
from tensorflow_datasets.core.utils import gcs_utils


def _tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return out.getvalue()


def _image(number):
    out = io.BytesIO()
    Image.new("RGB", (8 + number % 7, 8), (number % 250, number // 4, 9)).save(out, "JPEG")
    return out.getvalue()


def write_tars(folder: Path) -> Path:
    wnids = tfds.core.tfds_path("datasets/imagenet2012/labels.txt").read_text().split()
    train = {f"{w}.tar": _tar({f"{w}_1.JPEG": _image(i)}) for i, w in enumerate(wnids)}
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
