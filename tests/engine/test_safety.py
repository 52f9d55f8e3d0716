"""Nothing of the user's is deleted or replaced unasked, and what is read is what was listed."""

import errno
import json
import os
import shlex
import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError, ImagenetIlsvrc
from imagenet_ilsvrc_tfds.builders import flow
from imagenet_ilsvrc_tfds.storage import staging
from tests.support import DUMMY, ROOT, TRAIN, build, files, plain, prepare, repacking, run, write
from tests.support.repacking import HUB

TARGET = "imagenet_ilsvrc/default/1.0.0"


@pytest.mark.parametrize("name", ["chapters/one.tex", "metadata.json", "train-00000-of-00001"])
def test_a_users_folder_behind_a_link_is_left_alone(cli, tmp_path, data_dir, name):
    thesis = write(tmp_path / "thesis" / name, "mine").parents[name.count("/")]
    (data_dir / TARGET).parent.mkdir(parents=True)
    (data_dir / TARGET).symlink_to(thesis)
    for flags in [], ["--overwrite"]:
        message = cli("build", DUMMY, "--data-dir", data_dir, *flags, status=1).err
        assert name in message and "--overwrite" not in message
    assert files(tmp_path) == {f"thesis/{name}": b"mine"}


@pytest.mark.parametrize("names", ["metadata.json manifest.json .DS_Store", "imagenet_mean.json"])
def test_names_that_other_tools_use_too_show_no_dataset(cli, data_dir, names):
    for name in names.split():
        write(data_dir / TARGET / name, "mine")
    assert "no part of" in cli("build", DUMMY, "--data-dir", data_dir, "--overwrite", status=1).err
    assert list(files(data_dir).values()) == [b"mine"] * len(names.split())


def test_a_link_to_another_disk_for_the_spill_loses_nothing_there(
    tmp_path, data_dir, after_listing
):
    mine = write(tmp_path / "scratch/chapters/one.tex", "mine")
    work = data_dir / f"{TARGET}.unfinished"
    after_listing(lambda: (next(work.glob("attempt-*")) / "spill").symlink_to(mine.parents[1]))
    build(DUMMY, data_dir, how={"read_order": "sequential"})
    assert files(tmp_path / "scratch") == {"chapters/one.tex": b"mine"}


def test_a_users_file_in_a_dataset_stops_either_overwrite(cli, data_dir):
    build(DUMMY, data_dir)
    write(data_dir / TARGET / "notes.txt", "mine")
    before = files(data_dir)
    assert "notes.txt" in cli("build", DUMMY, "--data-dir", data_dir, "--overwrite", status=1).err
    flags = "--imports", "imagenet_ilsvrc_tfds", "--manual_dir", DUMMY, "--data_dir", data_dir
    assert (
        "notes.txt"
        in run("tfds", "build", "imagenet_ilsvrc", *flags, "--overwrite", status=1).stderr
    )
    assert files(data_dir) == before


@pytest.mark.parametrize(
    "name",
    ["unfinished/content/a.tex", "unfinished/a.tex", "unfinished/swap.json", "before-overwrite/a"],
)
def test_folders_with_our_names_that_we_did_not_make(cli, data_dir, name):
    build(DUMMY, data_dir)
    write(data_dir / f"{TARGET}.{name}", "mine")
    before = files(data_dir)
    assert "in the way" in cli("build", DUMMY, "--data-dir", data_dir, "--overwrite", status=1).err
    cli("build", DUMMY, "--data-dir", data_dir)
    assert files(data_dir) == before


@pytest.mark.parametrize("source", [TARGET, os.path.dirname(TARGET)])
def test_tfds_build_does_not_delete_its_own_source(data_dir, source):
    build(DUMMY, data_dir)
    before = files(data_dir)
    flags = "--imports", "imagenet_ilsvrc_tfds", "--data_dir", data_dir, "--overwrite"
    done = run(
        "tfds", "build", "imagenet_ilsvrc", *flags, "--manual_dir", data_dir / source, status=1
    )
    assert "is the source itself" in done.stderr
    assert files(data_dir) == before


def test_an_output_file_replaces_no_shard_link_or_pipe(cli, data_dir, tmp_path):
    build(DUMMY, data_dir)
    before, folder = files(data_dir), data_dir / TARGET
    (tmp_path / "link").symlink_to(next(folder.glob("*train*")))
    for command in "report", "duplicates":
        assert "a file of a dataset" in cli(command, folder, "-o", tmp_path / "link", status=1).err
    assert files(data_dir) == before
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "not a regular file" in cli("report", folder, "-o", pipe, status=1).err
    assert pipe.is_fifo()


def test_an_export_keeps_its_folders_mode_and_a_strangers_journal(cli, data_dir, tmp_path):
    build(DUMMY, data_dir)
    (tmp_path / "private").mkdir(0o700)
    cli("export", data_dir / TARGET, tmp_path / "private", "--format", "flat")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o700
    theirs = [write(tmp_path / f"out.unfinished/{n}", "{}") for n in ("journal/a", "request.json")]
    done = cli("export", data_dir / TARGET, tmp_path / "out", "--format", "flat", status=1)
    assert "in the way" in done.err and all(path.exists() for path in theirs)


def test_a_data_dir_need_not_be_utf8(tmp_path):
    data_dir = tmp_path / os.fsdecode(b"caf\xe9")
    run("imagenet-ilsvrc", "build", DUMMY, "--data-dir", data_dir)
    assert (data_dir / TARGET / "manifest.json").exists()


def test_the_command_that_info_gives_replaces_what_must_go(cli, data_dir):
    build(DUMMY, data_dir)
    before, folder = files(data_dir), data_dir / TARGET
    next(folder.glob("*train*")).unlink()
    command = json.loads(cli("info", folder, "--json", status=1).out)["command"]
    cli(*(DUMMY if word == "SOURCE" else word for word in shlex.split(command)[1:]))
    assert files(data_dir) == before
    options = json.loads((folder / "metadata.json").read_text())["options"]
    write(attempt := data_dir / f"{TARGET}.unfinished/attempt-{0:012}/.imagenet-ilsvrc", [])
    write(attempt.with_name("request.json"), {"options": options})
    found = json.loads(cli("info", f"{folder}.unfinished", "--json").out)
    assert found["state"] == "unfinished" and "--overwrite" in found["command"]


def test_a_users_folder_does_not_take_the_place_of_an_absent_dataset(cli, data_dir):
    write(data_dir / f"{TARGET}.before-overwrite/a", "mine")
    before = files(data_dir)
    assert "in the way" in cli("build", DUMMY, "--data-dir", data_dir, status=1).err
    assert files(data_dir) == before


@pytest.fixture
def after_listing(monkeypatch):
    """Runs a function between the listing and the first read."""

    def arrange(action):
        review = flow.review
        monkeypatch.setattr(flow, "review", lambda *given: (action(), review(*given)))

    return arrange


@pytest.mark.parametrize("folder", [TARGET, f"{TARGET}.unfinished"])
def test_a_file_that_arrives_during_the_build_stays(data_dir, after_listing, folder):
    after_listing(lambda: write(data_dir / folder / "notes.txt", "mine"))
    if folder == TARGET:
        with pytest.raises(DatasetError, match=r"notes\.txt"):
            build(DUMMY, data_dir)
    else:
        build(DUMMY, data_dir)
    assert (data_dir / folder / "notes.txt").read_text() == "mine"


def test_a_dataset_that_appears_just_before_the_claim_is_kept(tmp_path, data_dir, monkeypatch):
    theirs, staged = build(DUMMY, tmp_path / "theirs", download={"num_shards": 2}), staging.staged

    def late(*arguments, **options):
        shutil.copytree(theirs.data_dir, data_dir / TARGET)
        return staged(*arguments, **options)

    monkeypatch.setattr(staging, "staged", late)
    prepare(ImagenetIlsvrc(data_dir=data_dir), DUMMY)
    assert files(data_dir / TARGET) == files(theirs.data_dir)


def swap(first, second):
    aside = first.with_name("aside")
    first.rename(aside)
    second.rename(first)
    aside.rename(second)


@pytest.mark.parametrize("read_order", ["shuffled", "sequential"])
@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        (repacking.hub, f"{HUB}/train-0000[12]*"),
        (repacking.arrow_cache, "**/*train-0000[12]*"),
        (repacking.webdataset, "*train-000[12].tar"),
        (repacking.hub_tarballs, "data/*_[12].tar.gz"),
        (repacking.classic, "train/train-0000[12]*"),
        (repacking.tree, "**/n01751748_[12].JPEG"),
    ],
)
def test_files_swapped_after_the_listing(
    tmp_path, data_dir, after_listing, form, pattern, read_order
):
    # All images have one size, and all files one time, so only their identity differs.
    images = {
        s: [p._replace(jpeg=p.jpeg.ljust(20_000)) for p in some]
        for s, some in repacking.IMAGES.items()
    }
    first, second = form(tmp_path / "source", images).glob(pattern)
    for path in first, second:
        os.utime(path, (0, 1000))
    after_listing(lambda: swap(first, second))
    with pytest.raises(DatasetError, match=f"({first.name}|{second.name}): changed or replaced"):
        build(tmp_path / "source", data_dir, how={"read_order": read_order})
    assert not (data_dir / TARGET).exists()


@pytest.mark.parametrize("read_order", ["shuffled", "sequential"])
def test_a_failed_read_names_the_source_file(source, data_dir, after_listing, read_order):
    image = write(source / TRAIN / "n90000002/n90000002_1.JPEG", plain("red"))
    after_listing(lambda: (image.unlink(), image.symlink_to("/proc/self/mem")))  # It gives EIO.
    with pytest.raises(OSError) as caught:
        build(source, data_dir, how={"read_order": read_order})
    assert (caught.value.errno, caught.value.filename) == (errno.EIO, str(image))


def killed_before_publishing(*command, **options):
    stop = "SIGKILL", r"open .*content/features\.json w", 1
    run(
        "python",
        "-m",
        "tests.watched",
        *stop,
        *command,
        status=-9,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        **options,
    )


@pytest.mark.parametrize("inner", [".", "content", "journal", "spill", "listings/more"])
def test_a_users_file_in_the_work_folder_is_not_deleted(cli, data_dir, inner):
    command = "build", DUMMY, "--data-dir", data_dir
    killed_before_publishing(*command)
    mine = write(next(data_dir.rglob("attempt-*")) / inner / "my-notes-1.txt", "mine")
    assert "my-notes-1.txt" in cli(*command, status=1).err
    mine.unlink()
    assert "Resuming: 3 of 3" in cli(*command).err


def test_check_sees_a_folder_that_is_in_the_way(cli, data_dir):
    write(data_dir / f"{TARGET}.before-overwrite/a", "mine")
    assert "in the way" in cli("check", DUMMY, "--data-dir", data_dir, status=1).out


@pytest.mark.parametrize("value", [None, 7, "text", [1], {"a": None, "max_shard_size": "big"}])
def test_an_edited_request_is_still_listed(cli, data_dir, value):
    keys = "options", "file_format", "source", "sharding", "settings", "splits", "shards"
    write(mark := data_dir / f"{TARGET}.unfinished/attempt-{0:012}/.imagenet-ilsvrc", [])
    for request in value, dict.fromkeys(keys, value):
        write(mark.with_name("request.json"), json.dumps(request))
        for command in ["list"], ["list", "--json"], ["info", "imagenet_ilsvrc"]:
            assert "unfinished" in cli(*command, "--data-dir", data_dir).out


def test_the_command_that_resumes_keeps_its_flags_and_works_anywhere(cli, tmp_path, data_dir):
    shutil.copytree(DUMMY / TRAIN, tmp_path / "pets")
    write(tmp_path / "held.txt", "n90000001/n90000001_1.JPEG\n")
    write(tmp_path / "leaks.txt", "n90000002_1.JPEG\n")
    flags = (
        "--split test=held.txt --exclude leaks.txt --workers 1 --read-order sequential --device cpu"
    )
    killed_before_publishing(
        "folders", "pets", "--name", "a", "--data-dir", "data", *flags.split(), cwd=tmp_path
    )
    found = json.loads(cli("info", "class_folders/a", "--data-dir", data_dir, "--json").out)
    assert "--workers 1 --device cpu --read-order sequential" in found["command"]
    assert "Resuming: 2 of 2" in cli(*shlex.split(found["command"])[1:]).err
