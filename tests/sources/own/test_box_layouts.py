"""How sources of boxes are laid out: pairing, their own splits, and each tool's whole export."""

import cProfile
import json
import random

import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, export
from imagenet_ilsvrc_tfds.sources.own import pairing
from tests.support import by_name, notes, plain, read_file, write
from tests.support.annotations import (
    PICTURE,
    build_tiny_boxes,
    labelme,
    lay_out,
    left_out,
    objects,
    parse_label_map,
    path_of,
    splits,
    voc,
)

CAT = ("cat", 1, 1, 9, 9)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def coco(*names, ids=None):
    """One box a picture, labelled with the name that the file gives it."""
    ids = ids or range(1, len(names) + 1)
    return {
        "images": [{"id": i, "file_name": name} for i, name in enumerate(names)],
        "categories": [{"id": id_, "name": name} for id_, name in zip(ids, names, strict=True)],
        "annotations": [
            {"image_id": i, "category_id": id_, "bbox": [1, 1, 8, 8]} for i, id_ in enumerate(ids)
        ],
    }


def pairs(builder):
    found = objects(builder)
    return {path_of(example): found[name][0][0] for name, example in by_name(builder).items()}


# Pairing.


def test_one_videos_boxes_never_go_on_anothers_images(source, data_dir):
    lay_out(source, "video1/frame0.jpg video1/frame0.xml video2/frame0.jpg video3/frame0.xml")
    builder = build_tiny_boxes(source, data_dir, accept=["unpaired"])
    assert pairs(builder) == {"video1/frame0.jpg": "video1/frame0.xml"}
    assert left_out(builder) == ["video2/frame0.jpg", "video3/frame0.xml"]


@pytest.mark.parametrize(
    ("picture", "annotation"),
    [
        ("raw/{}/0.jpg", "out/{}/0.xml"),
        ("data/{}/left/0.jpg", "data/{}/out/0.xml"),
        ("{}/0.jpg", "{}/annotations/0.xml"),
        ("{}_images/0.jpg", "{}_labels/0.jpg.xml"),
        ("raw/JPEGImages/{}/0.jpg", "Annotations/{}/0.xml"),
    ],
)
def test_folders_of_any_name_pair_by_what_they_share(source, data_dir, picture, annotation):
    expected = {picture.format(day): annotation.format(day) for day in ("day1", "day2")}
    lay_out(source, " ".join([*expected, *expected.values()]))
    assert pairs(build_tiny_boxes(source, data_dir)) == expected


@pytest.mark.parametrize("paths", ["video2/0.jpg video3/0.xml", "cats/img/0.jpg dogs/ann/0.xml"])
def test_folders_that_disagree_pair_only_on_request(source, data_dir, paths):
    lay_out(source, paths)
    with pytest.raises(DatasetError, match="--pair-by name"):
        build_tiny_boxes(source, data_dir)
    assert pairs(build_tiny_boxes(source, data_dir, pair_by="name")) == dict([paths.split()])


def test_ignore_settles_which_image_is_meant(source, data_dir):
    lay_out(source, "new/a.jpg old/a.jpg labels/a.xml")
    with pytest.raises(DatasetError, match="--ignore"):
        build_tiny_boxes(source, data_dir)
    with pytest.raises(DatasetError, match="'odl' matches nothing"):
        build_tiny_boxes(source, data_dir, ignore=["odl"])
    assert pairs(build_tiny_boxes(source, data_dir, ignore="old/")) == {"new/a.jpg": "labels/a.xml"}


def test_a_stale_folder_in_coco_is_passed_over_if_one_image_fits(source, data_dir):
    lay_out(source, "a.jpg b.jpg v1/c.jpg v2/c.jpg v1/d.jpg v2/d.jpg")
    names = "a.jpg", "old/b.jpg", "v1/c.jpg", "v3/c.jpg", "C:\\me\\v2\\d.jpg"
    write(source / "all.json", coco(*names))
    builder = build_tiny_boxes(source, data_dir, accept=["unpaired"])
    assert pairs(builder) == {
        "a.jpg": "a.jpg",
        "b.jpg": "old/b.jpg",
        "v1/c.jpg": "v1/c.jpg",
        "v2/d.jpg": "C:\\me\\v2\\d.jpg",
    }
    assert left_out(builder) == ["v1/d.jpg", "v2/c.jpg", "v3/c.jpg"]


def test_another_splits_folder_is_no_stale_one():
    references = [pairing.Reference("all.json", name, True) for name in ("val/1.jpg", "old/2.jpg")]
    assert pairing.Index(["test/1.jpg", "test/2.jpg"]).find(references) == [None, "test/2.jpg"]


LAYOUTS = [
    ("{}/{}.jpg", "{}/{}.xml"),
    ("{}/img/{}.jpg", "{}/ann/{}.xml"),
    ("images/{}/{}.jpg", "labels/{}/{}.xml"),
    ("{}/{}.jpg", "{}/Annotations/{}.xml"),
]


@pytest.mark.parametrize("listed", [False, True], ids=["a file each", "coco"])
@pytest.mark.parametrize(("picture", "annotation"), LAYOUTS)
def test_no_box_lands_on_another_image_in_random_trees(picture, annotation, listed):
    for seed in range(300):
        chance = random.Random(seed)
        tops = chance.choice([["cats", "dogs", "owls"], ["1", "2", "3"], ["train", "val", "test"]])
        below = chance.choice([[""], ["/1", "/2"], ["/seq1", "/seq2", "/seq10"], ["/a", "/b"]])
        items = [(top + sub, stem) for top in tops for sub in below for stem in range(3)]
        whole, kept = items[:3], chance.uniform(0.1, 0.9)  # One folder shows that stems repeat.
        paths = {picture.format(*i) for i in items if i in whole or chance.random() < kept}
        annotated = [i for i in items if i in whole or chance.random() < kept]
        meant = [picture.format(*item) for item in annotated]
        references = [
            pairing.Reference("annotations/all.json", path, True)
            if listed
            else pairing.Reference(annotation.format(*item), "", False)
            for item, path in zip(annotated, meant, strict=True)
        ]
        expected = [path if path in paths else None for path in meant]
        assert pairing.Index(paths).find(references) == expected, seed


def test_many_folders_take_work_in_proportion():
    def calls(count):
        folders = [f"{split}/seq{n}" for split in ("train", "val") for n in range(count)]
        paths = [f"{folder}/img/0.jpg" for folder in folders[::2]]
        references = [pairing.Reference(f"{folder}/ann/0.xml", "", False) for folder in folders]
        with cProfile.Profile() as profile:
            assert pairing.Index(paths).find(references)[::2] == paths
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(2000) < 12 * calls(200)


# The source's own splits.


@pytest.mark.parametrize(
    "lists",
    [
        {"train": "a", "val": "b", "trainval": "a\nb", "test": "c c"},
        {"Trainval": "\ufeffa\r\n\r\nb\r\n", "val": "b  1", "test": "C:\\JPEGImages\\c c.jpg"},
    ],
)
def test_vocs_lists_give_the_splits(source, data_dir, lists):
    for name in ("a", "b", "c c", "unlisted"):
        write(source / f"VOC/JPEGImages/{name}.jpg", PICTURE + name.encode())
        write(source / f"VOC/SegmentationClass/{name}.png", PICTURE)
        write(source / f"VOC/Annotations/{name}.xml", voc(CAT))
    for name, content in (lists | {"cat_train": "a 1\nb -1", "../Segmentation/val": "a"}).items():
        write(source / f"VOC/ImageSets/Main/{name}.txt", content)
    builder = build_tiny_boxes(source, data_dir)
    assert splits(builder) == {"train": "a", "validation": "b", "test": "c c"}
    assert ("VOC/JPEGImages/unlisted.jpg", "in no split's list") in notes(builder, "left_out")


def test_each_years_lists_name_its_own_images(source, data_dir):
    for year, split in (2007, "test"), (2012, "train"):
        lay_out(source, f"VOC{year}/JPEGImages/1.jpg VOC{year}/Annotations/1.xml")
        write(source / f"VOC{year}/ImageSets/Main/{split}.txt", "1")
    expected = {"train": "VOC2012/JPEGImages/1.jpg", "test": "VOC2007/JPEGImages/1.jpg"}
    assert splits(build_tiny_boxes(source, data_dir)) == expected


def test_an_image_in_two_lists_is_refused(source, data_dir):
    lay_out(source, "a.jpg a.xml")
    for name in ("trainval", "test"):
        write(source / f"{name}.txt", "a")
    with pytest.raises(DatasetError, match=r"(?s)both test\.txt and trainval\.txt.*--splits none"):
        build_tiny_boxes(source, data_dir)
    assert splits(build_tiny_boxes(source, data_dir, splits="none")) == {"validation": "a.jpg"}


def test_a_list_and_a_folder_that_disagree_need_a_choice(source, tmp_path):
    for split in ("train", "test"):
        lay_out(source, f"{split}/a.jpg {split}/a.xml")
        write(source / split / "train.txt", "a.jpg")
    with pytest.raises(DatasetError, match=r"test/train\.txt is not used"):
        build_tiny_boxes(source, tmp_path / "a")
    expected = {"train": "train/a.jpg", "test": "test/a.jpg"}
    assert splits(build_tiny_boxes(source, tmp_path / "a", splits="folders")) == expected


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("images/a.jpg images/a.xml", "test/a.jpg test/a.xml"),
        ("images/a.jpg labels/train/a.xml", "images/b.jpg labels/test/b.xml"),
        ("train_images/a.jpg train_labels/a.xml", "test_images/a.jpg test_labels/a.xml"),
        ("test/train/a.jpg test/train/a.xml", "test/test/a.jpg test/test/a.xml"),
    ],
)
def test_no_image_of_a_test_folder_is_trained_on(source, data_dir, train, test):
    lay_out(source, f"{train} {test}")
    expected = {"train": train.split()[0], "test": test.split()[0]}
    assert splits(build_tiny_boxes(source, data_dir)) == expected


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("images/a.jpg", "images/b.jpg"),
        ("train2017/a.jpg", "val2017/a.jpg"),
        ("images/train/a.jpg", "images/valid/a.jpg"),
    ],
)
def test_coco_as_it_unpacks(source, data_dir, train, val):
    lay_out(source, f"{train} {val} test2017/c.jpg")
    for split, path in ("train2017", train), ("val2017", val):
        document = coco(path.rpartition("/")[2])
        write(source / f"annotations/instances_{split}.json", document)
        write(source / f"annotations/person_keypoints_{split}.json", document)
        write(source / f"annotations/captions_{split}.json", {"images": [], "annotations": []})
        write(
            source / f"annotations/panoptic_{split}.json",
            document | {"annotations": [{"segments_info": []}]},
        )
    builder = build_tiny_boxes(source, data_dir)
    assert splits(builder) == {"train": train, "validation": val}
    assert {"test2017/c.jpg", "annotations/person_keypoints_val2017.json"} < {*left_out(builder)}


# Each tool's conventions.


@pytest.mark.parametrize(("ids", "exported"), [([13, 1.0, 3], [13, 1, 3]), ([2, 0, 1], [1, 2, 3])])
def test_cocos_ids_reach_the_export_if_a_label_map_can_hold_them(source, tmp_path, ids, exported):
    names = "a.jpg", "b.jpg", "音.jpg"
    lay_out(source, " ".join(names))
    write(source / "all.json", json.dumps(coco(*names, ids=ids), ensure_ascii=False))
    builder = build_tiny_boxes(source, tmp_path / "data", train_fraction=1)
    assert [by_name(builder)[name]["objects/label"] for name in names] == [[0], [1], [2]]
    export(builder, tmp_path / "out", "detection")
    expected = dict(zip(names, exported, strict=True))
    assert parse_label_map(tmp_path / "out/label_map.pbtxt") == expected
    for record in read_file(tmp_path / "out/train.record"):
        assert record["image/object/class/label"] == [
            expected[record["image/filename"][0].decode()]
        ]


def test_ids_that_changed_since_the_build_are_refused(source, data_dir):
    lay_out(source, "a.jpg")
    for _ in range(2):
        write(source / "all.json", coco("a.jpg", ids=[1]))
        build_tiny_boxes(source, data_dir)
    write(source / "all.json", coco("a.jpg", ids=[7]))
    with pytest.raises(DatasetError, match="other class ids"):
        build_tiny_boxes(source, data_dir)


def test_labelmes_groups_are_one_object(source, data_dir):
    parts = [("cat", 0, 10), ("dog", 0, 30), ("cat", 0, 50), ("cat", None, 70), ("cat", None, 90)]
    document = labelme(*((label, x, x / 2, x + 5, 60) for label, _, x in parts))
    for shape, (_, group, _) in zip(document["shapes"], parts, strict=True):
        shape["group_id"] = group
    document["shapes"] += labelme(("__ignore__", 1, 1, 9, 9))["shapes"]
    lay_out(source, "a.jpg")
    write(source / "a.json", document)
    assert objects(build_tiny_boxes(source, data_dir))["a.jpg"] == [
        ("cat", 10, 5, 55, 60),
        ("dog", 30, 15, 35, 60),
        ("cat", 70, 35, 75, 60),
        ("cat", 90, 45, 95, 60),
    ]


@pytest.mark.parametrize("writer", ["direct", "stock"])
def test_difficult_is_a_feature_on_request(cli, source, tmp_path, data_dir, writer):
    xml = voc(("flat", 5, 5, 5, 9), ("easy", 1, 1, 9, 9), ("hard", 1, 1, 9, 9))
    for name, flag in ("flat", 1), ("easy", 0), ("hard", 1):
        xml = xml.replace(f"{name}</name>", f"{name}</name><difficult>{flag}</difficult>")
    lay_out(source, "a.jpg")
    write(source / "a.xml", xml)
    assert "objects/is_difficult" not in by_name(build_tiny_boxes(source, data_dir))["a.jpg"]
    cli("boxes", source, "--name", "a", "--difficult", "--writer", writer, "--data-dir", data_dir)
    (example,) = tfds.load("labelled_boxes/a", split="validation", data_dir=data_dir)
    assert example["objects"]["is_difficult"].numpy().tolist() == [False, True]
    export("labelled_boxes/a", tmp_path / "out", "detection", data_dir=data_dir)
    assert read_file(tmp_path / "out/val.record")[0]["image/object/difficult"] == [0, 1]


@pytest.mark.parametrize("encoding", ["Shift_JIS", "GBK", "EUC-KR", "Big5", "UTF-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(source, data_dir, encoding):
    lay_out(source, "a.jpg")
    xml = f'<?xml version="1.0" encoding="{encoding}"?>' + voc(("犬", 1, 1, 9, 9))
    write(source / "a.xml", xml.encode(encoding))
    assert pairs(build_tiny_boxes(source, data_dir)) == {"a.jpg": "犬"}


def test_a_box_that_cvat_turned_gives_the_box_around_it(source, data_dir):
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    lay_out(source, "a.jpg")
    write(source / "a.xml", voc(("cat", 80, 40, 120, 60)).replace("</name>", f"</name>{turn}"))
    assert objects(build_tiny_boxes(source, data_dir))["a.jpg"] == [("cat", 90, 30, 110, 70)]


def test_boxes_of_another_image_are_unusable_but_another_scale_is_fine(source, data_dir):
    for name, size in {"tile": (100, 100), "half": (250, 175), "tiny": (32, 22)}.items():
        write(source / f"{name}.jpg", plain("grey", size))
        write(source / f"{name}.xml", voc(("cat", 0, 0, 250, 175), size=(500, 350)))
    with pytest.raises(DatasetError, match=r"tile\.jpg: its annotation is of 500x350"):
        build_tiny_boxes(source, data_dir)
    assert objects(build_tiny_boxes(source, data_dir, on_bad_image="skip")) == {
        "half.jpg": [("cat", 0, 0, 125, 87.5)],
        "tiny.jpg": [("cat", 0, 0, 16, 11)],
    }
