"""A build that sleeps past its lease can touch nothing of its successor's."""

import os

import pytest

from imagenet_ilsvrc_tfds import DatasetError, export, verify
from imagenet_ilsvrc_tfds.builders import metadata
from imagenet_ilsvrc_tfds.storage import lease, mounts
from imagenet_ilsvrc_tfds.storage.disk import Disk
from tests.support import DUMMY, ROOT, build, files, prepare, read_file, run

ABOUT_TO_PUBLISH = r"^open \S*/content/manifest\.json w"
IN_THE_SWAP = r"^os\.rename \S*/content(/\S*)? \S*/1\.0\.0(/|$)"


@pytest.mark.parametrize(
    ("how", "wake", "least_steps"),
    [
        ("rename", ABOUT_TO_PUBLISH, 50),
        ("rename", "never", 50),
        ("file by file", IN_THE_SWAP, 80),
        ("file by file", "never", 80),
        ("workers", ABOUT_TO_PUBLISH, 6),
    ],
)
def test_a_sleeper_at_every_step(tmp_path, how, wake, least_steps):
    done = run("python", "-m", "tests.engine.sleepers", DUMMY, tmp_path, how, wake, cwd=ROOT)
    assert int(done.stdout) >= least_steps


def test_each_renewal_has_other_content(tmp_path):
    with lease.Lease(str(tmp_path)) as held:
        first = files(tmp_path)
        held.renew()
        assert files(tmp_path).keys() == first.keys() and files(tmp_path) != first


@pytest.mark.parametrize("name", ["*-train.*", "features.json"])
def test_a_file_that_is_changed_before_publishing_is_not_published(data_dir, monkeypatch, name):
    builder, save = build(DUMMY, data_dir), metadata.save_default_config
    before = files(builder.data_dir)

    def tamper(request):
        path = next(data_dir.rglob(f"content/{name}"))
        path.write_bytes(path.read_bytes()[::-1])
        save(request)

    monkeypatch.setattr(metadata, "save_default_config", tamper)
    with pytest.raises(DatasetError, match="Something else has changed"):
        prepare(builder, DUMMY, overwrite=True)
    assert files(builder.data_dir) == before
    monkeypatch.undo()
    assert verify(prepare(builder, DUMMY, overwrite=True)) == []


@pytest.mark.parametrize(
    ("kind", "is_atomic"),
    [("ext4", True), ("nfs4", True), ("fuse", False), ("fuse.s3fs", False), ("", False)],
)
def test_a_folders_rename_is_trusted_only_where_it_is_known(tmp_path, monkeypatch, kind, is_atomic):
    monkeypatch.setitem(mounts._by_device, tmp_path.stat().st_dev, mounts.Mount(kind, False, False))
    assert mounts.renames_folder(f"{tmp_path}/a/b") == is_atomic


@pytest.fixture
def file_by_file(monkeypatch):
    monkeypatch.setattr(mounts, "renames_folder", lambda folder: False)


def test_a_mount_that_loses_a_file_in_silence_keeps_the_old_dataset(
    data_dir, monkeypatch, file_by_file
):
    builder, move = build(DUMMY, data_dir), Disk.move
    before = files(builder.data_dir)

    def losing(store, path, to):
        is_lost = "/content/" in path and to.startswith(f"{builder.data_dir}/") and "-test." in to
        return os.remove(path) if is_lost else move(store, path, to)

    monkeypatch.setattr(Disk, "move", losing)
    with pytest.raises(DatasetError, match=r"lost on their way.*\n.*-test\..*: missing"):
        prepare(builder, DUMMY, overwrite=True, num_shards=2)
    assert files(builder.data_dir) == before


def read_classic(out):
    return [len(read_file(path)) for path in sorted(out.glob("*-of-*"))]


def read_folders(out):
    from PIL import Image

    return [Image.open(path).size for path in sorted(out.glob("*/*/*.[jJ][pP]*"))]


def read_webdataset(out):
    import tarfile

    counts = []
    for path in sorted(out.glob("*.tar")):
        with tarfile.open(path) as tar:
            counts.append(len(tar.getnames()))
    return counts


@pytest.mark.parametrize(
    ("format_name", "options", "read"),
    [
        ("classic", {"num_shards": 2}, read_classic),
        ("webdataset", {"num_shards": 2}, read_webdataset),
        ("folders", {}, read_folders),
    ],
)
def test_a_reader_of_an_export_finds_all_of_it_or_fails(
    built, tmp_path, monkeypatch, file_by_file, format_name, options, read
):
    """It looks after every move, which is what a kill at that moment would leave."""
    out, move, seen = tmp_path / "out", Disk.move, []

    def watched(store, path, to):
        move(store, path, to)
        try:
            seen.append(read(out))
        except Exception:
            seen.append("fails")

    monkeypatch.setattr(Disk, "move", watched)
    monkeypatch.setattr("imagenet_ilsvrc_tfds.storage.swap.REQUESTS_AT_ONCE", 1)
    for _ in range(2):
        export(built, out, format_name, overwrite=True, **options)
    assert seen.count("fails") > 10
    assert all(each in ("fails", [], read(out)) for each in seen)
