"""The splits that a source gives itself, in both commands."""

import pytest

from imagenet_ilsvrc_tfds import DatasetError
from tests.support import notes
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
    voc,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def cats(*stems):
    return {f"{stem}.xml": voc(("cat", 1, 1, 9, 9)) for stem in stems}


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("WIDER_train", "WIDER_val"),
        ("seg_train/seg_train", "seg_valid/seg_valid"),
        ("VisDrone2019-DET-train", "VisDrone2019-DET-val"),
        ("TrainSet", "valset"),
        ("trainval", "Validation"),
        ("train", "my_val"),
        ("training_data/train", "training_data/val"),
    ],
)
def test_one_word_of_a_name_makes_a_split_for_both_commands(source, tmp_path, train, val):
    paths = [f"{train}/cat/a", f"{train}/dog/b", f"{val}/cat/c"]
    tree(source, annotated(*paths))
    expected = {"train": f"{paths[0]}.jpg {paths[1]}.jpg", "validation": f"{paths[2]}.jpg"}
    assert splits(build_tiny_boxes(source, tmp_path / "a")) == expected
    assert splits(build_folders_of_boxes(source, tmp_path / "b")) == expected


@pytest.mark.parametrize("build", [build_folders_of_boxes, build_tiny_boxes])
@pytest.mark.parametrize(
    "texts",
    [
        {"val_acc.txt": "1 0.9"},
        {"test_counts.txt": "cat 3"},
        {"sources.csv": "file,origin\n1.jpg,coco_val\n2.jpg,coco_train"},
    ],
)
def test_notes_about_a_split_do_not_replace_its_folder(source, data_dir, build, texts):
    tree(source, annotated("train/a/1", "train/b/2", "val/a/3", "val/b/4"), texts)
    builder = build(source, data_dir)
    assert [len(paths.split()) for paths in splits(builder).values()] == [2, 2]
    assert set(texts) <= set(left_out(builder))


def test_without_splits_a_class_with_subfolders_may_be_called_valid(source, data_dir):
    tree(source, "valid/day1/1.jpg invalid/day1/2.jpg")
    builder = build_tiny_folders(source, data_dir, splits="none")
    assert builder.info.features["label"].names == ["invalid", "valid"]


def test_without_splits_every_table_still_gives_its_labels(source, data_dir):
    texts = {"train.csv": "file,label\na.jpg,cat", "test.csv": "file,label\nb.jpg,dog"}
    builder = build_tiny_folders(tree(source, "a.jpg b.jpg", texts), data_dir, splits="none")
    assert classes_and_splits(builder) == {"a.jpg": "train cat", "b.jpg": "train dog"}


@pytest.mark.parametrize("key", ["split", "mode"])
def test_cocos_images_may_give_their_splits(source, data_dir, key):
    document = coco_of("a.jpg", "b.jpg")
    for image, split in zip(document["images"], ["train", "test"], strict=True):
        image[key] = split
    builder = build_tiny_boxes(tree(source, "a.jpg b.jpg", {"all.json": document}), data_dir)
    assert splits(builder) == {"train": "a.jpg", "test": "b.jpg"}


def test_images_beside_a_train_folder_are_not_mixed_into_it(source, data_dir):
    tree(source, "train/a.jpg holdout/b.jpg", cats("train/a", "holdout/b"))
    with pytest.raises(DatasetError, match=r"holdout/b\.jpg lies in no split"):
        build_tiny_boxes(source, data_dir)
    builder = build_tiny_boxes(source, data_dir, split="test=holdout")
    assert splits(builder) == {"train": "train/a.jpg", "test": "holdout/b.jpg"}


def test_a_folder_that_is_called_after_its_class_is_no_split(source, data_dir):
    texts = {f"{name}/{name}.xml": voc((name, 1, 1, 9, 9)) for name in ("train", "bus")}
    tree(source, "train/train.jpg bus/bus.jpg", texts)
    builder = build_tiny_boxes(source, data_dir, train_fraction=1)
    assert splits(builder) == {"train": "bus/bus.jpg train/train.jpg"}


@pytest.mark.parametrize(
    ("train", "test", "classes"),
    [
        ("train/a", "test/b", ["train", "test", "control"]),
        ("veh_train/bus/a", "veh_test/train/b", ["train", "bus"]),
    ],
)
def test_classes_that_are_named_like_splits_leave_the_splits(
    source, data_dir, train, test, classes
):
    texts = {
        f"{stem}.xml": voc(*((name, 1, 1, 9, 9) for name in classes)) for stem in (train, test)
    }
    builder = build_tiny_boxes(tree(source, f"{train}.jpg {test}.jpg", texts), data_dir)
    assert splits(builder) == {"train": f"{train}.jpg", "test": f"{test}.jpg"}


def test_a_split_may_have_several_annotation_files(source, data_dir):
    names = {"train": "a.jpg", "train_night": "b.jpg", "val": "c.jpg"}
    texts = {f"{name}.json": coco_of(image) for name, image in names.items()}
    builder = build_tiny_boxes(tree(source, "a.jpg b.jpg c.jpg", texts), data_dir, accept=["files"])
    assert splits(builder) == {"train": "a.jpg b.jpg", "validation": "c.jpg"}


@pytest.mark.parametrize("way", ["folders", "lists"])
def test_splits_that_are_asked_for_must_be_there(source, data_dir, way):
    with pytest.raises(DatasetError, match=f"--splits {way} finds no split"):
        build_tiny_boxes(tree(source, annotated("a/1", "b/2")), data_dir, splits=way)


def test_a_held_out_split_without_boxes_is_left_out_unless_it_is_stated(source, tmp_path):
    texts = {"train.json": coco_of("a.jpg"), "test.json": coco_of("b.jpg") | {"annotations": []}}
    builder = build_tiny_boxes(tree(source, "a.jpg b.jpg", texts), tmp_path / "a", train_fraction=1)
    assert splits(builder) == {"train": "a.jpg"}
    assert "test has no box" in dict(notes(builder, "left_out"))["b.jpg"]
    builder = build_tiny_boxes(source, tmp_path / "b", split={"test": "test.json"})
    assert splits(builder) == {"train": "a.jpg", "test": "b.jpg"}


def test_the_tables_beside_vocs_files_give_the_splits(source, data_dir):
    header = "filename,class,xmin,ymin,xmax,ymax\n"
    texts = {
        f"data/{s}_labels.csv": f"{header}{n}.jpg,xml/{n}.xml,1,1,9,9"
        for s, n in [("train", "a"), ("test", "b")]
    }
    tree(source, "images/a.jpg images/b.jpg xml/a.xml xml/b.xml", texts)
    assert splits(build_tiny_boxes(source, data_dir)) == {
        "train": "images/a.jpg",
        "test": "images/b.jpg",
    }


def test_an_outdated_table_beside_split_folders_loses_no_image(source, data_dir):
    rows = "filename,class,xmin,ymin,xmax,ymax\n{0}.jpg,{1}/{0}.xml,1,1,9,9".format
    texts = {"train_labels.csv": rows("a", "train"), "test_labels.csv": rows("c", "test")}
    builder = build_tiny_boxes(
        tree(source, annotated("train/a", "train/b", "test/c"), texts), data_dir
    )
    assert splits(builder) == {"train": "train/a.jpg train/b.jpg", "test": "test/c.jpg"}
