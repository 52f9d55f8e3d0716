"""A user's images in any format and depth, and turned by their EXIF."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps, PngImagePlugin

from imagenet_ilsvrc_tfds import DatasetError
from tests.support import (
    build_folders,
    by_name,
    encode,
    noise,
    notes,
    pixels,
    records,
    write,
)


def deep(name, samples):
    """Written by OpenCV, as Pillow has no deep colour."""
    return cv2.imencode(name, samples[..., ::-1] if samples.ndim == 3 else samples)[1].tobytes()


def test_a_deep_image_that_comes_out_black_is_suspect_until_it_has_a_white_level(tmp_path):
    grey, colour = np.full((8, 12), 694, np.uint16), np.full((8, 12, 3), [291, 500, 694], np.uint16)
    for name, samples in {"grey": grey, "colour": colour}.items():
        for suffix in (".png", ".tif", ".pnm"):
            write(tmp_path / f"source/a/{name}{suffix}", deep(suffix, samples))
    suspect = notes(build_folders(tmp_path / "source", tmp_path / "a", test_fraction=0), "suspect")
    assert len(suspect) == 6
    assert all("reach only 694" in why and "--white-level" in why for _, why in suspect)

    write(tmp_path / "source/a/grey-float.tif", deep(".tif", grey.astype(np.float32)))
    write(tmp_path / "source/a/grey.pgm", b"P5 12 8 4095 " + grey.astype(">u2").tobytes())
    builder = build_folders(tmp_path / "source", tmp_path / "b", test_fraction=0, white_level=1023)
    assert not builder.info.metadata["notes"].get("suspect")
    for name, example in by_name(builder).items():
        expected = [173] * 3 if "grey" in name else [73, 125, 173]
        np.testing.assert_allclose(pixels(example["image"][0])[0, 0], expected, atol=2)


def test_a_deep_image_is_scaled_by_the_depth_that_it_declares(tmp_path, data_dir):
    samples = np.full((8, 8), 694, np.uint16)
    ten_bits = PngImagePlugin.PngInfo()
    ten_bits.add(b"sBIT", bytes([10]))
    for name, content in {
        "a/low.png": encode(samples, "PNG", pnginfo=ten_bits),
        "a/shifted.png": encode(samples << 6, "PNG", pnginfo=ten_bits),
        "a/most.tif": encode(samples, "TIFF", tiffinfo={281: 1023}),
        "a/maxval.pgm": b"P5 8 8 1023 " + samples.astype(">u2").tobytes(),
    }.items():
        write(tmp_path / "source" / name, content)
    stored = by_name(build_folders(tmp_path / "source", data_dir))
    assert [pixels(e["image"][0]).mean() for e in stored.values()] == pytest.approx(
        [173] * 4, abs=1
    )


def test_images_of_any_format_and_name_are_taken_and_the_rest_reported(tmp_path, data_dir):
    picture, folder = Image.new("RGB", (32, 32), (10, 200, 90)), tmp_path / "source/a"
    formats = {"a.PNG": "PNG", "b.webp": "WEBP", "c.heic": "HEIF", "scan": "TIFF", "x/d.1": "JPEG"}
    for name, file_format in formats.items():
        write(folder / name, encode(picture, file_format))
    for name in ("notes.txt", "../loose.jpg", ".DS_Store", "../empty/Thumbs.db"):
        write(folder / name, "text")
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)
    assert set(by_name(builder)) == {f"a/{name}" for name in formats}
    for example in records(builder)["train"]:
        np.testing.assert_allclose(pixels(example["image"][0]), np.asarray(picture), atol=4)
    assert sorted(dict(notes(builder, "left_out"))) == ["a/notes.txt", "empty/", "loose.jpg"]


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_photographs_are_turned_upright(tmp_path, data_dir, file_format):
    picture, originals = Image.fromarray(noise(3, 2)).resize((96, 64)), {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        originals[f"a/{orientation}"] = data = encode(picture, file_format, exif=exif.tobytes())
        write(tmp_path / f"source/a/{orientation}", data)
    stored = by_name(build_folders(tmp_path / "source", data_dir, test_fraction=0))
    for name, data in originals.items():
        upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))), float)
        assert upright.shape[:2] == ((64, 96) if name < "a/5" else (96, 64))
        assert abs(pixels(stored[name]["image"][0]) - upright).mean() < 2


def test_a_cut_image_is_refused_though_the_caller_lets_pillow_take_it(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    write(tmp_path / "source/a/1.png", encode(noise(40, 30), "PNG")[:-500])
    with pytest.raises(DatasetError, match=r"1\.png: cut short"):
        build_folders(tmp_path / "source", tmp_path / "data")
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.filterwarnings("error")
def test_pillows_warnings_become_notes_that_name_each_image(tmp_path, data_dir):
    exif = b"Exif\0\0II*\0\x08\0\0\0\x05\0"  # It announces five tags, and has none.
    for name in "cat/a.jpg", "dog/b.jpg":
        write(tmp_path / "pets" / name, encode(noise(20, 10, len(name) + ord(name[0])), exif=exif))
    suspects = notes(build_folders(tmp_path / "pets", data_dir, test_fraction=0), "suspect")
    assert [name for name, _ in suspects] == ["cat/a.jpg", "dog/b.jpg"]
    assert all(reason.startswith("Pillow: Corrupt EXIF") for _, reason in suspects)
