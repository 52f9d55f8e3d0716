"""Boxes from a CSV table or CVAT's XML, one-hot tables, and the formats that are not read."""

import globox
import pytest

from imagenet_ilsvrc_tfds import DatasetError
from tests.support import build_boxes, build_folders, notes
from tests.support.annotations import classes_and_splits, left_out, objects, splits, tree, voc

HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}1.jpg,200,100,cat,1,2,30.5,40\n2.jpg,200,100,,,,,\n1.jpg,200,100,dog,2,1,9,9",
        f"\ufeff{HEADER}\r\n1.jpg,400,200,cat,2,4,61,80\r\n1.jpg,400,200,dog,4,2,18,18\r\n2.jpg",
        f"{HEADER.replace(',', ';')}1.jpg;200;100;cat;1,0;2;30,5;40\r\n"
        "1.jpg;200;100;dog;2;1;9;9,000\r\n2.jpg;200;100;;;;;",
        "Boxes\n\nY_max;X min;Label;y1;x2;image_id\n40;1;cat;2;30.5;1\n9;2;dog;1;9;1\n;;;;;2",
    ],
)
def test_a_table_gives_its_boxes(source, data_dir, content):
    builder = build_boxes(
        tree(source, "img/1.jpg img/2.jpg img/9.jpg", {"b.csv": content}), data_dir
    )
    assert objects(builder) == {
        "1.jpg": [("cat", 1, 2, 30.5, 40), ("dog", 2, 1, 9, 9)],
        "2.jpg": [],
    }
    assert left_out(builder) == ["img/9.jpg"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{HEADER}a.jpg,200,100,cat,"1,500",2,30,40', "line 2: .*numbers such as 12.5"),
        (f"{HEADER.replace(',', ';')}a.jpg;200;100;cat;1,5;2;1.030;40", "all written alike"),
        (f"{HEADER}a.jpg,200,100,cat,1,5,2,30,40", "line 2: 9 cells, not 8"),
        (f"{HEADER}a.jpg,200,100,,1,2,30,40", "line 2: expected .* a class"),
        (f"{HEADER}a.jpg,200,100,cat,1,2,9,9\na.jpg,90,45,cat,1,2,9,9", "line 3: .*another size"),
        ("image,xmin,ymin,xmax,ymax\na.jpg,1,2,30,40", "one column each for class"),
        ("image,class,x,y,w,h\na.jpg,cat,1,2,30,40", "a header such as"),
        ("a.jpg,1,2,30,40,cat", "a header such as"),
    ],
)
def test_a_table_of_boxes_in_doubt_is_refused(source, data_dir, content, message):
    with pytest.raises(DatasetError, match=message):
        build_boxes(tree(source, "a.jpg", {"b.csv": content}), data_dir)


ROW = "{}.jpg,200,100,cat,1,2,30,40"


def cvat(*images):
    body = "".join(
        f'<image width="200" height="100" {own}>{shapes}</image>' for own, shapes in images
    )
    return f"<annotations><version>1.1</version><meta/>{body}</annotations>"


BOX = '<box label="cat" xtl="80" ytl="40" xbr="120" ybr="60" {}/>'


@pytest.mark.parametrize(
    ("train", "test", "texts"),
    [
        (
            "train/a",
            "test/a",
            {f"{s}/_annotations.csv": HEADER + ROW.format("a") for s in ("train", "test")},
        ),
        (
            "all/a",
            "all/b",
            {
                "train_labels.csv": HEADER + ROW.format("a"),
                "test_labels.csv": HEADER + ROW.format("b"),
            },
        ),
        ("a", "b", {"all.csv": f"split,{HEADER}train,{ROW.format('a')}\ntest,{ROW.format('b')}"}),
        (
            "images/Train/a",
            "images/Test/a",
            {
                "annotations.xml": cvat(
                    *((f'name="a.jpg" subset="{s}"', BOX.format("")) for s in ("Test", "Train"))
                )
            },
        ),
    ],
)
def test_tables_and_cvats_subsets_give_the_splits(source, data_dir, train, test, texts):
    builder = build_boxes(tree(source, f"{train}.jpg {test}.jpg", texts), data_dir)
    assert splits(builder) == {"train": f"{train}.jpg", "test": f"{test}.jpg"}


def test_cvats_shapes_give_their_bounding_boxes(source, data_dir):
    shapes = (
        BOX.format('rotation="90"')
        + '<polygon label="a" points="50,10;90,40;20,60"/><polyline label="b" points="1,1;9,9"/>'
        + '<ellipse label="c" cx="100" cy="50" rx="30" ry="10" rotation="90"/><tag label="d"/>'
        + '<mask label="e" rle="0, 12" left="3" top="4" width="4" height="3"/>'
    )
    texts = {"annotations.xml": cvat(('name="a.jpg"', shapes), ('name="b.jpg"', ""))}
    builder = build_boxes(tree(source, "images/a.jpg images/b.jpg", texts), data_dir)
    boxes = [
        ("cat", 90, 30, 110, 70),
        ("a", 20, 10, 90, 60),
        ("c", 90, 20, 110, 80),
        ("e", 3, 4, 7, 7),
    ]
    assert objects(builder) == {"a.jpg": boxes, "b.jpg": []}
    assert [why[0] for _, why in notes(builder, "boxes_dropped")] == ["b", "d"]


def test_what_globox_writes_for_cvat_gives_the_same_boxes(source, tmp_path):
    xml = voc(("cat", 10, 20, 110, 70), ("dog", 0, 0, 200, 100)).replace("stale.png", "a.jpg")
    tree(source, "a.jpg", {"a.xml": xml})
    globox.AnnotationSet.from_pascal_voc(source).save_cvat(source / "annotations.xml")
    as_cvat = build_boxes(source, tmp_path / "a", annotations="cvat")
    assert objects(as_cvat) == objects(build_boxes(source, tmp_path / "b"))


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        (
            "KITTI",
            {
                "calib/a.txt": "P0: 7 0",
                "label_2/a.txt": "Car 0.0 0 -1.5 58 17 61 20 1 1 3 -0.6 1 46 -1.5",
            },
        ),
        ("DOTA", {"labelTxt/a.txt": "imagesource:GoogleEarth\ngsd:0.1\n1 1 9 1 9 9 1 9 ship 0"}),
        ("DOTA", {"labelTxt/a.txt": "1.5 1 9 1 9 9 1 9 ship 0"}),
        ("oriented", {"a.txt": "YOLO_OBB\n0 100 50 20 10 -35.2"}),
        ("oriented", {"a.txt": "0 0.5 0.5 0.2 0.1 -0.6"}),
        ("VisDrone", {"annotations/a.txt": "68,8,27,11,0,0,0,0"}),
        (
            "CreateML",
            {"b.json": [{"image": "a.jpg", "annotations": [{"label": "cat", "coordinates": {}}]}]},
        ),
        (
            "Label Studio",
            {"b.json": [{"annotations": [{"result": [{"type": "rectanglelabels"}]}]}]},
        ),
        ("CVAT for video", {"annotations.xml": '<annotations><track id="0"/></annotations>'}),
    ],
)
def test_a_format_that_is_not_read_is_named(source, data_dir, name, texts):
    with pytest.raises(DatasetError, match=f"{name}.* not read") as refusal:
        build_boxes(tree(source, "a.jpg", texts), data_dir)
    assert "Correct" not in str(refusal.value)


def test_roboflows_one_hot_tables_give_the_classes(source, data_dir):
    texts = {
        "train/_classes.csv": "filename, Unlabeled, big cat, target\n"
        "a.jpg, 0, 1, 0\nb.jpg, 0, 0, 1\nc.jpg, 1, 0, 0",
        "valid/_classes.csv": "filename, target, big cat\na.jpg, 1, 0\nb.jpg, 0, 0",
        "test/_classes.csv": "filename, big cat\na.jpg, 1",
    }
    tree(source, "train/a.jpg train/b.jpg train/c.jpg valid/a.jpg valid/b.jpg test/a.jpg", texts)
    builder = build_folders(source, data_dir)
    assert classes_and_splits(builder) == {
        "train/a.jpg": "train big cat",
        "train/b.jpg": "train target",
        "valid/a.jpg": "validation target",
        "test/a.jpg": "test big cat",
    }
    assert left_out(builder) == ["train/c.jpg", "valid/b.jpg"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("a.jpg,1,1", "line 2: both cat and dog are 1"), ("a.jpg,0,.7", "expected 0 or 1")],
)
def test_a_row_that_is_not_one_hot_is_refused(source, data_dir, row, message):
    with pytest.raises(DatasetError, match=message):
        build_folders(tree(source, "a.jpg", {"_classes.csv": f"filename,cat,dog\n{row}"}), data_dir)


@pytest.mark.parametrize("column", [3, "3"])
def test_the_column_of_classes_may_be_given_by_number(source, data_dir, column):
    tree(
        source,
        "a.jpg b.jpg",
        {"list.txt": "#Image CLASS-ID SPECIES BREED ID\n#ID: 1:37\na 7 1 4\nb 8 2 4"},
    )
    builder = build_folders(
        source, data_dir, labels="list.txt", label_column=column, test_fraction=0
    )
    assert classes_and_splits(builder) == {"a.jpg": "train 1", "b.jpg": "train 2"}
