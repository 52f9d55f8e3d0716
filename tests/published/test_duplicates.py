"""Planted twins, and the list that takes them out of train."""

import json
import math
import re

import pytest

from imagenet_ilsvrc_tfds import ClassFolders, FoldersConfig, find_duplicates
from imagenet_ilsvrc_tfds.parallel import processes
from tests.support import build_folders, by_name, encode, noise, plain, prepare, write
from tests.support.scenes import altered, scene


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


NEAR = {
    "train/cat/a.jpg": scene(1),
    "test/cat/a, small.jpg": altered(scene(1), (80, 60)),
    "train/cat/a, mirrored.jpg": altered(scene(1), (100, 100), mirror=True),
    "train/cat/b.jpg": scene(2),
    "train/dog/b, coarse.jpg": altered(scene(2), quality=20),
    "train/dog/white.jpg": plain("white"),
    "test/dog/white again.jpg": plain("white"),
    "train/dog/large white.jpg": plain("white", (90, 60)),
    "test/dog/black.jpg": plain("black"),
    "test/dog/c.jpg": scene(3),
}


@pytest.fixture
def copies(tmp_path, data_dir):
    for name, data in NEAR.items():
        write(tmp_path / "copies" / name, data)
    return build_folders(tmp_path / "copies", data_dir)


def test_near_copies_are_found_and_blank_pictures_match_only_their_own_pixels(copies):
    found, names = find_duplicates(copies, near=True), list(NEAR)
    assert groups(found) == sorted(map(sorted, [names[:3], names[3:5], names[5:7]]))
    assert found["exclude"] == sorted([names[0], names[2], names[5]])
    assert found["blank"] == 4
    for group in found["groups"]:
        assert len(group["pairs"]) == math.comb(len(group["images"]), 2)
        for pair in group["pairs"]:
            both = [group["images"][index]["name"] for index in pair["images"]]
            assert pair["mirrored"] == (names[2] in both)
            assert (pair["distance"] == 0) if names[5] in both else (0 < pair["distance"] <= 32)


def test_the_command_gives_each_distance(cli, copies):
    printed = cli("duplicates", copies.data_dir, "--near").out
    assert "Groups of near copies among 10 images: 3" in printed
    assert re.search(r"distance \d+, mirrored\)", printed)


@pytest.mark.parametrize("options", [{}, {"crop": "adm", "encoding": "png"}, {"crop": "squash"}])
def test_near_copies_are_found_between_two_datasets(tmp_path, options):
    for seed in range(4):
        write(tmp_path / f"source/class{seed % 2}/{seed}.jpg", scene(seed))
    whole = build_folders(tmp_path / "source", tmp_path / "a", test_fraction=0)
    small = build_folders(
        tmp_path / "source", tmp_path / "b", test_fraction=0, resize=64, **options
    )
    assert groups(find_duplicates(whole, small, near=True)) == [
        [n, n] for n in sorted(by_name(whole))
    ]


def test_a_dataset_of_blank_pictures_has_nothing_to_search(tmp_path, data_dir):
    for colour in "red", "blue":
        write(tmp_path / f"source/{colour}/a.jpg", plain(colour))
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)
    assert find_duplicates(builder, near=True)["groups"] == []
