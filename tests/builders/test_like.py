"""Own images over time: `like`, what an overwrite changes, and files that are there twice."""

import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError
from imagenet_ilsvrc_tfds.builders import changes
from imagenet_ilsvrc_tfds.engine.catalog import Catalog
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.files.blobs import MissingBlob
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from tests.support import build_boxes, build_folders, by_name, notes, plain, write
from tests.support.annotations import PICTURE, voc


def add(source, label, numbers):
    for number in numbers:
        write(source / f"{label}/{label}{number}.jpg", PICTURE + f"{label}{number}".encode())


@pytest.fixture
def pets(tmp_path):
    for label in ("ant", "dog"):
        add(tmp_path / "pets", label, range(20))
    return tmp_path / "pets"


def state(dataset):
    """Each image's split, by its bytes."""
    return {r.image: split for split in dataset.sizes for r in dataset.splits[split].records()}


def test_a_dataset_grows_like_itself_and_the_command_repeats(cli, pets, data_dir):
    command = "folders", pets, "--name", "pets", "--like", "class_folders/pets"
    command += "--data-dir", data_dir, "--validation-fraction", 0.1, "--on-bad-image", "skip"
    cli(*command)
    before = state(Dataset("class_folders/pets", data_dir))
    add(pets, "cat", range(10))
    add(pets, "dog", range(20, 36))
    for number in range(4):
        write(pets / f"dog/cut{number}.jpg", plain("red")[:-100])
    cli(*command, "--overwrite")
    grown = Dataset("class_folders/pets", data_dir)
    assert grown.class_names == ["ant", "dog", "cat"]
    assert state(grown).items() > before.items()
    assert grown.metadata["class_counts"]["test"][::2] == [4, 2]
    cli(*command)


def test_a_relabelled_image_keeps_its_split_and_an_emptied_class_its_label(pets, tmp_path):
    first = build_folders(pets, tmp_path / "a")
    (pets / "ant").rename(pets / "bee")
    second = Dataset(build_folders(pets, tmp_path / "b", like=first.data_dir, seed=7))
    assert second.class_names == ["ant", "dog", "bee"]
    assert state(second) == state(Dataset(first))


def test_boxes_grow_though_names_come_to_repeat(tmp_path):
    def annotate(folder, label, numbers):
        for n in numbers:
            write(tmp_path / f"source/{folder}/{n}.jpg", PICTURE + f"{folder}{n}".encode())
            write(tmp_path / f"source/{folder}/{n}.xml", voc((label, 1, 1, 9, 9)))

    annotate("may", "dog", range(20))
    first = build_boxes(tmp_path / "source", tmp_path / "a", label_map={"dog": 7})
    annotate("june", "cat", range(15, 35))
    second = Dataset(build_boxes(tmp_path / "source", tmp_path / "b", like=first.data_dir))
    assert (second.class_names, second.metadata["class_ids"]) == (["dog", "cat"], [7, 8])
    assert state(second).items() > state(Dataset(first)).items()
    assert second.sizes == {"train": 28, "validation": 12}
    with pytest.raises(DatasetError, match="gives 'dog' the id 2, but with --like it is 7"):
        label_map = {"dog": 2, "cat": 1}
        build_boxes(tmp_path / "source", tmp_path / "c", like=first.data_dir, label_map=label_map)


def test_changes_name_the_labels_and_images_that_move(pets, data_dir):
    builder = build_folders(pets, data_dir)
    names = {split: sorted(by_name(builder, split)) for split in ("train", "test")}

    def describe(*classes):
        splits = {
            split: Entries.of(Entry(n, None, MissingBlob(n, 0, "")) for n in some)
            for split, some in names.items()
        }
        return changes.describe(Dataset(builder), Catalog("", dict.fromkeys(classes), splits))

    assert describe("ant", "dog") == []
    names["test"].append(moved := names["train"].pop())
    assert describe("ant", "cat", "dog") == [
        "train: 32 records become 31",
        "test: 8 records become 9",
        "new classes (1): cat",
        "labels that change (1): dog from 1 to 2",
        f"images that move from train to test (1): {moved}",
        "--like class_folders/mine keeps those",
    ]


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar"])
def test_identical_files_in_two_splits_or_classes_are_suspect(tmp_path, caplog, packing):
    source = tmp_path / "source"
    ends = {"train/cat/a": "1", "train/cat/a (1)": "1", "test/cat/b": "1", "test/cat/c": "2"}
    for name, end in (ends | {"train/cat/d": "3", "train/dog/d": "3"}).items():
        write(source / f"{name}.jpg", PICTURE + bytes(5000) + end.encode())
    if packing:
        source = shutil.make_archive(source, packing, source)
    assert notes(build_folders(source, tmp_path / "a"), "suspect") == [
        (
            "test/cat/b.jpg",
            "the same file as train/cat/a (1).jpg, which is in train, and this is in test",
        ),
        ("train/dog/d.jpg", "the same file as train/cat/d.jpg, which is of another class"),
    ]
    assert "test/cat/b.jpg" in caplog.text
    cleaned = build_folders(source, tmp_path / "b", exclude=["test/cat/b.jpg", "train/dog/d.jpg"])
    assert not cleaned.info.metadata["notes"].get("suspect")
