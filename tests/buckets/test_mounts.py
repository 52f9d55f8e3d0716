"""The commands on cluster and cloud mounts: stand-ins for them, and s3fs over the tests' MinIO."""

import contextlib
import ctypes.util
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.buckets import hub, servers

if not (os.access("/dev/fuse", os.W_OK) and ctypes.util.find_library("fuse3")):
    pytest.skip("needs /dev/fuse and libfuse 3", allow_module_level=True)

ROOT = Path(__file__).parents[2]
DATASET = "data/imagenet_ilsvrc/standard/1.0.0"
QUICK = [pytest.param(kind, marks=pytest.mark.quick) for kind in ("gcsfuse", "cifs")]


def photos():
    for noise in np.random.default_rng(0).integers(0, 256, (20, 300, 300, 3), np.uint8):
        Image.fromarray(noise).save(out := io.BytesIO(), "JPEG", quality=95)
        yield out.getvalue()


def run(*arguments, kill_at=(), status=0):
    program = ["tests.watched", "SIGKILL", *kill_at] if kill_at else ["imagenet_ilsvrc_tfds"]
    words = list(map(str, [sys.executable, "-m", *program, *arguments]))
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == (-signal.SIGKILL if kill_at else status), done.stdout
    return done.stdout


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@contextlib.contextmanager
def mounted(command, mount):
    mount.mkdir(exist_ok=True)
    with subprocess.Popen(list(map(str, command))) as server:
        while not os.path.ismount(mount):
            assert server.poll() is None
            time.sleep(0.05)
        try:
            yield mount
        finally:
            subprocess.run(["umount", "--lazy", mount], check=True)


def stand_in(kind, folder):
    folder.mkdir(exist_ok=True)
    mount, counts = folder.with_name("mount"), folder.with_name("counts.json")
    return mounted(
        [sys.executable, "-m", "tests.buckets.stand_in_mount", folder, mount, kind, counts], mount
    )


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Parquet files, and their dataset and its export on a disk."""
    folder = tmp_path_factory.mktemp("local")
    hub.write(folder / "source", list(photos()), train=100, files=2, row_group=25)
    run(
        "build",
        folder / "source",
        "--config=standard",
        "--num-shards=3",
        "--data-dir",
        folder / "data",
    )
    run("export", folder / DATASET, folder / "export", "--format=classic", "--num-shards=2")
    return folder


def do_everything(mount, local):
    build = (
        "build",
        local / "source",
        "--config=standard",
        "--data-dir",
        mount / "data",
        "--workers=1",
    )
    run(*build, "--num-shards=2", kill_at=[r"open .*journal/\S*-of-\S* w", 3])
    assert "Resuming: 2 of 4" in run(*build, "--num-shards=2")
    # The second rename into place: of the new folder, or of one of its files.
    run(
        *build,
        "--num-shards=3",
        "--overwrite",
        kill_at=[r"os\.rename \S*(1\.0\.0 |/content\S* \S*/1\.0\.0(/|$))", 2],
    )
    run(*build, "--num-shards=3", "--overwrite")
    assert files(mount / "data") == files(local / "data")
    run("verify", mount / DATASET)
    run("export", mount / DATASET, mount / "export", "--format=flat")
    run(
        "export",
        mount / DATASET,
        mount / "export",
        "--format=classic",
        "--num-shards=2",
        "--overwrite",
    )
    assert files(mount / "export") == files(local / "export")
    run("alias", mount / DATASET)
    run("verify", "imagenet2012", "--data-dir", mount / "data")
    assert not list(mount.rglob("*.unfinished"))


@pytest.mark.parametrize("kind", [*QUICK, "lustre", "nfs", "drive", "full"])
def test_a_data_dir_on_a_stand_in(tmp_path, local, kind):
    with stand_in(kind, tmp_path / "served") as mount:
        assert not os.listdir(mount)
        do_everything(mount, local)
    assert files(tmp_path / "served/export") == files(local / "export")


@pytest.mark.skipif(not shutil.which("s3fs"), reason="needs s3fs")
@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_a_data_dir_on_s3fs(bucket, tmp_path, local):
    options = f"url=http://127.0.0.1:{bucket.server.port},use_path_request_style"
    with mounted(
        ["s3fs", servers.BUCKET, tmp_path / "mount", "-f", "-o", options], tmp_path / "mount"
    ) as mount:
        (mount / "mounted").mkdir()
        do_everything(mount / "mounted", local)


@pytest.mark.quick
def test_a_mount_that_cannot_rename_is_refused_at_the_start(tmp_path, local):
    with stand_in("no renames", tmp_path / "served") as mount:
        printed = run("build", local / "source", "--data-dir", mount / "data", status=1)
    assert "Cannot rename a file in" in printed and "s3://" in printed
    assert "Listing" not in printed
    assert not any((tmp_path / "served").iterdir())


@pytest.mark.parametrize(
    "form", ["tree", "tar", pytest.param("zip", marks=pytest.mark.quick), "Parquet"]
)
def test_a_source_is_read_once(tmp_path, form):
    source, images = tmp_path / "served", list(photos())
    if form == "Parquet":
        hub.write(source, images, train=200, files=2, row_group=25)
    else:
        tree = source if form == "tree" else tmp_path / "tree"
        for number, wnid in enumerate(facts.official_wnids()[:10] * 20):
            (folder := tree / "ILSVRC/Data/CLS-LOC/train" / wnid).mkdir(parents=True, exist_ok=True)
            (folder / f"{wnid}_{number}.JPEG").write_bytes(images[number % 20])
        if form != "tree":
            shutil.make_archive(source / "ILSVRC2017_CLS-LOC", form, tree)
    with stand_in("lustre", source) as mount:
        assert "Reading the source front to back" in run(
            "build", mount, "--data-dir", tmp_path / "data"
        )
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert counts["bytes read"] < 1.15 * sum(map(len, files(source).values()))
    assert counts["open"] <= (200 if form == "tree" else 15)
