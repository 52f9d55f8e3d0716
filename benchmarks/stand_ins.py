"""What takes the GPU's place on a machine that has none."""

import contextlib
import ctypes
import importlib.util
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from imagenet_ilsvrc_tfds.stats import gpu, sums


class HostBuffer:
    stream = 0
    current = contextlib.nullcontext

    def __init__(self, size: int) -> None:
        self.array = np.empty(size, np.uint8)

    def zero(self, size: int) -> None:
        self.array[:size] = 0

    def sums(self, starts: list[int], pixels: list[int]) -> list[list[int]]:
        images = (self.array[at : at + 3 * n] for at, n in zip(starts, pixels, strict=True))
        found = (sums.pixel_sums(image.reshape(1, -1, 3)) for image in images)
        return [[*sums.values, *sums.squares] for sums in found]


class UntouchedBuffer(HostBuffer):
    """Does only the host's part: arrays go to the kernel, and lists come back."""

    def zero(self, size: int) -> None:
        pass

    def sums(self, starts: list[int], pixels: list[int]) -> list[list[int]]:
        layout = np.array([starts, pixels], np.int64)
        return np.outer(layout[1], [128] * 3 + [128 * 128] * 3).tolist()


def on_the_cpu(threads: int = 1, buffer_bytes: int = gpu.BUFFER_BYTES) -> gpu.GpuDecoder:
    """The whole GPU path, on main memory and nvImageCodec's CPU back end."""
    buffers = [HostBuffer(buffer_bytes) for _ in range(2)]
    return gpu.GpuDecoder("the CPU", _cpu_back_end(threads), buffers)


def doing_nothing(folder: Path) -> tuple[gpu.GpuDecoder, ctypes.c_int]:
    """The GPU path down to the decoders of stand_ins.c, and the size of the engine's last batch.

    nvImageCodec loads its plug-ins when it is imported, so this needs a fresh process.
    """
    headers = Path(importlib.util.find_spec("nvidia.nvimgcodec").origin).with_name("include")
    (folder / "cuda_runtime_api.h").write_text("typedef struct CUstream_st* cudaStream_t;\n")
    plugin = folder / "plugins/libstand_ins_ext.so.0"
    plugin.parent.mkdir()
    source = Path(__file__).with_suffix(".c")
    includes = f"-I{headers}", f"-I{folder}"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *includes, source, "-o", plugin], check=True)
    os.environ["NVIMGCODEC_EXTENSIONS_PATH"] = str(plugin.parent)

    buffers = [UntouchedBuffer(gpu.BUFFER_BYTES) for _ in range(2)]
    decoder = gpu.GpuDecoder("nothing", _cpu_back_end(1), buffers)
    return decoder, ctypes.c_int.in_dll(ctypes.CDLL(str(plugin)), "engine_batch")


def _cpu_back_end(threads: int) -> Any:
    from nvidia import nvimgcodec

    kinds = (nvimgcodec.BackendKind.CPU_ONLY,)
    return gpu.open_backends(nvimgcodec.NVIMGCODEC_DEVICE_CPU_ONLY, threads, kinds)
