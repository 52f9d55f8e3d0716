"""`verify` names each kind of damage, in each file format."""

import json
import os
import shutil
from pathlib import Path

import pytest
import tensorflow as tf

from imagenet_ilsvrc_tfds import DatasetError, verify
from imagenet_ilsvrc_tfds.records import example, tfrecord
from tests.support import DUMMY, build, edit, parse, write


@pytest.fixture(scope="module", params=["tfrecord", "array_record"])
def sound(request, tmp_path_factory):
    how, download = {"file_format": request.param}, {"num_shards": 2}
    return build(DUMMY, tmp_path_factory.mktemp("sound"), how=how, download=download).data_dir


@pytest.fixture
def folder(sound, tmp_path):
    return Path(shutil.copytree(sound, tmp_path / "copy"))


def shards(folder):
    return sorted(folder.glob("*-train.*"))


def test_a_sound_dataset_passes(cli, folder):
    assert "is whole, and every image decodes" in cli("verify", folder, "--decode").out


@pytest.mark.parametrize("place", [0, 3, 9, 5000, -1])
def test_a_flipped_bit_is_found(cli, folder, place):
    shard = shards(folder)[1]
    data = bytearray(shard.read_bytes())
    data[place] ^= 0x10
    write(shard, bytes(data))
    (fault,) = verify(folder)
    assert fault.startswith(shard.name)
    assert fault in cli("verify", folder, status=1).err


@pytest.mark.parametrize("left", [0, 5000])
def test_a_cut_shard_is_found(folder, left):
    shard = shards(folder)[0]
    os.truncate(shard, left)
    (fault,) = verify(folder)
    assert fault.startswith(f"{shard.name}: cut short")


def test_a_missing_shard_is_found(folder):
    shard = shards(folder)[0]
    shard.unlink()
    assert verify(folder) == [f"{shard.name}: missing"]


def test_swapped_shards_are_found(folder):
    a, b = shards(folder)
    first = a.read_bytes()
    write(a, b.read_bytes())
    write(b, first)
    assert verify(folder) == [
        f"{a.name}: swapped: it holds {b.name}",
        f"{b.name}: swapped: it holds {a.name}",
    ]


def test_wrong_counts_are_found(folder):
    edit(folder / "dataset_info.json", lambda text: text.replace('"16"', '"15"', 1))
    assert verify(folder) == ["dataset_info.json: the counts of train are not the manifest's"]
    edit(folder / "manifest.json", lambda text: text.replace('"records": 16', '"records": 15', 1))
    (fault,) = verify(folder)
    assert fault.startswith(f"{shards(folder)[0].name}: wrong counts")


def test_reordered_class_names_are_found(folder):
    edit(folder / "label.labels.txt", lambda text: "".join(sorted(text.splitlines(True))))
    assert verify(folder) == ["label.labels.txt: changed since the build"]


def test_changed_or_lost_means_are_found(folder):
    edit(folder / "metadata.json", lambda text: text.replace('"R": 1', '"R": 2', 1))
    (folder / "imagenet_mean.json").unlink()
    assert verify(folder) == [
        "imagenet_mean.json: missing",
        "metadata.json: changed since the build",
    ]


def test_a_newer_format_is_refused(folder):
    edit(folder / "manifest.json", lambda text: text.replace('"1.0.0"', '"2.0.0"'))
    with pytest.raises(DatasetError, match="Upgrade"):
        verify(folder)


def test_decode_finds_a_bad_image_in_a_sound_record(data_dir):
    folder = Path(build(DUMMY, data_dir).data_dir)
    (shard,) = shards(folder)
    stored = [parse(record) for record in tf.data.TFRecordDataset(shard).as_numpy_iterator()]
    stored = [{key: values[0] for key, values in features.items()} for features in stored]
    stored[3]["image"] = stored[3]["image"][:-500]
    summary = tfrecord.write(shard, map(example.encode, stored))
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["splits"]["train"][0] |= summary._asdict()
    write(folder / "manifest.json", manifest)
    info = json.loads((folder / "dataset_info.json").read_text())
    info["splits"][0]["numBytes"] = summary.payload
    write(folder / "dataset_info.json", info)

    assert verify(folder) == []
    name = stored[3]["name"].decode()
    assert verify(folder, decode=True) == [f"{shard.name}: {name} does not decode: cut short"]
