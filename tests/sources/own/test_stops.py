"""A source in doubt stops. Each command that is printed runs, and the first gives what is meant."""

import json
import shlex
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError, FoldersConfig
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions, FoldersOptions
from tests.support import build_boxes, build_folders, by_name, encode, noise, notes, write
from tests.support.annotations import PICTURE, ROW, coco_of, labelme, reading, tree, voc


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my source"


def printed_commands(text):
    lines = [line for line in text.splitlines() if line.startswith("  imagenet-ilsvrc ")]
    return [shlex.split(line)[1:] for line in lines]


def stop(cli, command, source, data_dir):
    """Runs every command of the stop. Returns its message, and the flags that the first adds."""
    own = ["--data-dir", str(data_dir), "--name", "a", "--no-stats", "--seed", "7"]
    message = cli(command, source, *own, status=1).err
    commands = printed_commands(message)
    assert commands
    for words in commands:
        assert set(own) <= set(words)
        cli(*words)
        shutil.rmtree(data_dir, ignore_errors=True)
    first = commands[0]
    for word in [command, str(source), *own]:
        first.remove(word)
    return message, shlex.join(first)


PETS = "cat/a.jpg cat/b.jpg dog/c.jpg dog/d.jpg"
SPLIT_PETS = "train/cat/a.jpg train/dog/b.jpg val/cat/c.jpg val/dog/d.jpg"

FOLDERS = {
    "lists of what to exclude": (
        PETS,
        {"exclude_from_train.txt": "a.jpg\nc.jpg", "exclude_from_test.txt": "b.jpg\nd.jpg"},
        "--ignore exclude_from_test.txt --ignore exclude_from_train.txt",
    ),
    "lists with other words that lack images": (
        PETS,
        {"hard_train.txt": "a.jpg", "hard_test.txt": "b.jpg"},
        "--ignore hard_test.txt --ignore hard_train.txt",
    ),
    "lists in a folder of what to exclude": (
        PETS,
        {"exclude/train.txt": "a.jpg", "exclude/test.txt": "c.jpg"},
        "--ignore cat/a.jpg --ignore dog/c.jpg --ignore exclude",
    ),
    "a list of faulty images": (
        f"{PETS} cat/e.jpg",
        {"blacklist.txt": "a.jpg\nc.jpg"},
        "--ignore blacklist.txt --ignore cat/a.jpg --ignore dog/c.jpg",
    ),
    "a table for parts that it does not follow": (
        "part_1/a.jpg part_1/b.jpg part_2/c.jpg part_2/d.jpg",
        {"HAM_metadata.csv": "image_id,dx,age\na,nv,40\nb,mel,50\nc,nv,60\nd,mel,70"},
        "--labels HAM_metadata.csv --label-column dx",
    ),
    "a spreadsheet's error for a class": (
        "a.jpg b.jpg c.jpg",
        {"labels.csv": "a.jpg,cat\nb.jpg,dog\nc.jpg,#N/A"},
        "--ignore c.jpg",
    ),
    "two classes in one cell": (
        "a.jpg b.jpg c.jpg",
        {"train.csv": "image,labels\na.jpg,scab\nb.jpg,rust\nc.jpg,scab rust"},
        "--ignore c.jpg",
    ),
    "a split that has no name of ours, beside test": (
        "a.jpg b.jpg",
        {"labels.csv": "file,label,group\na.jpg,cat,fit\nb.jpg,dog,test"},
        "--splits none",
    ),
    "a flag in words that we do not know": (
        "a.jpg b.jpg",
        {"labels.csv": "file,label,is_test\na.jpg,cat,nie\nb.jpg,dog,tak"},
        "--splits none",
    ),
    "two ways to write a number": (
        "a.jpg b.jpg c.jpg",
        {"labels.csv": "a.jpg,0\nb.jpg,1\nc.jpg,1.0"},
        "--accept class-names",
    ),
    "another word for no label": (f"{PETS} Unassigned/e.jpg", {}, "--ignore Unassigned"),
    "a tool's folder": (f"{PETS} _cache/e.jpg", {}, "--ignore _cache"),
    "predictions in class folders": (f"{SPLIT_PETS} pred/cat/e.jpg", {}, "--ignore pred"),
    "loose images in a wrapper that is named like predictions": (
        " ".join(f"predict/{path}" for path in SPLIT_PETS.split())
        + "".join(f" predict/more/{name}.jpg" for name in "efgh"),
        {},
        "--ignore predict/more",
    ),
    "two lists for one split": (
        PETS,
        {"train.txt": "a.jpg\nc.jpg", "val.txt": "b.jpg", "valid.txt": "d.jpg"},
        "--ignore valid.txt",
    ),
    "an old table": (
        "a.jpg b.jpg c.jpg",
        {"labels.csv": "a.jpg,cat\nb.jpg,dog", "old_labels.csv": "c.jpg,cat"},
        "--ignore old_labels.csv",
    ),
    "masks under an unknown word": (
        "a/1.png a/1_vessels.png b/2.png b/2_vessels.png",
        {},
        "--ignore a/1_vessels.png --ignore b/2_vessels.png",
    ),
    "a lone list that lacks images": (PETS, {"train.txt": "a.jpg\nc.jpg"}, "--ignore train.txt"),
    "a list beside split folders": (SPLIT_PETS, {"val_hard.txt": "c.jpg"}, "--ignore val_hard.txt"),
    "a list without a split's name": (
        PETS,
        {"held.txt": "a.jpg\nc.jpg"},
        "--split validation=held.txt",
    ),
    "lists against folders": (
        SPLIT_PETS,
        {"train.txt": "c.jpg\nd.jpg", "val.txt": "a.jpg\nb.jpg"},
        "--splits folders",
    ),
    "two lists with one image": (
        PETS,
        {"train.txt": "a.jpg\nb.jpg\nc.jpg\nd.jpg", "test.txt": "a.jpg\nc.jpg"},
        "--ignore test.txt",
    ),
    "folds": (
        PETS,
        {"train1.txt": "a\nc", "test1.txt": "b\nd", "train2.txt": "b\nd", "test2.txt": "a\nc"},
        "--split test=test1.txt --split train=train1.txt",
    ),
    "an unknown split": (PETS, {"x.csv": "file,split\na.jpg,train\nb.jpg,dev"}, "--splits none"),
    "splits by number": (
        "a.jpg b.jpg",
        {"labels.csv": "file,label,set\na.jpg,cat,1\nb.jpg,dog,2"},
        "--splits none",
    ),
    "splits in JSON": (PETS, {"x.json": {"test": ["cat/a.jpg"]}}, "--ignore x.json"),
    "splits by row number": (
        PETS,
        {"train_test_split.txt": "1 0\n2 1\n3 0\n4 1"},
        "--ignore train_test_split.txt",
    ),
    "MATLAB's file": (PETS, {"setid.mat": "MATLAB 5.0"}, "--ignore setid.mat"),
    "a file beside each image": (
        PETS,
        {path.replace("jpg", "json"): "{}" for path in PETS.split()},
        "--ignore '*.json'",
    ),
    "fine and coarse classes in the lists": (
        "train/Fruit/Apple/1.jpg train/Fruit/Pear/2.jpg train/Veg/Leek/3.jpg test/Veg/Leek/4.jpg",
        {
            "train.txt": "train/Fruit/Apple/1.jpg, 7, 0\ntrain/Fruit/Pear/2.jpg, 8, 0\n"
            "train/Veg/Leek/3.jpg, 9, 1",
            "test.txt": "test/Veg/Leek/4.jpg, 9, 1",
        },
        "--labels test.txt --labels train.txt --label-column 2",
    ),
    "a table against the folders": (
        PETS,
        {"labels.csv": "a.jpg,dog\nb.jpg,dog\nc.jpg,cat\nd.jpg,cat"},
        "--labels labels.csv",
    ),
    "a table for parts": (
        "HAM_part_1/a.jpg HAM_part_2/b.jpg",
        {"HAM_metadata.csv": "image_id,dx,age\na,nv,40\nb,mel,50"},
        "--labels HAM_metadata.csv --label-column dx",
    ),
    "a table for images outside the classes": (
        "images/a.jpg images/b.jpg red/c.png blue/d.png",
        {"labels.csv": "file,label\na.jpg,cat\nb.jpg,dog"},
        "--labels labels.csv",
    ),
    "the labels of test": (
        "train/cat/a.jpg train/dog/b.jpg test/c.jpg",
        {"answers.csv": "id,animal\nc,cat"},
        "--labels answers.csv",
    ),
    "stand-ins for the labels of test": (
        "train/a.jpg train/b.jpg " + " ".join(f"test/{n}.jpg" for n in "cdefg"),
        {"train.csv": "file,label\na.jpg,0\nb.jpg,1"}
        | {"test.csv": "file,label" + "".join(f"\n{n}.jpg,0" for n in "cdefg")},
        "--ignore test",
    ),
    "a renamed image": (
        "a.jpg b.jpg lot#7.jpg",
        {"labels.csv": "a.jpg,cat\nb.jpg,dog\nlot_7.jpg,cat"},
        "--accept unpaired",
    ),
    "a table that lacks most": (
        "a.jpg b.jpg c.jpg d.jpg e.jpg",
        {"labels.csv": "a.jpg,cat\nb.jpg,dog"},
        "--accept left-out",
    ),
    "an image of two classes": (
        "a.jpg b.jpg c.jpg",
        {"_classes.csv": "filename,cat,dog\na.jpg,1,0\nb.jpg,0,1\nc.jpg,1,1"},
        "--accept left-out",
    ),
    "other names in val": (
        "train/ants_image/a.jpg train/bees_image/b.jpg val/ants/c.jpg val/bees/d.jpg",
        {},
        "--accept class-names --ignore val/ants/c.jpg --ignore val/bees/d.jpg",
    ),
    "a misspelt class in val": (f"{SPLIT_PETS} val/dgo/e.jpg", {}, "--ignore val/dgo/e.jpg"),
    "two spellings": (f"{PETS} Cat./e.jpg", {}, "--accept class-names"),
    "CVAT's no_label": (f"{PETS} no_label/e.jpg", {}, "--ignore no_label"),
    "a class called test": (f"{PETS} test/e.jpg", {}, "--ignore test"),
    "one class": ("cat/a.jpg cat/b.jpg", {}, "--accept one-class"),
    "examples beside the dataset": (
        "Dataset/0/a.jpg Dataset/1/b.jpg Examples/c.jpg",
        {},
        "--ignore Examples",
    ),
    "a preview beside the dataset": (
        "flowers/iris/a.jpg flowers/rose/b.jpg preview.jpg",
        {},
        "--ignore preview.jpg",
    ),
    "classes within classes": (
        "dog/pug/a.jpg dog/lab/b.jpg cat/rex/c.jpg",
        {},
        "--class-folders inner",
    ),
    "an old split": (f"{SPLIT_PETS} val_old/cat/e.jpg", {}, "--ignore val_old"),
    "a split under another name": (
        "train/cat/a.jpg train/dog/b.jpg dev/cat/c.jpg",
        {},
        "--split validation=dev",
    ),
    "a split under another name in each class": (
        "cat/train/a.jpg cat/eval/b.jpg dog/train/c.jpg",
        {},
        "--split train=cat/train --split train=dog/train --split validation=cat/eval",
    ),
    "two folders for one split": (
        f"{SPLIT_PETS} valid/cat/e.jpg",
        {},
        "--split validation=val --split validation=valid",
    ),
    "a held-out folder within train": (
        "train/cat/a.jpg train/dog/b.jpg train/cat/val/c.jpg test/cat/d.jpg",
        {},
        "--split validation=train/cat/val",
    ),
    "val without classes": ("train/cat/a.jpg train/dog/b.jpg val/c.jpg", {}, "--ignore val"),
    "masks as in DRIVE": (
        "ill/21_training.tif ill/21_manual1.gif ill/22_training.tif ill/22_manual1.gif "
        "well/23_training.tif well/23_manual1.gif well/24_training.tif well/24_manual1.gif",
        {},
        "--ignore '*.gif'",
    ),
    "masks with the same stem": (
        f"{PETS} {PETS.replace('jpg', 'png')}",
        {},
        "--ignore '*.png'",
    ),
    "depth maps": (
        f"{PETS} {PETS.replace('.jpg', '_depth.jpg')}",
        {},
        "--ignore '*_depth.jpg'",
    ),
    "one mask": (f"{PETS} cat/a_mask.png", {}, "--ignore cat/a_mask.png"),
    "masks in folders": (
        "ill/images/1.png ill/masks/1.png well/images/1.png well/masks/1.png",
        {},
        "--ignore ill/masks/1.png --ignore well/masks/1.png",
    ),
    "a class of masks": (f"{PETS} masks/a.png masks/c.png", {}, "--ignore masks"),
}


@pytest.mark.parametrize(("paths", "texts", "flags"), FOLDERS.values(), ids=FOLDERS)
def test_class_folders_in_doubt(cli, source, data_dir, paths, texts, flags):
    message, first = stop(cli, "folders", tree(source, paths, texts), data_dir)
    assert first == flags
    assert "--write-table" in message


CAT = ("cat", 80, 30, 120, 70)
HEADER = "filename,class,xmin,ymin,xmax,ymax"
CVAT_MASK = {"iscrowd": 1, "attributes": {"occluded": False}}
POSE = "0 0.5 0.5 0.4 0.4 0.45 0.42 0.58 0.6"

BOXES = {
    "a renamed image": ("lot#7.jpg", {"lot_7.txt": ROW, "a.txt": ROW}, "--accept unpaired"),
    "most images without a file": ("b.jpg c.jpg", {"a.txt": ROW}, "--accept left-out"),
    "a mask without a file": ("a_mask.png", {"a.txt": ROW}, "--ignore a_mask.png"),
    "a mask beside the label file": (
        "images/b.jpg labels/b.png",
        {"a.txt": ROW, "labels/b.txt": ROW},
        "--ignore labels/b.png",
    ),
    "a damaged label file": ("b.jpg", {"a.txt": ROW, "b.txt": "0 0.5"}, "--ignore b.txt"),
    "rows of nine numbers": ("", {"a.txt": POSE}, "--yolo-rows poses"),
    "poses that are in line": ("", {"a.txt": "0 .5 .5 .4 .4 .45 .45 .55 .55"}, "--yolo-rows poses"),
    "a label file under another suffix": (
        "b.jpg",
        {"a.txt": ROW, "b.txt.bak": ROW},
        "--accept left-out",
    ),
    "two versions": (
        "b.jpg c.jpg",
        {"train.json": coco_of("a.jpg"), "val_v1.json": coco_of("b.jpg")}
        | {"val_v2.json": coco_of("c.jpg")},
        "--ignore val_v2.json",
    ),
    "a sixth column": ("", {"a.txt": "0 .5 .5 .2 .4 .7"}, "--accept boxes"),
    "corners for centres": ("", {"a.txt": "0 .1 .1 .6 .8"}, "--accept boxes"),
    "too few names": (
        "",
        {"a.txt": ROW, "data.yaml": "nc: 2\nnames: [cat]"},
        "--accept class-names",
    ),
    "two lists of names": (
        "",
        {"a.txt": ROW, "classes.txt": "cat", "data.yaml": "names: [dog]"},
        "--ignore data.yaml",
    ),
    "splits that lead nowhere": (
        "night/b.jpg",
        {"a.txt": ROW, "night/b.txt": ROW, "data.yaml": "names: [cat]\ntrain: x\nval: y"},
        "--splits none",
    ),
    "predictions": (
        "",
        {"a.txt": ROW, "runs/predict/a.jpg": PICTURE, "runs/predict/a.txt": ROW},
        "--ignore runs/predict/a.txt",
    ),
    "CVAT's masks": ("", {"all.json": coco_of("a.jpg", **CVAT_MASK)}, "--crowds keep"),
    "COCO's ignore": ("", {"all.json": coco_of("a.jpg", ignore=1)}, "--crowds keep"),
    "too large an area": ("", {"all.json": coco_of("a.jpg", area=9600)}, "--accept boxes"),
    "an old version": (
        "b.jpg c.jpg",
        {"train.json": coco_of("a.jpg"), "val.json": coco_of("b.jpg")}
        | {"val_old.json": coco_of("c.jpg")},
        "--ignore val_old.json",
    ),
    "another version, of other images": (
        "b.jpg",
        {"ann.json": coco_of("a.jpg"), "ann_v2.json": coco_of("b.jpg")},
        "--ignore ann_v2.json",
    ),
    "an image annotated twice": (
        "",
        {"all.json": coco_of("a.jpg"), "all_v1.json": coco_of("a.jpg")},
        "--ignore all_v1.json",
    ),
    "a file without any box": (
        "b.jpg",
        {"day1.json": coco_of("a.jpg"), "day2.json": coco_of("b.jpg") | {"annotations": []}},
        "--ignore day2.json",
    ),
    "splits under other names": (
        "b.jpg",
        {"mytrain.json": coco_of("a.jpg"), "myval.json": coco_of("b.jpg")},
        "--split train=mytrain.json --split validation=myval.json",
    ),
    "an unknown split": (
        "b.jpg",
        {"x.csv": f"{HEADER},mode\na.jpg,cat,1,1,9,9,train\nb.jpg,cat,1,1,9,9,dev"},
        "--splits none",
    ),
    "an empty xmin": (
        "b.jpg",
        {"x.csv": f"{HEADER}\na.jpg,cat,1,1,9,9\nb.jpg,cat,,1,9,9"},
        "--accept unreadable",
    ),
    "an xmin that is not available": (
        "b.jpg",
        {"x.csv": f"{HEADER}\na.jpg,cat,1,1,9,9\nb.jpg,cat,NA,1,9,#DIV/0!"},
        "--accept unreadable",
    ),
    "a whole that differs from its split": (
        "b.jpg",
        {"train.json": coco_of("a.jpg"), "val.json": coco_of("b.jpg")}
        | {"all.json": coco_of("a.jpg", "b.jpg", bbox=[1, 1, 9, 9])},
        "--ignore all.json",
    ),
    "scores": ("", {"x.csv": f"{HEADER},score\na.jpg,cat,1,1,9,9,.5"}, "--accept boxes"),
    "formats that differ": ("", {"a.xml": voc(CAT), "a.txt": "0 .3 .5 .2 .4"}, "--annotations voc"),
    "an annotation that names its neighbour": (
        "b.jpg",
        {"a.xml": voc(CAT).replace("stale.png", "b.jpg"), "b.xml": voc(CAT)},
        "--accept pairs",
    ),
    "two images that fit": ("old/a.jpg", {"labels/a.xml": voc(CAT)}, "--ignore old"),
    "no class in common": (
        "val/b.jpg",
        {"a.xml": voc(CAT), "val/b.xml": voc(("1", 1, 1, 9, 9))},
        "--accept split-classes",
    ),
    "val without annotations": ("val/b.jpg", {"a.xml": voc(CAT)}, "--accept left-out"),
}


@pytest.mark.parametrize(("paths", "texts", "flags"), BOXES.values(), ids=BOXES)
def test_boxes_in_doubt(cli, source, data_dir, paths, texts, flags):
    assert stop(cli, "boxes", tree(source, f"a.jpg {paths}", texts), data_dir)[1] == flags


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"all.json": coco_of("a.jpg", bbox=[0.1, 0.1, 0.4, 0.5])}, "not in pixels"),
        ({"a.xml": voc(("cat", 0.1, 0.1, 0.4, 1))}, "not in pixels"),
        ({"b.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,.1,.4,.1,.5"}, "not in pixels"),
        ({"all.json": coco_of("a.jpg", bbox=[10, 20, 50, 80], area=2400)}, "is two corners"),
        (
            {"a.txt": ROW, "classes.txt": "helmet"}
            | {"notes.json": {"categories": [{"id": 0, "name": "vest"}]}},
            "'helmet' in classes.txt, but 'vest' in notes.json",
        ),
    ],
)
def test_boxes_that_are_surely_wrong_are_refused(source, data_dir, texts, message):
    with pytest.raises(DatasetError, match=message):
        build_boxes(tree(source, "a.jpg", texts), data_dir)


@pytest.mark.parametrize(
    ("paths", "texts"),
    [
        ("mask/1.jpg no_mask/1.jpg with_masks/1.jpg", {}),
        ("train_station/day/a.jpg airport/day/b.jpg", {}),
        (PETS, {"README.txt": "a.jpg b.jpg", "LICENSE": "", "sort.py": "open('cat/a.jpg')"}),
        (PETS, {"labels.csv": "a.jpg,tabby\nb.jpg,tabby\nc.jpg,pug\nd.jpg,pug"}),
        (PETS, {"all.txt": "\n".join(PETS.split()), "labels.txt": "cat\ndog"}),
        ("cat/1.jpg dog/2.jpg", {"train_loss.txt": "1 0.9", "test_notes.txt": "Ran 2 times"}),
        ("ant/0.jpg ant/1.jpg bee/2.jpg bee/3.jpg bee/4.jpg", {"my_labels.csv": "0,ant\n1,bee"}),
    ],
)
def test_what_is_right_either_way_stops_nothing(source, paths, texts):
    found = reading(tree(source, paths, texts), FoldersOptions(test_fraction=0))
    assert found == {path: ("train", path.split("/")[0]) for path in paths.split()}


def test_images_to_predict_are_left_out(source):
    tree(source, SPLIT_PETS + "".join(f" seg_pred/seg_pred/{name}.jpg" for name in "efgh"))
    assert sorted(reading(source, FoldersOptions())) == sorted(SPLIT_PETS.split())


def test_a_few_examples_beside_a_large_dataset_are_left_out_unless_they_have_labels(source):
    paths = [f"Dataset/{number % 2}/p{number}.jpg" for number in range(100)]
    tree(source, " ".join([*paths, "Examples/a.jpg", "logo.jpg"]))
    found = reading(source, FoldersOptions(test_fraction=0))
    assert found == {path: ("train", path.split("/")[1]) for path in paths}
    write(source / "labels.csv", "a.jpg,0")
    with pytest.raises(DatasetError, match=r"Examples/a\.jpg lies in no class's folder"):
        reading(source, FoldersOptions())


def test_a_training_runs_results_stop_nothing(source):
    texts = {"images/a.txt": ROW, "runs/train/results.csv": "epoch,loss\n1,0.5"}
    tree(source, "images/a.jpg runs/train/results.png", texts)
    assert list(reading(source, BoxesOptions())) == ["images/a.jpg"]


@pytest.mark.parametrize("whole", ["all.json", "whole.json"])
def test_a_file_that_the_splits_were_cut_from_stops_nothing(source, whole):
    texts = {"train.json": coco_of("a.jpg"), "val.json": coco_of("b.jpg")}
    tree(source, "a.jpg b.jpg", texts | {whole: coco_of("a.jpg", "b.jpg")})
    found = reading(source, BoxesOptions())
    assert [found["a.jpg"][0], found["b.jpg"][0]] == ["train", "validation"]


def test_no_command_makes_classes_of_drives_masks(source):
    tree(source, "images/21_training.tif 1st_manual/21_manual1.gif mask/21_training_mask.gif")
    with pytest.raises(DatasetError, match="for segmentation") as stopped:
        reading(source, FoldersOptions())
    assert not stopped.value.readings


@pytest.mark.parametrize("paths", ["a.jpg b.jpg", "cat/a.jpg dog/b.jpg"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_stop_says_why_a_table_was_not_read(source, paths, encoding):
    tree(source, paths, {"labels.csv": "a.jpg;Bär\nb.jpg;Möwe".encode(encoding)})
    with pytest.raises(DatasetError, match=r"labels\.csv: not UTF-8"):
        reading(source, FoldersOptions())


@pytest.mark.parametrize(
    ("title", "one", "other"),
    [
        ("invalid", "0", "1"),
        ("is_validated", "0", "1"),
        ("intestine", "0", "1"),
        ("status", "valid", "blurred"),
    ],
)
def test_a_column_that_only_sounds_like_a_split_gives_none(source, title, one, other):
    tree(source, "a.jpg b.jpg", {"labels.csv": f"file,label,{title}\na,cat,{one}\nb,dog,{other}"})
    found = reading(source, FoldersOptions(test_fraction=0))
    assert found == {"a.jpg": ("train", "cat"), "b.jpg": ("train", "dog")}


@pytest.mark.parametrize(
    ("title", "train", "test"),
    [
        ("mode", "train", "test"),
        ("phase", "trn", "tst"),
        ("conjunto", "Entrenamiento", "Prueba"),
        ("note", "", "test"),
        ("is_test", "FALSCH", "WAHR"),
        ("is_train", "1.0", "0.0"),
        ("test", "", "x"),
    ],
)
def test_a_column_under_any_title_gives_the_splits_of_boxes(source, title, train, test):
    rows = f"{HEADER},{title}\na.jpg,cat,1,1,9,9,{train}\nb.jpg,cat,1,1,9,9,{test}"
    found = reading(tree(source, "a.jpg b.jpg", {"x.csv": rows}), BoxesOptions())
    assert [found["a.jpg"][0], found["b.jpg"][0]] == ["train", "test"]


def test_cvats_voc_export_builds_unasked(source):
    texts = {f"ImageSets/{task}/default.txt": "a\nb" for task in ("Main", "Action", "Layout")}
    texts |= {"ImageSets/Main/cat_default.txt": "a 1", "labelmap.txt": "cat:1,1,1::"}
    texts |= {"Annotations/a.xml": voc(CAT), "Annotations/b.xml": voc()}
    tree(source, "JPEGImages/a.jpg JPEGImages/b.jpg SegmentationClass/a.png", texts)
    assert sorted(reading(source, BoxesOptions())) == ["JPEGImages/a.jpg", "JPEGImages/b.jpg"]


def test_formats_that_agree_need_no_choice(source):
    texts = {"a.xml": voc(CAT), "a.json": labelme(CAT), "a.txt": ROW, "classes.txt": "cat"}
    assert list(reading(tree(source, "a.jpg", texts), BoxesOptions())) == ["a.jpg"]


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ({"a.txt": ROW, "b.txt": ROW}, {"ignore": "b.txt"}),
        ({"a.txt": ROW, "b_old.txt": ROW}, {"ignore": "b_old.txt"}),
        ({"a.txt": ROW, "B 1.txt": ROW}, {"accept": "unpaired"}),
        ({"a.txt": ROW, "b.txt": "0 .5"}, {"accept": "unreadable"}),
        ({"a.txt": ROW, "b.txt": "0 .5 .5 0 0"}, {}),
        ({"a.txt": ROW, "b.xml": voc(CAT)}, {"annotations": "yolo"}),
        ({"a.xml": voc(CAT), "b.xml": voc(("cat", 300, 0, 400, 50))}, {"accept": "boxes"}),
        ({"a.xml": voc(CAT), "b.xml": voc(CAT, ("cat", "", 1, 9, 9))}, {"accept": "unreadable"}),
        ({"1.json": coco_of("a.jpg"), "2.json": coco_of("b.jpg", iscrowd=1)}, {"crowds": "drop"}),
        (
            {"a.json": labelme(CAT)}
            | {"b.json": {"shapes": [{"label": "x", "shape_type": "point", "points": [[1, 1]]}]}},
            {},
        ),
    ],
)
def test_an_image_that_lost_its_boxes_is_no_negative(source, texts, options):
    assert list(reading(tree(source, "a.jpg b.jpg", texts), BoxesOptions(**options))) == ["a.jpg"]


def test_cocos_own_crowds_are_dropped_unasked(source, data_dir):
    document = coco_of("a.jpg")
    document["annotations"].append(document["annotations"][0] | {"iscrowd": 1})
    builder = build_boxes(tree(source, "a.jpg", {"all.json": document}), data_dir)
    assert by_name(builder)["a.jpg"]["objects/label"] == [0]
    assert notes(builder, "boxes_dropped") == [("a.jpg", "cat: a crowd, not one object")]


def test_masks_are_told_by_their_pixels_under_any_name(source):
    blob = np.zeros((32, 32), np.uint8)
    blob[8:20, 8:20] = 255
    for number, label in enumerate(["ill", "ill", "well", "well"]):
        write(source / f"{label}/scan{number}.png", encode(noise(32, 32, number), "PNG"))
        write(source / f"{label}/x{number}_vessels.png", encode(blob, "PNG"))
    with pytest.raises(DatasetError, match=r"(?s)so few colours.*--ignore '\*_vessels\.png'"):
        reading(source, FoldersOptions())


def test_a_few_photographs_that_share_a_stem_are_no_masks(source):
    paths = [f"{label}/{number}.jpg" for label in ("cat", "dog") for number in range(6)]
    for number, path in enumerate([*paths, "cat/1.png"]):
        Image.fromarray(noise(32, 32, number)).save(write(source / path, b""))
    assert len(reading(source, FoldersOptions())) == 13


def test_a_spreadsheet_that_names_the_images_stops(source):
    with zipfile.ZipFile(tree(source, PETS) / "notes.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", "<sst><si><t>a.jpg</t></si></sst>")
    with pytest.raises(DatasetError, match=r"notes\.xlsx is not used"):
        reading(source, FoldersOptions())


@pytest.mark.parametrize("other", ["x\\1.jpg", "./x/1.jpg"])
def test_a_zip_with_two_files_at_one_path_is_refused(tmp_path, data_dir, other):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("x/1.jpg", other, "y/2.jpg"):
            archive.writestr(name, PICTURE + name.encode())
    with pytest.raises(DatasetError, match="two different files at"):
        build_folders(tmp_path / "a.zip", data_dir)


def test_the_commands_add_to_the_users_own_flags_and_work_on_an_archive(cli, source, data_dir):
    tree(source, f"{PETS} no_label/e.jpg -x/[1].jpg")
    archive = shutil.make_archive("pets", "gztar", source)
    own = ["--ignore=-x", "--zoom-range", "0.9", "1.1", "--copies", "2", "--data-dir", data_dir]
    first, *_ = printed_commands(cli("folders", archive, "--name", "a", *own, status=1).err)
    assert "train      8 images, 2 classes" in cli(*first).out

    stopped = cli("check", archive, "--for", "folders", "--json", *own, status=1)
    first, _ = json.loads(stopped.out)["readings"]
    assert first["options"] == {"ignore": ["-x", "no_label"]}
    assert json.loads(cli(*shlex.split(first["command"])[1:]).out)["classes"] == 2


def test_a_file_in_the_current_folder_is_not_taken_for_the_sources(cli, source, data_dir):
    tree(source, PETS, {"labels.csv": "a.jpg,x\nb.jpg,y\nc.jpg,x\nd.jpg,y"})
    write(source.parent / "labels.csv", "a.jpg,p\nb.jpg,q\nc.jpg,p\nd.jpg,q")
    stopped = cli("folders", source, "--name", "a", "--data-dir", data_dir, status=1)
    assert "2: x, y" in cli(*printed_commands(stopped.err)[0]).out


def test_python_gets_the_readings_as_options(source, data_dir):
    with pytest.raises(DatasetError, match=r"ignore=\['no_label'\]") as stopped:
        build_folders(tree(source, f"{PETS} no_label/e.jpg"), data_dir)
    builder = build_folders(source, data_dir, **stopped.value.readings[0].options)
    assert builder.info.features["label"].names == ["cat", "dog"]
    with pytest.raises(ValueError, match="accept has 'all'"):
        FoldersConfig(name="a", accept="all")


def test_the_image_that_an_annotation_names_comes_before_a_mask_beside_it(source, data_dir):
    texts = {"Annotations/p.xml": voc(CAT).replace("stale.png", "p.jpg")}
    tree(source, "JPEGImages/p.jpg Annotations/p.png", texts)
    assert list(by_name(build_boxes(source, data_dir))) == ["p.jpg"]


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


def test_a_list_that_exclude_is_given_is_explained(source):
    tree(source, PETS, {"exclude_from_train.txt": "cat/a.jpg\ndog/c.jpg"})
    options = FoldersOptions(exclude=source / "exclude_from_train.txt", test_fraction=0)
    assert sorted(reading(source, options)) == ["cat/b.jpg", "dog/d.jpg"]


def test_the_commands_work_though_the_name_is_taken(cli, source, data_dir):
    command = "folders", tree(source, PETS), "--name", "a", "--data-dir", data_dir
    cli(*command)
    tree(source, "no_label/e.jpg")
    message = cli(*command, status=1).err
    assert "--overwrite replaces it" in message
    assert "3: cat, dog, no_label" in cli(*printed_commands(message)[1]).out


def leave_in_icloud(file):
    write(file.with_name(f".{file.name}.icloud"), b"bplist00")


STAND_INS = {
    "iCloud Drive": leave_in_icloud,
    "missing": lambda file: file.symlink_to("elsewhere"),
    "git lfs pull": lambda file: write(file, "version https://git-lfs.github.com/spec/v1\n"),
}


@pytest.mark.parametrize("cause", STAND_INS)
@pytest.mark.parametrize("name", ["test.txt", "images.csv"])
def test_a_list_that_is_not_to_be_had_is_not_passed_over(cli, source, data_dir, cause, name):
    STAND_INS[cause](tree(source, PETS) / name)
    message, first = stop(cli, "folders", source, data_dir)
    assert cause in message
    assert first == f"--ignore {name}"


@pytest.mark.parametrize("cause", STAND_INS)
def test_a_label_file_that_is_not_to_be_had_makes_no_negative(source, data_dir, cause):
    tree(source, "a.jpg b.jpg c.jpg", {"a.txt": ROW, "b.txt": ROW})
    STAND_INS[cause](source / "c.txt")
    with pytest.raises(DatasetError, match=r"c\.txt"):
        build_boxes(source, data_dir)


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_an_image_that_is_only_in_icloud_is_missed(source, tmp_path, data_dir, packing):
    tree(source, PETS)
    leave_in_icloud(source / "cat/a.jpg")  # This one has arrived.
    leave_in_icloud(source / "cat/e.jpg")
    if packing:
        source = shutil.make_archive(tmp_path / "packed", packing, source)
    with pytest.raises(DatasetError, match=r"\(1\):\n.*cat/e\.jpg: only a placeholder of iCloud"):
        build_folders(source, data_dir)
