"""Archives as GNU tar and `zipfile` write them, and folders that cannot be read."""

import contextlib
import gzip
import os
import random
import shutil
import subprocess
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from imagenet_ilsvrc_tfds import DatasetError, parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files import archives, loading, tars
from imagenet_ilsvrc_tfds.files.folders import Source
from tests.support import tar, write

LIMIT = 1 << 24
FILES = {
    "a/short.txt": b"one line\n",
    "a/empty": b"",
    f"a/{'long ' * 30}/猫.txt": b"a line\n" * 1000,
    "b/noise": random.Random(0).randbytes(70_000),
    "b/holes": b"".join(b"%d" % n + bytes(40_000) for n in range(30)),
}


def opened(path, keep=()):
    return archives.open_source(Source(str(path), parallel.Pool(1)), keep)


def contents(folder):
    """Read one by one, and in one pass."""
    blobs = dict(folder.walk())
    found = {path: blob.read(LIMIT) for path, blob in blobs.items()}
    paths = sorted(blobs, key=lambda path: blobs[path].place())
    in_one_pass = loading.loaded([blobs[path] for path in paths], LIMIT)
    assert [blob.read(LIMIT) for blob in in_one_pass] == [found[path] for path in paths]
    return found


def gnu_tar(folder, content, *flags):
    for path, data in content.items():
        dense = write(folder / "dense", data)
        subprocess.run(
            ["cp", "--sparse=always", dense, write(folder / "in" / path, b"")], check=True
        )
    tops = sorted(os.listdir(folder / "in"))
    subprocess.run(["tar", *flags, "-cf", folder / "a.tar", "-C", folder / "in", *tops], check=True)
    return folder / "a.tar"


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize(
    "flags",
    [
        *(f"-b {blocks}" for blocks in (1, 20, 126, 512, 1000, 2048, 16384)),
        "-S",
        "--format=posix",
        *(f"--format=posix -S --sparse-version={version}" for version in ("0.0", "0.1", "1.0")),
    ],
)
def test_what_gnu_tar_writes_is_read(tmp_path, flags, gzipped):
    archive = gnu_tar(tmp_path, FILES, *flags.split())
    if gzipped:
        archive = write(tmp_path / "a.tar.gz", gzip.compress(archive.read_bytes(), 1))
    assert contents(opened(archive, (".txt",))) == FILES


@pytest.mark.parametrize("flag", ["-S", "-z"])
def test_a_tar_within_a_tar_is_read(tmp_path, flag):
    archive = gnu_tar(tmp_path, {"inner.tar": tar(FILES)}, flag)
    assert contents(tars.open_tar(opened(archive).files()["inner.tar"])) == FILES


def test_a_plain_tar_may_be_called_gz(tmp_path):
    assert contents(opened(write(tmp_path / "a.tar.gz", tar(FILES)))) == FILES


def test_a_tar_gz_with_a_changed_byte_is_refused_in_the_listing(tmp_path):
    packed = bytearray(gzip.compress(tar(FILES), 0))
    packed[30_000] ^= 1
    with pytest.raises(DatasetError, match=r"a\.tar\.gz: cut or damaged \(CRC"):
        opened(write(tmp_path / "a.tar.gz", bytes(packed)))


def test_kept_files_need_no_second_pass_and_change_no_stamp(tmp_path):
    archive = write(tmp_path / "a.tar.gz", gzip.compress(tar(FILES)))
    os.utime(archive, (0, 1000.5))
    kept, others = (dict(opened(archive, keep).walk()) for keep in [(".txt",), ()])
    archive.unlink()
    assert kept["a/short.txt"].read(LIMIT) == FILES["a/short.txt"]
    assert kept["a/short.txt"].stamp() == others["a/short.txt"].stamp() == f"9 512 {(1e3).hex()}"


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("limit", [zipfile.ZIP64_LIMIT, 100])
@pytest.mark.parametrize("before", [b"", b"#!/bin/sh\n"])
def test_what_zipfile_writes_is_read(tmp_path, monkeypatch, method, limit, before):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        archive.comment = b"a comment"
        for path, content in FILES.items():
            archive.writestr(path, content)
    file = write(tmp_path / "a.zip", before + (tmp_path / "a.zip").read_bytes())
    assert contents(opened(file)) == FILES


def test_listing_a_zip_takes_little_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(5000):
            archive.writestr(f"ILSVRC/Data/CLS-LOC/train/n01440764/n01440764_{number}.JPEG", b"1")
    tracemalloc.start()
    folder = opened(tmp_path / "a.zip")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(dict(folder.walk())) == 5000
    assert peak < 5000 * 350


@pytest.fixture
def locked():
    """A folder, and a block in which permissions hold even if the tests run as root."""

    @contextlib.contextmanager
    def as_a_user():
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            yield
        finally:
            os.seteuid(user)

    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder, as_a_user
    for inner in folder.iterdir():
        if not inner.is_symlink():
            inner.chmod(0o700)
    shutil.rmtree(folder)


def test_files_that_cannot_be_read_are_listed_with_the_reason(locked):
    folder, as_a_user = locked
    write(folder / "good", b"1").chmod(0o644)
    write(folder / "secret", b"1").chmod(0)
    (folder / "loop").symlink_to("loop")
    (folder / "lost+found").mkdir(0)
    with as_a_user():
        found = dict(opened(folder).walk())
    assert {name: blob.size for name, blob in found.items()} == {"good": 1, "secret": 0, "loop": 0}
    for name, reason in {"secret": "Permission denied", "loop": "levels of symbolic links"}.items():
        with pytest.raises(BadFile, match=f"{name}: cannot be read .*{reason}"):
            found[name].read(LIMIT)


def test_a_folder_that_cannot_be_read_is_not_passed_over(locked):
    folder, as_a_user = locked
    (folder / "cats").mkdir(0)
    with as_a_user(), pytest.raises(DatasetError, match="cats: this folder cannot be read"):
        dict(opened(folder).walk())


def test_links_lead_where_they_do_once_the_tar_is_unpacked(tmp_path):
    top = tmp_path / "in"
    for path in "A/1.jpg", "a/1.jpg", ".store/2.jpg":
        write(top / path, path)
    (top / "b").mkdir()
    os.link(top / "a/1.jpg", top / "b/1.jpg")
    os.link(top / ".store/2.jpg", top / "b/2.jpg")
    links = {"b/3.jpg": "../.store/2.jpg", "c": "a", "b/4.jpg": "../c/1.jpg", "b/5.jpg": "4.jpg"}
    for path, target in links.items():
        (top / path).symlink_to(target)
    found = {p: blob.read(LIMIT) for p, blob in opened(gnu_tar(tmp_path, {})).walk()}
    assert found == {p: blob.read(LIMIT) for p, blob in opened(top).walk()}
    assert (found["b/1.jpg"], found["b/3.jpg"], len(found)) == (b"a/1.jpg", b".store/2.jpg", 8)


def test_a_hard_link_to_a_symbolic_link_starts_from_its_own_folder(tmp_path):
    for folder in "ab":
        write(tmp_path / f"in/{folder}/1", folder)
    (tmp_path / "in/a/2").symlink_to("1")
    os.link(tmp_path / "in/a/2", tmp_path / "in/b/2", follow_symlinks=False)
    expected = {"a/1": b"a", "a/2": b"a", "b/1": b"b", "b/2": b"b"}
    assert contents(opened(gnu_tar(tmp_path, {}))) == expected
