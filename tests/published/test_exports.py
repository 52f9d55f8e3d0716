"""Exports, as the `tfrecord` package reads them."""

import json
import os
import pickle
import shutil
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image

from imagenet_ilsvrc_tfds import DatasetError, export
from imagenet_ilsvrc_tfds.parallel import processes
from imagenet_ilsvrc_tfds.published.output import RECEIPT
from tests.support import (
    BIN,
    DEVKIT_ORDER,
    DUMMY,
    ROOT,
    build,
    build_folders,
    by_name,
    encode,
    files,
    parse,
    pixels,
    plain,
    read_file,
    records,
    run,
    write,
)

# In a process of its own: its protobuf classes clash with TensorFlow's.
READER = """
import pathlib, pickle, sys
from tfrecord.reader import tfrecord_loader
def plain(value):
    return [value] if isinstance(value, bytes) else value.tolist()
found = {
    path.name: [{k: plain(v) for k, v in e.items()} for e in tfrecord_loader(str(path), None)]
    for path in pathlib.Path(sys.argv[1]).glob("[tv]*")
}
print(pickle.dumps(found).hex())
"""


def read_export(folder):
    return pickle.loads(bytes.fromhex(run("python", "-c", READER, folder).stdout))


def boxes_of(example):
    sides = [example[f"image/object/bbox/{side}"] for side in ("ymin", "xmin", "ymax", "xmax")]
    return np.transpose(sides).ravel().tolist()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_flat(cli, built, out):
    cli(
        "export",
        "imagenet_ilsvrc/bboxes",
        out,
        "--format",
        "flat",
        "--data-dir",
        built.data_dir_root,
    )
    names = {"train": "train", "validation": "val", "test": "test"}
    assert read_export(out) == {
        f"{names[split]}.tfrecords": [{k: e[k] for k in ("image", "label", "name")} for e in part]
        for split, part in records(built).items()
    }
    assert json.loads((out / "imagenet_mean.json").read_text()) == built.info.metadata["rgb_mean"]


def test_classic(built, out):
    assert export(built, out, "classic") == {"train": 32, "validation": 8, "test": 8}
    exported, stored = read_export(out), by_name(built)
    assert {"train-00000-of-00032", "validation-00007-of-00008"} < set(exported)
    examples = {e["image/filename"][0].decode(): e for part in exported.values() for e in part}
    assert set(examples) == set(stored)
    for name, example in examples.items():
        (image,), (label,) = stored[name]["image"], stored[name]["label"]
        wnid = DEVKIT_ORDER[label]
        assert boxes_of(example) == stored[name]["bboxes"]
        assert {key: value for key, value in example.items() if key[-3:] not in ("min", "max")} == {
            "image/encoded": [image],
            "image/filename": [name.encode()],
            "image/format": [b"JPEG"],
            "image/colorspace": [b"RGB"],
            "image/channels": [3],
            "image/height": [pixels(image).shape[0]],
            "image/width": [pixels(image).shape[1]],
            "image/class/label": [int(wnid[-1])],
            "image/class/synset": [wnid.encode()],
            "image/class/text": [built.info.metadata["readable_names"][label].encode()],
            "image/object/bbox/label": [int(wnid[-1])] * (len(stored[name]["bboxes"]) // 4),
        }


def test_dali_indexes_point_at_the_records(built, out):
    export(built, out, "classic", num_shards=2)
    data, names = (out / "train-00001-of-00002").read_bytes(), []
    for line in (out / "idx/train-00001-of-00002.idx").read_text().splitlines():
        offset, size = map(int, line.split())
        assert struct.unpack_from("<Q", data, offset) == (size - 16,)
        names.append(parse(data[offset + 12 : offset + size - 4])["image/filename"])
    assert names == [e["name"] for e in records(built)["train"][16:]]


def test_array_record_datasets_export_the_same_bytes(built, tmp_path, data_dir):
    export(built, tmp_path / "a", "classic", num_shards=5)
    other = build(DUMMY, data_dir, "bboxes", how={"file_format": "array_record"})
    export(other, tmp_path / "b", "classic", num_shards=5)
    assert files(tmp_path / "a") == files(tmp_path / "b")


@pytest.mark.parametrize(("flags", "colour"), [([], [200, 100, 0]), (["--grey"], [119])])
def test_raw(cli, tmp_path, data_dir, out, flags, colour):
    picture = Image.new("RGB", (90, 90))
    picture.paste((200, 100, 0), (45, 0, 90, 90))
    for name in ("音量减", "up", "down"):
        write(tmp_path / f"source/{name}/a.png", encode(picture, "PNG"))
    builder = build_folders(tmp_path / "source", data_dir, test_fraction=0)
    cli("export", builder.data_dir, out, "--format", "raw", "--size", "12x6", *flags)

    assert (out / "labels.txt").read_text(encoding="utf-8") == "down\nup\n音量减\n"
    examples = read_export(out)["train.tfrecords"]
    assert [e["label"] for e in examples] == [
        np.eye(3)[e["label"][0]].tolist() for e in records(builder)["train"]
    ]
    image = np.frombuffer(examples[0]["img_raw"][0], np.uint8).reshape(6, 12, len(colour))
    np.testing.assert_allclose(image[:, 0], 0, atol=2)
    np.testing.assert_allclose(image[:, -1], [colour] * 6, atol=2)


def test_detection_of_imagenet(built, out, caplog):
    export(built, out, "detection", numeric_ids=True)
    examples = [example for part in read_export(out).values() for example in part]
    stored = {name: e for name, e in by_name(built).items() if e["bboxes"]}
    assert len(examples) == len(stored) == 42
    assert "Left out 6 images" in caplog.text
    assert len({int(e["image/source_id"][0]) for e in examples}) == 42
    for example in examples:
        original = stored[example["image/filename"][0].decode()]
        (label,) = original["label"]
        assert boxes_of(example) == original["bboxes"]
        assert example["image/object/class/label"] == [label + 1]
        assert example["image/object/class/text"] == [DEVKIT_ORDER[label].encode()]


@pytest.mark.parametrize(
    ("format_name", "options", "message"),
    [
        ("detection", {}, "needs boxes"),
        ("raw", {}, "needs a width and a height"),
        ("classic", {"grey": True}, "has no option grey"),
        ("parquet", {}, "expected one of flat, classic, raw, detection"),
    ],
)
def test_an_export_that_cannot_be_filled_is_refused(data_dir, out, format_name, options, message):
    with pytest.raises(DatasetError, match=message):
        export(build(DUMMY, data_dir, "standard"), out, format_name, **options)
    assert not out.exists()


def test_only_an_export_is_replaced_and_only_when_asked(built, out):
    export(built, out, "classic")
    with pytest.raises(DatasetError, match="--overwrite"):
        export(built, out, "flat")
    export(built, out, "flat", overwrite=True)
    assert len(list(out.glob("[!.]*"))) == 4
    write(out / "thesis.tex", "mine")
    with pytest.raises(DatasetError, match="other things than an export"):
        export(built, out, "flat", overwrite=True)
    assert len(list(out.glob("[!.]*"))) == 5


def test_an_export_takes_no_folder_that_is_in_use(built, out, monkeypatch):
    kept = write(out.with_name(f"{out.name}.unfinished") / "thesis.tex", "mine")
    with pytest.raises(DatasetError, match="is in the way"):
        export(built, out, "flat")
    assert kept.read_text() == "mine"
    out.mkdir()
    monkeypatch.chdir(out)
    with pytest.raises(DatasetError, match="Name a new folder inside it"):
        export(built, ".", "flat")


def test_a_failed_export_leaves_the_old_one_and_nothing_else(built, tmp_path, out):
    export(built, out, "flat")
    damaged = shutil.copytree(built.data_dir, tmp_path / "damaged")
    os.truncate(next(damaged.glob("*-test.*")), 0)
    before = files(tmp_path)
    with pytest.raises(DatasetError, match="records are missing"):
        export(damaged, out, "classic", overwrite=True)
    assert files(tmp_path) == before


ALL_FORMATS = {
    "flat": {},
    "classic": {},
    "raw": {"size": (4, 4)},
    "detection": {},
    "webdataset": {},
    "folders": {},
}


def read_tars(folder, split):
    """The samples that `_info.json` lists, each as its members by suffix."""
    listed, samples = json.loads((folder / "_info.json").read_text())["splits"][split], {}
    for name, length in zip(listed["filenames"], listed["shard_lengths"], strict=True):
        with tarfile.open(folder / name) as archive:
            assert len(archive.getnames()) == 3 * length
            for member in archive:
                key, suffix = member.name.split(".")
                samples.setdefault(key, {})[suffix] = archive.extractfile(member).read()
    assert len(samples) == listed["num_samples"]
    return samples


def test_flat_exports_the_splits_that_there_are(data_dir, out):
    assert export(build(DUMMY, data_dir, "standard"), out, "flat") == {
        "train": 40,
        "validation": 10,
    }
    assert sorted(read_export(out)) == ["train.tfrecords", "val.tfrecords"]


def test_webdataset_has_the_labels_of_pretrained_models(built, out):
    export(built, out, "webdataset", num_shards=3)
    samples = read_tars(out, "train")
    for name, example in by_name(built, "train").items():
        sample, wnid = samples[name.removesuffix(".JPEG")], DEVKIT_ORDER[example["label"][0]]
        assert sample["jpg"] == example["image"][0]
        assert int(sample["cls"]) == sorted(DEVKIT_ORDER).index(wnid)
        assert json.loads(sample["json"])["filename"] == name
    assert (out / "labels.txt").read_text().split() == sorted(DEVKIT_ORDER)


def test_folders_hold_each_image_under_its_class(built, out):
    export(built, out, "folders")
    assert {name: image for name, image in files(out).items() if name.endswith(".JPEG")} == {
        f"{split}/{DEVKIT_ORDER[e['label'][0]]}/{e['name'][0].decode()}": e["image"][0]
        for split, part in records(built).items()
        for e in part
    }


def test_awkward_names_stay_apart_and_no_class_folder_is_absent(tmp_path, data_dir, out, caplog):
    names = ["a.jpg", "a.png", "a.png.jpg", "sub/a.jpg", "sub%2Fa.jpg", "猫 1.5.JPEG"]
    for number, name in enumerate(names):
        write(tmp_path / "source/train/b" / name, plain((40 * number, 0, 0)))
    write(tmp_path / "source/train/a/x.jpg", plain("blue"))
    write(tmp_path / "source/test/b/y.jpg", plain("green"))
    builder = build_folders(tmp_path / "source", data_dir)

    export(builder, out, "folders")
    expected = ["a.jpg", "a.png.jpg", "a%2Epng.jpg", "sub%2Fa.jpg", "sub%252Fa.jpg", "猫 1.5.JPEG"]
    assert files(out / "train/b") == {n: plain((40 * i, 0, 0)) for i, n in enumerate(expected)}
    assert (out / "test/a").is_dir()
    assert "allow_empty=True" in caplog.text
    export(builder, out, "webdataset", overwrite=True)
    found = {json.loads(s["json"])["filename"] for s in read_tars(out, "train").values()}
    assert found == set(by_name(builder, "train"))


@pytest.mark.parametrize("format_name", ["raw", "folders"])
def test_worker_processes_write_the_same_files(built, tmp_path, monkeypatch, format_name):
    export(built, tmp_path / "a", format_name, workers=1, **ALL_FORMATS[format_name])
    monkeypatch.setattr(processes, "WORTH_SECONDS", 0)
    export(built, tmp_path / "b", format_name, workers=2, **ALL_FORMATS[format_name])
    assert files(tmp_path / "a") == files(tmp_path / "b")


@pytest.mark.parametrize(
    "theirs",
    [
        {"labels.txt": "cat", "idx/thesis.txt": "mine"},
        {"labels.txt": "cat"},
        {"train.tfrecords": "not records", "labels.txt": "cat"},
        {"train-00000-of-00001": "", "idx/train-00000-of-00001.idx": "0 1"},
        {"train/cat/a.jpg": "mine", "labels.txt": "cat"},
        {RECEIPT: "[]", "thesis.txt": "mine"},
    ],
)
def test_a_folder_that_only_looks_like_an_export_is_kept(built, out, theirs):
    for name, content in theirs.items():
        write(out / name, content)
    with pytest.raises(DatasetError, match="other things than an export"):
        export(built, out, "flat", overwrite=True)
    assert files(out) == {name: content.encode() for name, content in theirs.items()}


@pytest.mark.parametrize("name", ["labels.txt", "train/n90000001/mine.JPEG"])
def test_an_export_that_was_edited_or_added_to_is_kept(built, out, name):
    export(built, out, "folders")
    write(out / name, "mine")
    with pytest.raises(DatasetError, match=f"cannot show that we wrote {name}"):
        export(built, out, "folders", overwrite=True)


def test_unlabelled_images_get_no_class(source, data_dir, tmp_path):
    name = "ILSVRC2012_test_00000001.JPEG"
    write(source / "ILSVRC/Data/CLS-LOC/test" / name, plain("red"))
    builder = build(source, data_dir, unlabelled_test=True, bboxes=True)
    for format_name, options in ALL_FORMATS.items():
        export(builder, tmp_path / format_name, format_name, **options)

    (classic,) = read_file(tmp_path / "classic/unlabelled-00000-of-00001")
    assert (classic["image/class/label"], classic["image/class/synset"]) == ([-1], [b""])
    assert read_file(tmp_path / "flat/unlabelled.tfrecords")[0]["label"] == [-1]
    assert read_file(tmp_path / "raw/unlabelled.tfrecords")[0]["label"] == [0, 0, 0, 0]
    assert [s["cls"] for s in read_tars(tmp_path / "webdataset", "unlabelled").values()] == [b"-1"]
    assert list(files(tmp_path / "folders/unlabelled")) == [name]
    assert not list(tmp_path.glob("detection/unlabelled*"))


def test_a_disk_that_fills_up_names_the_file_and_leaves_nothing(built, out):
    limited = shutil.which("prlimit"), "--fsize=20000", BIN / "imagenet-ilsvrc"
    err = run(*limited, "export", built.data_dir, out, "--format", "webdataset", status=1).stderr
    assert err.startswith(f"error: {out}")
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize("inside", ["", "exports/flat"])
def test_an_export_does_not_go_into_a_dataset(built, inside):
    before = files(built.data_dir_root)
    with pytest.raises(DatasetError, match="lies in the dataset"):
        export(built, f"{built.data_dir}/{inside}", "flat", overwrite=True)
    assert files(built.data_dir_root) == before


@pytest.mark.parametrize("format_name", ALL_FORMATS)
def test_all_that_a_killed_export_wrote_is_cleared_by_the_next(built, out, format_name):
    flags = ["--format", format_name, *(["--size", "8"] if format_name == "raw" else [])]
    killed = "python", "-m", "tests.watched", "SIGKILL", r"os\.rename .*/content", 1
    run(*killed, "export", built.data_dir, out, *flags, status=-9, cwd=ROOT)
    export(built, out, "flat")
    assert [path.name for path in out.parent.glob(f"{out.name}*")] == [out.name]
