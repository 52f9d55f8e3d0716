"""A dataset that is already there is reused only if it is the one asked for."""

import os
import shutil
from pathlib import Path

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, ImagenetIlsvrc
from tests.support import DUMMY, ROOT, TABLE, TRAIN, build, edit, files, plain, prepare, run, write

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


def test_a_trial_of_a_preset_gets_the_name_that_the_command_gives_it(cli, data_dir, tmp_path):
    printed = tfds_build(DUMMY, data_dir, "--max_examples_per_split", 2).stdout
    (name,) = (path.name for path in data_dir.glob("imagenet_ilsvrc/[!.]*"))
    assert f"its name is imagenet_ilsvrc/{name}" in printed
    assert len(tfds.load(f"imagenet_ilsvrc/{name}", split="train", data_dir=data_dir)) == 2
    for flags in [], ["--name", "default"]:
        trial = DUMMY, "--data-dir", tmp_path / "other", "--max-examples-per-split", 2
        assert f"imagenet_ilsvrc/{name} is in" in cli("build", *trial, *flags).out
    assert "built, a trial" in cli("list", "--data-dir", data_dir).out
    assert len(build(DUMMY, data_dir).as_dataset(split="train")) == 32


@pytest.mark.parametrize("config", ["default", IlsvrcConfig(name="mine")])
def test_the_whole_build_after_a_trial_needs_no_flag(data_dir, config):
    builder = ImagenetIlsvrc(data_dir=data_dir, config=config)
    assert len(prepare(builder, DUMMY, max_examples_per_split=2).as_dataset(split="train")) == 2
    assert len(prepare(builder, DUMMY).as_dataset(split="train")) == 32
    assert builder.builder_config.name == getattr(config, "name", config)


def tfds_build(source, data_dir, *flags, status=0):
    places = "--manual_dir", source, "--data_dir", data_dir
    return run("tfds", "build", "imagenet_ilsvrc_tfds", *places, *flags, status=status, cwd=ROOT)


def test_tfds_build_keeps_the_old_dataset_until_the_new_one_is_whole(source, data_dir):
    build(DUMMY, data_dir)
    before = files(data_dir)
    assert "does not exist" in tfds_build("typo", data_dir, "--overwrite", status=1).stderr
    write(source / IMAGE, plain("red"))
    assert "another source" in tfds_build(source, data_dir, status=1).stderr
    assert files(data_dir) == before
    tfds_build(source, data_dir, "--overwrite")
    assert any(plain("red") in content for content in files(data_dir).values())


def test_only_a_source_that_looks_different_is_listed_again(source, data_dir, caplog):
    build(source, data_dir)
    caplog.set_level("INFO")
    build(source, data_dir)
    assert "Listing" not in caplog.text
    build(shutil.copytree(source, source.with_name("same files")), data_dir)
    assert "Listing" in caplog.text
    write(source / IMAGE, plain("red"))
    with pytest.raises(DatasetError, match="has changed since"):
        build(source, data_dir)
    shutil.rmtree(source / "ILSVRC")
    build(source, data_dir)


def test_loading_with_other_options_is_refused(data_dir):
    build(DUMMY, data_dir, test_size=4)
    builder = ImagenetIlsvrc(data_dir=data_dir, config=IlsvrcConfig(name="mine", test_size=9))
    with pytest.raises(DatasetError, match="test_size: stored 4, asked for 9"):
        builder.as_dataset(split="test")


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
