"""Reading the source front to back gives the bytes that reading by offset gives, and resumes."""

import gzip
import os
import random

import pytest

from imagenet_ilsvrc_tfds import IlsvrcConfig, check, parallel
from imagenet_ilsvrc_tfds.engine import spill
from tests.support import DUMMY, ROOT, TRAIN, build, files, plain, run, tar, write
from tests.support.layouts import LAYOUTS, TREE, lay_out

SHARD_DONE = r"open .*journal/\S*-of-\S* w"


def watched(pattern, count, command, status=-9):
    stop = "SIGKILL", pattern, count
    return run("python", "-m", "tests.watched", *stop, *command, status=status, cwd=ROOT)


@pytest.fixture
def many_chunks(monkeypatch):
    """Every image counts as a second's work, and a few make a run, or a read of the merge."""
    monkeypatch.setattr(parallel, "seconds", lambda images, size, **how: images + 0 * size)
    monkeypatch.setattr(parallel.processes, "WORTH_SECONDS", 1e9)
    monkeypatch.setattr(spill, "_RUN_BYTES", 3000)
    monkeypatch.setattr(spill, "_MERGED_AT_ONCE", 5000)


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
@pytest.mark.parametrize("layout", ["tree", "2012 tars", "Kaggle's zip"])
def test_sequential_reading_gives_the_same_dataset(tmp_path, layout, file_format, many_chunks):
    source = lay_out(tmp_path / "source", LAYOUTS[layout](TREE))
    for order in "shuffled", "sequential":
        how = {"read_order": order, "file_format": file_format}
        build(source, tmp_path / order, "bboxes", how=how, download={"num_shards": 3})
    assert files(tmp_path / "sequential") == files(tmp_path / "shuffled")


def test_a_stream_of_several_chunks_gives_the_same_shards(built, tmp_path, many_chunks):
    source = lay_out(tmp_path / "source", LAYOUTS["tar.gz"](TREE))
    found = build(source, tmp_path / "data", "bboxes", download={"num_shards": 3})
    shards = [
        {n: data for n, data in files(b.data_dir).items() if "-of-" in n} for b in (found, built)
    ]
    assert shards[0] == shards[1]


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


def test_killed_while_spilling_and_again_while_merging(cli, command, tmp_path, data_dir):
    cli(*command, "--data-dir", tmp_path / "clean")
    command += ["--data-dir", data_dir, "--workers", 1]
    watched(r"open .*/spill/\S* w", 3, command)
    watched(SHARD_DONE, 3, command)
    assert "Resuming: 2 of" in cli(*command, "--workers", 2).err
    assert files(data_dir) == files(tmp_path / "clean")


def test_a_resume_after_the_spill_does_not_decompress_the_source(built, tmp_path, data_dir, cli):
    packed = write(tmp_path / "ILSVRC2017_CLS-LOC.tar.gz", gzip.compress(tar(TREE)))
    command = ["build", packed, "--config", "bboxes", "--data-dir", data_dir, "--workers", 1]
    watched(SHARD_DONE, 2, command)
    # Python's `open` gives a mode, and the look at the file's first three bytes does not.
    watched(r"^open \S*CLS-LOC\.tar\.gz r", 1, command, status=0)
    cli("verify", "imagenet_ilsvrc/bboxes", "--data-dir", data_dir)


@pytest.mark.parametrize("folder", ["spill", "journal", "listings"])
@pytest.mark.parametrize("damage", ["flipped", "cut", "empty"])
def test_damaged_work_is_done_again(cli, tmp_path, data_dir, folder, damage):
    packed = write(tmp_path / "ILSVRC2017_CLS-LOC.tar.gz", gzip.compress(tar(TREE)))
    command = ["build", packed, "--num-shards", 3, "--workers", 1, "--data-dir"]
    cli(*command, tmp_path / "clean")
    watched(SHARD_DONE, 3, [*command, data_dir])
    paths, chance = sorted(data_dir.rglob(f"{folder}/*")), random.Random(0)
    assert paths
    for path in paths:
        data = bytearray(path.read_bytes())
        place = chance.randrange(len(data) // 2, len(data))
        data[place] ^= 1 << chance.randrange(8)
        write(path, bytes(data))
        os.truncate(path, {"flipped": len(data), "cut": place, "empty": 0}[damage])
    cli(*command, data_dir)
    assert files(data_dir) == files(tmp_path / "clean")


def test_check_counts_the_spill(tmp_path, data_dir):
    packed = write(tmp_path / "ILSVRC2017_CLS-LOC.tar.gz", gzip.compress(tar(TREE)))
    direct, spilled = (check(s, data_dir=data_dir)["space"]["needed"] for s in (DUMMY, packed))
    assert 1.5 * direct < spilled < 2 * direct  # Train is one shard, beside all the spill.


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
