"""Choosing between the GPU and the CPU, and saying why."""

import functools
import importlib.util
import logging
import sys
import threading
from collections.abc import Sequence
from typing import Literal

import numpy as np

from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.stats import batched, cpu
from imagenet_ilsvrc_tfds.stats.decoder import Decoder, Jpeg
from imagenet_ilsvrc_tfds.stats.gpu import GpuDecoder
from imagenet_ilsvrc_tfds.stats.sums import ImageSums

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "gpu"]
DEVICES = ("auto", "cpu", "gpu")
_MEMORY_NEEDED = 2 << 30


class NoGpu(DatasetError):
    """There is no GPU, or not the packages to use one."""


class GpuUnusable(NoGpu):
    """There is a GPU, and something the user would want to hear of keeps us from it."""


class _WorkersGpu:
    """Stands for the GPU of whichever Beam worker runs a task. The driver needs none."""

    name = "nvImageCodec on the Beam workers' GPUs"
    batch_images, batch_pixels = batched.BATCH_IMAGES, batched.BATCH_PIXELS
    on_cpu = False

    def sums(self, batch: Sequence[Jpeg]) -> list[ImageSums | None]:
        return _own_gpu().sums(batch)


@functools.cache
def _own_gpu() -> Decoder:
    return open_decoder("gpu")


_opening = threading.Lock()


def own_gpu() -> GpuDecoder:
    """The decoder of this Beam worker."""
    with _opening:
        return GpuDecoder(_own_gpu())


def open_gpu(device: Device, workers: int) -> GpuDecoder | None:
    """None stands for the CPU."""
    decoder = open_decoder(device)
    return None if decoder.on_cpu else GpuDecoder(decoder)


def open_decoder(device: Device, *, on_beam: bool = False) -> Decoder:
    decoder: Decoder = cpu.CpuDecoder()
    if on_beam and device == "gpu":
        return _WorkersGpu()
    if on_beam:
        log.info("Statistics: on the Beam workers' CPUs; if they all have GPUs, use --device gpu.")
        return decoder
    if device == "cpu":
        return decoder
    try:
        decoder = _open_gpu()
    except NoGpu as reason:
        if device == "gpu":
            raise DatasetError(f"Cannot use a GPU: {reason}. Or use --device cpu.") from None
        level = logging.WARNING if isinstance(reason, GpuUnusable) else logging.INFO
        log.log(level, "Statistics: on the CPU, because %s.", reason)
    else:
        log.info("Statistics: by %s.", decoder.name)
    return decoder


def _open_gpu() -> Decoder:
    install = 'from the checkout, `pip install ".[gpu]"` installs CuPy and nvImageCodec'
    if not all(map(importlib.util.find_spec, ["cupy", "nvidia", "nvidia.nvimgcodec"])):
        raise NoGpu(f"the GPU packages are absent ({install})")
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise NoGpu(f"CUDA finds no device; it needs NVIDIA's driver ({error})") from None
    try:
        check_memory(cupy.cuda.runtime.memGetInfo()[0])
        from imagenet_ilsvrc_tfds.stats import cuda

        decoder = batched.BatchedDecoder(cuda.CudaDevice())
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


def self_test(decoder: Decoder) -> None:
    """Decodes one picture both ways before a decoder is trusted with a dataset."""
    ramp = np.add.outer(np.arange(64), np.arange(96)).astype(np.uint8)
    picture = np.dstack([ramp, ramp // 4, 255 - ramp])
    image = Jpeg("self-test", codec.encode_jpeg(picture, 90), 96, 64)
    (found,), expected = decoder.sums([image]), cpu.pixel_sums(codec.decode_jpeg(image.data))
    if found is None or not np.allclose(found.values, expected.values, rtol=0, atol=image.pixels):
        raise GpuUnusable(f"{decoder.name} got a test picture wrong; is nvJPEG installed?")
