"""The commands on buckets, each in a process that cannot import TensorFlow."""

import contextlib
import io
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image

from tests.buckets import hub, proxy, servers
from tests.buckets.conftest import Place

DUMMY = Path(__file__).parent.parent.parent / "dummy_data"
DATASET = "data/imagenet_ilsvrc/mine/1.0.0"
IMAGES = 1000


def photos(side):
    for noise in np.random.default_rng(0).integers(0, 256, (97, side, side, 3), np.uint8):
        Image.fromarray(noise).save(out := io.BytesIO(), "JPEG", quality=95)
        yield out.getvalue()


def start(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "imagenet_ilsvrc_tfds", *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, status=0):
    try:
        printed, _ = process.communicate(timeout=400)
    finally:
        process.kill()
    assert process.returncode == status, printed
    return printed


def run(*arguments, status=0, **environment):
    return finish(start(*arguments, **environment), status)


def building(place, *flags, source=None, data_dir=None):
    places = source or place / "source", "--data-dir", data_dir or place / "data"
    options = "--config", "standard", "--name", "mine", "--num-shards", 3, "--workers", 2
    return "build", *places, *options, *flags


def comparable(files):
    """Only the source's digest may differ: it covers the times at which its files were written."""
    metadata, manifest = (json.loads(files[f"{name}.json"]) for name in ("metadata", "manifest"))
    assert metadata.pop("source") and metadata["rgb_mean"]
    del manifest["files"]["metadata.json"]
    return files | {"metadata.json": metadata, "manifest.json": manifest}


def check_built(place, local, temporary):
    assert comparable(place.read(DATASET)) == comparable(local.read(DATASET))
    assert place.names("data") == local.names("data")
    assert not (place.server and place.server.unfinished_uploads())
    assert not list(temporary.glob("imagenet-ilsvrc*"))
    stored = b"".join(place.read("data").values())
    assert servers.KEY.encode() not in stored and servers.SECRET.encode() not in stored


def downloads_of_shards(place):
    """GCS is also asked for an object's size by a GET, but without `alt=media`."""
    paths = [unquote(request.path) for request in place.proxy.requests if request.method == "GET"]
    paths = [path for path in paths if "/content/imagenet_ilsvrc-" in path]
    return [path for path in paths if place.root.startswith("s3:") or "alt=media" in path]


def when(place, folder, count, action):
    """Calls `action` while the so-manieth write to a folder of the work is under way."""
    seen = itertools.count(1)

    def fault(request):
        if request.method in ("PUT", "POST") and f"/{folder}/" in request.about:
            return action() if next(seen) == count else None
        return None

    place.proxy.fault = fault


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Parquet files on a disk, and the dataset built from them there."""
    place = Place(str(tmp_path_factory.mktemp("local")))
    hub.write(Path(place / "source"), photos(128), train=IMAGES, files=3, row_group=100)
    run(*building(place))
    return place


@pytest.fixture
def filled(bucket, local):
    bucket.write("source", local.read("source"))
    return bucket


@pytest.mark.quick
def test_parquet_becomes_the_same_dataset(filled, local, temporary):
    run(*building(filled))
    check_built(filled, local, temporary)
    assert not downloads_of_shards(filled)


def test_the_other_commands(filled, local, tmp_path):
    assert f"{IMAGES:,}" in run("check", filled / "source", "--config", "standard")
    filled.write("data", local.read("data"))
    disk = Place(str(tmp_path / "disk"))
    for origin, place in (filled, filled), (local, disk):
        named = "imagenet_ilsvrc/mine", "--data-dir", origin / "data"
        run("report", *named, "-o", place / "out/report.html")
        run("export", *named, place / "out/shards", "--format", "webdataset")
    assert filled.read("out/shards") == disk.read("out/shards") != {}
    assert filled.names("out") == disk.names("out")
    assert b"data:image" in filled.read("out")["report.html"]
    assert "imagenet_ilsvrc/mine" in run("list", "--data-dir", filled / "data")
    assert f"{IMAGES:,}" in run("info", filled / DATASET)

    run("verify", filled / DATASET, "--decode")
    name, data = max(filled.read(DATASET).items(), key=lambda item: len(item[1]))
    filled.write(DATASET, {name: data[:999] + bytes([data[999] ^ 1]) + data[1000:]})
    assert name in run("verify", filled / DATASET, status=1)


@pytest.mark.parametrize("form", ["tree", "tar", "tar.gz", "zip"])
def test_other_sources_with_boxes(bucket, form, tmp_path, temporary):
    disk = Place(str(tmp_path / "disk"))
    name = "source" if form == "tree" else f"source/download.{form}"
    if form == "tree":
        shutil.copytree(DUMMY / "ILSVRC", disk / "source/ILSVRC")
    else:
        shutil.make_archive(
            disk / "source/download", form.replace("tar.gz", "gztar"), DUMMY, "ILSVRC"
        )
    bucket.write("source", disk.read("source"))
    for place in disk, bucket:
        run(*building(place, "--config", "bboxes", source=place / name))
    check_built(bucket, disk, temporary)


def test_between_a_disk_and_a_bucket(filled, local, tmp_path, temporary):
    disk = Place(str(tmp_path / "disk"))
    for source, place in (local, filled), (filled, disk):
        run(*building(place, source=source / "source"))
        check_built(place, local, temporary)


@pytest.mark.parametrize(("folder", "count"), [("content", 1), ("content", 3)])
def test_a_killed_build_resumes_with_an_empty_disk(filled, local, temporary, folder, count):
    with start(*building(filled)) as process:
        when(filled, folder, count, process.kill)
        finish(process, -signal.SIGKILL)
    assert filled.names(DATASET) == []
    shutil.rmtree(temporary)
    temporary.mkdir()
    filled.proxy.reset()
    run(*building(filled))
    check_built(filled, local, temporary)
    assert not any(
        "/spill/" in request.about for request in filled.proxy.requests if request.uploads
    )
    assert filled.proxy.downloaded < 1.2 * sum(map(len, filled.read(DATASET).values())) + 1e6


def test_an_overwrite_killed_in_the_swap_is_undone(filled, local, temporary):
    run(*building(filled, "--num-shards", 4))
    with start(*building(filled, "--overwrite")) as process:
        when(filled, "mine/1.0.0", 2, process.kill)
        finish(process, -signal.SIGKILL)
    run("verify", filled / DATASET, status=1)
    assert "put back as it was" in run(*building(filled, "--overwrite"))
    check_built(filled, local, temporary)


def test_a_built_dataset_is_kept_without_overwrite(filled, local):
    filled.write("data", local.read("data"))
    filled.proxy.reset()
    run(*building(filled, "--no-stats"), status=1)
    assert not any(request.changes for request in filled.proxy.requests)


def test_files_that_are_no_dataset_are_never_deleted(filled):
    filled.write(DATASET, {"thesis": b"mine"})
    assert "thesis" in run(*building(filled, "--overwrite"), status=1)
    assert filled.names("data") == ["imagenet_ilsvrc/mine/1.0.0/thesis"]


def test_a_restart_of_the_server(filled, local, temporary):
    restart = threading.Thread(target=filled.server.restart, args=[3])
    when(filled, "spill", 1, restart.start)
    run(*building(filled))
    restart.join()
    check_built(filled, local, temporary)


def test_one_request_in_twenty_fails(filled, local, temporary):
    filled.proxy.fault = proxy.one_in(20)
    run(*building(filled))
    check_built(filled, local, temporary)
    assert len(filled.proxy.requests) > 100


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_two_dask_workers_and_one_is_killed(filled, local, tmp_path, temporary):
    shape = {"n_workers": 0, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**shape, dashboard_address=None) as cluster, contextlib.ExitStack() as stack:
        address, workers = cluster.scheduler_address, {}
        for scratch in tmp_path / "first", tmp_path / "second":
            scratch.mkdir()
            command = "worker", address, "--nthreads", "1", "--no-nanny", "--no-dashboard"
            workers[scratch] = worker = subprocess.Popen(
                [sys.executable, "-m", "dask", *command], env=os.environ | {"TMPDIR": str(scratch)}
            )
            stack.enter_context(worker)
            stack.callback(worker.kill)
        with Client(address) as client:
            client.wait_for_workers(2)

        def kill_one_at_work():
            busy = [w for scratch, w in workers.items() if any(scratch.glob("imagenet-*/.*"))]
            busy[0].kill()

        when(filled, "content", 2, kill_one_at_work)
        options = (
            f"runner=apache_beam.runners.dask.dask_runner.DaskRunner,dask_client_address={address}"
        )
        run(*building(filled, "--beam-pipeline-options", options))
        assert {worker.poll() for worker in workers.values()} == {None, -signal.SIGKILL}
    check_built(filled, local, temporary)


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_requests_do_not_grow_with_the_images(bucket, tmp_path):
    counts = []
    for images in 2000, 8000:
        folder = hub.write(
            tmp_path / str(images), photos(16), train=images, files=2, row_group=images
        )
        bucket.write("source", Place(str(folder)).read())
        bucket.proxy.reset()
        run(*building(bucket, "--overwrite"))
        counts.append(len(bucket.proxy.requests))
    assert counts[1] < 1.5 * counts[0]


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_scratch_stays_within_what_is_free(bucket, tmp_path, temporary):
    bound, sizes = 6 << 20, []
    folder = hub.write(tmp_path / "hub", photos(256), train=1000, files=2, row_group=25)
    bucket.write("source", Place(str(folder)).read())
    scaled_down = f"""
from imagenet_ilsvrc_tfds.cli.main import main
from imagenet_ilsvrc_tfds import storage
def free_space(folder):
    return {bound} if storage.is_local(folder) else None
storage.free_space = storage.paths.free_space = free_space
raise SystemExit(main())
"""

    def look(request):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(sum(path.stat().st_size for path in temporary.rglob("*")))

    bucket.proxy.fault = look
    arguments = building(bucket, "--num-shards", 20, "--workers", 4)
    subprocess.run([sys.executable, "-c", scaled_down, *map(str, arguments)], check=True)
    assert 1 << 20 < max(sizes) < bound < sum(map(len, bucket.read(DATASET).values())) / 3


@pytest.mark.quick
@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
@pytest.mark.parametrize("fault", ["key", "bucket", "write"])
def test_one_message_before_the_work_starts(filled, fault):
    data_dir = "s3://no-such-bucket/data" if fault == "bucket" else filled / "data"
    key = "hush" if fault == "key" else servers.SECRET
    filled.proxy.fault = lambda request: 403 if fault == "write" and request.changes else None
    printed = run(*building(filled, data_dir=data_dir), status=1, AWS_SECRET_ACCESS_KEY=key)
    (line,) = printed.splitlines()
    assert ("no such bucket" if fault == "bucket" else "access is refused") in line
    assert not any(".parquet" in request.path for request in filled.proxy.requests)


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_ctrl_c_is_answered_while_the_server_is_down(filled):
    def go_down():
        filled.proxy.fault = lambda request: 503
        process.send_signal(signal.SIGINT)

    with start(*building(filled)) as process:
        when(filled, "spill", 1, go_down)
        assert "Clearing up took too long" in finish(process, 130)


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_a_gpu_build_does_not_download_the_shards_again(filled, local, temporary):
    on_the_cpu_back_end = """
from benchmarks import stand_ins
from imagenet_ilsvrc_tfds.cli.main import main
from imagenet_ilsvrc_tfds.stats import devices
from imagenet_ilsvrc_tfds.stats.gpu_process import GpuProcess
devices.open_gpu = lambda *_: GpuProcess(stand_ins.on_the_cpu)
raise SystemExit(main())
"""
    subprocess.run(
        [sys.executable, "-c", on_the_cpu_back_end, *map(str, building(filled))], check=True
    )
    assert not downloads_of_shards(filled)
    found, expected = (
        json.loads(place.read(DATASET)["metadata.json"]) for place in (filled, local)
    )
    assert found["rgb_mean"] == expected["rgb_mean"]
    assert found["statistics"]["decoder"].startswith("nvImageCodec")
    assert not list(temporary.glob("imagenet-ilsvrc*"))
