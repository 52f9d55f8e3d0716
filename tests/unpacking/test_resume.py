"""A real process is killed, and the same command carries on. Nothing of the user's is touched."""

import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError, unpack
from imagenet_ilsvrc_tfds.storage import lease, mounts
from tests.support import ROOT, files, repacking, run, write
from tests.support.repacking import IMAGES
from tests.unpacking.test_trees import FIRST, IN_TREE, PICTURES, content, images

COPYING, LINKING = r"open \S*/content/\S*\.JPEG", r"os\.link "
PUBLISHING = r"os\.rename \S*/content \S*/out$"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def kill_at(pattern, count, source, out):
    command = "unpack", source, out, "--workers", 1
    run("python", "-m", "tests.watched", "SIGKILL", pattern, count, *command, status=-9, cwd=ROOT)


def identities(folder):
    return {p.name: (p.stat().st_ino, p.stat().st_mtime_ns) for p in folder.rglob("*.JPEG")}


@pytest.mark.parametrize(
    ("form", "pattern", "count"),
    [
        (repacking.tars_of_2012, COPYING, 15),
        (repacking.tree, LINKING, 15),
        (repacking.hub_tarballs, PUBLISHING, 1),
    ],
    ids=["copying", "linking", "publishing"],
)
def test_a_killed_run_leaves_no_tree_and_resumes(cli, tmp_path, out, form, pattern, count):
    source, work = form(tmp_path / "source"), tmp_path / "out.unfinished"
    before = files(source)
    kill_at(pattern, count, source, out)
    assert not out.exists()
    done = identities(work)
    assert "Resuming" in cli("unpack", source, out, "--workers", 2).err
    assert len(done.items() & identities(out).items()) >= 12

    unpack(source, tmp_path / "clean")
    assert files(out) == files(tmp_path / "clean")
    assert files(source) == before
    assert not work.exists()


def test_a_run_that_is_killed_just_after_publishing_is_cleared_up(cli, tmp_path, out):
    source = repacking.tree(tmp_path / "source")
    kill_at(r"os\.remove \S*/done/", 1, source, out)
    assert images(out) == PICTURES
    assert "already unpacked" in cli("unpack", source, out).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "source"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    top = tmp_path_factory.mktemp("killed")
    kill_at(PUBLISHING, 1, repacking.tars_of_2012(top / "source"), top / "out")
    return top


@pytest.fixture
def work(killed, tmp_path):
    """All the images of `killed`, unpublished."""
    return shutil.copytree(killed / "out.unfinished", tmp_path / "out.unfinished")


def test_images_that_a_loss_of_power_has_cut_are_written_again(cli, killed, work, out):
    first, second, *_ = work.rglob("*.JPEG")
    first.write_bytes(b"")
    second.unlink()
    assert "Resuming: 22 of 24" in cli("unpack", killed / "source", out).err
    assert images(out) == PICTURES


def test_the_work_on_another_source_is_not_mixed_in(work, tmp_path, out):
    train = [p._replace(jpeg=p.jpeg[::-1]) for p in IMAGES["train"][1::3]]
    source = repacking.tree(tmp_path / "other", IMAGES | {"train": train})
    unpack(source, out)
    unpack(source, tmp_path / "clean")
    assert files(out) == files(tmp_path / "clean")
    assert len(list((out / "train").iterdir())) == 1


def test_the_same_command_again_changes_nothing(cli, tmp_path, out):
    source = repacking.tree(tmp_path / "source")
    cli("unpack", source, out)
    before = files(out)
    assert "already unpacked" in cli("unpack", source, out).err
    assert "other options" in cli("unpack", source, out, "--copy", status=1).err
    (out / FIRST).unlink()
    assert FIRST in cli("unpack", source, out, status=1).err
    (source / IN_TREE / FIRST).unlink()
    assert "the source has changed" in cli("unpack", source, out, status=1).err
    assert files(out).keys() == before.keys() - {FIRST}


def test_the_tree_may_lie_in_the_source(cli, tmp_path):
    source = repacking.unpacked_into(lambda stem: ".")(tmp_path / "source")
    cli("unpack", source, source / "tree")
    assert "already unpacked" in cli("unpack", source, source / "tree").err
    assert images(source / "tree") == PICTURES


@pytest.mark.parametrize("mine", ["out/notes.txt", "out.unfinished/notes.txt", "out"])
def test_a_file_of_the_users_is_left_alone(tmp_path, out, mine):
    write(tmp_path / mine, "mine")
    with pytest.raises(DatasetError, match=r"not empty|in the way|is a file"):
        unpack(repacking.tree(tmp_path / "source"), out)
    assert (tmp_path / mine).read_text() == "mine"


def test_a_second_process_is_turned_away(tmp_path, out):
    with lease.Lease(f"{out}.unfinished"), pytest.raises(lease.Busy):
        unpack(repacking.tree(tmp_path / "source"), out)


def test_an_empty_folder_is_filled_where_folders_cannot_be_renamed(tmp_path, out, monkeypatch):
    source = repacking.tree(tmp_path / "source")
    unpack(source, tmp_path / "clean")
    out.mkdir()
    monkeypatch.setattr(mounts, "renames_folder", lambda folder: False)
    unpack(source, out)
    assert content(out) == content(tmp_path / "clean")
