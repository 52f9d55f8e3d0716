"""Choosing between the GPU and the CPU, and saying why."""

import contextlib
import functools
import importlib.util
import itertools
import logging
import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Literal

import filelock
import numpy as np

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.stats import gpu, sums
from imagenet_ilsvrc_tfds.stats.gpu import GpuDecoder

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "gpu"]
DEVICES = ("auto", "cpu", "gpu")
_MEMORY_NEEDED = 2 << 30
_opening = threading.Lock()
_seats: list[filelock.BaseFileLock] = []


class NoGpu(DatasetError):
    """There is no GPU, or not the packages to use one."""


class GpuUnusable(NoGpu):
    """There is a GPU, and something the user would want to hear of keeps us from it."""


def open_gpu(device: Device, workers: int) -> GpuDecoder | None:
    """A decoder on the first visible GPU, with `workers` threads. None stands for the CPU."""
    if device == "cpu":
        return None
    try:
        _count_gpus()
        decoder = _start(0, workers)
    except NoGpu as reason:
        if device == "gpu":
            raise _cannot(reason) from None
        level = logging.WARNING if isinstance(reason, GpuUnusable) else logging.INFO
        log.log(level, "Statistics: on the CPU, because %s.", reason)
        return None
    log.info("Statistics: by %s.", decoder.name)
    return decoder


def own_gpu() -> GpuDecoder:
    """The one decoder of this Beam worker. A machine's workers are spread over its GPUs."""
    with _opening:
        return _own_gpu()


@functools.cache
def _own_gpu() -> GpuDecoder:
    try:
        gpus = _count_gpus()
        return _start(_seat() % gpus, max(1, parallel.cores() // gpus))
    except NoGpu as reason:
        raise _cannot(reason) from None


@functools.cache
def _seat() -> int:
    """The lowest number that no other process here holds. It is ours until we end."""
    for seat in itertools.count():
        path = Path(tempfile.gettempdir(), f"imagenet-ilsvrc-{os.getuid()}-gpu-{seat}.lock")
        lock = filelock.FileLock(path, thread_local=False)
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            _seats.append(lock)
            break
    return seat


def _cannot(reason: NoGpu) -> DatasetError:
    return DatasetError(f"Cannot use a GPU: {reason}. Or use --device cpu.")


def _count_gpus() -> int:
    install = 'from the checkout, `pip install ".[gpu]"` installs CuPy and nvImageCodec'
    if not all(map(importlib.util.find_spec, ["cupy", "nvidia", "nvidia.nvimgcodec"])):
        raise NoGpu(f"the GPU packages are absent ({install})")
    try:
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount())
    except (ImportError, RuntimeError) as error:
        raise NoGpu(f"CUDA finds no device; it needs NVIDIA's driver ({error})") from None


def _start(device: int, threads: int) -> GpuDecoder:
    import cupy

    try:
        from imagenet_ilsvrc_tfds.stats import cuda

        with cupy.cuda.Device(device):
            check_memory(cupy.cuda.runtime.memGetInfo()[0])
        decoder = cuda.open_decoder(device, threads)
        self_test(decoder)
    except NoGpu:
        raise
    except Exception as error:  # Drivers, compilers and codecs each fail in their own way.
        raise GpuUnusable(f"the GPU decoder did not start ({error!r})") from error
    return decoder


def check_memory(free: int) -> None:
    if free < _MEMORY_NEEDED:
        problem = f"the GPU has {free >> 20} MiB free, of the {_MEMORY_NEEDED >> 20} needed"
        if "tensorflow" in sys.modules:
            problem += "; TensorFlow may have claimed it (`imagenet-ilsvrc build` never imports it)"
        raise GpuUnusable(problem)


def self_test(decoder: GpuDecoder) -> None:
    """Decodes a picture both ways before a decoder is trusted with a dataset.

    It takes a full batch of it: the first call fixes for good how many images the JPEG engine gets.
    """
    ramp = np.add.outer(np.arange(96), np.arange(128)).astype(np.uint8)
    jpeg = codec.encode_jpeg(np.dstack([ramp, ramp // 4, 255 - ramp]), 90)
    found = decoder.add_up([np.frombuffer(jpeg, np.uint8)] * gpu.BATCH_IMAGES, lambda _: None)
    expected = sums.image_sums(jpeg)
    error = np.divide(found.values, found.pixels) - np.divide(expected.values, expected.pixels)
    if found.cpu_fallbacks or np.abs(error).max() > 1:
        raise GpuUnusable(f"{decoder.name} got a test picture wrong; is nvJPEG installed?")
