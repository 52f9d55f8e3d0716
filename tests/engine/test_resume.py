"""Real processes are killed, interrupted and starved, and the same command carries on."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from imagenet_ilsvrc_tfds import DatasetError, verify
from tests.support import BIN, ROOT, TRAIN, TRAIN_LIST, build, files, plain, run, write

TARGET = "imagenet_ilsvrc/default/1.0.0"
IMAGE = f"{TRAIN}/n90000002/n90000002_1.JPEG"
SHARD_DONE = r"open .*journal/imagenet\S* w"
PUBLISHING = r"os\.rename \S*/content \S*/1\.0\.0$"


@pytest.fixture
def command(source, data_dir):
    return ["build", source, "--data-dir", data_dir, "--num-shards", 4, "--workers", 1]


@pytest.fixture
def clean(source, tmp_path):
    """The files that an undisturbed build of the source makes."""
    return lambda: files(
        build(source, tmp_path / "clean", download={"num_shards": 4}).data_dir_root
    )


def kill_at(pattern, count, command):
    run(
        "python",
        "-m",
        "tests.watched",
        "SIGKILL",
        pattern,
        count,
        *command,
        status=-9,
        cwd=ROOT,
    )


def run_limited(limit, command, status=0):
    return run(shutil.which("prlimit"), limit, BIN / "imagenet-ilsvrc", *command, status=status)


def shard_times(data_dir):
    return {path.name: path.stat().st_mtime_ns for path in data_dir.rglob("*.tfrecord-*[0-9]")}


def kept(before, data_dir):
    return len(before.items() & shard_times(data_dir).items())


@pytest.mark.parametrize(
    ("pattern", "count", "shards_kept"),
    [(SHARD_DONE, 6, 5), (PUBLISHING, 1, 12)],
    ids=["writing", "publishing"],
)
def test_a_killed_build_resumes(cli, command, clean, data_dir, pattern, count, shards_kept):
    kill_at(pattern, count, command)
    assert not (data_dir / TARGET).exists()
    before = shard_times(data_dir)
    assert f"Resuming: {shards_kept} of 12" in cli(*command).err
    assert kept(before, data_dir) == shards_kept
    assert files(data_dir) == clean()


def test_what_a_kill_after_publishing_leaves_is_cleared(cli, command, clean, data_dir):
    kill_at(r"os\.remove .*unfinished/attempt.*/request", 1, command)
    assert verify(data_dir / TARGET) == []
    cli(*command)
    assert files(data_dir) == clean()


def test_a_kill_between_the_renames_of_an_overwrite_loses_nothing(cli, command, clean, data_dir):
    cli(*command)
    kill_at(PUBLISHING, 1, [*command, "--overwrite"])
    assert "the dataset that it replaces is kept" in cli("list", "--data-dir", data_dir).out
    assert " --overwrite" in cli("info", data_dir / TARGET).out
    assert "Resuming: 12 of 12" in cli(*command, "--overwrite").err
    assert files(data_dir) == clean()


def test_giving_up_such_an_overwrite_keeps_the_old_dataset(cli, command, clean, data_dir):
    cli(*command)
    kill_at(PUBLISHING, 1, [*command, "--overwrite"])
    shutil.rmtree(data_dir / f"{TARGET}.unfinished")
    assert "already built" in cli(*command).err
    assert files(data_dir) == clean()


def test_a_link_as_the_version_folder_is_followed(cli, command, data_dir, tmp_path):
    cli(*command)
    elsewhere = shutil.move(data_dir / TARGET, tmp_path / "other disk")
    (data_dir / TARGET).symlink_to(elsewhere)
    cli(*command, "--overwrite", "--num-shards", 2)
    assert (data_dir / TARGET).is_symlink()
    assert len(list(elsewhere.glob("*-train.*"))) == 2


def test_following_our_advice_to_skip_takes_over_the_shards(cli, command, source, data_dir):
    write(source / IMAGE, plain("red")[:-100])
    assert "--on-bad-image skip" in cli(*command, status=1).err
    before = shard_times(data_dir)
    assert "Resuming: 12 of 12" in cli(*command, "--on-bad-image", "skip").err
    assert kept(before, data_dir) == 12
    assert not (data_dir / "imagenet_ilsvrc/default").exists()


def test_shards_of_other_codec_versions_are_not_reused(cli, command, clean, data_dir, tmp_path):
    other = write(tmp_path / "site/simplejpeg-0.1.dist-info/METADATA", "Version: 0.1\n").parents[1]
    path = os.pathsep.join([str(other), str(ROOT)])
    watched = "python", "-m", "tests.watched", "SIGKILL", PUBLISHING, 1
    run(*watched, *command, status=-9, cwd=ROOT, env=os.environ | {"PYTHONPATH": path})
    assert "Resuming" not in cli(*command).err
    assert files(data_dir) == clean()


def test_the_hook_decodes_shards_that_have_no_sums(cli, source, data_dir, tmp_path):
    named = "build", source, "--data-dir", data_dir, "--name", "mine"
    kill_at(PUBLISHING, 1, [*named, "--no-stats"])
    before = shard_times(data_dir)
    cli(*named)
    assert kept(before, data_dir) == 3
    assert files(data_dir) == files(build(source, tmp_path / "clean", seed=42).data_dir_root)


def test_ctrl_c_in_the_middle_of_an_export_keeps_the_old_one(cli, built, tmp_path):
    command = "export", built.data_dir, tmp_path / "out", "--overwrite", "--format"
    cli(*command, "flat")
    before = files(tmp_path)
    stop = "SIGINT", "os.rename .*/content .*/out$", 1
    run("python", "-m", "tests.watched", *stop, *command, "classic", status=130, cwd=ROOT)
    assert files(tmp_path) == before


def test_tfds_build_resumes_too(command, clean, source, data_dir):
    kill_at(SHARD_DONE, 6, command)
    before = shard_times(data_dir)
    flags = "--manual_dir", source, "--data_dir", data_dir, "--num_shards", 4
    run("tfds", "build", "imagenet_ilsvrc_tfds", *flags, cwd=ROOT)
    assert kept(before, data_dir) == 5
    assert files(data_dir) == clean()


def test_ctrl_c_says_where_the_work_is(cli, command, clean, data_dir):
    watched = "python", "-m", "tests.watched", "SIGINT", SHARD_DONE, 3
    message = run(*watched, *command, status=130, cwd=ROOT).stderr
    assert f"kept in {data_dir / TARGET}.unfinished" in message
    assert "Traceback" not in message
    assert "Resuming" in cli(*command).err
    assert files(data_dir) == clean()


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_a_write_that_fails_names_the_shard_and_resumes(
    cli, command, source, data_dir, file_format
):
    write(source / IMAGE, plain("red") + bytes(500_000))
    command += ["--file-format", file_format]
    failed = run_limited("--fsize=400000", command, status=1)
    assert f".{file_format}-0000" in failed.stderr
    assert "File too large" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert not (data_dir / TARGET).exists()
    cli(*command)
    assert verify(data_dir / TARGET, decode=True) == []


def test_mending_one_image_rewrites_one_shard(cli, command, clean, source, data_dir):
    write(source / IMAGE, plain("red")[:-100])
    assert "Unfinished work is kept" in cli(*command, status=1).err
    before = shard_times(data_dir)
    write(source / IMAGE, plain("red"))
    cli(*command)
    assert kept(before, data_dir) == 11
    assert files(data_dir) == clean()


def test_files_of_one_size_and_time_that_change_places_are_read_again(cli, command, clean, source):
    one, other = source / IMAGE, source / TRAIN / "n90000001/n90000001_1.JPEG"
    for path, colour in (one, "red"), (other, "blue"):
        os.utime(write(path, plain(colour).ljust(9000, b"\0")), (0, 1000))
    kill_at(PUBLISHING, 1, command)
    spare = one.rename(source / "spare")
    other.rename(one)
    spare.rename(other)
    cli(*command)
    assert files(command[3]) == clean()


def test_a_shard_that_was_damaged_meanwhile_is_rewritten(cli, command, clean, data_dir):
    kill_at(PUBLISHING, 1, command)
    cut, changed, *_ = sorted(data_dir.rglob("content/*.tfrecord-*"))
    os.truncate(cut, 100)
    write(changed, changed.read_bytes()[::-1])
    assert "Resuming: 10 of 12" in cli(*command).err
    assert files(data_dir) == clean()


def test_work_for_another_plan_is_not_reused(cli, source, data_dir, tmp_path):
    named = "build", source, "--data-dir", data_dir, "--name", "mine"
    kill_at(PUBLISHING, 1, [*named, "--num-shards", 2, "--label-order", "wnid"])
    assert "Resuming" not in cli(*named, "--num-shards", 2).err
    expected = build(source, tmp_path / "clean", seed=42, download={"num_shards": 2})
    assert files(data_dir) == files(expected.data_dir_root)


def test_too_little_space_is_refused_up_front(source, data_dir):
    free = os.statvfs(source).f_bavail * os.statvfs(source).f_frsize
    size = 255 << 20
    os.truncate(source / IMAGE, size)  # Sparse, so it takes no room itself.
    for number in range(100, 110 + free // size):
        (source / TRAIN / f"n90000002/n90000002_{number}.JPEG").symlink_to(source / IMAGE)
    (source / TRAIN_LIST).unlink()
    with pytest.raises(DatasetError, match=r"about [\d,]+ bytes .* needed and [\d,]+ .* free"):
        build(source, data_dir)
    assert not files(data_dir)


def test_128_shards_need_few_open_files(source, data_dir):
    for number in range(100, 300):
        write(source / TRAIN / f"n90000002/n90000002_{number}.JPEG", plain("red"))
    (source / TRAIN_LIST).unlink()
    command = "build", source, "--data-dir", data_dir, "--num-shards", 128, "--workers", 96
    run_limited("--nofile=64", command)
    assert len(list((data_dir / TARGET).glob("*-train.*"))) == 128


@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_a_build_needs_no_network_and_no_tensorflow(command, data_dir, file_format):
    forbidden = r"socket\.(connect|getaddrinfo|gethostbyname|sendto)"
    watched = "python", "-m", "tests.watched", "SIGKILL", forbidden, 1
    run(*watched, *command, "--file-format", file_format, cwd=ROOT)
    assert verify(data_dir / TARGET) == []


def test_the_command_names_the_holder_or_waits_for_it(cli, command, clean, data_dir):
    watched = [sys.executable, "-m", "tests.watched", "SIGSTOP", SHARD_DONE, 2, *command]
    waiting = [BIN / "imagenet-ilsvrc", *command, "--wait", "--overwrite"]
    with subprocess.Popen(list(map(str, watched)), cwd=ROOT) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        holder = f"process {first.pid} on {socket.gethostname()}"
        with subprocess.Popen(list(map(str, waiting)), stderr=subprocess.PIPE, text=True) as second:
            try:
                assert holder in cli(*command, status=1).err
                assert f"Waiting for {holder}" in second.stderr.readline()
            finally:
                first.send_signal(signal.SIGCONT)
            assert "already built" in second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0)
    assert files(data_dir) == clean()


RANK = """
import os, signal, sys, tensorflow_datasets as tfds, imagenet_ilsvrc_tfds
source, data_dir, fuse = sys.argv[1:]
def die_once(event, details):
    if event == "open" and "journal/imagenet" in str(details[0]) and os.path.exists(fuse):
        os.remove(fuse)
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die_once)
print(flush=True)
input()
how = {"download_config": tfds.download.DownloadConfig(manual_dir=source)}
formats = {"file_format": "array_record"}
train = tfds.data_source(
    "imagenet_ilsvrc", split="train", data_dir=data_dir,
    builder_kwargs=formats, download_and_prepare_kwargs=how,
)
print(len(train), train[0]["name"].decode())
"""


@pytest.mark.parametrize("deaths", [0, 1])
def test_eight_ranks_that_start_together(source, data_dir, tmp_path, deaths):
    fuse = write(tmp_path / "fuse", "") if deaths else tmp_path / "none"
    words = list(map(str, [sys.executable, "-c", RANK, source, data_dir, fuse]))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    ranks = [subprocess.Popen(words, text=True, **pipes) for _ in range(8)]
    for rank in ranks:
        rank.stdout.readline()
    for rank in ranks:
        print(file=rank.stdin, flush=True)
    printed = [rank.communicate(timeout=200) for rank in ranks]
    assert sorted(rank.returncode for rank in ranks) == [-9] * deaths + [0] * (8 - deaths), printed
    (result,) = {out for out, _ in printed if out}
    assert result.startswith("32 n9")
    assert any("Waiting for process" in err for _, err in printed)
    assert verify(data_dir / TARGET) == []
    assert os.listdir((data_dir / TARGET).parent) == ["1.0.0"]


def test_check_and_the_build_refuse_a_data_dir_that_cannot_be_made(cli, source, tmp_path):
    flags = source, "--data-dir", write(tmp_path / "file", "") / "data"
    assert "is a file" in cli("build", *flags, status=1).err
    printed = cli("check", *flags, status=1).out
    assert "is a file" in printed and "Ready" not in printed


def test_check_knows_that_other_options_are_built(cli, source, data_dir):
    flags = source, "--data-dir", data_dir, "--name", "a"
    cli("build", *flags)
    cli("check", *flags)
    assert "other options" in cli("check", *flags, "--seed", 1, status=1).out
    cli("check", *flags, "--seed", 1, "--overwrite")
