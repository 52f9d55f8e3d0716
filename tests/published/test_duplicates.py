"""Planted twins, and the list that takes them out of train."""

import json

import pytest

from imagenet_ilsvrc_tfds import ClassFolders, FoldersConfig, find_duplicates
from imagenet_ilsvrc_tfds.parallel import processes
from tests.support import build_folders, by_name, encode, noise, plain, prepare, write


def picture(seed, **options):
    return encode(noise(24, 16, seed), **options)


PICTURES = {
    "train/cat/leak.jpg": picture(1),
    'train/cat/"leak", a.jpg again.jpg': picture(1, progressive=True),  # Other bytes.
    "test/cat/leak.jpg": picture(1),
    "train/cat/both.jpg": picture(2),
    "train/dog/both.jpg": picture(2, comment="saved again"),
    "test/dog/a.jpg": picture(3),
    "test/dog/b.jpg": picture(3),
    "train/dog/near.jpg": picture(3, quality=90),
    "train/dog/wide.jpg": plain("black", (16, 8)),
    "test/dog/tall.jpg": plain("black", (8, 16)),
}
GROUPS = [sorted(list(PICTURES)[start:stop]) for start, stop in [(0, 3), (3, 5), (5, 7)]]


@pytest.fixture
def pets(tmp_path):
    for name, data in PICTURES.items():
        write(tmp_path / "pets" / name, data)
    return tmp_path / "pets"


def groups(found):
    return sorted(sorted(image["name"] for image in group["images"]) for group in found["groups"])


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_twins_are_found_by_their_pixels(pets, data_dir, file_format):
    config = FoldersConfig(name="mine", copies=4, horizontal_flip=True)  # Copies are often alike.
    builder = ClassFolders(data_dir=data_dir, config=config, file_format=file_format)
    found = find_duplicates(prepare(builder, pets, num_shards=2))
    assert (found["images"], groups(found)) == (len(PICTURES), sorted(GROUPS))
    differing = [group["images"] for group in found["groups"] if group["labels_differ"]]
    assert [sorted(image["label"] for image in images) for images in differing] == [["cat", "dog"]]
    assert {(row["split"], row["twin_split"]): row["images"] for row in found["counts"]} == {
        ("test", "test"): 2,
        ("test", "train"): 1,
        ("train", "test"): 2,
        ("train", "train"): 4,
    }


def test_workers_share_one_shard(pets, data_dir, monkeypatch):
    builder = build_folders(pets, data_dir)
    monkeypatch.setattr(processes, "WORTH_SECONDS", 0)
    assert groups(find_duplicates(builder, workers=2)) == sorted(GROUPS)


def test_the_list_takes_the_twins_of_test_out_of_train(cli, pets, tmp_path, data_dir):
    leaks = tmp_path / "leaks.txt"
    printed = cli("duplicates", build_folders(pets, data_dir).data_dir, "-o", leaks).out
    assert "1 of test have a twin in train" in printed
    clean = build_folders(pets, tmp_path / "clean", exclude=leaks)
    assert set(by_name(clean)) == set(list(PICTURES)[2:])
    assert json.loads(cli("duplicates", clean.data_dir, "--json").out)["exclude"] == []


def test_two_datasets_are_compared_by_class_name(pets, tmp_path, data_dir):
    write(tmp_path / "more/train/dog/black.jpg", PICTURES["test/dog/tall.jpg"])
    write(tmp_path / "more/test/dog/x.jpg", PICTURES["train/dog/near.jpg"])
    first, second = build_folders(pets, data_dir), build_folders(tmp_path / "more", tmp_path / "d")
    found = find_duplicates(first, second)
    between = [g for g in found["groups"] if len({i["dataset"] for i in g["images"]}) == 2]
    assert [group["labels_differ"] for group in between] == [False, False]
    assert found["exclude"] == sorted([*list(PICTURES)[:2], "train/dog/near.jpg"])
