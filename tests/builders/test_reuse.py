"""A dataset that is already there is reused only if it is the one asked for."""

import os
import shutil
from pathlib import Path

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, ImagenetIlsvrc
from tests.support import DUMMY, TABLE, TRAIN, build, edit, files, plain, prepare, write

IMAGE = f"{TRAIN}/n90000002/n90000002_1.JPEG"


def test_the_same_request_reuses_the_dataset_without_its_source(source, data_dir):
    before = build(source, data_dir).data_path.stat().mtime, files(data_dir)
    shutil.rmtree(source)
    assert (build(source, data_dir).data_path.stat().mtime, files(data_dir)) == before


def test_other_options_under_the_same_name_are_refused_showing_both(data_dir):
    build(DUMMY, data_dir, seed=1)
    with pytest.raises(DatasetError, match="seed: stored 1, asked for 2"):
        build(DUMMY, data_dir, seed=2)
    with pytest.raises(DatasetError, match='file_format: stored "tfrecord", asked for "array_'):
        build(DUMMY, data_dir, seed=1, how={"file_format": "array_record"})


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 10)])
def test_a_dataset_that_lost_a_shard_is_not_called_built(data_dir, damage):
    damage(next(Path(build(DUMMY, data_dir).data_dir).glob("*-test.*")))
    with pytest.raises(DatasetError, match=r"is damaged:\n  imagenet_ilsvrc-test"):
        build(DUMMY, data_dir)


def test_a_trial_is_not_taken_for_the_dataset(data_dir, caplog):
    build(DUMMY, data_dir, download={"max_examples_per_split": 2})
    assert "This trial will load as imagenet_ilsvrc/default" in caplog.text
    with pytest.raises(DatasetError, match="max_examples_per_split: stored 2, asked for null"):
        build(DUMMY, data_dir)
    assert len(tfds.load("imagenet_ilsvrc", split="train", data_dir=data_dir)) == 2
    assert "max_examples_per_split: stored 2" in caplog.text


def test_loading_with_other_options_warns_and_goes_on(data_dir, caplog):
    build(DUMMY, data_dir, test_size=4)
    builder = ImagenetIlsvrc(data_dir=data_dir, config=IlsvrcConfig(name="mine", test_size=9))
    assert len(builder.as_dataset(split="test")) == 4
    assert "test_size: stored 4, asked for 9" in caplog.text


def test_a_named_config_loads_by_its_name(data_dir):
    build(DUMMY, data_dir, test_size=4)
    assert len(tfds.load("imagenet_ilsvrc/mine", split="test", data_dir=data_dir)) == 4
    with pytest.raises(DatasetError, match="imagenet_ilsvrc/mien is not built"):
        tfds.load("imagenet_ilsvrc/mien", data_dir=data_dir)


def test_the_command_notices_a_split_that_was_added(cli, source, data_dir, tmp_path):
    shutil.move(source / TRAIN, tmp_path / "aside")
    cli("build", source, "--data-dir", data_dir)
    assert "already built" in cli("build", source, "--data-dir", data_dir).err
    shutil.move(tmp_path / "aside", source / TRAIN)
    assert "--overwrite" in cli("build", source, "--data-dir", data_dir, status=1).err
    assert "train      32" in cli("build", source, "--data-dir", data_dir, "--overwrite").out


def test_the_command_notices_a_skipped_image_that_was_mended(cli, source, data_dir):
    command = "build", source, "--data-dir", data_dir, "--on-bad-image", "skip"
    write(source / IMAGE, b"")
    assert "n90000002_1.JPEG: empty" in cli(*command).err
    write(source / IMAGE, plain("red"))
    assert "has changed since" in cli(*command, status=1).err


def test_overwrite_takes_new_class_names(source, data_dir):
    builder = build(source, data_dir)
    edit(source / TABLE, lambda text: text + "n90000005 5 star\n")
    assert prepare(builder, source, overwrite=True).info.features["label"].num_classes == 5
    assert tfds.builder_from_directory(builder.data_dir).info.features["label"].num_classes == 5


def test_overwrite_keeps_the_old_dataset_until_the_new_one_is_whole(source, data_dir):
    builder = build(source, data_dir)
    before = files(builder.data_dir)
    write(source / IMAGE, plain("red")[:-100])
    with pytest.raises(DatasetError, match="cut short"):
        prepare(builder, source, overwrite=True)
    assert files(builder.data_dir) == before
    assert len(builder.as_dataset(split="train")) == 32
