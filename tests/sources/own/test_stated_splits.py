"""The splits that --split states."""

import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError, FoldersConfig
from tests.support import write
from tests.support.annotations import (
    annotated,
    build_folders_of_boxes,
    build_tiny_boxes,
    build_tiny_folders,
    classes_and_splits,
    coco_of,
    left_out,
    splits,
    tree,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def test_folds_need_a_choice(source, data_dir):
    folds = {"train1": "a", "test1": "b", "train2": "b", "test2": "a"}
    tree(
        source,
        "images/x/a.jpg images/x/b.jpg",
        {f"labels/{k}.txt": f"x/{v}.jpg" for k, v in folds.items()},
    )
    with pytest.raises(DatasetError, match="--split NAME=PATH"):
        build_tiny_folders(source, data_dir)
    builder = build_tiny_folders(
        source, data_dir, split=["train=train2.txt", "test=labels/test2.txt"]
    )
    assert splits(builder) == {"train": "images/x/b.jpg", "test": "images/x/a.jpg"}


@pytest.mark.parametrize("build", [build_folders_of_boxes, build_tiny_boxes])
@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("kind", ["list", "table", "list on disk"])
def test_a_stated_list_takes_its_images_out_of_the_rest(source, tmp_path, build, packing, kind):
    content = "\ufeffid;file\r\n7;dog\\b.jpg\r\n" if kind == "table" else "dog/b"
    tree(source, annotated("cat/a", "dog/b", "dog/c"))
    file = write((tmp_path if "disk" in kind else source) / "meta/held.txt", content)
    if packing:
        source = shutil.make_archive(source, packing, tmp_path, "source")
    builder = build(source, tmp_path / "a", split={"val": file if "disk" in kind else "held.txt"})
    assert splits(builder) == {"train": "cat/a.jpg dog/c.jpg", "validation": "dog/b.jpg"}


@pytest.mark.parametrize("build", [build_folders_of_boxes, build_tiny_boxes])
def test_stated_folders_may_lie_in_the_source_or_elsewhere(source, tmp_path, build):
    tree(source, annotated("A/cat/a", "B/cat/b", "C/cat/c", "D/cat/d"))
    elsewhere = tree(tmp_path / "elsewhere/A", annotated("cat/e"))
    split = {"train": ["A", source / "B"], "val": "C/", "test": elsewhere}
    builder = build(source, tmp_path / "a", split=split)
    expected = {
        "train": "A/cat/a.jpg B/cat/b.jpg",
        "validation": "C/cat/c.jpg",
        "test": "cat/e.jpg",
    }
    assert splits(builder) == expected
    assert "D/cat/d.jpg" in left_out(builder)


def test_stated_annotation_files_come_before_others_of_the_same_images(source, tmp_path):
    tree(
        source, "a.jpg b.jpg", {"all.json": coco_of("a.jpg", "b.jpg"), "one.json": coco_of("a.jpg")}
    )
    other = write(tmp_path / "other.json", coco_of("b.jpg"))
    builder = build_tiny_boxes(source, tmp_path / "a", split={"train": "one.json", "val": other})
    assert (splits(builder), left_out(builder)) == (
        {"train": "a.jpg", "validation": "b.jpg"},
        ["all.json"],
    )


def test_stated_tables_give_the_labels_too_and_replace_the_sources_own(source, data_dir):
    texts = {"x.csv": "file,breed\na.jpg,pug", "y.csv": "file,breed\nb.jpg,lab"}
    tree(source, "a.jpg b.jpg", texts | {"family_train.txt": "a.jpg dog", "test.txt": "b.jpg dog"})
    builder = build_tiny_folders(source, data_dir, split=["train=x.csv", "test=y.csv"])
    assert classes_and_splits(builder) == {"a.jpg": "train pug", "b.jpg": "test lab"}


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (["test=nowhere"], "nowhere: no such file or folder"),
        (["test=none.txt"], "test=none.txt gives no image"),
        (["train=a.txt", "test=also.txt"], "is in both a.txt and also.txt"),
        (["test=."], "no train with labels"),
    ],
)
def test_a_stated_split_in_doubt_is_refused(source, data_dir, split, message):
    tree(source, "cat/1.jpg dog/2.jpg", {"none.txt": "9.jpg", "a.txt": "1.jpg", "also.txt": "1"})
    with pytest.raises(DatasetError, match=message):
        build_tiny_folders(source, data_dir, split=split)


@pytest.mark.parametrize("split", ["test", "dev=a", "test=", ["test=a", "val=a"], 3])
def test_a_split_needs_a_known_name_and_a_path_of_its_own(split):
    with pytest.raises(ValueError, match="split is"):
        FoldersConfig(name="a", split=split)


def test_one_folder_in_two_spellings_cannot_be_two_splits(source, data_dir):
    tree(source, "setA/cat/1.jpg setA/dog/2.jpg setB/cat/3.jpg")
    with pytest.raises(DatasetError, match="to both train and test"):
        build_tiny_folders(source, data_dir, split=["train=setA", "test=setA/"])
