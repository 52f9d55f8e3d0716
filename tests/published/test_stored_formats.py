"""Datasets that released versions stored must open, whole. Never build tests/formats again."""

import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import (
    BoxesConfig,
    LabelledBoxes,
    export,
    input_pipeline,
    verify,
    write_report,
)
from tests.support import DEVKIT_ORDER, ROOT, files, read_file, rgb


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/formats/1.0.0", tmp_path / "stored")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("imagenet_ilsvrc/small", "green square"),
        ("class_folders/pets", "猫"),
        ("labelled_boxes/pandas", "panda"),
    ],
)
def test_it_verifies_and_reports(stored, tmp_path, name, shown):
    assert verify(name, data_dir=stored, decode=True) == []
    write_report(name, tmp_path / "report.html", data_dir=stored)
    assert shown in (tmp_path / "report.html").read_text()


def test_imagenet_loads_and_trains(stored):
    splits, info = tfds.load("imagenet_ilsvrc/small", data_dir=stored, with_info=True)
    examples = {str(split): list(tfds.as_numpy(some)) for split, some in splits.items()}
    assert {split: [(e["name"], e["label"]) for e in some] for split, some in examples.items()} == {
        "train": [(b"n90000001_8.JPEG", 1), (b"n90000001_6.JPEG", 1)],
        "validation": [(b"ILSVRC2012_val_00000007.JPEG", 1), (b"ILSVRC2012_val_00000002.JPEG", 3)],
        "test": [(b"n90000003_5.JPEG", 0), (b"n90000004_3.JPEG", 2)],
    }
    first = examples["train"][0]
    assert first["image"].shape == (24, 32, 3)
    np.testing.assert_allclose(first["bboxes"], [[23 / 144, 11 / 192, 88 / 144, 76 / 192]])
    assert info.features["label"].names == DEVKIT_ORDER
    np.testing.assert_allclose(rgb(info.metadata["rgb_mean"]), [157.938, 182.681, 172.186], 1e-5)

    ((_, labels),) = input_pipeline("imagenet_ilsvrc/small", "test", data_dir=stored, batch_size=2)
    assert labels.numpy().tolist() == [0, 2]


def test_array_records_load(stored):
    train = tfds.data_source("class_folders/pets", data_dir=stored, split="train")
    found = {e["name"].decode(): (e["label"], e["image"][0, 0].argmax()) for e in train}
    assert found == {
        "cat/a.jpg": (0, 0),
        "cat/b.jpg": (0, 0),
        "猫/a.jpg": (1, 2),
        "猫/b.jpg": (1, 2),
    }


def test_boxes_export_with_their_ids(stored, tmp_path):
    export("labelled_boxes/pandas", tmp_path / "out", "detection", data_dir=stored)
    (record,) = read_file(tmp_path / "out/val.record")
    assert record["image/object/class/text"] == [b"dog's"]
    assert record["image/object/class/label"] == [7]
    assert record["image/object/bbox/xmax"] == [0.75]


def test_the_options_that_built_it_still_match(stored):
    before = files(stored)
    config = BoxesConfig(name="pandas", train_fraction=0.5, label_map={"panda": 3, "dog's": 7})
    LabelledBoxes(data_dir=stored, config=config).download_and_prepare()
    assert files(stored) == before
