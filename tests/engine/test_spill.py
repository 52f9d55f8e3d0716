"""Reading the source front to back gives the bytes that gathering gives, and resumes."""

import gzip
import os

import pytest

from imagenet_ilsvrc_tfds import IlsvrcConfig, check, verify
from tests.support import DUMMY, ROOT, TRAIN, TRAIN_LIST, build, files, plain, run, tar, write
from tests.support.layouts import LAYOUTS, TREE, lay_out

PILE_DONE = r"os\.rename .*/piles/"
SHARD_DONE = r"os\.rename .*journal/.*-of-"


def watched(pattern, count, command, status=-9):
    stop = "SIGKILL", pattern, count
    return run("python", "-m", "tests.support.watched", *stop, *command, status=status, cwd=ROOT)


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
@pytest.mark.parametrize("layout", ["tree", "2012 tars", "Kaggle's zip"])
def test_sequential_reading_gives_the_same_dataset(tmp_path, layout, file_format):
    source = lay_out(tmp_path / "source", LAYOUTS[layout](TREE))
    for order in "shuffled", "sequential":
        how = {"read_order": order, "file_format": file_format}
        build(source, tmp_path / order, "bboxes", how=how, download={"num_shards": 3})
    assert files(tmp_path / "sequential") == files(tmp_path / "shuffled")


def test_skipped_images_leave_the_same_gaps(source, tmp_path):
    for path in (source / TRAIN / "n90000002").iterdir():
        write(path, plain("red")[:-100])
    for order in "shuffled", "sequential":
        options = {"how": {"read_order": order}, "download": {"num_shards": 20}}
        build(source, tmp_path / order, on_bad_image="skip", **options)
    assert files(tmp_path / "sequential") == files(tmp_path / "shuffled")


@pytest.fixture(params=["2012 tars", "tar.gz", "copies"])
def command(request, tmp_path):
    if request.param == "copies":
        flags = "--name", "a", "--copies", 3, "--rotation-range", 9
        return ["folders", DUMMY / TRAIN, *flags, "--num-shards", 4]
    source = lay_out(tmp_path / "source", LAYOUTS[request.param](TREE))
    return ["build", source, "--read-order", "sequential", "--num-shards", 4]


def test_killed_while_dealing_and_again_while_gathering(cli, command, tmp_path, data_dir):
    cli(*command, "--data-dir", tmp_path / "clean")
    command += ["--data-dir", data_dir, "--workers", 1]
    watched(PILE_DONE, 4, command)
    dealt = {path: path.stat().st_mtime_ns for path in data_dir.rglob("piles/*")}
    assert len(dealt) == 3
    watched(SHARD_DONE, 1, command)
    assert {path: path.stat().st_mtime_ns for path in dealt} == dealt
    watched(SHARD_DONE, 3, command)
    # Everything is dealt, so a further pile would be one too many.
    assert "Resuming: 2 of" in watched(PILE_DONE, 1, command, status=0).stderr
    assert files(data_dir) == files(tmp_path / "clean")


@pytest.mark.parametrize("place", [0, 9, 500, -30, -1, None])
def test_a_damaged_pile_is_dealt_again(cli, built, data_dir, place):
    command = ["build", DUMMY, "--config", "bboxes", "--num-shards", 3, "--data-dir", data_dir]
    command += ["--read-order", "sequential", "--workers", 1]
    watched(SHARD_DONE, 1, command)
    for pile in data_dir.rglob("piles/*"):
        if place is None:
            os.truncate(pile, 0)
        else:
            data = bytearray(pile.read_bytes())
            data[place] ^= 0x10
            write(pile, bytes(data))
    cli(*command)
    assert files(data_dir) == files(built.data_dir_root)


def test_only_the_damaged_pile_is_dealt_again(source, data_dir):
    for number in range(100, 1100):  # Enough work for several chunks.
        write(source / TRAIN / f"n90000002/n90000002_{number}.JPEG", plain("red"))
    (source / TRAIN_LIST).unlink()
    command = [
        "build",
        source,
        "--data-dir",
        data_dir,
        "--read-order",
        "sequential",
        "--workers",
        1,
    ]
    watched(SHARD_DONE, 1, command)
    piles = sorted(data_dir.rglob("piles/*"), key=lambda pile: pile.stat().st_size)
    assert len(piles) > 6
    os.truncate(piles[-1], 0)
    watched(PILE_DONE, 3, command, status=0)
    assert verify(data_dir / "imagenet_ilsvrc/default") == []


def test_check_counts_the_piles(tmp_path, data_dir):
    packed = write(tmp_path / "ILSVRC2017_CLS-LOC.tar.gz", gzip.compress(tar(TREE)))
    gathered, dealt = (check(s, data_dir=data_dir)["space"]["needed"] for s in (DUMMY, packed))
    assert 1.5 * gathered < dealt < 2 * gathered  # Train is one shard, beside all the piles.


def test_an_original_is_read_once_for_all_its_copies(data_dir):
    flags = "--copies", 5, "--rotation-range", 20, "--test-fraction", 0, "--num-shards", 8
    command = ["folders", DUMMY / TRAIN, "--name", "a", "--data-dir", data_dir, *flags]
    watched(r"^open .*n90000002_1\.JPEG", 1, command)
    watched(r"^open .*n90000002_1\.JPEG", 3, command, status=0)  # One more, to look for twins.


def test_the_space_needed_follows_the_quality(shared, tmp_path, data_dir):
    for number, photo in enumerate((shared / "data/photos/assorted").iterdir()):
        write(tmp_path / f"source/train/n01440764/n01440764_{number}.JPEG", photo.read_bytes())
    options = {"label_order": "wnid", "resize": 160, "quality": 100, "test_size": 0}
    config = IlsvrcConfig(name="a", **options)
    needed = check(tmp_path / "source", config=config, workers=1)["space"]["needed"]
    assert 1 < needed / build(tmp_path / "source", data_dir, **options).info.dataset_size < 1.2
