"""The flags and the summary of `folders` and `boxes`."""

import json
import shlex
import shutil

import pytest

from tests.support import files
from tests.support.annotations import (
    tree,
    voc,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def test_repeated_flags_add_up_and_info_gives_them_back(cli, source, data_dir):
    texts = {
        "x.csv": "a.jpg,cat\nd.jpg,cat",
        "y.csv": "b.jpg,dog\nc.jpg,dog",
        "t.txt": "b",
        "u.txt": "a",
    }
    tree(source, "a.jpg b.jpg c.jpg d.jpg e.jpg f.jpg", texts)
    flags = "--labels x.csv --labels y.csv --split test=t.txt --split val=u.txt"
    flags += " --ignore e.jpg --ignore f.jpg"
    done = cli("folders", *flags.split(), "--name", "a", source, "--data-dir", data_dir)
    assert "train      2 images, 2 classes" in done.out
    assert "Left out" not in done.err
    before = files(data_dir)
    (row,) = json.loads(cli("list", "--data-dir", data_dir, "--json").out)
    shutil.rmtree(data_dir)
    cli(*(source if word == "SOURCE" else word for word in shlex.split(row["command"])[1:]))
    assert files(data_dir) == before


def test_a_value_that_looks_like_a_flag_comes_back_as_one_word(cli, source, data_dir):
    tree(source, "cat/1.jpg dog/3.jpg -old/2.jpg")
    cli("folders", source, "--name", "a", "--ignore=-old", "--data-dir", data_dir)
    assert " --ignore=-old " in cli("info", "class_folders/a", "--data-dir", data_dir).out


def test_no_other_flag_loses_its_first_value_in_silence(cli, source, data_dir):
    command = "folders", tree(source, "cat/1.jpg dog/2.jpg"), "--name", "a", "--data-dir", data_dir
    assert "given twice" in cli(*command, "--exclude", "a", "--exclude", "b", status=2).err
    assert "so 2 is used and not 1" in cli(*command, "--seed", 1, "--seed", 2).err


def test_the_summary_counts_what_was_stored_and_says_where_it_came_from(cli, source, data_dir):
    cat, dog, flat = ("cat", 1, 1, 9, 9), ("dog", 1, 1, 9, 9), ("dog", 5, 5, 5, 9)
    texts = {"train/a.xml": voc(cat, cat, dog), "train/b.xml": voc(), "train/c.xml": voc(flat)}
    texts |= {"val/d.xml": voc(cat), "LICENSE": "", "README.txt": "", "more.json": "{}"}
    lost = " ".join(f"train/z{number}.jpg" for number in range(30))
    tree(source, f"train/a.jpg train/b.jpg train/c.jpg val/d.jpg {lost}", texts)
    done = cli("boxes", source, "--name", "a", "--data-dir", data_dir, "--accept", "left-out")
    assert "train      2 images, 2 classes, 3 boxes, 1 negative; from train\n" in done.out
    assert "validation 1 image, 1 class, 1 box, 0 negatives; from val\n" in done.out
    assert "from train/a.xml, train/b.xml, train/c.xml and 1 more" in done.out
    images, _, others = done.err.partition("Left out (34):\n")[2].splitlines()[:3]
    assert images.endswith("and 27 more: an image without an annotation")
    assert others.startswith("  LICENSE, README.txt, more.json:")


def test_a_random_division_is_announced(cli, source, data_dir):
    tree(source, " ".join(f"cat/{number}.jpg" for number in range(5)) + " dog/1.jpg")
    done = cli("folders", source, "--name", "a", "--data-dir", data_dir)
    assert "test       1 image, 1 class; from a random division" in done.out
    assert "at random" in cli("check", source, "--for", "folders", "--data-dir", data_dir / "b").err
