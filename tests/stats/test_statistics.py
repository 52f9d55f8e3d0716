"""The hook's sums, on the CPU and through nvImageCodec's CPU back end."""

import importlib.resources
import logging
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import stand_ins
from imagenet_ilsvrc_tfds import DatasetError, parallel
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.records import FILE_FORMATS, example
from imagenet_ilsvrc_tfds.stats import devices, gpu, sums
from tests.gpu_pictures import KINDS, add_up
from tests.support import (
    DUMMY,
    ROOT,
    TRAIN,
    TRAIN_LIST,
    build,
    encode,
    files,
    noise,
    notes,
    pixels,
    plain,
    records,
    rgb,
    run,
    write,
)

GOOD = encode(noise(137, 121))
# libjpeg warns of this one. It is too large for our buffers here, so that libjpeg sees it.
CUT_AND_CLOSED = encode(noise(1000, 800))[:50_000] + b"\xff\xd9"


@pytest.fixture(scope="module")
def decoder():
    """With room for few images, so that small inputs take several batches."""
    return stand_ins.on_the_cpu(buffer_bytes=8 * gpu.SLOT_BYTES)


@pytest.fixture
def as_the_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_count_gpus", lambda: 1)
    small = 8 * gpu.SLOT_BYTES
    monkeypatch.setattr(devices, "open_tested", lambda *_: stand_ins.on_the_cpu(1, small))


def exact(values):
    """The number of pixels, the sums of R, G and B, and those of their squares."""
    channels = values.reshape(-1, 3).astype(np.int64)
    return [len(channels), *channels.sum(0).tolist(), *(channels**2).sum(0).tolist()]


def pillows(jpegs):
    return np.sum([exact(pixels(jpeg)) for jpeg in jpegs], 0).tolist()


def flat(sums):
    return [sums.pixels, *sums.values, *sums.squares]


def shard(path, file_format, jpegs):
    examples = ({"bbox": np.ones(4), "image": jpeg, "name": "a"} for jpeg in jpegs)
    FILE_FORMATS[file_format].write(path, map(example.encode, examples))
    return path


def test_means_are_of_images_and_of_train_alone(source, data_dir):
    write(source / TRAIN / "n90000001/n90000001_1.JPEG", plain("black", (1, 1)))
    write(source / TRAIN / "n90000002/n90000002_1.JPEG", plain("white", (3, 1)))
    write(source / TRAIN_LIST, "n90000001/n90000001_1 1\nn90000002/n90000002_1 2\n")
    about = build(source, data_dir).info.metadata
    assert rgb(about["rgb_mean"]) == [127.5] * 3
    assert rgb(about["pixel_mean"]) == [191.25] * 3
    assert rgb(about["pixel_std"]) == pytest.approx([np.std([0, 255, 255, 255])] * 3)


def test_pixel_statistics_equal_numpys(built):
    values = np.concatenate([pixels(e["image"][0]).reshape(-1, 3) for e in records(built)["train"]])
    assert rgb(built.info.metadata["pixel_mean"]) == pytest.approx(values.mean(0), abs=1e-9)
    assert rgb(built.info.metadata["pixel_std"]) == pytest.approx(values.std(0), abs=1e-6)


def test_sums_stay_exact_on_a_large_bright_image():
    values = np.tile(noise(500, 500) | 0xF0, (6, 8, 1))
    assert flat(sums.pixel_sums(values)) == exact(values)


@settings(max_examples=40)
@given(st.lists(st.binary(max_size=300) | st.integers(0, 40_000).map(bytes), max_size=8))
def test_views_show_the_images_that_tensorflow_wrote(tmp_path_factory, images):
    path = tmp_path_factory.mktemp("views") / "shard"
    decoy = b"\x0a\x0e\x0a\x05image\x12\x05\x0a\x03\x0a\x01x"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for image in images:
            record = tf.train.Example()
            for key, value in ("a", decoy), ("image", image), ("image/id", b"1"), ("z", decoy):
                record.features.feature[key].bytes_list.value.append(value)
            writer.write(record.SerializeToString())
    assert [view.tobytes() for view in list(gpu.images_of(path, "tfrecord"))] == images


@pytest.mark.parametrize("lost", [1, 100, len(GOOD) + 65])
def test_a_cut_shard_is_refused(tmp_path, decoder, lost):
    path = shard(tmp_path / "shard", "tfrecord", [GOOD, GOOD])
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(BadFile, match="cut short"):
        decoder.measure(path, "tfrecord", lambda images: None)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_a_shard_gives_pillows_exact_sums(tmp_path, decoder, file_format):
    jpegs, ticks = list(KINDS.values()) * 2, []
    totals = decoder.measure(shard(tmp_path / "s", file_format, jpegs), file_format, ticks.append)
    assert flat(totals) == pillows(jpegs)
    assert (totals.images, totals.cpu_fallbacks, sum(ticks)) == (len(jpegs), 0, len(jpegs))
    assert len(ticks) > 2


def test_what_is_refused_goes_to_the_cpu_and_is_counted(decoder):
    all_zero_as_if_skipped, beyond_the_buffer = plain("black"), plain("red", (1000, 800))
    jpegs = [beyond_the_buffer, GOOD, all_zero_as_if_skipped, GOOD]
    totals = add_up(decoder, jpegs)
    assert (flat(totals), totals.images, totals.cpu_fallbacks) == (pillows(jpegs), 4, 2)


def test_an_image_that_the_decoder_skips_does_not_get_the_last_ones_pixels(monkeypatch):
    decoder = stand_ins.on_the_cpu(buffer_bytes=gpu.SLOT_BYTES)
    add_up(decoder, [plain("white", (200, 200))] * 2)

    class Skipping:
        def decode(self, streams, images, **options):
            return images

    monkeypatch.setattr(decoder, "_decoder", Skipping())
    assert flat(add_up(decoder, [GOOD])) == pillows([GOOD])
    with pytest.raises(devices.GpuUnusable, match="test picture"):
        devices.self_test(decoder)


@pytest.mark.parametrize("bad", [b"\xff\xd8\xff no header", GOOD[:-300], CUT_AND_CLOSED], ids=len)
def test_an_image_that_troubles_the_cpu_too_is_a_bad_file(decoder, bad):
    with pytest.raises(BadFile):
        add_up(decoder, [GOOD, bad, GOOD])
    assert flat(add_up(decoder, [GOOD] * 20)) == pillows([GOOD] * 20)


def test_the_next_batch_is_prepared_while_one_decodes(decoder, monkeypatch):
    library, asked_for_more, overlapped = decoder._decoder, threading.Event(), []

    def jpegs():
        yield from [np.frombuffer(GOOD, np.uint8)] * 12
        asked_for_more.set()

    class Waiting:
        def decode(self, *arguments, **options):
            overlapped.append(asked_for_more.wait(30))
            return library.decode(*arguments, **options)

    monkeypatch.setattr(decoder, "_decoder", Waiting())
    decoder.add_up(jpegs(), lambda images: None)
    assert overlapped == [True, True]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_jpeg_engine_keeps_its_share_after_the_self_test(tmp_path):
    script = f"""
import contextlib, pathlib
from benchmarks import stand_ins
from imagenet_ilsvrc_tfds.stats import devices
decoder, engine_batch = stand_ins.doing_nothing(pathlib.Path({str(tmp_path)!r}))
with contextlib.suppress(devices.GpuUnusable):
    devices.self_test(decoder)
from tests.gpu_pictures import KINDS, add_up
add_up(decoder, [KINDS["grey"]] * 512)
print(engine_batch.value)
"""
    assert 0.65 < int(run("python", "-c", script, cwd=ROOT).stdout) / 512 < 0.75


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_a_build_through_the_gpu_path_has_the_cpus_means(source, tmp_path, as_the_gpu, file_format):
    write(source / TRAIN / "n90000001/n90000001_2.JPEG", plain("black"))
    write(source / TRAIN / "n90000001/n90000001_3.JPEG", plain("red", (1000, 800)))

    def about(device):
        how, shards = {"device": device, "file_format": file_format}, {"num_shards": 3}
        return build(source, tmp_path / device, "standard", how=how, download=shards).info.metadata

    found, expected = about("gpu"), about("cpu")
    for key in "rgb_mean", "pixel_mean", "pixel_std":
        assert found[key] == expected[key]
    assert found["statistics"]["decoder"].startswith("nvImageCodec")
    assert found["statistics"]["cpu_fallbacks"] == 2


def test_a_damaged_image_that_the_gpu_refuses_is_named(source, tmp_path, as_the_gpu):
    write(source / TRAIN / "n90000001/n90000001_2.JPEG", CUT_AND_CLOSED)
    found, expected = (
        build(source, tmp_path / device, test_size=0, how={"device": device})
        for device in ("gpu", "cpu")
    )
    assert [name for name, _ in notes(found, "suspect")] == ["n90000001_2.JPEG"]
    assert found.info.metadata["rgb_mean"] == expected.info.metadata["rgb_mean"]


def test_a_beam_workers_threads_share_one_decoder(monkeypatch, request):
    opened, together = [], threading.Barrier(2)

    def start(device, threads):
        opened.append(device)
        with pytest.raises(threading.BrokenBarrierError):  # No other thread gets this far.
            together.wait(0.2)
        return object()

    monkeypatch.setattr(devices, "_count_gpus", lambda: 4)
    monkeypatch.setattr(devices, "_worker_number", lambda: 6)
    monkeypatch.setattr(devices, "_start", start)
    request.addfinalizer(devices._own_gpu.cache_clear)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: devices.own_gpu(), range(2))
    assert first is second
    assert opened == [2]


def test_each_living_process_has_its_own_seat(tmp_path):
    script = (
        "from imagenet_ilsvrc_tfds.stats import devices; print(devices._worker_number()); input()"
    )
    env = {"TMPDIR": str(tmp_path), "IMAGENET_ILSVRC_WORKER": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def worker():
        return subprocess.Popen([sys.executable, "-uc", script], env=env, cwd=ROOT, **pipes)

    with worker() as first, worker() as second:
        assert {int(first.stdout.readline()), int(second.stdout.readline())} == {0, 1}
        first.kill()
        second.kill()
    with worker() as third:
        assert int(third.communicate(b"\n")[0]) == 0


def test_without_a_gpu_auto_says_why_and_gpu_fails_early(data_dir):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    failed = run(
        "imagenet-ilsvrc",
        "build",
        DUMMY,
        "--data-dir",
        data_dir,
        "--device",
        "gpu",
        status=1,
        env=hidden,
    )
    assert "Cannot use a GPU" in failed.stderr
    assert 'pip install ".[gpu]"' in failed.stderr or "NVIDIA's driver" in failed.stderr
    assert not files(data_dir)
    done = run("imagenet-ilsvrc", "build", DUMMY, "--data-dir", data_dir, env=hidden)
    assert "Statistics: on the CPU, because" in done.stderr


def test_a_gpu_that_tensorflow_has_claimed_gives_a_warning(monkeypatch, caplog):
    monkeypatch.setattr(devices, "_count_gpus", lambda: 1)
    monkeypatch.setattr(
        devices,
        "open_tested",
        lambda device, threads, has_it: devices.check_memory(300 << 20, has_it),
    )
    assert devices.open_gpu("auto", 1, 1e4, "tfrecord") is None
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert "TensorFlow may have claimed it" in record.getMessage()
    with pytest.raises(DatasetError, match="300 MiB free"):
        devices.open_gpu("gpu", 1, 0, "tfrecord")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA compiler")
def test_the_kernel_compiles(tmp_path):
    kernel = importlib.resources.files("imagenet_ilsvrc_tfds.stats") / "sums.cu"
    command = ["nvcc", "--ptx", "--Werror", "all-warnings", kernel, "-o", tmp_path / "sums.ptx"]
    subprocess.run(command, check=True)
    assert ".entry image_sums" in (tmp_path / "sums.ptx").read_text()


@pytest.mark.parametrize(
    ("cores", "file_format", "seconds", "reason"),
    [
        (16, "tfrecord", 4000, None),
        (96, "tfrecord", 4000, "96 cores decode about 30,720 images a second"),
        (32, "array_record", 4000, "at most 7,400"),
        (16, "tfrecord", 20, "less time than starting the GPU"),
    ],
)
def test_auto_picks_the_faster_device(
    as_the_gpu, monkeypatch, caplog, cores, file_format, seconds, reason
):
    monkeypatch.setattr(parallel, "cores", lambda: cores)
    with caplog.at_level(logging.INFO):
        assert (devices.open_gpu("auto", cores, seconds, file_format) is None) == bool(reason)
    assert (reason or "by nvImageCodec") in caplog.text
