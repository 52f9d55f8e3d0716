"""YOLO's text labels, its files of class names and its lists of splits."""

import cProfile
import shutil

import globox
import numpy as np
import pytest

from imagenet_ilsvrc_tfds import DatasetError
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions
from tests.support import build_boxes, by_name, write
from tests.support.annotations import lay_out, left_out, objects, reading, splits, voc


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ("1 0.5 0.5 0.2 0.4", ""),
        ("\ufeff1.0\t0.5 0.5 2e-1 0.4\r\n\r\n", ""),
        ("1 0.4 0.3 0.6 0.3 0.6 0.7 0.4 0.7", ""),
        ("1 0.4 0.3 0.6 0.3 0.5 0.7 0.4 0.3", ""),
        ("1 0.5 0.5 0.2 0.4 0.9 0.9 1", ""),
        ("1 0.5 0.5 0.2 0.4 0.9 0.9 2 0 0 0", ""),
        ("1 0.5 0.5 0.2 0.4 0 0 0 0 0 0", ""),
        ("1 0.5 0.5 0.2 0.4 -1 -1 -1 -1", ""),
        ("1 0.5 0.5 0.2 0.4 0.9 0.9 0.1 0.1", "kpt_shape: [2, 2]"),
    ],
)
def test_every_kind_of_yolo_row_gives_its_box(source, data_dir, row, settings):
    lay_out(source, "images/a.jpg")
    write(source / "labels/a.txt", row)
    write(source / "data.yaml", f"names: [yes, no]\n{settings}")
    assert objects(build_boxes(source, data_dir)) == {"a.jpg": [("no", 80, 30, 120, 70)]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 0.5 0.5 0.2 0.4", "class 2 is not among the 2"),
        ("0 100 50 40 40", "not pixels"),
        ("0 0,5 0,5 0,2 0,4", "decimal points"),
        ("0 0.5 0.5", "no box"),
    ],
)
def test_a_row_that_is_no_yolo_is_named(source, data_dir, row, message):
    lay_out(source, "a.jpg")
    write(source / "a.txt", row)
    write(source / "classes.txt", "cat\ndog")
    with pytest.raises(DatasetError, match=rf"a\.txt, line 1: .*{message}"):
        build_boxes(source, data_dir)


@pytest.mark.parametrize(
    ("file", "content", "names"),
    [
        ("data.yaml", "names:\n  1: '010'\n  0: zebra\ndownload: exit(1)", ["zebra", "010"]),
        ("labels/classes.txt", "zebra\r\ntraffic light\r\n\r\n", ["zebra", "traffic light"]),
        ("set.yml", " nc: 2\r names: [zebra, ant]\r", ["zebra", "ant"]),
        ("obj.names", "zebra\nant", ["zebra", "ant"]),
        ("README.txt", "No names.", ["0"]),
    ],
)
def test_yolos_classes_keep_their_numbers(source, data_dir, file, content, names):
    lay_out(source, "images/a.jpg labels/a.txt")
    write(source / file, content)
    assert build_boxes(source, data_dir).info.features["objects"]["label"].names == names


def test_files_of_names_that_disagree_are_refused(source, data_dir):
    lay_out(source, "images/a.jpg labels/a.txt")
    write(source / "data.yaml", "names: [cat, dog]")
    write(source / "labels/classes.txt", "dog\ncat")
    with pytest.raises(DatasetError, match=r"Class 0 is 'cat' in data\.yaml, but 'dog'"):
        build_boxes(source, data_dir)


def test_yolos_empty_and_absent_files_are_negatives_but_not_in_an_unlabelled_folder(
    source, data_dir
):
    lay_out(
        source, "images/a.jpg labels/a.txt images/empty.jpg images/absent.jpg test/images/a.jpg"
    )
    write(source / "labels/empty.txt", "")
    builder = build_boxes(source, data_dir)
    counts = {name: len(boxes) for name, boxes in objects(builder).items()}
    assert counts == {"a.jpg": 1, "empty.jpg": 0, "absent.jpg": 0}
    assert left_out(builder) == ["test/images/a.jpg"]


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "train: /old/images/day\nval: [../images/night/]\ntest: test/images"},
        {"data.yaml": "train: a.lst.txt\nval: b.lst.txt", "a.lst.txt": "./images/day/0.jpg"}
        | {"b.lst.txt": "./images/night/0.jpg"},
        {"data.yaml": "path: images\ntrain: day\nval: night"},
        {"train.txt": "data/images/day/0.jpg", "valid.txt": "data/images/night/0.jpg"},
    ],
)
def test_yolos_settings_and_lists_give_the_splits(source, data_dir, files):
    lay_out(source, "images/day/0.jpg labels/day/0.txt images/night/0.jpg labels/night/0.txt")
    for name, content in files.items():
        write(source / name, content + ("\nnames: [cat]" if name == "data.yaml" else ""))
    expected = {"train": "images/day/0.jpg", "validation": "images/night/0.jpg"}
    assert splits(build_boxes(source, data_dir)) == expected


def test_what_globox_writes_as_yolo_gives_the_same_boxes(source, tmp_path):
    lay_out(source, "a.jpg")
    write(source / "a.xml", voc(("cat", 10, 20, 110, 70), ("dog", 0, 0, 200, 100)))
    written = globox.AnnotationSet.from_pascal_voc(source)
    written.save_yolo_v5(source, label_to_id={"cat": 0, "dog": 1})
    (source / "stale.txt").rename(source / "a.txt")
    write(source / "classes.txt", "cat\ndog")
    as_yolo = build_boxes(source, tmp_path / "a", annotations="yolo")
    assert objects(as_yolo) == objects(build_boxes(source, tmp_path / "b"))


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar"])
def test_the_sharks_are_the_same_as_yolo_and_as_coco(shared, tmp_path, packing):
    def read(name):
        path = shared / "data/labelled" / name
        if packing:
            path = shutil.make_archive(tmp_path / name, packing, path.parent, name)
        builder = build_boxes(path, tmp_path / "built" / name)
        return builder.info.features["objects"]["label"].names, {
            (split, name.partition("_jpg")[0]): example
            for split in builder.info.splits
            for name, example in by_name(builder, split).items()
        }

    (names, ours), (coco_names, theirs) = read("yolo_sharks"), read("coco_sharks")
    assert (names, sorted(ours), len(ours)) == (coco_names, sorted(theirs), 10)
    for key, example in ours.items():
        assert example["objects/label"] == theirs[key]["objects/label"]
        np.testing.assert_allclose(example["objects/bbox"], theirs[key]["objects/bbox"], atol=0.01)


def test_a_name_with_two_suffixes_is_paired(source, data_dir):
    lay_out(source, "images/a.webp.jpg labels/a.webp.txt images/b.png labels/b.png.txt")
    found = objects(build_boxes(source, data_dir))
    assert found == {name: [("0", 80, 30, 120, 70)] for name in ("a.webp.jpg", "b.png")}


@pytest.mark.parametrize(
    "rows",
    [
        "0 .1 .1 .3 .1 .2 .3\n0 .1 .1 .3 .1 .3 .3 .2 .25",  # They differ in length.
        "0 .9 .1 .7 .15 .8 .3 .85 .2",  # As a box, this would leave the image.
    ],
)
def test_the_numbers_can_show_polygons(source, data_dir, rows):
    lay_out(source, "a.jpg")
    write(source / "a.txt", rows)
    for _, left, top, right, bottom in objects(build_boxes(source, data_dir))["a.jpg"]:
        assert (right - left, top, bottom) == (40, 10, 30)


def test_a_class_list_in_each_folder_takes_work_in_proportion(tmp_path):
    def calls(count):
        source = tmp_path / str(count)
        for number in range(count):
            lay_out(source, f"clip{number}/a.jpg clip{number}/a.txt")
            write(source / f"clip{number}/classes.txt", "cat\ndog")
        with cProfile.Profile() as profile:
            assert len(reading(source, BoxesOptions())) == count
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(400) < 11 * calls(40)
