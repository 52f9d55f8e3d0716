"""Worker processes, on jobs that are large enough to start them."""

import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from imagenet_ilsvrc_tfds import DatasetError, parallel
from imagenet_ilsvrc_tfds.parallel import memory, progress
from tests.support import BIN, ROOT, build, encode, files, noise, run, write

SCRIPT = """
import sys, tensorflow as tf, tensorflow_datasets as tfds
from imagenet_ilsvrc_tfds import ImagenetIlsvrc
print("began", tf.constant(1).numpy())
config = tfds.download.DownloadConfig(manual_dir=sys.argv[1])
builder = ImagenetIlsvrc(data_dir=sys.argv[2], config="standard", workers=2)
builder.download_and_prepare(download_config=config)
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """One shard's worth of images."""
    folder = tmp_path_factory.mktemp("large")
    pictures = [encode(noise(400, 300, seed), quality=95) for seed in range(7)]
    for number in range(450):
        write(folder / f"train/n01440764/n01440764_{number}.JPEG", pictures[number % 7])
    return folder


@pytest.fixture(scope="module")
def serial(large, tmp_path_factory):
    builder = build(large, tmp_path_factory.mktemp("serial"), "standard", how={"workers": 1})
    assert builder.info.splits["train"].num_shards == 1
    return files(builder.data_dir_root)


def workers_of(driver):
    children = psutil.Process(driver.pid).children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("It never happened.")


@pytest.fixture
def command(large, data_dir):
    return ["build", large, "--config", "standard", "--data-dir", data_dir, "--workers", 2]


@pytest.fixture
def driver(command, data_dir):
    """A build in which the workers have begun to share the one shard."""
    words = list(map(str, [BIN / "imagenet-ilsvrc", *command]))
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        until(lambda: list(data_dir.glob("*/*/*/*/spill/*")))
        yield process


def test_a_script_without_a_guard_runs_once_after_tensorflow(large, serial, tmp_path, data_dir):
    done = run("python", write(tmp_path / "script.py", SCRIPT), large, data_dir)
    assert done.stdout == "began 1\n"
    assert files(data_dir) == serial


def test_a_daemonic_process_builds_on_threads(large, serial, data_dir):
    script = f"""
import multiprocessing
from imagenet_ilsvrc_tfds.cli.main import main
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(main, [["build", "{large}", "--config=standard", "--data-dir={data_dir}"]]))
"""
    assert run("python", "-c", script).stdout.endswith("0\n")
    assert files(data_dir) == serial


def test_a_killed_worker_gives_a_message_and_the_build_resumes(
    cli, driver, command, serial, data_dir
):
    first, _ = workers_of(driver)
    first.kill()
    message = driver.communicate()[1]
    assert driver.returncode == 1
    assert "A worker process was killed" in message
    assert "Traceback" not in message
    cli(*command)
    assert files(data_dir) == serial


def test_a_killed_driver_leaves_no_worker(driver):
    workers = workers_of(driver)
    assert len(workers) == 2
    driver.kill()

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(ended, workers)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_every_process_gives_one_message(driver, number):
    os.killpg(driver.pid, number)
    message = driver.communicate(timeout=60)[1]
    assert driver.returncode == 128 + number
    assert message.endswith("the same command resumes it.\n")
    assert "Traceback" not in message


def test_further_signals_do_not_interrupt_the_clearing_up(driver):
    os.killpg(driver.pid, signal.SIGTERM)
    os.killpg(driver.pid, signal.SIGHUP)
    message = driver.communicate(timeout=60)[1]
    assert driver.returncode in (128 + signal.SIGTERM, 128 + signal.SIGHUP)
    assert message.endswith("the same command resumes it.\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_workers_start(command, number):
    words = list(map(str, [BIN / "imagenet-ilsvrc", *command]))
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        until(lambda: psutil.Process(process.pid).children())
        os.killpg(process.pid, number)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert "Traceback" not in message and "leaked" not in message


def test_a_worker_that_dies_while_it_hands_over_a_large_result():
    def work(number, tick):
        threading.Timer(0.01 * number, os.kill, [os.getpid(), signal.SIGKILL]).start()
        return bytes(100 << 20)

    for delay in 1, 4, 10:
        with (
            parallel.Pool(2) as pool,
            pytest.raises(DatasetError, match="worker process was killed"),
        ):
            pool.run(work, [delay] * 50, parallel.Progress("", 50), seconds=9)


def test_large_images_take_turns_across_processes():
    def hold(_, tick):
        memory.total = lambda: 2 << 30  # Only in the worker.
        with memory.room_for(12_000, 12_000):
            began = time.monotonic()
            time.sleep(0.3)
            return began, time.monotonic(), os.getpid(), "tensorflow_datasets" in sys.modules

    with parallel.Pool(2) as pool:
        held = sorted(pool.run(hold, range(8), parallel.Progress("", 8), seconds=9))
    assert len({pid for _, _, pid, _ in held} - {os.getpid()}) == 2
    assert all(a[1] <= b[0] for a, b in zip(held, held[1:], strict=False))  # noqa: RUF007
    assert not any(with_tfds for *_, with_tfds in held)


@pytest.mark.parametrize(("tasks", "cores"), [(1, 2), (6, 1)])
def test_a_task_is_offered_the_cores_that_no_other_needs(tasks, cores):
    with parallel.Pool(2) as pool:
        offered = pool.run(
            lambda *_: parallel.cores_for_task(), range(tasks), parallel.Progress("", 1), seconds=9
        )
    assert offered[0] == cores


def test_a_log_gets_plain_lines_with_the_rate_and_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_PER_LINE", 0)
    parallel.run(
        lambda units, tick: tick(units), [1500], parallel.Progress("Writing", 3000), threads=1
    )
    line = capsys.readouterr().err.splitlines()[-1]
    assert line.startswith("Writing: 1,500 of 3,000 images, ")
    assert line.endswith(" left")


def test_importing_changes_no_global_and_loads_no_codec():
    script = """
import sys, tensorflow_datasets
from PIL import Image
sys.modules.pop("cv2", None)  # TFDS itself brings it along.
before = Image.MAX_IMAGE_PIXELS, dict(Image.OPEN)
import imagenet_ilsvrc_tfds
assert (Image.MAX_IMAGE_PIXELS, Image.OPEN) == before
print(sorted({"cv2", "pi_heif", "pillow_heif", "tensorflow"} & sys.modules.keys()))
"""
    assert run("python", "-c", script, cwd=ROOT).stdout == "[]\n"
