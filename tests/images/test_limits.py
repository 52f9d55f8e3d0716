"""Input past a limit is refused by name, and large images take turns."""

import os
import struct
import threading

import pytest
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError
from imagenet_ilsvrc_tfds.parallel import memory
from tests.support import BOXES, TRAIN, build, build_boxes, by_name, encode, plain, rgb, write

IMAGE = f"{TRAIN}/n90000002/n90000002_1.JPEG"


def claiming(width, height):
    """A small file whose header claims this size."""
    size = struct.Struct(">BHH").pack
    return plain("red", (40, 30)).replace(size(8, 30, 40), size(8, height, width), 1)


def test_an_image_above_256_mib(source, data_dir):
    os.truncate(source / IMAGE, (256 << 20) + 1)
    with pytest.raises(DatasetError, match=r"n90000002_1\.JPEG: .* above the limit of 256 MiB"):
        build(source, data_dir)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("options", [{}, {"resize": 100}])
@pytest.mark.parametrize("kind", ["JPEG", "PPM"])
def test_an_image_above_256_megapixels(source, data_dir, kind, options):
    write(source / IMAGE, claiming(16_001, 16_000) if kind == "JPEG" else b"P6 16001 16000 255 ")
    with pytest.raises(DatasetError, match=r"n90000002_1\.JPEG: .* limit of 256 megapixels"):
        build(source, data_dir, **options)


def test_an_image_too_large_for_tensorflow(source, data_dir):
    write(source / IMAGE, claiming(14_000, 14_000))
    with pytest.raises(DatasetError, match="more than TensorFlow decodes; use `resize`"):
        build(source, data_dir)


def test_a_box_file_above_64_mib(source, data_dir):
    os.truncate(source / BOXES / "train/n90000002/n90000002_1.xml", (64 << 20) + 1)
    with pytest.raises(DatasetError, match=r"n90000002_1\.xml: .* above the limit of 64 MiB"):
        build(source, data_dir, "bboxes")


@pytest.mark.parametrize(("start", "mebibytes"), [('{"shapes": [', 64), ('{"images": [', 1024)])
def test_json_above_its_limit(tmp_path, data_dir, start, mebibytes):
    os.truncate(write(tmp_path / "source/a.json", start), (mebibytes << 20) + 1)
    with pytest.raises(DatasetError, match=rf"a\.json: .* above the limit of {mebibytes} MiB"):
        build_boxes(tmp_path / "source", data_dir)


def test_60_megapixels_are_ordinary(source, data_dir):
    data = encode(Image.new("L", (9000, 6700), 200))
    write(source / IMAGE, data)
    builder = build(source, data_dir, "standard")
    assert by_name(builder)["n90000002_1.JPEG"]["image"] == [data]
    assert rgb(builder.info.metadata["pixel_mean"]) == pytest.approx([200] * 3, abs=1)


def test_the_bound_on_pixels_follows_the_memory(monkeypatch):
    for gigabytes, photographs in (2, 21), (384, 666):
        monkeypatch.setattr(memory, "total", lambda size=gigabytes * 10**9: size)
        assert memory.pixel_budget() // 12_000_000 == photographs


def test_large_images_wait_for_room(monkeypatch):
    monkeypatch.setattr(memory, "total", lambda: 2 << 30)
    entered = threading.Event()

    def second():
        with memory.room_for(12_000, 12_000):
            entered.set()

    with memory.room_for(12_000, 12_000):
        thread = threading.Thread(target=second)
        thread.start()
        with memory.room_for(9000, 6700):
            assert not entered.wait(0.2)
    thread.join()
    assert entered.is_set()
