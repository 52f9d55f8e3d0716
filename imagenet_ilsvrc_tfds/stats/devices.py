"""Choosing between the GPU and the CPU, and saying why."""

import contextlib
import functools
import importlib.util
import io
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
from PIL import Image

from imagenet_ilsvrc_tfds import parallel
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.stats import gpu, sums
from imagenet_ilsvrc_tfds.stats.gpu import GpuDecoder
from imagenet_ilsvrc_tfds.stats.gpu_process import GpuFailed, GpuProcess

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "gpu"]
_MEMORY_NEEDED = 2 << 30
# Images a second: those that a core decodes, and those that we can hand to a GPU.
_CORE_RATE = 320
_HOST_RATES = {"tfrecord": 17_500, "array_record": 7_400}
_START_SECONDS = 10
_DRIVER_FILES = "/dev/nvidiactl", "/dev/dxg"  # The second is WSL's.
_opening = threading.Lock()
_held_locks: list[filelock.BaseFileLock] = []


class NoGpu(DatasetError):
    """Why the GPU is not used."""


class _NotInstalled(NoGpu):
    """The packages to use a GPU are absent."""


class GpuUnusable(NoGpu):
    """There is a GPU, and something the user would want to hear of keeps us from it."""


def open_gpu(device: Device, workers: int, seconds: float, file_format: str) -> GpuProcess | None:
    """A decoder on the first visible GPU, or None for the CPU. One core would take `seconds`."""
    if device == "cpu":
        return None
    try:
        _count_gpus()
        if device == "auto":
            _require_faster(workers, seconds, file_format)
        decoder = _start(0, workers)
    except NoGpu as reason:
        if device == "gpu":
            raise _cannot(reason) from None
        has_none = isinstance(reason, _NotInstalled) and not any(map(os.path.exists, _DRIVER_FILES))
        level = logging.WARNING if isinstance(reason, GpuUnusable) else logging.INFO
        why = "there is no GPU" if has_none else reason
        log.log(level, "Statistics: on the CPU, because %s.", why)
        return None
    log.info("Statistics: by %s.", decoder.name)
    return decoder


def _require_faster(workers: int, seconds: float, file_format: str) -> None:
    on_cpu, on_gpu = min(workers, parallel.cores()) * _CORE_RATE, _HOST_RATES[file_format]
    if on_cpu >= on_gpu:
        raise NoGpu(
            f"{workers} cores decode about {on_cpu:,} images a second, and one process can feed "
            f"the GPU at most {on_gpu:,}"
        )
    if seconds / workers < _START_SECONDS:
        raise NoGpu("the work takes less time than starting the GPU")


def own_gpu() -> GpuProcess:
    """The one decoder of this Beam worker. A machine's workers are spread over its GPUs."""
    with _opening:
        return _own_gpu()


@functools.cache
def _own_gpu() -> GpuProcess:
    try:
        gpus = _count_gpus()
        return _start(_worker_number() % gpus, max(1, parallel.cores() // gpus))
    except NoGpu as reason:
        raise _cannot(reason) from None


@functools.cache
def _worker_number() -> int:
    """The lowest number that no other process here holds. It is ours until we end."""
    for number in itertools.count():
        path = Path(tempfile.gettempdir(), f"imagenet-ilsvrc-{os.getuid()}-gpu-{number}.lock")
        lock = filelock.FileLock(path, thread_local=False)
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            _held_locks.append(lock)
            break
    return number


def _cannot(reason: NoGpu) -> DatasetError:
    return DatasetError(f"Cannot use a GPU: {reason}. Or use --device cpu.")


def _count_gpus() -> int:
    install = 'from the checkout, `pip install ".[gpu]"` installs CuPy and nvImageCodec'
    if not all(map(importlib.util.find_spec, ["cupy", "nvidia", "nvidia.nvimgcodec"])):
        raise _NotInstalled(f"the GPU packages are absent ({install})")
    try:
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount())
    except (ImportError, RuntimeError) as error:
        raise NoGpu(f"CUDA finds no device; it needs NVIDIA's driver ({error})") from None


def _start(device: int, threads: int) -> GpuProcess:
    has_tensorflow = "tensorflow" in sys.modules
    try:
        return GpuProcess(functools.partial(open_tested, device, threads, has_tensorflow))
    except GpuFailed as failure:
        raise GpuUnusable(f"the GPU decoder did not start: {failure.reason}") from None


def open_tested(device: int, threads: int, has_tensorflow: bool = False) -> GpuDecoder:
    """The decoder itself, once it has passed its self-test. A build runs it in a `GpuProcess`."""
    import cupy

    from imagenet_ilsvrc_tfds.stats import cuda

    with cupy.cuda.Device(device):
        check_memory(cupy.cuda.runtime.memGetInfo()[0], has_tensorflow)
    decoder = cuda.open_decoder(device, threads)
    self_test(decoder)
    return decoder


def check_memory(free: int, has_tensorflow: bool) -> None:
    if free < _MEMORY_NEEDED:
        problem = f"the GPU has {free >> 20} MiB free, of the {_MEMORY_NEEDED >> 20} needed"
        if has_tensorflow:
            problem += "; TensorFlow may have claimed it (`imagenet-ilsvrc build` never imports it)"
        raise GpuUnusable(problem)


def self_test(decoder: GpuDecoder) -> None:
    """Decodes two pictures both ways before a decoder is trusted with a dataset."""
    ramp = np.add.outer(np.arange(96), np.arange(128)).astype(np.uint8)
    pixels = np.dstack([ramp, ramp // 4, 255 - ramp])
    # A full batch: the first call fixes for good how many images the JPEG engine gets.
    if not _decodes_rightly(decoder, [codec.encode_jpeg(pixels, 90)] * gpu.BATCH_IMAGES):
        raise GpuUnusable(f"{decoder.name} got a test picture wrong; is nvJPEG installed?")
    # The library's parser takes every JPEG of three channels for YCbCr.
    Image.fromarray(pixels).save(as_rgb := io.BytesIO(), "JPEG", quality=90, keep_rgb=True)
    decoder.takes_rgb_coded = _decodes_rightly(decoder, [as_rgb.getvalue()] * gpu.BATCH_IMAGES)


def _decodes_rightly(decoder: GpuDecoder, copies: list[bytes]) -> bool:
    found = decoder.add_up([np.frombuffer(jpeg, np.uint8) for jpeg in copies], lambda _: None)
    expected = sums.image_sums(copies[0])
    error = np.divide(found.values, found.pixels) - np.divide(expected.values, expected.pixels)
    return not found.cpu_fallbacks and bool(np.abs(error).max() <= 1)
