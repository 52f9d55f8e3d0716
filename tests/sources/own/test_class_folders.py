"""The builder `class_folders`."""

import collections
import shutil
import unicodedata

import pytest
import tensorflow_datasets as tfds
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError, verify
from tests.support import (
    build_folders,
    by_name,
    encode,
    files,
    noise,
    notes,
    pixels,
    plain,
    records,
    write,
)
from tests.support.annotations import build_tiny_folders

CLASSES = {"音量减": "red", "stop": "lime", "Go on": "blue"}


@pytest.fixture
def gestures(tmp_path):
    for name, colour in CLASSES.items():
        for number in range(10):
            write(tmp_path / f"gestures/{name}/{number}.jpg", plain(colour, (400, 300)))
    return tmp_path / "gestures"


def classes(builder, split):
    names = builder.info.features["label"].names
    return collections.Counter(names[e["label"][0]] for e in records(builder)[split])


def test_the_command_builds_a_stratified_split_that_tfds_loads(cli, gestures, data_dir):
    cli("folders", gestures, "--name", "gestures", "--data-dir", data_dir)
    splits, info = tfds.load("class_folders/gestures", data_dir=data_dir, with_info=True)
    label = info.features["label"]
    assert label.names == ["Go on", "stop", "音量减"]
    for split, each in {"train": 8, "test": 2}.items():
        seen = collections.Counter(
            (label.int2str(e["label"]), e["image"][0, 0].argmax())
            for e in tfds.as_numpy(splits[split])
        )
        assert seen == {(name, channel): each for channel, name in enumerate(CLASSES)}


def test_existing_splits_are_respected(tmp_path, data_dir):
    for path in ("train/cat/1", "train/cat/2", "train/dog/1", "val/dog/1", "Test/cat/1"):
        write(tmp_path / f"source/{path}.jpg", plain("red"))
    builder = build_tiny_folders(tmp_path / "source", data_dir)
    assert {split: classes(builder, split) for split in builder.info.splits} == {
        "train": {"cat": 2, "dog": 1},
        "validation": {"dog": 1},
        "test": {"cat": 1},
    }


def test_a_class_may_be_called_train(tmp_path, data_dir):
    for name in ("train", "bus"):
        write(tmp_path / f"source/{name}/1.jpg", plain("red"))
    assert classes(build_tiny_folders(tmp_path / "source", data_dir), "train") == {
        "train": 1,
        "bus": 1,
    }


def test_a_stray_image_does_not_make_classes_of_the_splits(tmp_path, data_dir):
    for path in ("train/cat/a.jpg", "train/dog/a.jpg", "train/preview.jpg"):
        write(tmp_path / "source" / path, plain("red"))
    builder = build_tiny_folders(tmp_path / "source", data_dir)
    assert builder.info.features["label"].names == ["cat", "dog"]


def test_a_wrapper_is_no_class(gestures, tmp_path):
    expected = records(build_folders(gestures, tmp_path / "a"))
    (tmp_path / "wrapper").mkdir()
    wrapper = gestures.rename(tmp_path / "wrapper/gestures").parent
    assert records(build_folders(wrapper, tmp_path / "b")) == expected


@pytest.mark.parametrize("packing", ["zip", "tar", "gztar"])
def test_an_archive_gives_what_its_folder_does(gestures, tmp_path, packing):
    archive = shutil.make_archive(tmp_path / "packed", packing, tmp_path, "gestures")
    expected = records(build_folders(gestures, tmp_path / "a"))
    assert records(build_folders(archive, tmp_path / "b")) == expected


def test_a_link_in_a_tar_gz_is_an_image_by_its_own_name(tmp_path, data_dir):
    write(tmp_path / "source/.store/x", plain("red"))
    (tmp_path / "source/a").mkdir()
    (tmp_path / "source/a/1.jpg").symlink_to("../.store/x")
    archive = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path / "source")
    assert list(by_name(build_tiny_folders(archive, data_dir))) == ["a/1.jpg"]


def labelled(builder):
    names = builder.info.features["label"].names
    return {
        name: f"{split} {names[example['label'][0]]}"
        for split in builder.info.splits
        for name, example in by_name(builder, split).items()
    }


def lay_out(source, paths, tables):
    for path in paths:
        write(source / path, plain("red") + path.encode())
    for path, content in tables.items():
        write(source / path, content)
    return source


@pytest.mark.parametrize(
    ("expected", "tables"),
    [
        pytest.param(
            {"train/n1/images/a.jpg": "train n1", "train/n2/images/b.jpg": "train n2"}
            | {"train/n1/images/c.jpg": "train n1"}
            | {"val/images/v.jpg": "validation n2", "test/images/t.jpg": None},
            {"val/val_annotations.txt": "v.jpg\tn2\t0\t1\t62\t63\n", "words.txt": "n1\tant"}
            | {"train/n1/n1_boxes.txt": "a.jpg\t0\t10\t63\t58\nc.jpg\t1\t2\t60\t50"},
            id="Tiny ImageNet",
        ),
        (
            {"images/1.jpg": "train dog", "images/2.jpg": "train cat", "images/3.jpg": None},
            {"labels.csv": "file,label\n2.jpg,cat\n1.jpg,dog\n3.jpg,\n"},
        ),
        (
            {"train/1.png": "train frog", "test/1.png": None},
            {"trainLabels.csv": "id,label\n1,frog", "sampleSubmission.csv": "id,label\n1,cat"},
        ),
        (
            {"train/cat/1.jpg": "train cat", "train/dog/2.jpg": "train dog", "test/1.jpg": None},
            {"labels.txt": "cat\ndog", "train.csv": "1.jpg,cat\n2.jpg,dog"},
        ),
        ({"train/cat/1.jpg": "train cat", "test/unknown/1.jpg": None}, {}),
        ({"seg_train/seg_train/sea/1.jpg": "train sea", "seg_test/sea/1.jpg": "test sea"}, {}),
        ({"cat/train/1.jpg": "train cat", "dog/test/1.jpg": "test dog"}, {}),
        ({"ant_images/1.jpg": "train ant_images", "images/1.jpg": None}, {}),
        (
            {"train/a/1.jpg": "train a", "val/a/x/1.jpg": "validation a"}
            | {"val/a/y/1.jpg": "validation a"},
            {},
        ),
    ],
)
def test_a_folder_that_is_no_class(tmp_path, data_dir, expected, tables):
    source = lay_out(tmp_path / "source", expected, tables)
    builder = build_tiny_folders(source, data_dir, test_fraction=0)
    assert labelled(builder) == {name: label for name, label in expected.items() if label}
    reported = tuple(dict(notes(builder, "left_out")))
    assert all(name.startswith(reported) for name, label in expected.items() if not label)


@pytest.mark.parametrize("paths", [["images/1.jpg"], ["train/cat/1.jpg", "val/images/1.jpg"]])
def test_images_without_classes_are_refused(tmp_path, data_dir, paths):
    with pytest.raises(DatasetError, match="--labels"):
        build_tiny_folders(lay_out(tmp_path / "source", paths, {}), data_dir)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("0.jpg,1\n1.jpg,10\n2.jpg,2", None),
        ("0,1\n1,10\n2,2", None),
        ("\ufeffExport\r\n\r\nLabel;File;\r\n1; 0.JPG;\r\n10;1.jpg;\r\n;;\r\n2;2.jpg;\r\n", None),
        ('path\tkind\n"C:\\all\\0.jpg"\t1\npics/1.jpg\t10\n./2.jpg\t2\nlost.jpg\t5', None),
        (",id,label\n0,2,2\n1,0,1\n2,1,10", None),
        ("image,age,Kind\n0,7,1\n1,7,10\n2,7,2", "kind"),
    ],
)
def test_labels_from_a_table_as_people_save_it(tmp_path, data_dir, content, column):
    source = lay_out(tmp_path / "source", [f"pics/{n}.jpg" for n in range(3)], {})
    table = write(tmp_path / "table.csv", content)
    builder = build_tiny_folders(
        source, data_dir, labels=table, label_column=column, test_fraction=0
    )
    assert builder.info.features["label"].names == ["1", "2", "10"]
    assert labelled(builder) == {f"pics/{n}.jpg": f"train {c}" for n, c in enumerate([1, 10, 2])}


def test_a_table_in_a_zip_may_give_the_splits(tmp_path, data_dir):
    tables = {"meta/my.csv": "file,split,breed\na.jpg,train,pug\nb.jpg,Test,pug"}
    source = lay_out(tmp_path / "source", ["a.jpg", "b.jpg"], tables)
    builder = build_tiny_folders(
        shutil.make_archive(source, "zip", source), data_dir, labels="my.csv"
    )
    assert labelled(builder) == {"a.jpg": "train pug", "b.jpg": "test pug"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.jpg,cat\na.jpg,dog", "line 2: a.jpg has another class or split in line 1"),
        ("file,age,kind\na.jpg,3,cat", "--label-column"),
        ("file,label\na.jpg,cat, tabby", "line 2: 3 cells, not 2"),
        ("a.jpg Cessna 172\nb.jpg 707", "line 1: 3 cells, not 2"),
        ("b.jpg,cat", "names no image"),
    ],
)
def test_a_table_in_doubt_is_refused(tmp_path, data_dir, content, message):
    source = lay_out(tmp_path / "source", ["a.jpg"], {"my.csv": content})
    with pytest.raises(DatasetError, match=message):
        build_tiny_folders(source, data_dir, labels=source / "my.csv")


def test_a_validation_split_leaves_test_as_it_was(gestures, tmp_path):
    two = build_folders(gestures, tmp_path / "a")
    three = build_folders(gestures, tmp_path / "b", validation_fraction=0.3)
    assert by_name(three, "test") == by_name(two, "test")
    assert classes(three, "validation") == dict.fromkeys(CLASSES, 3)
    assert classes(three, "train") == dict.fromkeys(CLASSES, 5)


def test_names_from_macos_are_composed(tmp_path, data_dir):
    write(tmp_path / "source" / unicodedata.normalize("NFD", "café") / "1.jpg", plain("red"))
    assert build_tiny_folders(tmp_path / "source", data_dir).info.features["label"].names == [
        "café"
    ]


def test_copies_are_of_train_alone_shrunk_and_repeatable(gestures, tmp_path):
    for seed, path in enumerate(sorted(gestures.rglob("*.jpg"))):
        write(path, encode(Image.fromarray(noise(4, 3, seed)).resize((400, 300))))
    options = {"copies": 4, "rotation_range": 20, "horizontal_flip": True}
    builder = build_folders(gestures, tmp_path / "a", **options)
    train, test = by_name(builder, "train"), by_name(builder, "test")
    originals = collections.Counter(name.partition("#")[0] for name in train)
    assert (len(originals), set(originals.values()), len(test)) == (24, {4}, 6)
    assert not set(originals) & set(test)
    assert len({e["image"][0] for e in train.values()}) == 96
    assert {pixels(e["image"][0]).shape for e in train.values()} == {(256, 341, 3)}
    assert verify(builder) == []
    build_folders(gestures, tmp_path / "b", **options)
    assert files(tmp_path / "a") == files(tmp_path / "b")


def test_a_skipped_original_takes_its_copies_along(gestures, data_dir):
    write(gestures / "stop/3.jpg", plain("red")[:-100])
    options = {"copies": 3, "vertical_flip": True, "test_fraction": 0, "on_bad_image": "skip"}
    builder = build_folders(gestures, data_dir, **options)
    assert notes(builder, "skipped") == [("stop/3.jpg", "cut short")]
    assert classes(builder, "train")["stop"] == 27


def test_a_rebuild_after_adding_a_photograph_is_not_silent(cli, gestures, data_dir):
    build_folders(gestures, data_dir)
    write(gestures / "stop/new.jpg", plain("lime"))
    with pytest.raises(DatasetError, match="has changed since"):
        build_folders(gestures, data_dir)
    command = "folders", gestures, "--name", "mine", "--data-dir", data_dir
    assert "--overwrite" in cli(*command, status=1).err
    assert "train      25" in cli(*command, "--overwrite").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rotation_range": 20}, "needs copies"),
        ({"copies": 3}, "would all be alike"),
        ({"copies": 3, "zoom_range": [1.2, 0.8]}, "zoom_range is"),
        ({"test_fraction": 20}, "test_fraction is 20"),
    ],
)
def test_options_that_make_no_sense_are_refused(gestures, data_dir, options, message):
    with pytest.raises(DatasetError, match=message):
        build_folders(gestures, data_dir, **options)
