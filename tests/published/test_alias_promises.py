"""An alias holds what its name promises, also after its dataset is replaced."""

import json
import os
import shlex
import shutil

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.support import files, plain, repacking, write

WNIDS = facts.official_wnids()
A, R = (sorted(facts.test_set_classes(name)) for name in ("imagenet_a", "imagenet_r"))
STANDARD = "imagenet_ilsvrc/standard"


def test_the_classes_of_a_and_r_are_the_published_ones(shared):
    for wnids, name in (A, "a"), (R, "r"):
        assert wnids == sorted(
            (shared / f"data/evaluation/imagenet_{name}_synsets.txt").read_text().split()
        )


@pytest.mark.parametrize(
    ("top", "classes", "file", "takes", "refused"),
    [
        (
            "imagenetv2-top-images-format-val",
            "6 11",
            "{}.jpeg",
            "imagenet_v2/topimages",
            "imagenet_v2/matched-frequency imagenet_a imagenet_sketch",
        ),
        ("renamed", "6 11", f"{7:040x}.jpeg", "imagenet_v2/threshold-0.7", "imagenet_a imagenet_r"),
        ("imagenet-r", " ".join(sorted({*A} & {*R})[:2]), "{}.jpg", "imagenet_r", "imagenet_a"),
        (
            "renamed",
            " ".join(A[:30]),
            "{}.jpg",
            "imagenet_a",
            "imagenet_r imagenet_v2 imagenet_sketch",
        ),
    ],
)
def test_a_test_set_takes_only_its_own_name(
    cli, tmp_path, data_dir, top, classes, file, takes, refused
):
    for name in classes.split():
        write(tmp_path / "set" / top / name / file.format(name), plain("red"))
    where = "--data-dir", data_dir
    cli("eval-set", tmp_path / "set", "--name", "mine", *where)
    for name in refused.split():
        assert (
            "cannot stand in"
            in cli("alias", "imagenet_eval/mine", "--name", name, *where, status=1).err
        )
    cli("alias", "imagenet_eval/mine", "--name", takes, *where)


@pytest.fixture
def building(tmp_path, data_dir):
    source = repacking.tree(tmp_path / "source", repacking.IMAGES)
    return "build", source, "--config", "standard", "--data-dir", data_dir


def test_an_alias_that_a_rebuild_cannot_find_has_no_symbolic_links(
    cli, building, tmp_path, data_dir, monkeypatch
):
    def forbidden(*paths):
        raise PermissionError

    cli(*building)
    write(data_dir / "imagenet_ilsvrc/.config/aliases", "a file, so that nothing is written in it")
    monkeypatch.setattr(os, "link", forbidden)
    cli("alias", data_dir / STANDARD, "--data-dir", tmp_path / "theirs")
    shards = list(tmp_path.glob("theirs/imagenet2012/5.1.0/*-of-*"))
    assert shards and not any(shard.is_symlink() for shard in shards)


def test_a_namesake_in_another_data_dir_is_another_dataset(cli, building, tmp_path, data_dir):
    cli(*building)
    cli("alias", data_dir / STANDARD)
    namesake = shutil.copytree(data_dir / "imagenet_ilsvrc", tmp_path / "other/imagenet_ilsvrc")
    refusal = cli("alias", namesake / "standard", "--data-dir", data_dir, status=1)
    assert "Replace it with --overwrite" in refusal.err


def test_a_short_list_is_not_simclrs(cli, building, tmp_path, data_dir):
    names = [f"{picture.stem}.JPEG" for picture in repacking.IMAGES["train"][:7]]
    cli(*building, "--name", "few", "--images", write(tmp_path / "list", "\n".join(names)))
    flags = "--name", "imagenet2012_subset/1pct", "--data-dir", data_dir
    message = cli("alias", "imagenet_ilsvrc/few", *flags, status=1).err
    assert "its list has 7 images, and SimCLR's has 12,811" in message


def test_resized_images_take_the_name_only_on_purpose(cli, building, data_dir):
    cli(*building, "--name", "small", "--resize", 8, "--crop", "adm")
    command = "alias", "imagenet_ilsvrc/small", "--data-dir", data_dir
    assert "--allow-resized" in cli(*command, status=1).err
    cli(*command, "--allow-resized")


def images(name, data_dir):
    how = {"decoders": {"image": tfds.decode.SkipDecoding()}, "download": False}
    train = tfds.load(name, split="train", data_dir=data_dir, **how)
    return [example["image"] for example in train.as_numpy_iterator()]


def test_aliases_follow_an_overwrite(cli, building, tmp_path, data_dir):
    cli(*building)
    elsewhere = tmp_path / "elsewhere"
    for place in data_dir, elsewhere:
        cli("alias", data_dir / STANDARD, "--data-dir", place)
    write(next(building[1].rglob("n*.JPEG")), new := plain("blue", (9, 9)))
    cli(*building, "--overwrite")
    assert new in images("imagenet2012", data_dir) and new in images("imagenet2012", elsewhere)

    before = files(elsewhere)
    found = json.loads(cli("info", "imagenet2012", "--data-dir", elsewhere, "--json").out)
    shutil.rmtree(elsewhere)
    cli(*shlex.split(found["command"])[1:])
    assert files(elsewhere) == before


def test_an_alias_goes_if_the_new_dataset_does_not_fit_it(cli, building, data_dir):
    cli(*building, "--name", "mine")
    cli("alias", data_dir / "imagenet_ilsvrc/mine")
    assert (
        "is gone" in cli(*building, "--name", "mine", "--overwrite", "--label-order", "devkit").err
    )
    assert not files(data_dir / "imagenet2012")


def test_an_alias_with_a_users_file_stops_the_overwrite(cli, building, data_dir):
    cli(*building)
    cli("alias", data_dir / STANDARD)
    write(data_dir / "imagenet2012/5.1.0/notes.txt", "mine")
    before = files(data_dir)
    assert "notes.txt" in cli(*building, "--overwrite", status=1).err
    assert files(data_dir) == before
