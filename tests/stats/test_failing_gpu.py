"""A GPU that fails, crashes or hangs. nvImageCodec's CPU back end stands in, in a real process."""

import ctypes
import io
import itertools
import time

import numpy as np
import pytest
from PIL import Image

from benchmarks import stand_ins
from imagenet_ilsvrc_tfds import DatasetError
from imagenet_ilsvrc_tfds.stats import devices, gpu, gpu_process, sums
from tests.gpu_pictures import add_up
from tests.support import DUMMY, build, noise


def raising(message):
    """An inner function travels to the decoder's process without this module."""

    def fault():
        raise RuntimeError(message)

    return fault


FAULTS = {
    "cudaErrorIllegalAddress": raising("cudaErrorIllegalAddress"),
    "crashed (Segmentation fault)": lambda: ctypes.string_at(0),
    "did not answer within 4 seconds": lambda: time.sleep(600),
}


@pytest.fixture
def as_the_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_count_gpus", lambda: 1)
    monkeypatch.setattr(devices, "_require_faster", lambda *_: None)
    monkeypatch.setattr(gpu_process, "SECONDS_PER_BATCH", 4)
    return lambda opener: monkeypatch.setattr(devices, "open_tested", opener)


def failing_at_its_third_shard(fault):
    def opener(*_):
        decoder, calls = stand_ins.on_the_cpu(1, 8 * gpu.SLOT_BYTES), itertools.count(1)
        measure = decoder.measure
        decoder.measure = lambda *given: measure(*given) if next(calls) < 3 else fault()
        return decoder

    return opener


@pytest.mark.parametrize("reason", FAULTS)
def test_under_auto_the_cpu_does_the_rest(tmp_path, as_the_gpu, reason):
    as_the_gpu(failing_at_its_third_shard(FAULTS[reason]))
    found, expected = (
        build(
            DUMMY, tmp_path / device, how={"device": device}, download={"num_shards": 8}
        ).info.metadata
        for device in ("auto", "cpu")
    )
    assert (found["rgb_mean"], found["pixel_std"]) == (expected["rgb_mean"], expected["pixel_std"])
    about = found["statistics"]
    assert about["decoder"].startswith("nvImageCodec") and about["decoder"].endswith(
        sums.CPU_DECODER
    )
    assert reason in about["gpu_failure"]
    assert 24 <= about["cpu_fallbacks"] < 32


def test_a_gpu_that_was_demanded_ends_the_build(data_dir, as_the_gpu):
    as_the_gpu(failing_at_its_third_shard(raising("cudaErrorIllegalAddress")))
    with pytest.raises(DatasetError, match=r"IllegalAddress.*--device auto"):
        build(DUMMY, data_dir, how={"device": "gpu"}, download={"num_shards": 8})


@pytest.mark.parametrize("reason", FAULTS)
def test_auto_survives_any_end_of_the_self_test(as_the_gpu, monkeypatch, caplog, reason):
    fault = FAULTS[reason]
    as_the_gpu(lambda *_: fault())
    if "answer" in reason:
        monkeypatch.setattr(gpu_process, "SECONDS_TO_START", 4)
    assert devices.open_gpu("auto", 1, 1e4, "tfrecord") is None
    assert reason in caplog.text


def test_rgb_coded_jpegs_go_to_the_cpu_if_the_decoder_gets_them_wrong(monkeypatch):
    decoder = stand_ins.on_the_cpu(1, 8 * gpu.SLOT_BYTES)
    devices.self_test(decoder)
    assert decoder.takes_rgb_coded
    parse = decoder._parse

    def as_ycbcr(jpeg):
        """Adobe's marker ends in a byte that says how the channels are coded."""
        data = bytearray(jpeg)
        if (at := data.find(b"Adobe")) > 0:
            data[at + 11] = 1
        return parse(bytes(data))

    monkeypatch.setattr(decoder, "_parse", as_ycbcr)
    devices.self_test(decoder)
    Image.fromarray(noise(40, 30)).save(coded := io.BytesIO(), "JPEG", keep_rgb=True)
    totals = add_up(decoder, [coded.getvalue()])
    assert totals.cpu_fallbacks == 1
    assert totals.values == np.asarray(Image.open(coded)).sum((0, 1)).tolist()
