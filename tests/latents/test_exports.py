"""What EDM2 and REPA read, by the rules of their loaders: files pair up by sorted position."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from benchmarks.crops import cropped
from imagenet_ilsvrc_tfds import DatasetError, build_latents, export
from tests.latents import pooling
from tests.support import DUMMY, TRAIN, build, build_folders, encode, noise, pixels, write


@pytest.fixture
def latents(vae, data_dir):
    def of(dataset, recipe, **options):
        return build_latents(
            dataset, recipe=recipe, size=16, name=recipe, vae=vae, data_dir=data_dir, **options
        )

    return of


@pytest.fixture
def imagenet(data_dir):
    """Its labels are in the devkit's order, and the trainers' are in that of the sorted WNIDs."""
    return build(DUMMY, data_dir, test_size=0, encoding="png", download={"num_shards": 3})


def expected_of_imagenet():
    """Each training image's crop and label, and then those of the mirrored images."""
    paths = sorted((DUMMY / TRAIN).glob("*/*"), key=str)
    wnids = sorted({path.parent.name for path in paths})
    rows = [(cropped(path, "adm", 16), wnids.index(path.parent.name)) for path in paths]
    return rows + [(crop[:, ::-1], label) for crop, label in rows]


def test_edm2_gets_each_latent_with_its_label(latents, imagenet, tmp_path):
    export(latents(imagenet, "edm2", mirror=True), tmp_path / "out", "edm2")
    with zipfile.ZipFile(tmp_path / "out/train.zip") as archive:
        names = sorted(set(archive.namelist()) - {"dataset.json"})
        labels = dict(json.loads(archive.read("dataset.json"))["labels"])
        assert names[1] == "00000/img-mean-std-00000001.npy"
        for name, (crop, label) in zip(names, expected_of_imagenet(), strict=True):
            array = np.load(archive.open(name))
            assert (array.dtype, labels[name]) == (np.float32, label)
            assert np.array_equal(array, pooling.moments(crop, 255, 0))


def test_repa_gets_each_latent_with_its_image_and_its_label(latents, imagenet, tmp_path):
    out = tmp_path / "out"
    export(latents(imagenet, "repa", mirror=True), out, "repa")
    images, arrays = sorted(out.glob("images/*/*")), sorted(out.glob("vae-sd/*/*"))
    labels = dict(json.loads((out / "vae-sd/dataset.json").read_text())["labels"])
    assert images[1] == out / "images/00000/img00000001.png"
    for image, array, (crop, label) in zip(images, arrays, expected_of_imagenet(), strict=True):
        assert np.array_equal(pixels(image.read_bytes()), crop)
        assert np.array_equal(np.load(array), pooling.moments(crop, 127.5, 1))
        assert labels[str(array.relative_to(out / "vae-sd"))] == label
    validation = imagenet.info.splits["validation"].num_examples
    assert len(list(out.glob("validation/images/*/*"))) == 2 * validation
    export("image_latents/repa", out, "repa", data_dir=imagenet.data_dir_root, overwrite=True)


def test_a_trial_is_exported_with_its_own_images(cli, vae, imagenet, data_dir, tmp_path):
    flags = "--recipe", "repa", "--size", 16, "--vae", vae, "--max-examples-per-split", 20
    cli("latents", imagenet.data_dir, *flags, "--name", "trial", "--data-dir", data_dir)
    export("image_latents/trial", tmp_path / "out", "repa", data_dir=data_dir)
    images, arrays = (sorted(tmp_path.glob(f"out/{name}/*/*")) for name in ("images", "vae-sd"))
    assert len(images) == 20
    for image, array in zip(images, arrays, strict=True):
        assert np.array_equal(np.load(array), pooling.moments(pixels(image.read_bytes()), 127.5, 1))


def test_the_images_are_found_in_a_moved_data_dir_but_not_once_changed(
    cli, latents, photos, data_dir, tmp_path
):
    latents(build_folders(photos, data_dir), "repa")
    moved = shutil.move(data_dir, tmp_path / "moved")
    export("image_latents/repa", tmp_path / "out", "repa", data_dir=moved)
    write(photos / "a/1.jpg", encode(noise(50, 50)))
    cli("folders", photos, "--name", "mine", "--data-dir", moved, "--overwrite")
    with pytest.raises(DatasetError, match="built again since"):
        export("image_latents/repa", tmp_path / "again", "repa", data_dir=moved)
    assert not (tmp_path / "again").exists()


def test_crops_of_a_resized_download_are_refused(latents, tmp_path, data_dir):
    for number in range(60):
        write(tmp_path / f"small/train/n01440764/n01440764_{number}.JPEG", encode(noise(64, 64)))
    crops = build(tmp_path / "small", data_dir, test_size=0, resize=16, crop="adm", encoding="png")
    with pytest.raises(DatasetError, match="built from an altered copy"):
        export(crops, tmp_path / "out", "edm2")
    with pytest.raises(DatasetError, match="built from an altered copy"):
        latents(crops, "edm2")


@pytest.mark.parametrize(
    ("recipe", "file_format", "message"),
    [
        ("repa", "edm2", "--recipe edm2 --size 16 --name edm2-16 --vae /"),
        ("edm2", "repa", "--recipe repa --size 16"),
        ("repa", "webdataset", "Use --format repa"),
        (None, "repa", "class_folders/mine/1.0.0 --recipe repa"),
    ],
)
def test_a_trainer_never_gets_what_was_made_for_another(
    latents, photos, data_dir, tmp_path, recipe, file_format, message
):
    images = build_folders(photos, data_dir)
    with pytest.raises(DatasetError, match=message):
        export(latents(images, recipe) if recipe else images, tmp_path / "out", file_format)
