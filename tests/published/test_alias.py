"""`alias`, held against what TFDS's own `imagenet2012` builds from the same tars."""

import errno
import json
import os
import shlex
import shutil

import numpy as np
import pyarrow.parquet
import pytest
import tensorflow_datasets as tfds

from tests.clients import stock_source
from tests.support import DUMMY, ROOT, build, files, plain, run, write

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
    assert "train has 1,000 images, not imagenet2012's 1,281,167" in warnings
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
    built = build(tars, data_dir, "standard", how={"file_format": "array_record"})
    assert "tfds.load cannot read" in cli("alias", built.data_dir).err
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


def test_an_export_in_its_place_is_replaced_only_when_asked(cli, ours):
    cli("export", ours / STANDARD, ours / "imagenet2012/5.1.0", "--format", "flat")
    assert "is an export" in cli("alias", ours / STANDARD, status=1).err


def test_info_gives_the_command_that_makes_the_same_alias(cli, ours):
    cli("alias", STANDARD, "--data-dir", ours, "--as-version", "5.0.0")
    before = files(ours)
    command = json.loads(cli("info", "imagenet2012", "--data-dir", ours, "--json").out)["command"]
    shutil.rmtree(ours / "imagenet2012")
    cli(*shlex.split(command)[1:])
    assert files(ours) == before


def test_real_labels_are_refused_where_the_images_have_lost_their_names(cli, tmp_path, data_dir):
    image = {"bytes": plain("red"), "path": None}
    table = pyarrow.Table.from_pylist([{"image": image, "label": n} for n in range(1000)])
    pyarrow.parquet.write_table(table, write(tmp_path / "hub/validation.parquet", b""))
    built, real = build(tmp_path / "hub", data_dir, "standard"), write(tmp_path / "r.json", "[[1]]")
    flags = "--name", "imagenet2012_real", "--real-labels", real
    assert "has lost them" in cli("alias", built.data_dir, *flags, status=1).err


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
        ({"max_per_class": 1}, "thinned (--max-per-class)"),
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
    assert "lacks the blacklisted images" in err


def test_a_dataset_that_has_lost_a_shard_is_refused(cli, ours):
    next(ours.glob(f"{STANDARD}/1.0.0/*-validation.*")).unlink()
    assert (
        "validation.tfrecord-00000-of-00001: missing" in cli("alias", ours / STANDARD, status=1).err
    )


def test_forbidden_hard_links_give_symbolic_ones(cli, ours, monkeypatch):
    def forbidden(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", forbidden)
    assert "symbolic links" in cli("alias", ours / STANDARD).err
    assert all(path.is_symlink() for path in ours.glob("imagenet2012/5.1.0/*-of-*"))
    cli("verify", "imagenet2012", "--data-dir", ours)
    monkeypatch.setattr(os, "symlink", forbidden)
    assert "are now copied" in cli("alias", ours / STANDARD).err
    cli("verify", STANDARD, "--data-dir", ours)


def everything(name, data_dir):
    how = {"decoders": {"image": tfds.decode.SkipDecoding()}, "with_info": True, "download": False}
    splits, info = tfds.load(name, data_dir=data_dir, **how)
    stored = tfds.builder_from_directory(info.data_dir).info  # Without the class's own features.
    examples = {
        str(split): [
            {key: np.asarray(value).tolist() for key, value in e.items()}
            for e in tfds.as_numpy(some)
        ]
        for split, some in splits.items()
    }
    return stored.full_name, stored.features.to_json(), stored.supervised_keys, examples


# TFDS takes minutes for the 128,116 images of 10pct, which is left to tests/clients.
@pytest.mark.parametrize("name", [n for n in stock_source.RELATIVES if "10pct" not in n])
def test_a_relative_equals_what_tfds_builds(cli, tars, tmp_path, data_dir, name):
    command, flags = stock_source.build_relative(name, tars, tmp_path)
    cli(*command, "--name", "mine", "--data-dir", data_dir)
    builder = "imagenet_eval" if command[0] == "eval-set" else "imagenet_ilsvrc"
    cli("alias", f"{builder}/mine", "--name", name, *flags, "--data-dir", data_dir)
    assert everything(name, data_dir) == everything(name, tmp_path / "stock")

    where = "--data-dir", data_dir
    cli("verify", name, "--decode", *where)
    assert f"alias of {builder}/mine" in cli("list", *where).out
    assert f"--name {name}" in cli("info", name, *where).out
    assert "is an alias" in cli("report", name, *where, status=1).err
    shard = next((data_dir / name).glob("*/*-of-*"))
    shard.write_bytes(shard.read_bytes()[:-1] + b"?")
    assert shard.name in cli("verify", name, *where, status=1).err


def test_real_labels_come_from_the_feature_too(cli, tars, tmp_path, data_dir):
    command, flags = stock_source.build_relative("imagenet2012_real", tars, tmp_path)
    where = "--data-dir", data_dir
    cli(*command, *where)
    assert (
        "no ReaL labels"
        in cli("alias", STANDARD, "--name", "imagenet2012_real", *where, status=1).err
    )
    cli(*command, *flags, "--name", "real", *where)
    cli("alias", "imagenet_ilsvrc/real", "--name", "imagenet2012_real", *where)
    assert everything("imagenet2012_real", data_dir) == everything(
        "imagenet2012_real", tmp_path / "stock"
    )


@pytest.mark.parametrize(
    ("name", "reason"),
    [("imagenet_v2", "not a dataset of imagenet_eval"), ("imagenet2012_subset", "SimCLR's list")],
)
def test_a_dataset_that_does_not_fit_the_name(cli, ours, name, reason):
    assert reason in cli("alias", ours / STANDARD, "--name", name, status=1).err
