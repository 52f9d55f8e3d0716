"""Latents by diffusers' AutoencoderKL. This environment, which has no torch, reads them."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from environments import CHECKOUT, READERS, Environment

from imagenet_ilsvrc_tfds.cli.main import main

sys.path.append(str(CHECKOUT))
from benchmarks.crops import cropped

REAL_VAE = "stabilityai/sd-vae-ft-mse"


@pytest.fixture(scope="module")
def with_extra():
    return Environment.cached("latents", "--editable", f"{CHECKOUT}[latents]")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Photographs in two classes, real ones if there are any, and their dataset beside them."""
    if shared := os.environ.get("ILSVRC_TEST_DATA"):
        files = sorted(Path(shared).glob("data/photos/named/*.JPEG"))
    else:
        files = sorted(CHECKOUT.glob("dummy_data/ILSVRC/Data/CLS-LOC/val/*.JPEG"))
    folder = tmp_path_factory.mktemp("latents") / "photos"
    for number, file in enumerate(files[:11]):
        (folder / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / "ab"[number % 2] / file.name)
    flags = "--name photos --test-fraction 0 --encoding png".split()  # noqa: SIM905
    assert main(["folders", str(folder), *flags, "--data-dir", str(folder.parent / "data")]) == 0
    return folder


def build(environment, photos, name, *flags):
    data_dir = photos.parent / "data"
    command = "latents", "class_folders/photos", "--size", 64, "--name", name, *flags
    environment.run("imagenet-ilsvrc", *command, "--data-dir", data_dir)
    return list(tfds.as_numpy(tfds.load(f"image_latents/{name}", split="train", data_dir=data_dir)))


@pytest.mark.parametrize("recipe", ["edm2", "repa"])
@pytest.mark.parametrize("kind", ["tiny", "real"])
def test_the_values_are_those_of_diffusers(with_extra, photos, tmp_path, kind, recipe):
    vae = REAL_VAE if kind == "real" else tmp_path / "vae"
    if kind == "tiny":
        with_extra.run("python", READERS / "write_vae.py", vae)
    flags = "--recipe", recipe, "--mirror", "--vae", vae
    crops, moments = [], []
    for example in build(with_extra, photos, kind + recipe, *flags):
        crop = cropped(photos / example["name"].decode(), "adm", 64)
        crops += crop, crop[:, ::-1]
        moments += example["moments"], example["moments_mirrored"]
    np.savez(tmp_path / "saved.npz", crops=crops, moments=moments)
    difference = with_extra.read("with_diffusers", vae, recipe, tmp_path / "saved.npz")
    assert difference < 1e-3
    with_extra.print_passed(f"{kind} {recipe} latents, within {difference:.1e}", "diffusers")


def test_other_batches_give_the_same_bits(with_extra, photos):
    def moments(shards):
        flags = "--recipe", "repa", "--num-shards", shards
        examples = build(with_extra, photos, f"in{shards}", *flags)
        return {example["name"]: example["moments"].tobytes() for example in examples}

    assert moments(1) == moments(3)


def test_absent_weights_are_not_made_up(with_extra, photos, tmp_path):
    with_extra.run("python", READERS / "write_vae.py", tmp_path, "encoder.conv_in.weight")
    with pytest.raises(pytest.fail.Exception, match=r"lack encoder\.conv_in\.weight"):
        build(with_extra, photos, "absent", "--recipe", "repa", "--vae", tmp_path)


def test_without_a_network_a_folder_is_advised(with_extra, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(pytest.fail.Exception, match="give --vae FOLDER"):
        build(with_extra, photos, "offline", "--recipe", "repa")
