"""Our input pipeline with a pretrained model's settings, against that model's own transform."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from environments import Environment

from imagenet_ilsvrc_tfds import input_pipeline
from imagenet_ilsvrc_tfds.cli.main import main

MODEL = "resnet18.a1_in1k"
SETTINGS = {"interpolation": "bicubic", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


@pytest.fixture
def photographs(tmp_path: Path) -> Path:
    """Real photographs, in folders named by their WNIDs where their names give those."""
    if not os.environ.get("ILSVRC_TEST_DATA"):
        pytest.skip("ILSVRC_TEST_DATA does not name a folder with data/photos")
    for file in Path(os.environ["ILSVRC_TEST_DATA"]).glob("data/photos/*/*.JPEG"):
        folder = tmp_path / "photos" / (file.name[:9] if file.name[0] == "n" else "n01440764")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.name)
    return tmp_path / "photos"


def test_a_resnet_sees_what_timm_would_show_it(photographs, tmp_path):
    timm = Environment.cached(
        "timm", "timm", "tensorflow", "tensorflow-datasets", "importlib-resources"
    )
    data_dir, saved = tmp_path / "datasets", tmp_path / "batches.npz"
    command = "eval-set", photographs, "--name", "photos", "--data-dir", data_dir
    assert main(list(map(str, command))) == 0
    options = {"crop_fraction": 0.95, "antialias": True, "features": ["name"], **SETTINGS}
    [(images, about)] = input_pipeline(
        "imagenet_eval/photos", "test", data_dir=data_dir, batch_size=1000, **options
    ).as_numpy_iterator()
    np.savez(saved, images=images, names=[name.decode() for name in about["name"]])

    found = timm.read("with_timm_transform", MODEL, saved, photographs)
    print(f"\nThe same top class on {found['same']} of {len(images)}; {found['levels']:.2f} levels")
    assert found["config"].items() >= (SETTINGS | {"crop_pct": 0.95}).items()
    assert len(images) == len(list(photographs.glob("*/*")))
    assert found["same"] >= len(images) - 2
    assert found["levels"] < 1
    timm.print_passed(f"{MODEL} on our pipeline and on timm's transform", "timm", "torchvision")
