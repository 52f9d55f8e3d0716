"""Latents are built as any dataset is. Each is held against a crop by Pillow."""

import hashlib
import importlib.util
import json
import shlex

import numpy as np
import pytest
import tensorflow_datasets as tfds

from benchmarks.crops import cropped
from imagenet_ilsvrc_tfds import DatasetError, build_latents, verify
from imagenet_ilsvrc_tfds.latents import model
from imagenet_ilsvrc_tfds.parallel import processes
from tests.latents import pooling
from tests.support import ROOT, build_folders, encode, files, noise, records, run, write

RANGES = {"edm2": (255, 0), "repa": (127.5, 1)}


@pytest.fixture
def images(photos, data_dir):
    return build_folders(photos, data_dir)


@pytest.fixture
def latents(images, vae, data_dir):
    def build(dataset=images, **options):
        usual = {"recipe": "repa", "size": 32, "name": "mine", "vae": vae, "data_dir": data_dir}
        return build_latents(dataset, **usual | options)

    return build


@pytest.fixture
def command(images, vae, data_dir):
    flags = ["--recipe", "repa", "--size", 32, "--name", "mine", "--vae", vae]
    return ["latents", "class_folders/mine", *flags, "--data-dir", data_dir]


def loaded(data_dir, split="train", name="mine"):
    return list(tfds.as_numpy(tfds.load(f"image_latents/{name}", split=split, data_dir=data_dir)))


def batches(vae):
    return [tuple(map(int, line.split())) for line in (vae / "batches").read_text().splitlines()]


@pytest.mark.parametrize("recipe", RANGES)
def test_each_image_has_its_latent_its_mirror_and_its_label(
    latents, images, photos, data_dir, recipe
):
    builder = latents(recipe=recipe, mirror=True)
    assert builder.info.features["label"].names == ["a", "b", "c"]
    for split, originals in records(images).items():
        examples = loaded(data_dir, split)
        assert [e["name"] for e in examples] == [e["name"][0] for e in originals]
        for example in examples:
            name = example["name"].decode()
            crop = cropped(photos / name, "adm", 32)
            assert "abc"[example["label"]] == name[0]
            assert example["moments"].dtype == np.float32
            assert np.array_equal(example["moments"], pooling.moments(crop, *RANGES[recipe]))
            mirrored = pooling.moments(crop[:, ::-1], *RANGES[recipe])
            assert np.array_equal(example["moments_mirrored"], mirrored)
    assert verify(builder, decode=True) == []


def test_the_metadata_has_the_model_and_each_channels_statistics(latents, vae, data_dir):
    about = latents().info.metadata
    assert about["latents"]["recipe"] == "repa"
    assert about["latents"]["vae"] == str(vae)
    assert about["latents"]["vae_sha256"] == hashlib.sha256(b"weights").hexdigest()
    assert about["latents"]["made_from"]["name"] == "class_folders/mine"
    values = np.stack([example["moments"] for example in loaded(data_dir)]).astype(float)
    assert about["channels"]["mean"] == pytest.approx(values.mean(axis=(0, 2, 3)))
    assert about["channels"]["std"] == pytest.approx(values.std(axis=(0, 2, 3)))
    noises = np.random.default_rng(0).normal(size=(500, *values[:, :4].shape))
    samples = values[:, :4] + values[:, 4:] * noises
    assert about["channels"]["sample_std"] == pytest.approx(samples.std(axis=(0, 1, 3, 4)), 0.01)


def test_the_records_do_not_depend_on_how_they_are_made(
    cli, command, photos, latents, data_dir, monkeypatch
):
    latents(name="plain", num_shards=1)
    expected = [(e["name"], e["moments"].tobytes()) for e in loaded(data_dir, name="plain")]
    shards = ["--num-shards", 4, "--file-format", "array_record", "--overwrite"]
    cli("folders", photos, "--name", "mine", "--data-dir", data_dir, *shards)
    monkeypatch.setattr(processes, "WORTH_SECONDS", 0)
    for count in 1, 3:  # One shard for two workers goes through the spill.
        cli(*command, "--num-shards", count, "--workers", 2, "--overwrite")
        assert sorted((e["name"], e["moments"].tobytes()) for e in loaded(data_dir)) == sorted(
            expected
        )
    cli(*command, "--file-format", "array_record", "--overwrite")
    source = tfds.data_source("image_latents/mine", split="train", data_dir=data_dir)
    assert [(e["name"], e["moments"].tobytes()) for e in source] == expected


def test_exact_crops_are_taken_as_they_are(latents, photos, tmp_path, data_dir):
    crops = build_folders(photos, tmp_path / "crops", resize=32, crop="center", encoding="png")
    assert latents(crops).info.metadata["latents"]["crop"] == "center"
    for example in loaded(data_dir):
        crop = cropped(photos / example["name"].decode(), "center", 32)
        assert np.array_equal(example["moments"], pooling.moments(crop, 127.5, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resize": 64}, "shrunk to 64"),
        ({"resize": 32, "crop": "adm"}, "stored as JPEG"),
        ({"resize": 64, "crop": "adm", "encoding": "png"}, "crops are 64x64"),
        ({"copies": 2, "horizontal_flip": True}, "shrunk to 256"),
        ({}, "1 image anew as JPEG"),
    ],
)
def test_altered_pixels_are_refused_with_a_command_that_helps(
    cli, vae, photos, data_dir, options, cause
):
    if not options:
        write(photos / "a/lossless.png", encode(noise(40, 40), "PNG"))
    asked = {"recipe": "edm2", "size": 32, "name": "mine", "vae": vae, "data_dir": data_dir}
    with pytest.raises(DatasetError, match=cause) as refusal:
        build_latents(build_folders(photos, data_dir, **options), **asked)
    advice = shlex.split(str(refusal.value).splitlines()[-1].replace("SOURCE", str(photos)))
    cli(*advice[1:], "--data-dir", data_dir)
    assert verify(build_latents("class_folders/adm32", **asked)) == []


def test_imagenets_own_odd_images_are_noted_and_stop_nothing(latents, built):
    repaired = {note["name"] for note in built.info.metadata["notes"]["repaired"]}
    noted = {note["name"] for note in latents(built).info.metadata["notes"]["repaired"]}
    assert noted == repaired and repaired


def test_the_batch_is_halved_until_it_fits(latents, vae, data_dir):
    latents(name="roomy")
    (pooling.save(vae, room=3) / "batches").unlink()
    latents()
    assert {size for _, size in batches(vae)} == {2}
    for ours, roomy in zip(loaded(data_dir), loaded(data_dir, name="roomy"), strict=True):
        assert np.array_equal(ours["moments"], roomy["moments"])


def test_each_gpu_gets_an_encoder_and_a_share(cli, command, vae):
    pooling.save(vae, gpus=2)
    assert "2 x pooling" in cli(*command, "--num-shards", 16).err
    assert {number for number, _ in batches(vae)} == {0, 1}


@pytest.mark.parametrize(
    ("habits", "message"),
    [
        ({"room": 0}, "no room for one image"),
        ({"factor": float("nan")}, "not finite"),
        ({"sleeps": 600, "seconds_allowed": 0.1}, "crashed, hung"),
        ({"latent_channels": 16}, "This AutoencoderKL has 16"),
        ({"block_out_channels": [8, 8]}, "shrinks by 2"),
    ],
)
def test_a_model_that_cannot_serve_ends_the_build(cli, command, vae, data_dir, habits, message):
    pooling.save(vae, **habits)
    assert message in cli(*command, status=1).err
    assert not (data_dir / "image_latents/mine/1.0.0").exists()


def test_an_encoder_that_crashes_ends_the_build(cli, command, vae):
    (vae / "crash").touch()
    assert "The encoder failed" in cli(*command, "--num-shards", 8, status=1).err


def test_pickled_weights_are_never_loaded(cli, command, vae):
    (vae / model.WEIGHTS).rename(vae / "diffusion_pytorch_model.bin")
    assert f"has no {model.WEIGHTS}" in cli(*command, status=1).err


@pytest.mark.skipif(bool(importlib.util.find_spec("diffusers")), reason="diffusers is installed")
def test_without_diffusers_the_extra_is_named(cli, command, monkeypatch):
    monkeypatch.undo()
    assert '".[latents]"' in cli(*command, status=1).err


def test_a_killed_build_resumes_to_the_same_files(cli, command, vae, tmp_path, data_dir):
    command += ["--num-shards", 4, "--workers", 1]
    program = (
        "import runpy; from tests.latents import pooling; pooling.install(); "
        "runpy.run_module('tests.watched', run_name='__main__')"
    )
    third_journal = "SIGKILL", r"open .*journal/image_latents\S* w", 3
    run("python", "-c", program, *third_journal, *command, status=-9, cwd=ROOT)
    unfinished = json.loads(cli("info", "image_latents/mine", "--data-dir", data_dir, "--json").out)
    assert "Resuming: 2 of" in cli(*shlex.split(unfinished["command"])[1:]).err
    resumed = files(data_dir / "image_latents")
    cli(*command, "--overwrite")
    assert resumed == files(data_dir / "image_latents")


def test_a_name_keeps_its_model_and_its_images(cli, command, vae, photos, data_dir):
    cli(*command)
    assert "already built" in cli(*command).err
    assert "image_latents/mine" in cli("list", "--data-dir", data_dir).out
    assert "size: stored 32, asked for 64" in cli(*command, "--size", 64, status=1).err
    (vae / model.WEIGHTS).write_bytes(b"other weights")
    assert "was made with the VAE" in cli(*command, status=1).err
    cli(*command, "--overwrite")
    write(photos / "a/1.jpg", encode(noise(50, 50)))
    cli("folders", photos, "--name", "mine", "--data-dir", data_dir, "--overwrite")
    assert "--overwrite" in cli(*command, status=1).err


def test_a_damaged_image_shard_stops_the_build(cli, command, data_dir):
    shard = next(data_dir.glob("class_folders/mine/*/*train.tfrecord*"))
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert f"{shard}: cut or damaged" in cli(*command, status=1).err


@pytest.mark.parametrize("other", ["report", "duplicates"])
def test_a_command_for_images_says_that_it_has_none(cli, latents, other, tmp_path):
    refusal = cli(other, latents().data_dir, "-o", tmp_path / "out", status=1)
    assert "holds no images" in refusal.err
