"""Odd and damaged images, judged by TensorFlow's JPEG operations."""

import io
import os
import shutil

import numpy as np
import pytest
import simplejpeg
import tensorflow as tf
import tensorflow_datasets as tfds
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError, verify
from tests.support import (
    BIN,
    TRAIN,
    VAL,
    build,
    by_name,
    encode,
    files,
    noise,
    notes,
    pillow_means,
    pixels,
    records,
    rgb,
    run,
    validation_name,
    write,
)

NAME = "n90000002_2.JPEG"
PLACE = f"{TRAIN}/n90000002/{NAME}"

PICTURE = Image.new("RGB", (64, 48), (200, 40, 90))
PICTURE.paste((20, 180, 240), (0, 0, 32, 48))
JPEG = encode(noise(64, 48))


def with_orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return encode(PICTURE, exif=exif)


def ycck():
    inverted = 255 - np.asarray(PICTURE.convert("CMYK"))
    data = simplejpeg.encode_jpeg(inverted, 95, "CMYK")
    assert Image.open(io.BytesIO(data)).info["adobe_transform"] == 2
    return data


def with_bad_huffman_table():
    """Whole to the eye, but a table has more codes of one length than there can be."""
    counts = JPEG.index(b"\xff\xc4") + 5
    return JPEG[:counts] + bytes([3, 0, 3]) + JPEG[counts + 3 :]


KEPT = {
    "grey": encode(PICTURE.convert("L")),
    "progressive": encode(PICTURE, progressive=True),
    "restart markers": encode(PICTURE, restart_marker_blocks=1),
    "rotating EXIF": with_orientation(6),
    "broken EXIF": encode(PICTURE, exif=b"Exif\0\0II*\0\xff\xff\xff\xff"),
    "trailing bytes": JPEG + b"\0\xff\xd8 and more",
    "bytes between segments": JPEG.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
}
CONVERTED = {
    "CMYK": encode(PICTURE.convert("CMYK"), quality=95),
    "YCCK": ycck(),
    "PNG": encode(PICTURE, "PNG"),
    "PNG with a palette": encode(PICTURE.quantize(2), "PNG"),
    "GIF": encode(PICTURE, "GIF"),
    "BMP": encode(PICTURE, "BMP"),
    "TIFF": encode(PICTURE, "TIFF"),
    "WebP": encode(PICTURE, "WEBP", lossless=True),
}
UNUSABLE = {
    "empty": (b"", "empty"),
    "cut in the header": (JPEG[:100], "cut short"),
    "cut in the scan": (JPEG[:-500], "cut short"),
    "cut progressive": (encode(noise(64, 48), progressive=True)[:-500], "cut short"),
    "cut after a thumbnail": (encode(noise(64, 48), exif=b"Exif\0\0" + JPEG)[:-500], "cut short"),
    "cut and padded with zeros": (JPEG[:-500] + bytes(500), "cut short"),
    "cut PNG": (encode(noise(64, 48), "PNG")[:-500], "cut short"),
    "floats": (encode(Image.new("F", (4, 4), 0.9), "PPM"), "32-bit samples"),
    "a web page": (b"<html>404</html>", "not an image"),
    "a stray marker": (JPEG[:-500] + b"\xff\xc0\0\0" + JPEG[-500:], "cannot be decoded"),
    "a stray segment past the end": (JPEG[:-500] + b"\xff\xe1\x7f\0" + JPEG[-500:], "cut short"),
    "no quantisation table": (JPEG.replace(b"\xff\xdb", b"\xff\xfe"), "cannot be decoded"),
    "no height": (JPEG.replace(b"\x08\0\x30\0\x40", b"\x08\0\0\0\x40"), "not an image"),
    "bad Huffman table": (with_bad_huffman_table(), "cannot be decoded"),
}


def tensorflow_pixels(data):
    height, width, _ = tf.io.extract_jpeg_shape(data)
    window = [0, 0, height, width]
    return tf.io.decode_and_crop_jpeg(data, window, 3, dct_method="INTEGER_ACCURATE").numpy()


@pytest.mark.parametrize("data", KEPT.values(), ids=KEPT)
def test_a_jpeg_that_tensorflow_takes_keeps_its_bytes(source, data_dir, data):
    write(source / PLACE, data)
    builder = build(source, data_dir, test_size=0)
    assert by_name(builder)[NAME]["image"] == [data]
    seen = [tensorflow_pixels(e["image"][0]).mean((0, 1)) for e in records(builder)["train"]]
    np.testing.assert_allclose(rgb(builder.info.metadata["rgb_mean"]), np.mean(seen, 0), atol=1e-9)


@pytest.mark.parametrize("data", CONVERTED.values(), ids=CONVERTED)
def test_other_images_become_rgb_jpegs_with_their_colours(source, data_dir, data):
    write(source / PLACE, data)
    builder = build(source, data_dir)
    (stored,) = by_name(builder)[NAME]["image"]
    assert tf.io.extract_jpeg_shape(stored).numpy().tolist() == [48, 64, 3]
    np.testing.assert_allclose(tensorflow_pixels(stored), np.asarray(PICTURE), atol=4)
    assert NAME in dict(notes(builder, "repaired"))


@pytest.mark.parametrize(
    ("image", "level"),
    [(Image.new("RGBA", (8, 8), (0, 0, 0, 0)), 255), (Image.new("I;16", (8, 8), 0x4000), 64)],
    ids=["transparent", "16 bits"],
)
def test_transparency_shows_white_and_16_bits_become_8(source, data_dir, image, level):
    write(source / PLACE, encode(image, "PNG"))
    assert (pixels(by_name(build(source, data_dir))[NAME]["image"][0]) == level).all()


@pytest.mark.parametrize(("data", "reason"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_image_fails_the_build_or_is_skipped(source, data_dir, data, reason):
    with pytest.raises(tf.errors.InvalidArgumentError):
        tensorflow_pixels(data)
    write(source / PLACE, data)
    with pytest.raises(DatasetError, match=f"{NAME}: {reason}"):
        build(source, data_dir, test_size=0)
    assert not (data_dir / "imagenet_ilsvrc/mine/1.0.0").exists()

    builder = build(source, data_dir, test_size=0, on_bad_image="skip")
    train = records(builder)["train"]
    assert [name for name, _ in notes(builder, "skipped")] == [NAME]
    assert len(train) == builder.info.splits["train"].num_examples == 39
    np.testing.assert_allclose(rgb(builder.info.metadata["rgb_mean"]), pillow_means(train))
    assert verify(builder, decode=True) == []


def test_validation_images_are_judged_as_strictly_as_training_images(source, data_dir):
    write(source / VAL / validation_name(1), with_bad_huffman_table())
    with pytest.raises(DatasetError, match=f"{validation_name(1)}: cannot be decoded"):
        build(source, data_dir)


@pytest.mark.parametrize("writer", ["direct", "stock"])
def test_one_message_names_every_bad_file_before_a_shard_is_written(source, data_dir, writer):
    (source / PLACE).unlink()
    write(source / TRAIN / "n90000001/n90000001_3.JPEG", JPEG[:-500])
    write(source / VAL / validation_name(1), b"")
    with pytest.raises(DatasetError) as caught:
        build(source, data_dir, how={"writer": writer})
    expected = [f"{NAME}: missing", "n90000001_3.JPEG: cut short", f"{validation_name(1)}: empty"]
    assert [part for part in expected if part not in str(caught.value)] == []
    assert not files(data_dir)


def test_a_long_list_is_shortened_and_written_to_a_file(source, data_dir):
    for path in (source / TRAIN).rglob("*.JPEG"):
        write(path, JPEG[:-500])
    with pytest.raises(DatasetError, match=r"\.\.\. and 20 more") as caught:
        build(source, data_dir)
    (listing,) = data_dir.rglob("unusable_files.txt")
    assert str(listing) in str(caught.value)
    assert len(listing.read_text().splitlines()) == 40


HALF = len(JPEG) // 2
DAMAGED = {
    "cut and closed": JPEG[:-500] + b"\xff\xd9",
    "second half zeros": JPEG[:HALF] + bytes(len(JPEG) - HALF - 2) + b"\xff\xd9",
}


@pytest.mark.parametrize("place", [PLACE, f"{VAL}/{validation_name(1)}"])
@pytest.mark.parametrize("data", DAMAGED.values(), ids=DAMAGED)
def test_an_image_that_libjpeg_warns_of_is_kept_and_named(cli, source, data_dir, data, place):
    name = write(source / place, data).name
    command = source, "--config", "standard", "--data-dir", data_dir
    assert f"{name}: libjpeg" in cli("check", *command, "--deep").out
    assert f"{name}: libjpeg" in cli("build", *command, "--resize", 100).err
    assert f"{name}: libjpeg" in cli("build", *command).err
    builder = build(source, data_dir, "standard")
    assert by_name(builder)[name]["image"] == [data]
    assert [name for name, _ in notes(builder, "suspect")] == [name]
    verified = cli("verify", builder.data_dir, "--decode")
    assert name in verified.out + verified.err


def test_skip_covers_unreadable_files_and_looping_links(source, data_dir):
    (source / PLACE).chmod(0)
    loop = source / TRAIN / "n90000001/n90000001_3.JPEG"
    loop.unlink()
    loop.symlink_to(loop)
    (source / TRAIN / "lost+found").mkdir(0)
    # Root reads anything, unless it gives that right up.
    bound = ["--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [shutil.which("setpriv"), *bound, BIN / "imagenet-ilsvrc", "build", source]
    command += ["--data-dir", data_dir, "--name", "mine"]
    assert f"{NAME}: cannot be read" in run(*command, status=1).stderr
    run(*command, "--on-bad-image", "skip")
    skipped = notes(tfds.builder("imagenet_ilsvrc/mine", data_dir=data_dir), "skipped")
    assert [name for name, _ in skipped] == [loop.name, NAME]
