"""Datasets that each release wrote with tests/formats/write.py. Never build them again."""

import os
import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.cli.main import main
from tests.formats import write
from tests.support import ROOT, files

RELEASES = ROOT / "tests/formats/releases"
NAMES = {
    "imagenet_ilsvrc": "imagenet_ilsvrc/bboxes-11b3a47f",
    "class_folders": "class_folders/shapes",
    "labelled_boxes": "labelled_boxes/shapes",
}
pytestmark = pytest.mark.parametrize("builder", NAMES)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return write.lay_out(tmp_path_factory.mktemp("sources"))


@pytest.fixture(scope="module")
def today(sources, tmp_path_factory):
    """The same commands, run by this release."""
    data_dir = tmp_path_factory.mktemp("today")
    for builder in NAMES:
        assert main(write.arguments(builder, sources, data_dir)) == 0
    return data_dir


@pytest.fixture(params=sorted(os.listdir(RELEASES)))
def stored(request, tmp_path):
    return shutil.copytree(RELEASES / request.param, tmp_path / "stored")


def examples(builder, data_dir):
    """By split and name, as TFDS reads them."""
    if builder == "class_folders":
        splits = tfds.data_source(NAMES[builder], data_dir=data_dir)
    else:
        splits = tfds.as_numpy(tfds.load(NAMES[builder], data_dir=data_dir))
    return {(str(split), e["name"]): e for split, some in splits.items() for e in some}


def test_it_holds_what_the_same_command_builds_today(builder, stored, today):
    old, new = examples(builder, stored), examples(builder, today)
    assert old.keys() == new.keys() != set()
    for key, example in old.items():
        # The last digits of a resized image depend on the libraries' versions.
        np.testing.assert_allclose(example.pop("image"), new[key].pop("image"), atol=8)
        np.testing.assert_equal(example, new[key])


def test_the_commands_read_it_and_leave_it_unchanged(cli, builder, stored, tmp_path):
    named, before = (NAMES[builder], "--data-dir", stored), files(stored)
    cli("verify", *named, "--decode")
    assert NAMES[builder] in cli("list", "--data-dir", stored).out
    assert "imagenet-ilsvrc " in cli("info", *named).out
    cli("report", *named, "-o", tmp_path / "report.html")
    cli("duplicates", *named)
    trainer = "detection" if builder == "labelled_boxes" else "webdataset"
    cli("export", *named, tmp_path / "out", "--format", trainer)
    assert files(stored) == before


def test_an_overwrite_replaces_it(cli, builder, stored, sources, today):
    cli(*write.arguments(builder, sources, stored), "--overwrite")
    assert files(stored / builder) == files(today / builder)
