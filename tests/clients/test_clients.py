"""Other people's readers, in environments without our package, on what our command writes."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import stock_source
import tensorflow_datasets as tfds
import truth
from environments import Environment, run

from imagenet_ilsvrc_tfds import ImageDataset, map_labels

TFDS = ("tensorflow-datasets", "importlib-resources")  # TFDS imports the second undeclared.


def imagenet_ilsvrc(*arguments: object) -> None:
    run(sys.executable, "-m", "imagenet_ilsvrc_tfds", *arguments)


def build(source: Path, data_dir: Path, config: str, *options: object) -> str:
    imagenet_ilsvrc("build", source, "--data-dir", data_dir, "--config", config, *options)
    return f"imagenet_ilsvrc/{config}"


def export(data_dir: Path, format_name: str, *options: object) -> Path:
    name, out = build(truth.DUMMY_DATA, data_dir, "bboxes"), data_dir / format_name
    imagenet_ilsvrc("export", name, out, "--data-dir", data_dir, "--format", format_name, *options)
    return out


def client(name: str, *requirements: str) -> Environment:
    environment = Environment.cached(name, *requirements)
    assert "imagenet-ilsvrc-tfds" not in environment.versions()
    return environment


@pytest.fixture(scope="module")
def timm() -> Environment:
    return client("timm", "timm", "tensorflow", *TFDS)


@pytest.fixture(scope="module")
def model_garden() -> Environment:
    return client("model-garden", "tf-models-official")


def test_timm_reads_standard(timm, tmp_path):
    name = build(truth.DUMMY_DATA, tmp_path, "standard", "--num-shards", 3)
    for split, pictures in ("train", truth.TRAIN), ("validation", truth.VALIDATION):
        records = timm.read("with_timm", tmp_path, name, split)
        assert truth.names(records) == sorted(pictures)
        truth.check_records(records, truth.WNID_ORDER, boxes=False)
    timm.print_passed("timm's TFDS reader", "timm", "torch", "tensorflow", "tensorflow-datasets")


def test_an_unchanged_script_gets_imagenet2012_from_an_alias(timm, tmp_path):
    tars, ours = stock_source.write_tars(tmp_path / "tars"), tmp_path / "ours"
    imagenet_ilsvrc("alias", build(tars, ours, "standard"), "--data-dir", ours)
    expected = timm.read(
        "unchanged_imagenet2012", stock_source.build_stock(tars, tmp_path / "stock")
    )
    assert len(expected["imagenet2012:5.*.*"]["train[:10%]"]) == 100
    assert timm.read("unchanged_imagenet2012", ours) == expected
    timm.print_passed("a script for imagenet2012", "tensorflow", "tensorflow-datasets")


def test_big_visions_calls_on_aliases(timm, tmp_path):
    tars, ours = stock_source.write_tars(tmp_path / "tars"), tmp_path / "ours"
    stock = stock_source.build_stock(tars, tmp_path / "stock")
    imagenet_ilsvrc("alias", build(tars, ours, "standard"), "--data-dir", ours)
    for number, name in enumerate(stock_source.RELATIVES):
        (folder := tmp_path / str(number)).mkdir()
        command, flags = stock_source.build_relative(name, tars, folder)
        shutil.copytree(folder / "stock", stock, dirs_exist_ok=True)
        imagenet_ilsvrc(*command, "--name", f"n{number}", "--data-dir", ours)
        builder = "imagenet_eval" if command[0] == "eval-set" else "imagenet_ilsvrc"
        imagenet_ilsvrc("alias", f"{builder}/n{number}", "--name", name, *flags, "--data-dir", ours)
    expected = timm.read("as_big_vision", stock)
    assert len(expected["imagenet2012 train[:99%]"]) == 990
    assert timm.read("as_big_vision", ours) == expected
    timm.print_passed("big_vision's calls", "tensorflow", "tensorflow-datasets")


def test_pytorch_readers_take_webdataset_and_folders(timm, tmp_path):
    timm.run("pip", "install", "webdataset")
    exports = export(tmp_path, "webdataset", "--num-shards", 3), export(tmp_path, "folders")
    splits = [timm.read("with_torch_readers", *exports, s) for s in ("train", "validation", "test")]
    assert len(splits[0]) == 4
    for reader in splits[0]:
        records = [record for split in splits for record in split[reader]]
        assert truth.names(records) == sorted(truth.NOT_BLACKLISTED), reader
        truth.check_records(records, truth.WNID_ORDER, boxes=False)
    timm.print_passed(", ".join(splits[0]), "webdataset", "timm", "torchvision")


def test_timms_workers_see_all_of_a_small_webdataset(timm, tmp_path):
    timm.run("pip", "install", "webdataset")
    labels = timm.read("with_timm_workers", export(tmp_path, "webdataset"))
    stored = ImageDataset("imagenet_ilsvrc/bboxes", "train", data_dir=tmp_path)
    assert sorted(labels) == sorted(stored.targets)
    timm.print_passed("timm's training reader on four workers", "timm", "webdataset")


def test_grain_reads_array_record_without_tensorflow(tmp_path):
    grain = client("grain", "grain", *TFDS, "pillow")
    assert "tensorflow" not in grain.versions()
    options = "--file-format", "array_record", "--num-shards", 3
    name = build(truth.DUMMY_DATA, tmp_path, "bboxes", *options)
    truth.check_default_splits(grain.read("with_grain", tmp_path, name), boxes=True)
    grain.print_passed("grain on ArrayRecord", "grain", "array-record", "tensorflow-datasets")


def test_model_garden_decodes_classic(model_garden, tmp_path):
    files = export(tmp_path, "classic").glob("*-of-*")
    records = model_garden.read("with_garden_classification", *files)
    assert truth.names(records) == sorted(truth.NOT_BLACKLISTED)
    truth.check_records(records, truth.WNID_ORDER, first=1, boxes=False)
    model_garden.print_passed("classification decoder", "tf-models-official", "tensorflow")


def test_model_garden_decodes_detection(model_garden, tmp_path):
    out = export(tmp_path, "detection", "--numeric-ids")
    records = model_garden.read("with_garden_detection", *out.glob("*.record"))
    label_map = (out / "label_map.pbtxt").read_text()
    wnids = {int(id_): name for name, id_ in re.findall(r'name: "(\w+)"\s+id: (\d+)', label_map)}

    boxed = [name for name in truth.NOT_BLACKLISTED if len(truth.PICTURES[name].boxes())]
    assert truth.names(records) == sorted(boxed)
    assert sorted(wnids) == list(range(1, len(truth.DEVKIT_ORDER) + 1))
    assert len({record["id"] for record in records}) == len(records)
    for record in records:
        picture = truth.PICTURES[record["name"]]
        assert 0 < record["id"] < 2**24
        assert tuple(record["size"]) == picture.pixels().shape[:2]
        assert [wnids[id_] for id_ in record["box_labels"]] == [picture.wnid] * len(picture.boxes())
        truth.check_pixels(record)
        truth.check_boxes(record)
    model_garden.print_passed("detection decoder", "tf-models-official", "tensorflow")


def test_dali_reads_classic_through_our_indexes(tmp_path):
    dali = client("dali", "nvidia-dali-cuda120", "numpy")
    records = dali.read("with_dali", export(tmp_path, "classic", "--num-shards", 2))
    assert truth.names(records) == sorted(truth.NOT_BLACKLISTED)
    truth.check_records(records, truth.WNID_ORDER, first=1, boxes=True)
    dali.print_passed("DALI's TFRecord reader on the CPU", "nvidia-dali-cuda120")


def test_pretrained_resnet_agrees_with_our_labels(photographs, timm, tmp_path):
    data_dir = tmp_path / "datasets"
    standard = timm.read("with_resnet", data_dir, build(photographs, data_dir, "standard"))
    default = timm.read("with_resnet", data_dir, build(photographs, data_dir, "default"))
    info = tfds.builder("imagenet_ilsvrc/default", data_dir=data_dir).info
    agrees = {
        "standard": np.equal(standard["predicted"], standard["stored"]),
        "default, mapped": np.equal(
            default["predicted"], map_labels(default["stored"], info, "wnid")
        ),
        "default, unmapped": np.equal(default["predicted"], default["stored"]),
    }
    for labels, same in agrees.items():
        print(f"\nresnet18.a1_in1k agrees with {labels} on {same.sum()} of {same.size}", end="")

    assert agrees["standard"].size == len(list(photographs.rglob("*.JPEG")))
    # The model's published top-1 accuracy is above 70%.
    assert agrees["standard"].mean() > 0.6
    assert agrees["default, mapped"].mean() > 0.6
    assert agrees["default, unmapped"].mean() < 0.05
    timm.print_passed("pretrained ResNet-18", "timm", "torch")
