"""The GPU path. `make test-gpu` runs this on a GPU; otherwise it runs on the CPU back end.

It must run where there is no TensorFlow or TFDS, so it uses neither support.py nor conftest.py.
"""

import functools
import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks import gpu_jobs, stand_ins
from imagenet_ilsvrc_tfds.stats import devices, gpu
from imagenet_ilsvrc_tfds.stats.gpu_process import GpuProcess
from tests.gpu_pictures import KINDS, add_up

gpu_only = pytest.mark.gpu


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=gpu_only)])
def opener(request):
    if request.param == "cuda":
        return functools.partial(devices.open_tested, 0, os.cpu_count())
    return functools.partial(stand_ins.on_the_cpu, buffer_bytes=32 << 20)


@pytest.fixture(scope="module")
def decoder(opener):
    return opener()


@pytest.fixture(scope="module")
def photographs():
    """Real ones where they are at hand, since bias depends on the content."""
    shared = os.environ.get("ILSVRC_TEST_DATA")
    return gpu_jobs.photographs(Path(shared, "data/photos") if shared else None)


def pillow_mean(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB")).mean((0, 1))


def mean(totals):
    return np.array(list(totals.as_metadata("")["rgb_mean"].values()))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_jpeg_is_decoded_into_our_buffer(decoder, kind):
    totals = add_up(decoder, [KINDS[kind]] * 3)
    assert (totals.images, totals.cpu_fallbacks) == (3, 0)
    np.testing.assert_allclose(mean(totals), pillow_mean(KINDS[kind]), atol=1.5)


def test_the_bias_against_the_cpu_is_below_half_a_level(decoder, photographs):
    totals = add_up(decoder, photographs)
    bias = mean(totals) - np.mean(list(map(pillow_mean, photographs)), 0)
    print(f"\n{decoder.name} less Pillow, over {len(photographs)} images: {bias.round(4)}")
    assert np.abs(bias).max() < 0.5
    assert totals.cpu_fallbacks == 0


def test_two_threads_get_the_same_sums_run_after_run(decoder, photographs):
    batches = [photographs[:20], photographs[20:50]]
    alone = [add_up(decoder, batch) for batch in batches]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda batch: add_up(decoder, batch), batches * 4)) == alone * 4


def test_a_build_agrees_with_one_on_the_cpu(opener, decoder, photographs, tmp_path):
    def statistics(device):
        return gpu_jobs.build(photographs, 150, tmp_path, 1, device, shard_images=40).statistics

    found, expected = statistics(GpuProcess(opener)), statistics("cpu")
    assert found["statistics"] == {**expected["statistics"], "decoder": decoder.name}
    for key in "rgb_mean", "pixel_mean", "pixel_std":
        assert found[key] == pytest.approx(expected[key], abs=0.5)


@gpu_only
def test_the_kernel_equals_numpy_run_after_run():
    from imagenet_ilsvrc_tfds.stats import cuda

    counts = [1, 33 * 7, 500 * 375, 5000 * 4000]
    images = [np.random.default_rng(n).integers(0, 256, (n, 3), np.uint8) for n in counts]
    images[-1] |= 0xF0
    wide = [image.astype(np.int64) for image in images]
    expected = [[*image.sum(0).tolist(), *(image**2).sum(0).tolist()] for image in wide]
    *starts, size = np.cumsum([0, *(image.size for image in images)]).tolist()
    buffer = cuda.CudaBuffer(0, size)
    with buffer.current():
        buffer.array.set(np.concatenate(images).ravel())
        for _ in range(20):
            assert buffer.sums(starts, counts) == expected
        buffer.zero(size)
        assert buffer.sums(starts, counts) == [[0] * 6] * 4


@gpu_only
@pytest.mark.parametrize("backend", ["HYBRID_CPU_GPU", "HW_GPU_ONLY"])
def test_a_cut_scan_spoils_no_other_image(photographs, backend):
    from nvidia import nvimgcodec

    from imagenet_ilsvrc_tfds.errors import BadFile
    from imagenet_ilsvrc_tfds.stats import cuda

    decoder = cuda.open_decoder(0, 4, [getattr(nvimgcodec.BackendKind, backend)])
    totals = add_up(decoder, photographs)
    taken = totals.images - totals.cpu_fallbacks
    print(f"\n{backend} alone takes {taken} of {totals.images} images")
    if backend == "HW_GPU_ONLY" and not taken:
        pytest.skip("this GPU has no JPEG engine, or it is not reached")
    assert taken

    good, cut = photographs[:8], photographs[0][: len(photographs[0]) // 2] + b"\xff\xd9"
    expected = add_up(decoder, good)
    try:
        expected.add(add_up(decoder, [cut]))
    except BadFile:
        print(f"{backend} refuses a cut scan")
        assert add_up(decoder, good) == expected
    else:
        print(f"{backend} decodes a cut scan in part")
        assert add_up(decoder, [cut, *good]) == expected


@gpu_only
def test_memory_does_not_grow_over_many_batches(photographs):
    import cupy
    import psutil

    decoder, used = devices.open_tested(0, os.cpu_count()), []
    batch = (photographs * gpu.BATCH_IMAGES)[: gpu.BATCH_IMAGES]
    for _ in range(200):
        add_up(decoder, batch)
        free, total = cupy.cuda.runtime.memGetInfo()
        used.append([total - free, psutil.Process().memory_info().rss])
    growth = np.subtract(used[-1], used[40]) >> 20
    print(f"\nMiB on the GPU and the host: {np.array(used[-1]) >> 20}, grown by {growth}")
    assert growth.max() < 64
