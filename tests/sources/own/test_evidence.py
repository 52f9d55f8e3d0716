"""Where a source says a thing twice, or looks like another layout, no guess is silent."""

import logging
import random

import numpy as np
import pytest
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError
from tests.support import build_boxes, build_folders, by_name, notes, write
from tests.support.annotations import (
    classes_and_splits,
    coco_of,
    left_out,
    objects,
    splits,
    tree,
    voc,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def warnings(caplog):
    return "\n".join(r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING)


@pytest.mark.parametrize(
    ("paths", "texts", "message"),
    [
        ("Dataset/0/a.jpg Dataset/1/b.jpg Examples/c.jpg", {}, "give Dataset/ as the source"),
        ("flowers/iris/a.jpg flowers/rose/b.jpg preview.jpg", {}, "give flowers/ as the source"),
        ("images/auk/a.jpg images/jay/b.jpg segmentations/auk/a.png", {}, "give images/ as the"),
        ("iris/train/a/1.jpg iris/test/b/2.jpg plots/3.png", {}, "give iris/ as the source"),
        ("crack/a.jpg crack/a.png free/a.jpg free/a.png", {}, "mask.*--ignore"),
        (
            "ill/a.png ill/a_mask.png ill/a_mask_1.png well/b.png well/b_mask.png",
            {},
            "mask.*--ignore",
        ),
        ("ill/images/a.png ill/masks/a.png well/images/a.png well/masks/a.png", {}, "--ignore"),
        ("ill/img/1.jpg ill/ground_truth/1.png well/img/1.jpg well/Labels/1.png", {}, "its mask"),
        ("a/image_1.png a/mask_1.png b/image_2.png b/mask_2.png", {}, "its mask"),
        ("a/1.jpg a/1_label.bmp b/2.jpg b/2_label.bmp", {}, "its mask"),
        ("train/train/1.jpg train/test/2.jpg bus/train/3.jpg", {}, "test is taken for a class"),
        ("valid/day1/1.jpg invalid/day1/2.jpg", {}, "If they are classes, give --splits none"),
        (
            "train/train/a/1.jpg train/train/b/2.jpg train/val/a/3.jpg test/a/4.jpg",
            {},
            "train, val",
        ),
        (
            "v2/train/a/1.jpg v2/train/b/2.jpg v2/val/a/3.jpg test/x/4.jpg",
            {},
            "--split train=v2/",
        ),
        (
            "a/1.jpg a/2.jpg b/3.jpg b/4.jpg",
            {"train.txt": "a/1.jpg 0\na/2.jpg 1\nb/3.jpg 0\nb/4.jpg 1"},
            "--labels train.txt",
        ),
        ("", {"train.zip": "", "cat/1.dcm": ""}, "no images in class folders. Found train.zip"),
        ("images/a.jpg masks/a.png", {}, "--labels"),
        ("images/a.jpg annotations/trimaps/a.png", {}, "--labels"),
        ("val/a/1.jpg valid/a/2.jpg train/a/3.jpg", {}, "several folders"),
        (
            "part0/a.jpg part0/b.jpg part1/c.jpg",
            {"metadata.csv": "file_name,label\npart0/a.jpg,cat\npart0/b.jpg,dog\npart1/c.jpg,owl"},
            "--labels metadata.csv",
        ),
        (
            "part0/a.jpg part1/b.jpg",
            {"metadata.csv": "file_name,folder,label\na.jpg,part0,cat\nb.jpg,part1,dog"},
            "--labels metadata.csv",
        ),
        (
            "images/a.jpg masks/b.png plots/c.png",
            {"labels.csv": "file,label\na.jpg,cat"},
            "--labels labels.csv",
        ),
        (
            "HAM_part_1/a.jpg HAM_part_2/b.jpg",
            {"HAM_metadata.csv": "image_id,dx,age\na,nv,40\nb,mel,50"},
            "--labels HAM_metadata.csv",
        ),
        (
            "may/a.jpg may/b.jpg june/c.jpg june/d.jpg",
            {"info.tsv": "a\tx\n", "my.csv": "id,class\na,cat\nb,dog\nc,cat\nd,dog"},
            "--labels my.csv",
        ),
        ("cat/a.jpg dog/b.jpg", {"labels.csv": "a.jpg,dog\nb.jpg,cat"}, "'dog' in cat/"),
        ("cat/1.jpg dog/2.jpg", {"labels.csv": "1,dog\n2,cat"}, "'dog' in cat/"),
        (
            "train/cat/a.jpg test/cat/b.jpg",
            {"train.txt": "b.jpg", "test.txt": "a.jpg"},
            "train.txt and test.*--splits folders",
        ),
    ],
)
def test_class_folders_that_are_surely_wrong_are_refused(source, data_dir, paths, texts, message):
    with pytest.raises(DatasetError, match=message):
        build_folders(tree(source, paths, texts), data_dir)


@pytest.mark.parametrize(
    ("paths", "texts", "message"),
    [
        ("dog/pug/a.jpg dog/lab/b.jpg cat/c.jpg", {}, "give dog/ as the source"),
        ("train_station/day/a.jpg airport/day/b.jpg", {}, "lie deeper"),
        ("cat/a.jpg cat/a.png cat/b.jpg dog/c.jpg", {}, "--ignore"),
        ("cat/a.jpg dog/b.jpg test/c.jpg", {}, "test is taken for a class"),
        ("n1/a.jpg n2/b.jpg", {"labels.csv": "a.jpg,cat\nb.jpg,dog"}, "--labels labels.csv"),
        (
            "cat/a.jpg dog/b.jpg",
            {"train_test_split.txt": "1 0\n2 1"},
            "train_test_split.txt: not read",
        ),
        (
            "cat/a.jpg dog/b.jpg",
            {"metadata.csv": "file_name,text\na.jpg,A cat"},
            "metadata.csv: not read",
        ),
        (
            "ant/0.jpg ant/1.jpg bee/2.jpg bee/3.jpg bee/4.jpg",
            {"my_labels.csv": "0,ant\n1,bee"},
            "not read",
        ),
        ("a/1_sat.jpg a/1_mask.png b/2_sat.jpg b/2_mask.png", {}, "1_mask.png may be a mask"),
        ("cat/1.jpg dog/2.jpg Examples/3.jpg", {}, "Examples is taken for a class"),
        ("cat/a.jpg dog/b.jpg", {"x.csv": "file,split\na.jpg,train\nb.jpg,dev"}, "split is 'dev'"),
        ("mask/1.jpg no_mask/1.jpg", {}, None),
        ("art/bus/1.jpg art/train/2.jpg real/bus/3.jpg real/train/4.jpg", {}, "lie deeper"),
        ("cat/train/1.jpg cat/eval/2.jpg dog/train/3.jpg", {}, "lie deeper"),
        ("good_samples/x/1.jpg good_samples/y/2.jpg bad_samples/x/3.jpg", {}, "lie deeper"),
        ("red_test/day1/1.jpg blue_test/day1/2.jpg", {}, "lie deeper"),
        ("ann/1.jpg ann/1_mask.jpg bob/2.jpg bob/2_mask.jpg", {}, "its mask"),
        ("a/1.jpg a/1_flip.png b/2.jpg b/2_flip.png", {}, "its mask"),
        ("data/x/1.jpg data/y/2.jpg noise/x/3.jpg", {}, "lie deeper"),
        ("cat/1.jpg dog/2.jpg", {"test_notes.txt": "Ran 2 times"}, "not read"),
        ("cat/1.jpg dog/2.jpg masks/1.png masks/2.png", {}, "its mask"),
        (
            "bird/1.jpg bird/2.jpg fish/3.jpg",
            {"train.txt": "1.jpg 0\n2.jpg 1\n3.jpg 2"},
            "--labels",
        ),
        ("cat/a.jpg dog/b.jpg", {"out.csv": "file,label,score\na.jpg,dog,1"}, "--labels out.csv"),
        ("cat/a.jpg dog/b.jpg", {"x.csv": "file,is_valid\na.jpg,True"}, "is_valid is not read"),
        ("cat/a.jpg dog/b.jpg", {"x.csv": "file,use\na.jpg,train\nb.jpg,val"}, "use is not read"),
        (
            "cat/a.jpg dog/b.jpg",
            {"train_errors.csv": "file,loss\na.jpg,.3"},
            "errors.csv: not read",
        ),
        ("cat/1.jpg dog/2.jpg", {"train_loss.txt": "1 0.9", "val_loss.txt": "1 0.8"}, "not read"),
    ],
)
def test_class_folders_that_may_be_meant_are_built(source, data_dir, caplog, paths, texts, message):
    builder = build_folders(tree(source, paths, texts), data_dir, test_fraction=0)
    assert classes_and_splits(builder) == {p: f"train {p.split('/')[0]}" for p in paths.split()}
    assert message in warnings(caplog) if message else not warnings(caplog)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"all.json": coco_of("a.jpg", bbox=[0.1, 0.1, 0.4, 0.5])}, "not in pixels"),
        ({"a.xml": voc(("cat", 0.1, 0.1, 0.4, 1))}, "not in pixels"),
        ({"b.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,.1,.4,.1,.5"}, "not in pixels"),
        ({"all.json": coco_of("a.jpg", bbox=[10, 20, 50, 80], area=2400)}, "is two corners"),
        (
            {"a.txt": "0 .5 .5 .2 .2", "classes.txt": "helmet\nvest"}
            | {
                "notes.json": {
                    "categories": [{"id": 0, "name": "vest"}, {"id": 1, "name": "helmet"}]
                }
            },
            "'helmet' in classes.txt, but 'vest' in notes.json",
        ),
    ],
)
def test_boxes_that_are_surely_wrong_are_refused(source, data_dir, texts, message):
    with pytest.raises(DatasetError, match=message):
        build_boxes(tree(source, "a.jpg", texts), data_dir)


CAT = {"a.xml": voc(("cat", 80, 30, 120, 70))}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"all.json": coco_of("a.jpg", bbox=[150, 50, 190, 90])}, "well outside"),
        ({"all.json": coco_of("a.jpg", area=9600)}, "`area` is too large"),
        ({"a.txt": "0 .5 .5 .2 .4 .7", "classes.txt": "cat"}, "sixth column"),
        ({"a.txt": "0 .5 .5 .2 .4", "data.yaml": "nc: 2\nnames: [cat]"}, "nc"),
        ({"a.txt": "0 .1 .1 .6 .8", "classes.txt": "cat"}, "well outside"),
        ({"a.txt": "0 .5 .5 .2 .4 .4 .4 .5 .5 .6 .6", "classes.txt": "cat"}, "kpt_shape"),
        ({"a.txt": "0 .5 .5 .2 .4", "data.yaml": "names: [cat]\nval: lost"}, "gives lost as val"),
        ({"b.csv": "file,class,x1,y1,x2,y2,score\na.jpg,cat,1,1,9,9,.5"}, "predictions"),
        ({"runs/predict/a.txt": "0 .5 .5 .2 .4", "classes.txt": "cat"}, "predictions"),
        ({"all.json": coco_of("a.jpg", ignore=1)}, "`ignore` are kept"),
        (CAT | {"a.txt": "0 .3 .5 .2 .4"}, "--annotations yolo"),
        (CAT | {"a.txt": "0 .5 .5 .2 .4", "classes.txt": "dog"}, "a.xml and a.txt"),
        (CAT | {"a.txt": "0 .5 .5 .2 .4", "classes.txt": "cat"}, None),
        ({"all.json": coco_of("a.jpg", area=1700)}, None),
    ],
)
def test_boxes_that_may_be_meant_are_built(source, data_dir, caplog, texts, message):
    builder = build_boxes(tree(source, "a.jpg", texts), data_dir, train_fraction=1)
    assert [box[0] for box in objects(builder)["a.jpg"]] == ["cat"]
    assert message in warnings(caplog) if message else not warnings(caplog)


def random_source(chance, with_boxes):
    """Files made from a known split and class for each image, and what may be refused in them."""
    wrapper = chance.choice(["", "export/", "my_data/v2/"])
    spelling = chance.choice(["{}", "{}2017", "WIDER_{}", "{}_images", "Seg-{}"])
    words = {"train": "train", "validation": chance.choice(["val", "Valid"]), "test": "testing"}
    split_by = chance.choice(["folders", "lists", "inner folders"])
    label_by = "boxes" if with_boxes else chance.choice(["folders", "table", "both"])
    classes = chance.choice([["cat", "dog"], ["0", "1"], ["bus", "bullet_train"]])
    fault = None if with_boxes else chance.choice([None, None, None, "mask", "--labels"])
    truth, texts, rows = {}, {}, ["file,label"]
    for split in ["train", *chance.sample(["validation", "test"], chance.randint(1, 2))]:
        name = spelling.format(words[split])
        for label in classes * 2:
            stem = f"img{len(truth)}"
            folders = ["images" if label_by == "table" else label]
            if split_by != "lists":
                folders.insert(split_by == "inner folders", name)
            path = wrapper + "/".join([*folders, stem])
            truth[f"{path}.jpg"] = f"{split} {label}"
            rows.append(
                f"{stem}.jpg,{label if fault != '--labels' else classes[label == classes[0]]}"
            )
            if split_by == "lists":
                texts[f"meta/{name}.txt"] = texts.get(f"meta/{name}.txt", "") + f"{stem}\n"
            if with_boxes:
                texts[f"{path.removeprefix(wrapper)}.xml"] = voc((label, 1, 1, 9, 9))
    if label_by in ("table", "both"):
        texts["labels.csv"] = "\n".join(rows)
    strays = {"LICENSE": "Free", "README.txt": "Train on it.", "docs/test_notes.txt": "None yet."}
    texts |= dict(chance.sample(sorted(strays.items()), chance.randint(0, 3)))
    masks = [path.replace(".jpg", ".png") for path in truth if fault == "mask"]
    if label_by == "table" and fault == "--labels":
        truth = {
            p: f"{t.split()[0]} {classes[t.split()[1] == classes[0]]}" for p, t in truth.items()
        }
    cause = {"mask": "--ignore", "--labels": "--labels"}.get(fault)
    return truth, masks, {wrapper + path: text for path, text in texts.items()}, cause


@pytest.mark.parametrize("with_boxes", [False, True], ids=["folders", "boxes"])
def test_a_random_source_gives_its_truth_or_names_the_cause(tmp_path, with_boxes):
    built = 0
    for seed in range(30 if with_boxes else 90):
        truth, masks, texts, cause = random_source(random.Random(seed), with_boxes)
        source = tree(tmp_path / f"{seed}/source", " ".join([*truth, *masks]), texts)
        try:
            build = build_boxes if with_boxes else build_folders
            builder = build(source, tmp_path / f"{seed}/data", stats=False)
        except DatasetError as error:
            assert cause and cause in str(error), seed
            continue
        built += 1
        if with_boxes:
            boxes = objects(builder)
            found = {
                p: f"{s} {boxes[p.rpartition('/')[2]][0][0]}"
                for s, some in splits(builder).items()
                for p in some.split()
            }
        else:
            found = classes_and_splits(builder)
        assert found == truth, seed
        assert set(masks) <= set(left_out(builder)), seed
    assert built >= 30


def test_photographs_that_share_a_stem_are_not_refused_as_masks(source, data_dir, caplog):
    for number, path in enumerate(["cat/1.jpg", "cat/1.png", "dog/2.jpg", "dog/2.png"]):
        pixels = np.random.default_rng(number).integers(0, 256, (32, 32, 3), np.uint8)
        Image.fromarray(pixels).save(write(source / path, b""))
    assert len(by_name(build_folders(source, data_dir))) == 4
    assert "may be an image and its mask" in warnings(caplog)


def naming(file_name, *boxes):
    return voc(*boxes).replace("stale.png", file_name)


def test_the_image_that_an_annotation_names_comes_before_a_mask_beside_it(source, data_dir):
    texts = {"Annotations/p.xml": naming("p.jpg", ("cat", 10, 10, 50, 50))}
    tree(source, "JPEGImages/p.jpg Annotations/p.png", texts)
    assert list(by_name(build_boxes(source, data_dir))) == ["p.jpg"]


def test_a_mask_beside_a_yolo_file_is_not_taken_for_the_photograph(source, data_dir):
    tree(source, "images/a.jpg labels/a.png", {"labels/a.txt": "0 .5 .5 .2 .4"})
    with pytest.raises(DatasetError, match=r"labels/a\.png is taken, and not images/a\.jpg"):
        build_boxes(source, data_dir)
    assert list(by_name(build_boxes(source, data_dir, ignore="*.png"))) == ["a.jpg"]


@pytest.mark.parametrize("build", [build_folders, build_boxes])
def test_a_held_out_folder_within_train_is_reported(source, data_dir, caplog, build):
    stems = "train/cat/a", "train/cat/val/b", "test/cat/c"
    build(tree(source, " ".join(f"{stem}.jpg {stem}.xml" for stem in stems)), data_dir)
    assert "train/cat/val is taken for train" in warnings(caplog)


def test_an_annotation_that_names_its_neighbour_is_reported(source, data_dir, caplog):
    box = "cat", 10, 10, 50, 50
    tree(source, "a.jpg b.jpg", {"a.xml": naming("b.jpg", box), "b.xml": naming("b.jpg", box)})
    build_boxes(source, data_dir)
    assert "a.xml names b.jpg, but is paired with a.jpg" in warnings(caplog)
    assert "b.xml names" not in warnings(caplog)


def test_dialects_of_voc_lose_no_box_and_gain_none(source, data_dir):
    one = voc(("cat", 10, 10, 50, 50))
    box = one[one.index("<bndbox>") : one.index("<name>")]
    texts = {
        "deleted.xml": one.replace("<name>cat", "<deleted>1</deleted><name>ghost"),
        "two.xml": one.replace(box, box + box.replace("50", "90")),
        "wrapped.xml": one.replace("<object>", "<objects><object>").replace(
            "</object>", "</object></objects>"
        ),
    }
    builder = build_boxes(tree(source, "deleted.jpg two.jpg wrapped.jpg", texts), data_dir)
    counts = {name: len(e["objects/label"]) for name, e in by_name(builder).items()}
    assert counts == {"deleted.jpg": 0, "two.jpg": 2, "wrapped.jpg": 1}
    assert notes(builder, "boxes_dropped") == [("deleted.jpg", "ghost: marked as deleted")]
