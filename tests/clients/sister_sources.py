"""Small sources for TFDS's sister datasets, and TFDS's own builders run on them offline."""

import io
import json
import shutil
from unittest import mock

import tensorflow_datasets as tfds
from PIL import Image
from tensorflow_datasets.core.utils import gcs_utils

NAMES = [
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


def prepare(name, tars, folder):
    """Builds the sister in `folder/stock`. Returns our build's command, and the alias's flags."""
    if name == "imagenet2012_real":
        truth = (_INSTALLED / "validation_labels.txt").read_text().split()
        lists = [[_WNIDS.index(wnid), 7][: n % 3] for n, wnid in enumerate(truth)]
        (download := folder / "real.json").write_text(json.dumps(lists))
        ours = ["build", tars, "--config", "standard"], ["--real-labels", download]
    elif "subset" in name:
        (download := folder / "list.txt").write_text("\n".join(f"{w}_1.JPEG" for w in _WNIDS[::9]))
        ours = ["build", tars, "--config", "standard", "--images", download], []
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
    for number in range(60):
        label = number % 12 * 83
        place = folder / "files" / _TOPS[name] / (str(label) if "v2" in name else _WNIDS[label])
        place.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9, 8), (number, 0, 9)).save(out := io.BytesIO(), "JPEG")
        file = f"sketch_{number // 12}.JPEG" if "sketch" in name else f"0.{number}_a _ b.jpg"
        (place / file).write_bytes(out.getvalue())
    return shutil.make_archive(str(folder / "set"), "zip", folder / "files")
