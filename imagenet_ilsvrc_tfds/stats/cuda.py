"""The code that only a GPU can run: its memory, its streams and the kernel in sums.cu."""

import contextlib
import importlib.resources
from collections.abc import Iterator, Sequence
from typing import Any

import cupy
from nvidia import nvimgcodec

from imagenet_ilsvrc_tfds.stats import gpu

# The JPEG engine, then the CUDA cores. Unlisted, a missing nvJPEG would mean quiet CPU decoding.
BACKENDS = nvimgcodec.BackendKind.HW_GPU_ONLY, nvimgcodec.BackendKind.HYBRID_CPU_GPU
_BLOCKS_PER_IMAGE = 16
_THREADS_PER_BLOCK = 256
_KERNEL = cupy.RawKernel(
    importlib.resources.files(__package__).joinpath("sums.cu").read_text(), "image_sums"
)


def open_decoder(device: int, threads: int, kinds: Sequence[Any] = BACKENDS) -> gpu.GpuDecoder:
    name = cupy.cuda.runtime.getDeviceProperties(device)["name"].decode()
    buffers = [CudaBuffer(device, gpu.BUFFER_BYTES) for _ in range(2)]
    with cupy.cuda.Device(device):
        return gpu.GpuDecoder(name, gpu.open_backends(device, threads, kinds), buffers)


class CudaBuffer:
    def __init__(self, device: int, size: int) -> None:
        self._device = device
        with cupy.cuda.Device(device):
            self._stream = cupy.cuda.Stream(non_blocking=True)
        self.stream: int = self._stream.ptr
        with self.current():
            self.array = cupy.empty(size, cupy.uint8)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        with cupy.cuda.Device(self._device), self._stream:
            yield

    def zero(self, size: int) -> None:
        self.array.data.memset_async(0, size, self._stream)
        self._stream.synchronize()  # The JPEG engine does not wait for its stream.

    def sums(self, starts: list[int], pixels: list[int]) -> list[list[int]]:
        # nvImageCodec's threads report an image done before they join their streams to ours.
        cupy.cuda.runtime.deviceSynchronize()
        sums = cupy.zeros((len(starts), 6), cupy.uint64)
        layout = cupy.asarray(starts, cupy.int64), cupy.asarray(pixels, cupy.int64)
        grid = _BLOCKS_PER_IMAGE, len(starts)
        _KERNEL(grid, (_THREADS_PER_BLOCK,), (self.array, *layout, sums))
        return list(sums.get().tolist())
