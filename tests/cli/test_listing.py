"""`list` and `info`, and how the command ends when it is stopped or cannot write."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import BIN, DUMMY, ROOT, build_folders, files, plain, run, write

SHARD_DONE = r"open .*journal/imagenet\S* w"


def info(cli, *arguments):
    return json.loads(cli("info", *arguments, "--json").out)


def test_list_and_info_say_what_is_built(cli, built):
    where = "--data-dir", built.data_dir_root
    (row,) = json.loads(cli("list", *where, "--json").out)
    assert (
        row == info(cli, "imagenet_ilsvrc/bboxes", *where) == info(cli, f"file://{built.data_dir}")
    )
    assert row["splits"] == {str(name): s.num_examples for name, s in built.info.splits.items()}
    assert row["size"] == sum(map(len, files(built.data_dir).values()))
    assert row["options"] == built.info.metadata["options"]
    assert "imagenet_ilsvrc/bboxes  built" in cli("list", *where).out
    assert row["command"] in cli("info", built.data_dir).out


def test_an_empty_data_dir_lists_nothing(cli, data_dir):
    assert json.loads(cli("list", "--data-dir", data_dir, "--json").out) == []
    assert "Nothing is built" in cli("list", "--data-dir", data_dir).out


@pytest.mark.parametrize(
    "flags",
    [
        "build",
        "build --config standard --resize 32 --file-format array_record --no-stats",
        "build --config bboxes --classes n90000001 n90000002 --seed -3 --num-shards 3",
        "build --no-blacklist --label-order wnid --file-name --name mine",
        "build --max-examples-per-split 2 --name default",
        "folders --name pets --copies 2 --zoom-range 0.2 --horizontal-flip",
    ],
)
def test_the_command_builds_the_same_dataset_again(cli, tmp_path, flags):
    data_dir = tmp_path / "it's $my data"
    command, *options = flags.split()
    source = DUMMY if command == "build" else DUMMY / "ILSVRC/Data/CLS-LOC/train"
    cli(command, source, "--data-dir", data_dir, *options)
    before = files(data_dir)
    (row,) = json.loads(cli("list", "--data-dir", data_dir, "--json").out)
    shutil.rmtree(data_dir)
    cli(*(source if word == "SOURCE" else word for word in shlex.split(row["command"])[1:]))
    assert files(data_dir) == before


def test_sigterm_leaves_an_unfinished_dataset_and_says_how_to_resume(cli, data_dir):
    where = "--data-dir", data_dir
    command = "build", DUMMY, *where, "--num-shards", 4, "--workers", 1
    watched = "python", "-m", "tests.watched", "SIGTERM", SHARD_DONE, 3
    err = run(*watched, *command, status=143, cwd=ROOT).stderr
    assert "Terminated.\nUnfinished work is kept" in err

    for name in ("imagenet_ilsvrc", data_dir / "imagenet_ilsvrc/default/1.0.0.unfinished"):
        assert "is unfinished" in cli("verify", name, *where, status=1).err
    assert " of 12 shards)" in cli("list", *where).out
    row = info(cli, "imagenet_ilsvrc", *where)
    assert (row["state"], row["splits"]["train"]) == ("unfinished", 32)
    assert "Resuming" in cli(*shlex.split(row["command"])[1:]).err
    assert info(cli, "imagenet_ilsvrc", *where)["shards"] == 12


def test_verify_gives_json_whatever_it_finds(cli, built, tmp_path):
    assert json.loads(cli("verify", built.data_dir, "--json").out)["ok"] is True
    copy = shutil.copytree(built.data_dir, tmp_path / "copy")
    (copy / "label.labels.txt").unlink()
    found = json.loads(cli("verify", copy, "--json", status=1).out)
    assert (found["ok"], found["faults"]) == (False, ["label.labels.txt: missing"])
    assert json.loads(cli("verify", tmp_path / "none", "--json", status=1).out)["ok"] is False


def ended(*arguments, **options):
    command = [BIN / "imagenet-ilsvrc", *arguments]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=240, **options)
    return done.returncode, done.stderr


def test_a_closed_pipe_ends_it_quietly(built):
    reader, writer = os.pipe()
    os.close(reader)
    assert ended("info", built.data_dir, stdout=writer) == (141, "")
    os.close(writer)


def test_output_to_a_full_disk_is_an_error(built):
    with open("/dev/full", "w") as full:
        status, err = ended("info", built.data_dir, stdout=full)
    assert status == 1
    assert "No space left on device" in err
    assert all(line.startswith("error: ") for line in err.splitlines())


def test_output_need_not_be_utf_8(tmp_path):
    write(tmp_path / "source/cat/a.jpg", plain("red"))
    folder = build_folders(tmp_path / "source", tmp_path / "猫", test_fraction=0).data_dir
    done = run("imagenet-ilsvrc", "info", folder, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u732b/class_folders" in done.stdout


def test_ctrl_c_during_start_up_is_no_traceback():
    script = f"""
import os, sys, imagenet_ilsvrc_command
sys.addaudithook(lambda event, details: event == "import" and details[0] == "numpy"
                 and os.kill(os.getpid(), {signal.SIGINT:d}))
sys.exit(imagenet_ilsvrc_command.main())
"""
    done = run(sys.executable, "-c", script, "list", status=130, cwd=ROOT)
    assert done.stderr == "Interrupted.\n"
