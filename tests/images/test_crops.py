"""Crops, against a plain Pillow loop, and all that reads a dataset of PNGs."""

import io
import json
import zipfile

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image

from benchmarks.crops import cropped
from imagenet_ilsvrc_tfds import (
    BoxesConfig,
    DatasetError,
    IlsvrcConfig,
    check,
    export,
    find_duplicates,
    input_pipeline,
)
from imagenet_ilsvrc_tfds.images.prepare import Treatment, prepare
from tests.support import (
    DUMMY,
    TRAIN,
    build,
    build_folders,
    by_name,
    encode,
    files,
    noise,
    pillow_means,
    pixels,
    rgb,
    write,
)

COLOURS = Image.fromarray(noise(301, 203))
ODD = [
    encode(COLOURS.convert("L")),
    encode(COLOURS.convert("CMYK")),
    encode(COLOURS, "PNG"),
    encode(COLOURS.convert("P"), "PNG"),
    encode(np.dstack([noise(90, 70), noise(90, 70, 1)[..., :1]]), "PNG"),
    encode(COLOURS, progressive=True, subsampling=1),
    *(encode(noise(*size)) for size in [(1, 1), (3, 5), (64, 64), (2000, 31), (23, 1500)]),
]
PNG = {"resize": 16, "crop": "adm", "encoding": "png"}


def assert_exact(images, crop, side):
    for data in images:
        stored = Image.open(
            io.BytesIO(prepare(data, Treatment(side, 90, crop=crop, encoding="png")).data)
        )
        assert (stored.format, stored.mode) == ("PNG", "RGB")
        assert np.array_equal(stored, cropped(io.BytesIO(data), crop, side))


@pytest.mark.parametrize("side", [32, 64, 256, 512])
@pytest.mark.parametrize("crop", ["adm", "center", "squash"])
class TestExactPixels:
    def test_odd_images(self, crop, side):
        assert_exact(ODD, crop, side)

    def test_real_photographs(self, shared, crop, side):
        assert_exact(map(type(shared).read_bytes, shared.glob("data/photos/*/*.JPEG")), crop, side)


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    return build(DUMMY, tmp_path_factory.mktemp("squares"), test_size=0, **PNG)


def source_of(name):
    return next(DUMMY.rglob(name))


def test_a_build_stores_the_recipes_pixels_and_their_means(squares):
    for name, example in by_name(squares).items():
        assert np.array_equal(pixels(example["image"][0]), cropped(source_of(name), "adm", 16))
    expected = pillow_means(by_name(squares, "train").values())
    assert rgb(squares.info.metadata["rgb_mean"]) == pytest.approx(expected, abs=1e-9)
    first = next(iter(tfds.as_numpy(squares.as_dataset(split="train"))))
    assert np.array_equal(first["image"], cropped(source_of(first["name"].decode()), "adm", 16))
    needed = check(DUMMY, config=IlsvrcConfig(name="a", test_size=0, **PNG))["space"]["needed"]
    assert squares.info.dataset_size < needed < 3 * squares.info.dataset_size


def test_what_follows_a_build_takes_png(cli, squares, tmp_path):
    cli("verify", squares.data_dir, "--decode")
    cli("report", squares.data_dir, "-o", tmp_path / "report.html")
    assert find_duplicates(squares)["images"] == 48
    options = {"batch_size": 8, "image_size": 16, "normalize": None}
    ((images, _),) = input_pipeline(squares, "validation", crop_fraction=1, **options)
    assert np.array_equal(
        images, [pixels(e["image"][0]) for e in by_name(squares, "validation").values()]
    )
    assert next(iter(input_pipeline(squares, "train", training=True, **options)))[0].shape == (
        8,
        16,
        16,
        3,
    )
    export(squares, tmp_path / "folders", "folders")
    assert len(list(tmp_path.glob("folders/train/*/*.png"))) == 40
    export(squares, tmp_path / "shards", "webdataset")
    assert b"_1.png" in b"".join(files(tmp_path / "shards").values())
    with pytest.raises(DatasetError, match="expect JPEG"):
        export(squares, tmp_path / "classic", "classic")


def test_edm2_is_in_the_order_of_the_source_paths(squares, tmp_path):
    export(squares, tmp_path / "out", "edm2")
    paths, stored = sorted(files(DUMMY / TRAIN)), by_name(squares)
    classes = sorted({path[:9] for path in paths})
    with zipfile.ZipFile(tmp_path / "out/train.zip") as archive:
        names = [f"00000/img{number:08d}.png" for number in range(40)]
        assert archive.namelist() == [*names, "dataset.json"]
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
        assert list(map(archive.read, names)) == [stored[path[10:]]["image"][0] for path in paths]
        labels = [[name, classes.index(path[:9])] for name, path in zip(names, paths, strict=True)]
        assert json.loads(archive.read("dataset.json")) == {"labels": labels}


def test_edm2_refuses_crops_that_were_stored_as_jpeg(tmp_path, data_dir):
    lossy = build(DUMMY, data_dir, "standard", resize=16, crop="adm")
    with pytest.raises(DatasetError, match=r"stored as JPEG(?s:.*)--crop adm --encoding png"):
        export(lossy.data_dir, tmp_path / "out", "edm2")
    assert not (tmp_path / "out").exists()


def test_edm2_past_the_limits_of_a_plain_zip(squares, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 5000)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 10)
    export(squares, tmp_path / "out", "edm2")
    monkeypatch.undo()
    assert b"PK\6\6" in (tmp_path / "out/train.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "out/train.zip") as archive:
        assert (archive.testzip(), len(archive.namelist())) == (None, 41)


def test_own_images_are_upright_before_they_are_cropped(tmp_path, data_dir):
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in "a", "b":
        write(tmp_path / f"source/{name}/1.png", encode(COLOURS, "PNG", exif=exif) + name.encode())
    example = by_name(build_folders(tmp_path / "source", data_dir, **PNG))["a/1.png"]
    upright = io.BytesIO(encode(COLOURS.transpose(Image.Transpose.ROTATE_270), "PNG"))
    assert np.array_equal(pixels(example["image"][0]), cropped(upright, "adm", 16))


def test_crops_from_a_built_dataset(squares, tmp_path, caplog):
    whole = build(DUMMY, tmp_path / "whole", test_size=0)
    build(whole.data_dir, tmp_path / "a", test_size=0, **PNG)
    repaired = whole.info.metadata["notes"]["repaired"][0]["name"]
    assert repaired in caplog.text.partition("their crops differ")[2]
    assert by_name(build(squares.data_dir, tmp_path / "b", test_size=0, **PNG)) == by_name(squares)
    with pytest.raises(DatasetError, match="its images were cropped"):
        build(squares.data_dir, tmp_path / "c", resize=8)
    with pytest.raises(DatasetError, match="must be made from the originals"):
        build(build(DUMMY, tmp_path / "small", resize=20).data_dir, tmp_path / "d", **PNG)


def test_options_that_cannot_work_or_do_nothing(cli, data_dir):
    for config, options in (IlsvrcConfig, {"bboxes": True}), (BoxesConfig, {}):
        with pytest.raises(DatasetError, match="cut boxes off"):
            config(name="a", **PNG, **options)
    with pytest.raises(DatasetError, match="crop needs resize"):
        IlsvrcConfig(name="a", crop="adm")
    for flags in ["--quality", 80], ["--quality", 80, "--resize", 8, "--encoding", "png"]:
        assert "quality does nothing" in cli("check", DUMMY, "--data-dir", data_dir, *flags).err
