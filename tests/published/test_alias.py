"""`alias`, held against what TFDS's own `imagenet2012` builds from the same tars."""

import errno
import json
import os
import shutil

import pytest
import tensorflow_datasets as tfds

from tests.clients import stock_source
from tests.support import DUMMY, ROOT, build, files, run, write

STANDARD = "imagenet_ilsvrc/standard"
LIKE_STANDARD = {"label_order": "wnid", "blacklist": False, "test_size": 0, "file_name": True}
SCRIPT = ROOT / "tests/clients/readers/unchanged_imagenet2012.py"


@pytest.fixture(scope="module")
def tars(tmp_path_factory):
    return stock_source.write_tars(tmp_path_factory.mktemp("alias") / "tars")


@pytest.fixture(scope="module")
def stock(tars):
    return stock_source.build_stock(tars, tars.with_name("stock"))


@pytest.fixture(scope="module")
def standard(tars):
    return build(tars, tars.with_name("ours"), "standard").data_dir_root


@pytest.fixture
def ours(standard, data_dir):
    return shutil.copytree(standard, data_dir)


def listed(source):
    return [{key: e[key].tolist() if key == "image" else e[key] for key in e} for e in source]


def test_an_unchanged_script_gets_the_stock_records(cli, ours, stock):
    warnings = cli("alias", STANDARD, "--data-dir", ours).err
    assert "train has 1,000 images, not ILSVRC's 1,281,167" in warnings
    (shard,) = ours.glob("imagenet2012/5.1.0/*-train.*")
    assert shard.stat().st_nlink == 2
    shutil.rmtree(ours / "imagenet_ilsvrc")

    found, expected = (json.loads(run("python", SCRIPT, place).stdout) for place in (ours, stock))
    assert found == expected
    assert len(found["imagenet2012:5.*.*"]["train[:10%]"]) == 100
    unpinned = [tfds.load("imagenet2012", data_dir=d, split="validation") for d in (ours, stock)]
    assert listed(tfds.as_numpy(unpinned[0])) == listed(tfds.as_numpy(unpinned[1]))


@pytest.mark.parametrize("name", ["imagenet2012", "imagenet2012:5.*.*"])
def test_array_records_are_the_stock_ones(cli, tars, stock, data_dir, name):
    cli("alias", build(tars, data_dir, "standard", how={"file_format": "array_record"}).data_dir)
    how = {"split": "validation", "decoders": {"image": tfds.decode.SkipDecoding()}}
    found = tfds.data_source(name, data_dir=data_dir, **how)
    expected = tfds.as_numpy(tfds.load("imagenet2012", data_dir=stock, **how))
    assert list(found) == list(expected)


def test_another_disk_gets_a_copy_and_an_older_pin_its_version(cli, ours, tmp_path, monkeypatch):
    def across_disks(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", across_disks)
    other = tmp_path / "other"
    cli("alias", ours / STANDARD, "--data-dir", other, "--as-version", "5.0.0")
    assert len(list(tfds.load("imagenet2012:5.0.0", data_dir=other, split="validation"))) == 20


@pytest.mark.parametrize("version", ["5.1.0", "5.0.0"])
def test_a_real_one_is_neither_replaced_nor_hidden(cli, ours, stock, version):
    shutil.copytree(stock / "imagenet2012/5.1.0", ours / "imagenet2012" / version)
    before = files(ours)
    err = cli("alias", STANDARD, "--data-dir", ours, "--overwrite", status=1).err
    assert "is not an alias" in err
    assert files(ours) == before


def test_the_alias_of_another_dataset_is_replaced_only_when_asked(cli, ours):
    other = shutil.copytree(ours / STANDARD, ours / "imagenet_ilsvrc/other")
    for _ in range(2):
        cli("alias", ours / STANDARD)
    assert f"is {STANDARD}. Replace it with --overwrite" in cli("alias", other, status=1).err
    cli("alias", other, "--overwrite")
    write(ours / "imagenet2012/5.1.0/notes.txt", "mine")
    cli("alias", other, "--overwrite", status=1)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_per_class": 1}, "max_per_class=1"),
        ({"classes": ["n01440764", "n01751748"]}, "labels are not"),
        ({"file_name": False}, "lacks the feature file_name"),
    ],
)
def test_other_splits_or_features_are_refused(cli, tars, data_dir, options, reason):
    folder = build(tars, data_dir, stats=False, **(LIKE_STANDARD | options)).data_dir
    assert reason in cli("alias", folder, status=1).err
    assert not (data_dir / "imagenet2012").exists()


def test_other_labels_are_refused(cli, data_dir):
    err = cli("alias", build(DUMMY, data_dir).data_dir, status=1).err
    assert "labels are not the 1,000 WNIDs" in err
    assert "blacklist=true" in err


def test_a_dataset_that_has_lost_a_shard_is_refused(cli, ours):
    next(ours.glob(f"{STANDARD}/1.0.0/*-validation.*")).unlink()
    assert (
        "validation.tfrecord-00000-of-00001: missing" in cli("alias", ours / STANDARD, status=1).err
    )
