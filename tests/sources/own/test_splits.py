"""Splits in both commands: the source's own, those that --split states, and the summary."""

import json
import shlex
import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError, FoldersConfig
from tests.support import build_boxes, build_folders, files, notes, write
from tests.support.annotations import classes_and_splits, coco_of, left_out, splits, tree, voc


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


def annotated(*stems):
    return " ".join(f"{stem}.jpg {stem}.xml" for stem in stems)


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
    assert splits(build_boxes(source, tmp_path / "a")) == expected
    assert splits(build_folders(source, tmp_path / "b")) == expected


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        pytest.param(
            {"images/pie/1.jpg": "train pie", "images/soup/1.jpg": "train soup"}
            | {"images/pie/2.jpg": "test pie", "images/pie/3.jpg": None},
            {"meta/train.txt": "pie/1\nsoup/1", "meta/test.txt": "pie/2", "meta/labels.txt": "Pie"},
            id="Food-101",
        ),
        pytest.param(
            {"Images/bar/a.jpg": "train bar", "Images/gym/b.jpg": "test gym"},
            {"TrainImages.txt": "bar/a.jpg", "TestImages.txt": "gym/b.jpg"},
            id="Indoor scenes",
        ),
        pytest.param(
            {"photo/1.jpg": "train photo", "frame/1.jpg": "validation frame"},
            {"lists/pacs_train.txt": "pacs/photo/1.jpg 0", "lists/pacs_val.txt": "frame/1.jpg 1"},
            id="lists with numbers",
        ),
        pytest.param(
            {"Train/0/a.png": "train 0", "Train/1/b.png": "train 1", "Test/c.png": "test 1"}
            | {"Meta/0.png": None},
            {"Train.csv": "Width,ClassId,Path\n9,0,Train/0/a.png\n9,1,Train/1/b.png"}
            | {
                "Test.csv": "Width,ClassId,Path\n9,1,Test/c.png",
                "Meta.csv": "Path,ClassId\nMeta/0.png,0",
            },
            id="GTSRB",
        ),
        pytest.param(
            {"Sea/a.jpg": "train Sea", "Wood/b.jpg": "test Wood"},
            {"train.csv": ",Filename,Label,ClassName\n7,Sea/a.jpg,1,Sea"}
            | {"test.csv": ",Filename,Label,ClassName\n8,Wood/b.jpg,0,Wood"},
            id="EuroSAT",
        ),
        pytest.param(
            {"train_images/a.png": "train 2", "test_images/b.png": None},
            {"train.csv": "id_code,diagnosis\na,2", "test.csv": "id_code,width\nb,640"}
            | {"sample_submission.csv": "id_code,diagnosis\nb,0"},
            id="a competition",
        ),
        pytest.param(
            {"asl_train/asl_train/A/1.jpg": "train A", "asl_test/asl_test/A_test.jpg": None},
            {},
            id="ASL alphabet",
        ),
        pytest.param(
            {"nut/train/good/1.png": "train nut", "nut/test/bent/1.png": "test nut"}
            | {"nut/ground_truth/bent/1_mask.png": None, "pill/train/good/1.png": "train pill"},
            {},
            id="MVTec",
        ),
        (
            {"all/a.jpg": "train pug", "all/b.jpg": "validation pug", "all/c.jpg": "test lab"},
            {
                "train.csv": "id,breed\na,pug",
                "val.csv": "id,breed\nb,pug",
                "test_labels.csv": "c,lab",
            },
        ),
        (
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"info.csv": "file,split\na.jpg,train\nb.jpg,test"},
        ),
        (
            {
                "train/cat/a.jpg": "train cat",
                "train/dog/b.jpg": "train dog",
                "val/cat/c.jpg": "validation cat",
            },
            {"train.csv": "id,label\na,cat\nb,dog\nc,cat"},
        ),
        pytest.param(
            {"a.jpg": "train cat", "b.jpg": "test dog"},
            {"labels.csv": "file,label,Usage\na.jpg,cat,Training\nb.jpg,dog,PublicTest\nSum,,2"},
            id="a column of splits under another title",
        ),
        pytest.param(
            {"a.jpg": "train bus", "b.jpg": "train train", "c.jpg": "train test_car"},
            {"labels.csv": "file,vehicle\na.jpg,bus\nb.jpg,train\nc.jpg,test_car"},
            id="classes that are named like splits",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "train/dog/b.jpg": "train dog", "test/c.jpg": None},
            {"test_preds.csv": "file,label\nc.jpg,cat"},
            id="a model's predictions",
        ),
        pytest.param(
            {"train/a.jpg": "train pug", "test/b.jpg": "test pug"},
            {"train.csv": "id,breed\na,pug", "test.csv": "ID,Breed\nb,pug"},
            id="titles in another case",
        ),
        pytest.param(
            {"a.jpg": "train nv", "b.jpg": "train mel"},
            {"metadata.csv": "image,label,dataset\na,nv,vienna\nb,mel,sydney"},
            id="a column called dataset that has no splits",
        ),
        pytest.param(
            {f"all/{n}.jpg": "train good" for n in "abcde"} | {"all/f.jpg": "test bad"},
            {"train.txt": "".join(f"{n}.jpg good\n" for n in "abcde"), "test.txt": "f.jpg bad"},
            id="one class in train",
        ),
        pytest.param(
            {"train/a.jpg": "train cat"} | {f"test/{n}.jpg": None for n in "bcdef"},
            {"train.csv": "file,label\na.jpg,cat"}
            | {"test_labels.csv": "file,label" + "".join(f"\n{n}.jpg,-1" for n in "bcdef")},
            id="stand-ins for the labels of test",
        ),
        ({"cat/a.jpg": "train cat", "dog/b.jpg": "train dog", "test/cat/c.jpg": "test cat"}, {}),
        pytest.param(
            {"bus/a.jpg": "train bus", "train/b.jpg": "train train"},
            {"bus.txt": "a.jpg", "train.txt": "b.jpg"},
            id="a list for each class",
        ),
        pytest.param(
            {"train-jpg/a.jpg": "train haze", "test-jpg/b.jpg": None},
            {"train_v2.csv": "image_name,tags\na,haze"},
            id="a lone table for train",
        ),
        pytest.param(
            {"aug_train/cat/a.jpg": "train cat", "clean_val/cat/b.jpg": "validation cat"}
            | {"figures/plot.png": None},
            {},
            id="two longer names beside another folder",
        ),
        ({f"{name}/1.jpg": f"train {name}" for name in ("valid", "not_valid")}, {}),
        pytest.param(
            {"beaker/a.jpg": "train beaker", "test_tube/b.jpg": "train test_tube"},
            {
                "beaker_sources.csv": "file,url\na.jpg,x",
                "test_tube_sources.csv": "file,url\nb.jpg,x",
            },
            id="a table for each class",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"food_train.txt": "a.jpg", "food_test.txt": "b.jpg", "logs/test.txt": "accuracy 0.93"},
            id="a log with a plain name",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"meta/train/list.txt": "cat/a.jpg", "meta/test/list.txt": "dog/b.jpg"},
            id="lists in folders that are named like splits",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "train/dog/b.jpg": "validation dog"}
            | {"test/cat/c.jpg": "test cat"},
            {"cub_train.txt": "a.jpg", "cub_val.txt": "b.jpg"},
            id="lists that divide the folder for train",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "test/dog/b.jpg": "test dog"},
            {"origin.csv": "file,source_dataset\na.jpg,coco_val2017\nb.jpg,coco_train2017"},
            id="a column of origins",
        ),
        (
            {"cat/train/a.jpg": "train cat", "dog/val/b.jpg": "validation dog"}
            | {"dog/val_old/c.jpg": None},
            {},
        ),
        pytest.param(
            {"bullet_train/a.jpg": "train bullet_train", "test_tube/b.jpg": "test test_tube"}
            | {"license_plate/c.jpg": "train license_plate"},
            {"train.txt": "a.jpg\nc.jpg", "test.txt": "b.jpg", "LICENSE.txt": "Free"},
            id="lists that share words with classes",
        ),
        pytest.param(
            {"a.jpg": "train cat", "b.jpg": "test dog"},
            {"0_labels.csv": "file,label,set\na.jpg,cat,train"}
            | {"1_labels.csv": "file,label,set\nb.jpg,dog,test"},
            id="a column with one split in each table",
        ),
        (
            {"bus/a.jpg": "train bus", "train/b.jpg": "train train"},
            {"train/files.txt": "b.jpg"},
        ),
        ({"text/a.jpg": "train text", "annotations/b.jpg": "train annotations"}, {}),
        ({"cars_train/vw/a.jpg": "train vw", "cars_eval/vw/b.jpg": None}, {}),
        ({"train/a/1.jpg": "train a", "test/a/2.jpg": "test a", "test_old/a/3.jpg": None}, {}),
        (
            {"bullet_train/1.jpg": "train bullet_train", "test_tube/1.jpg": "train test_tube"}
            | {"valid/1.jpg": "train valid", "invalid/1.jpg": "train invalid"},
            {},
        ),
        ({f"{name}/1.jpg": f"train {name}" for name in ("train", "valid", "test", "bus")}, {}),
        ({f"{name}/1.jpg": f"train {name}" for name in ("train", "test_tube")}, {}),
        (
            {"cat/1.jpg": "train cat", "dog/2.jpg": "train dog"},
            {"train_log.csv": "epoch,loss\n1,.5"},
        ),
    ],
)
def test_class_folders_as_they_unpack(source, data_dir, expected, texts):
    builder = build_folders(tree(source, " ".join(expected), texts), data_dir, test_fraction=0)
    assert classes_and_splits(builder) == {path: own for path, own in expected.items() if own}
    assert all(path.startswith(tuple(left_out(builder))) for path in expected if not expected[path])


@pytest.mark.parametrize("build", [build_folders, build_boxes])
@pytest.mark.parametrize(
    "texts",
    [
        {"val_acc.txt": "1 0.9"},
        {"val_hard.txt": "3.jpg"},
        {"train_errors.txt": "1.jpg"},
        {"test_errors.txt": "3.jpg"},
        {"test_counts.txt": "cat 3"},
        {"sources.csv": "file,origin\n1.jpg,coco_val\n3.jpg,coco_train"},
    ],
)
def test_notes_about_a_split_do_not_replace_its_folder(source, data_dir, build, texts):
    tree(source, annotated("train/a/1", "train/b/2", "val/a/3", "val/b/4"), texts)
    builder = build(source, data_dir)
    assert [len(paths.split()) for paths in splits(builder).values()] == [2, 2]
    assert set(texts) <= set(left_out(builder))


def test_without_splits_a_class_with_subfolders_may_be_called_valid(source, data_dir):
    tree(source, "valid/day1/1.jpg invalid/day1/2.jpg")
    builder = build_folders(source, data_dir, splits="none")
    assert builder.info.features["label"].names == ["invalid", "valid"]


def test_a_list_that_leaves_images_out_is_named(source, data_dir, caplog):
    build_folders(tree(source, "cat/a.jpg dog/b.jpg", {"train.txt": "a.jpg"}), data_dir)
    assert "train.txt is taken for a split's list, and lacks 1 image" in caplog.text


def test_without_splits_every_table_still_gives_its_labels(source, data_dir):
    texts = {"train.csv": "file,label\na.jpg,cat", "test.csv": "file,label\nb.jpg,dog"}
    builder = build_folders(tree(source, "a.jpg b.jpg", texts), data_dir, splits="none")
    assert classes_and_splits(builder) == {"a.jpg": "train cat", "b.jpg": "train dog"}


def test_cocos_images_may_give_their_splits(source, data_dir):
    document = coco_of("a.jpg", "b.jpg")
    for image, split in zip(document["images"], ["train", "test"], strict=True):
        image["split"] = split
    builder = build_boxes(tree(source, "a.jpg b.jpg", {"all.json": document}), data_dir)
    assert splits(builder) == {"train": "a.jpg", "test": "b.jpg"}


def test_images_beside_a_train_folder_are_not_mixed_into_it(source, data_dir):
    tree(source, "train/a.jpg holdout/b.jpg", cats("train/a", "holdout/b"))
    with pytest.raises(DatasetError, match=r"holdout/b\.jpg lies in none.*--split NAME=PATH"):
        build_boxes(source, data_dir)
    builder = build_boxes(source, data_dir, split="test=holdout")
    assert splits(builder) == {"train": "train/a.jpg", "test": "holdout/b.jpg"}


def test_a_folder_that_is_called_after_its_class_is_no_split(source, data_dir):
    texts = {f"{name}/{name}.xml": voc((name, 1, 1, 9, 9)) for name in ("train", "bus")}
    tree(source, "train/train.jpg bus/bus.jpg", texts)
    builder = build_boxes(source, data_dir, train_fraction=1)
    assert splits(builder) == {"train": "bus/bus.jpg train/train.jpg"}


@pytest.mark.parametrize(
    ("paths", "texts"),
    [
        (annotated("train_station/a", "airport/b"), {}),
        ("a.jpg b.jpg", {"freight_train.json": coco_of("a.jpg"), "bus.json": coco_of("b.jpg")}),
        ("a.jpg b.jpg", {"mytrain.json": coco_of("a.jpg"), "myval.json": coco_of("b.jpg")}),
    ],
)
def test_a_name_that_only_looks_like_train_is_no_split(source, data_dir, caplog, paths, texts):
    builder = build_boxes(tree(source, paths, texts), data_dir, train_fraction=1)
    assert builder.info.splits["train"].num_examples == 2
    assert "is not taken for a split" in caplog.text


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
    builder = build_boxes(tree(source, f"{train}.jpg {test}.jpg", texts), data_dir)
    assert splits(builder) == {"train": f"{train}.jpg", "test": f"{test}.jpg"}


def test_a_split_may_have_several_annotation_files(source, data_dir):
    names = {"train": "a.jpg", "train_night": "b.jpg", "val": "c.jpg"}
    texts = {f"{name}.json": coco_of(image) for name, image in names.items()}
    builder = build_boxes(tree(source, "a.jpg b.jpg c.jpg", texts), data_dir)
    assert splits(builder) == {"train": "a.jpg b.jpg", "validation": "c.jpg"}


def test_a_longer_name_is_train_beside_a_folder_that_is_set_aside(source, data_dir):
    stems = "WIDER_train/a", "WIDER_extra/b"
    with pytest.raises(DatasetError, match=r"WIDER_extra/b\.jpg lies in none"):
        build_boxes(tree(source, " ".join(f"{s}.jpg" for s in stems), cats(*stems)), data_dir)


@pytest.mark.parametrize("way", ["folders", "lists"])
def test_splits_that_are_asked_for_must_be_there(source, data_dir, way):
    with pytest.raises(DatasetError, match=f"--splits {way} finds no split"):
        build_boxes(tree(source, annotated("a/1", "b/2")), data_dir, splits=way)


def test_a_held_out_split_without_boxes_is_left_out_unless_it_is_stated(source, tmp_path):
    texts = {"train.json": coco_of("a.jpg"), "test.json": coco_of("b.jpg") | {"annotations": []}}
    builder = build_boxes(tree(source, "a.jpg b.jpg", texts), tmp_path / "a", train_fraction=1)
    assert splits(builder) == {"train": "a.jpg"}
    assert "test has no box" in dict(notes(builder, "left_out"))["b.jpg"]
    builder = build_boxes(source, tmp_path / "b", split={"test": "test.json"})
    assert splits(builder) == {"train": "a.jpg", "test": "b.jpg"}


def test_the_tables_beside_vocs_files_give_the_splits(source, data_dir):
    header = "filename,class,xmin,ymin,xmax,ymax\n"
    texts = {
        f"data/{s}_labels.csv": f"{header}{n}.jpg,xml/{n}.xml,1,1,9,9"
        for s, n in [("train", "a"), ("test", "b")]
    }
    tree(source, "images/a.jpg images/b.jpg xml/a.xml xml/b.xml", texts)
    assert splits(build_boxes(source, data_dir)) == {
        "train": "images/a.jpg",
        "test": "images/b.jpg",
    }


def test_an_outdated_table_beside_split_folders_loses_no_image(source, data_dir):
    rows = "filename,class,xmin,ymin,xmax,ymax\n{}.jpg,cat,1,1,9,9".format
    texts = {"train_labels.csv": rows("a"), "test_labels.csv": rows("c")}
    builder = build_boxes(tree(source, annotated("train/a", "train/b", "test/c"), texts), data_dir)
    assert splits(builder) == {"train": "train/a.jpg train/b.jpg", "test": "test/c.jpg"}


# --split.


def test_folds_need_a_choice(source, data_dir):
    folds = {"train1": "a", "test1": "b", "train2": "b", "test2": "a"}
    tree(
        source,
        "images/x/a.jpg images/x/b.jpg",
        {f"labels/{k}.txt": f"x/{v}.jpg" for k, v in folds.items()},
    )
    with pytest.raises(DatasetError, match="--split NAME=PATH"):
        build_folders(source, data_dir)
    builder = build_folders(source, data_dir, split=["train=train2.txt", "test=labels/test2.txt"])
    assert splits(builder) == {"train": "images/x/b.jpg", "test": "images/x/a.jpg"}


@pytest.mark.parametrize("build", [build_folders, build_boxes])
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


@pytest.mark.parametrize("build", [build_folders, build_boxes])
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
    builder = build_boxes(source, tmp_path / "a", split={"train": "one.json", "val": other})
    assert (splits(builder), left_out(builder)) == (
        {"train": "a.jpg", "validation": "b.jpg"},
        ["all.json"],
    )


def test_stated_tables_give_the_labels_too_and_replace_the_sources_own(source, data_dir):
    texts = {"x.csv": "file,breed\na.jpg,pug", "y.csv": "file,breed\nb.jpg,lab"}
    tree(source, "a.jpg b.jpg", texts | {"family_train.txt": "a.jpg dog", "test.txt": "b.jpg dog"})
    builder = build_folders(source, data_dir, split=["train=x.csv", "test=y.csv"])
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
        build_folders(source, data_dir, split=split)


@pytest.mark.parametrize("split", ["test", "dev=a", "test=", ["test=a", "val=a"], 3])
def test_a_split_needs_a_known_name_and_a_path_of_its_own(split):
    with pytest.raises(ValueError, match="split is"):
        FoldersConfig(name="a", split=split)


# The command line.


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
    tree(source, "cat/1.jpg -old/2.jpg")
    cli("folders", source, "--name", "a", "--ignore=-old", "--data-dir", data_dir)
    assert " --ignore=-old " in cli("info", "class_folders/a", "--data-dir", data_dir).out


def test_no_other_flag_loses_its_first_value_in_silence(cli, source, data_dir):
    command = "folders", tree(source, "cat/1.jpg"), "--name", "a", "--data-dir", data_dir
    assert "given twice" in cli(*command, "--exclude", "a", "--exclude", "b", status=2).err
    assert "so 2 is used and not 1" in cli(*command, "--seed", 1, "--seed", 2).err


def test_the_summary_counts_what_was_stored_and_says_where_it_came_from(cli, source, data_dir):
    cat, dog, flat = ("cat", 1, 1, 9, 9), ("dog", 1, 1, 9, 9), ("dog", 5, 5, 5, 9)
    texts = {"train/a.xml": voc(cat, cat, dog), "train/b.xml": voc(), "train/c.xml": voc(flat)}
    texts |= {"val/d.xml": voc(cat), "LICENSE": "", "README.txt": "", "more.json": "{}"}
    lost = " ".join(f"train/z{number}.jpg" for number in range(30))
    tree(source, f"train/a.jpg train/b.jpg train/c.jpg val/d.jpg {lost}", texts)
    done = cli("boxes", source, "--name", "a", "--data-dir", data_dir)
    assert "train      3 images, 2 classes, 3 boxes, 2 negatives; from train\n" in done.out
    assert "validation 1 image, 1 class, 1 box, 0 negatives; from val\n" in done.out
    assert "from train/a.xml, train/b.xml, train/c.xml and 1 more" in done.out
    images, labels, others = done.err.partition("Left out (33):\n")[2].splitlines()[:3]
    assert images.endswith("and 27 more: an image without an annotation")
    assert (labels.split()[0], others.split()[:2]) == ("more.json:", ["LICENSE,", "README.txt:"])


def test_a_random_division_is_announced(cli, source, data_dir):
    tree(source, " ".join(f"cat/{number}.jpg" for number in range(5)))
    done = cli("folders", source, "--name", "a", "--data-dir", data_dir)
    assert "test       1 image, 1 class; from a random division" in done.out
    assert "at random" in cli("check", source, "--for", "folders", "--data-dir", data_dir / "b").err


def test_one_folder_in_two_spellings_cannot_be_two_splits(source, data_dir):
    tree(source, "setA/cat/1.jpg setA/dog/2.jpg setB/cat/3.jpg")
    with pytest.raises(DatasetError, match="to both train and test"):
        build_folders(source, data_dir, split=["train=setA", "test=setA/"])
