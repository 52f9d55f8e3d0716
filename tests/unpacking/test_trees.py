"""Every form of download becomes the same tree, and what is not ImageNet does not pass for it."""

import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest

from imagenet_ilsvrc_tfds import DatasetError, parallel, unpack
from tests.sources.ilsvrc import test_completeness
from tests.support import build, encode, files, noise, records, repacking, write
from tests.support.forms import FORMS, STANDARD
from tests.support.layouts import CLASS_OF, LAYOUTS, TREE, lay_out, zipped
from tests.support.repacking import CLASSES, IMAGES, TRUTH

PICTURES = {
    f"{folder}/{p.wnid}/{p.stem}.JPEG": p.jpeg
    for folder, split in {"train": "train", "val": "validation"}.items()
    for p in IMAGES[split]
}
FIRST = f"train/{CLASSES[0]}/{CLASSES[0]}_1.JPEG"
IN_TREE = "ILSVRC/Data/CLS-LOC"


def content(tree):
    return {path: data for path, data in files(tree).items() if path != ".unpacked.json"}


def images(tree):
    return {path: data for path, data in files(tree).items() if path.endswith(".JPEG")}


def receipt(tree):
    return json.loads((tree / ".unpacked.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "download"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    top = tmp_path_factory.mktemp("unpacked")
    assert unpack(repacking.tree(top / "source"), top / "out") == {"train": 21, "val": 3}
    return top / "out"


def test_the_tree_has_the_sources_own_files_and_each_trainers_lists(unpacked):
    assert images(unpacked) == PICTURES
    assert (unpacked / "labels.txt").read_text() == (
        "n01751748,sea snake\nn02105855,Shetland sheepdog\nn09193705,alp\n"
    )
    assert (unpacked / "meta/val.txt").read_text() == (
        "n01751748/ILSVRC2012_val_00000001.JPEG 0\n"
        "n02105855/ILSVRC2012_val_00000003.JPEG 1\n"
        "n09193705/ILSVRC2012_val_00000002.JPEG 2\n"
    )
    assert (unpacked / "val/val_map.txt").read_text() == (unpacked / "meta/val.txt").read_text()
    assert (unpacked / "meta/train.txt").read_text().split("\n")[
        7
    ] == "n02105855/n02105855_1.JPEG 1"
    assert np.load(unpacked / "entries-VAL.npy")[2].tolist() == (2, 2, "n09193705", "alp")
    assert np.load(unpacked / "class-ids-TRAIN.npy").tolist() == sorted(CLASSES)
    with zipfile.ZipFile(unpacked / "meta.bin") as archive:
        names, validation = pickle.loads(archive.read("meta/data.pkl"))
    assert names["n02105855"] == ("Shetland sheepdog", "Shetland sheep dog", "Shetland")
    assert validation == TRUTH


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tree(unpacked, folder, out, form):
    source = FORMS[form](folder)
    before = files(source)
    unpack(source, out)
    assert content(out) == content(unpacked)
    assert files(source) == before
    assert not out.with_name("out.unfinished").exists()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_all_its_images_with_no_blacklist(folder, out, layout):
    unpack(lay_out(folder, LAYOUTS[layout](TREE)), out)
    expected = {}
    for path, data in TREE.items():
        name = path.rpartition("/")[2]
        if "/CLS-LOC/train/" in path and name.endswith(".JPEG"):
            expected[f"train/{name[:9]}/{name}"] = data
        elif name.endswith(".JPEG"):
            expected[f"val/{CLASS_OF[int(name[-13:-5])]}/{name}"] = data
    assert images(out) == expected
    numbers = np.load(out / "entries-TRAIN.npy")["actual_index"]
    assert numbers[:5].tolist() == [1, 10, 11, 12, 2]  # As ImageFolder sorts them.


@pytest.mark.parametrize("form", ["2012 tars", "Parquet", "tarballs in split folders"])
def test_worker_processes_give_the_same_tree(unpacked, folder, out, monkeypatch, form):
    monkeypatch.setattr(parallel.processes, "WORTH_SECONDS", 0)
    unpack(FORMS[form](folder), out, workers=2)
    assert content(out) == content(unpacked)


def test_the_tree_is_a_source(unpacked, folder, tmp_path):
    expected = build(repacking.tree(folder), tmp_path / "a", "standard")
    found = build(unpacked, tmp_path / "b", "standard")
    assert records(found) == records(expected)
    assert found.info.metadata["notes"] == expected.info.metadata["notes"]


def test_files_on_the_same_disk_are_linked_unless_copies_are_asked_for(cli, folder, tmp_path):
    original = repacking.tree(folder) / IN_TREE / FIRST
    original.symlink_to(shutil.move(original, tmp_path / "behind a link"))
    cli("unpack", folder, tmp_path / "links")
    cli("unpack", folder, tmp_path / "copies", "--copy")
    for path in PICTURES:
        assert (tmp_path / "links" / path).lstat().st_nlink == 2
        assert (tmp_path / "copies" / path).lstat().st_nlink == 1
    assert not (tmp_path / "links" / FIRST).is_symlink()
    assert images(tmp_path / "links") == images(tmp_path / "copies") == PICTURES


def test_links_do_not_make_a_built_dataset_look_outdated(cli, folder, out, data_dir):
    command = "build", repacking.tree(folder), "--data-dir", data_dir
    cli(*command)
    cli("unpack", folder, out)
    assert "already built" in cli(*command).err


def test_files_on_another_disk_are_copied(folder, tmp_path):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system")
    out = f"/dev/shm/unpacked-{os.getpid()}"
    try:
        unpack(repacking.tree(folder), out)
        assert images(out) == PICTURES
    finally:
        shutil.rmtree(out, ignore_errors=True)


def test_an_incomplete_copy_stops_unless_that_is_meant(cli, folder, tmp_path):
    test_completeness.lay_out(folder)
    assert "in 997 classes" in cli("unpack", folder, tmp_path / "a", status=1).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["download", "image"]
    cli("unpack", folder, tmp_path / "a", "--classes", *test_completeness.WNIDS)
    done = cli("unpack", folder, tmp_path / "b", "--allow-incomplete", "--json")
    assert json.loads(done.out)["images"]["val"] == 150
    assert "ILSVRC has 1,281,167" in done.err and "labelled from 0" in done.err
    assert receipt(tmp_path / "b")["warnings"] == json.loads(done.out)["warnings"]
    assert content(tmp_path / "a") == content(tmp_path / "b")


def test_a_wrong_label_stops_it(folder, out):
    repacking.hub(folder, label=lambda p: p.label + 1)
    with pytest.raises(DatasetError, match="its name says class"):
        unpack(folder, out)
    assert not out.exists()


def test_splits_with_different_classes_are_reported(folder, out, caplog):
    shutil.rmtree(repacking.tree(folder) / IN_TREE / "train" / CLASSES[0])
    unpack(folder, out)
    assert f"train/ has no image of {CLASSES[0]}" in caplog.text


@pytest.mark.parametrize("ending", ["_copy", "_007"])
def test_a_name_that_dinov2_cannot_rebuild_is_kept_and_reported(folder, out, caplog, ending):
    renamed = FIRST.replace("_1.", f"{ending}.")
    (repacking.tree(folder) / IN_TREE / FIRST).rename(folder / IN_TREE / renamed)
    unpack(folder, out)
    assert images(out)[renamed] == PICTURES[FIRST]
    assert "cannot be made" in caplog.text and not list(out.glob("*.npy"))


def emptied(folder):
    write(repacking.tree(folder) / IN_TREE / FIRST, b"")


def damaged_in_a_zip(folder):
    data, jpeg = zipped(PICTURES, zipfile.ZIP_STORED), PICTURES[FIRST]
    write(folder / "images.zip", data.replace(jpeg, jpeg[:-3] + b"!" + jpeg[-2:]))


@pytest.mark.parametrize("make", [emptied, damaged_in_a_zip])
def test_an_unusable_image_stops_it_or_is_put_on_record(folder, out, make):
    make(folder)
    with pytest.raises(DatasetError, match=f"(?s)1 image cannot be read.*{CLASSES[0]}_1.JPEG"):
        unpack(folder, out)
    assert not out.exists()
    for _ in range(2):
        assert unpack(folder, out, allow_incomplete=True) == {"train": 20, "val": 3}
    assert images(out).keys() == PICTURES.keys() - {FIRST}
    assert list(receipt(out)["left_out"]) == [FIRST]
    assert len(np.load(out / "entries-TRAIN.npy")) == 20
    with pytest.raises(DatasetError, match="--allow-incomplete"):
        unpack(folder, out)


@pytest.mark.parametrize(
    ("options", "reason", "counts"),
    [
        ({"blacklist": True}, "blacklisted", {"train": 21, "val": 2}),
        ({"max_per_class": 2, "test_size": 3}, "max_per_class", {"train": 9, "val": 3}),
        ({"classes": CLASSES[:2]}, "only 2 classes", {"train": 14, "val": 2}),
        ({"download": {"max_examples_per_split": 2}}, "a trial", {"train": 2, "val": 2}),
    ],
)
def test_a_dataset_that_lacks_images_does_not_pass(folder, out, data_dir, options, reason, counts):
    built = build(repacking.add_devkit(repacking.tree(folder)), data_dir, **STANDARD | options)
    with pytest.raises(DatasetError, match=f"(?s){reason}.*--allow-incomplete"):
        unpack(built, out)
    assert unpack(built.data_dir, out, allow_incomplete=True) == counts
    assert images(out).items() <= PICTURES.items()
    assert reason in receipt(out)["warnings"][0]


def test_a_dataset_of_shrunk_images_does_not_pass(cli, folder, out, data_dir):
    build(repacking.tree(folder), data_dir, resize=8, **STANDARD)
    cli("alias", "imagenet_ilsvrc/mine", "--allow-resized", "--data-dir", data_dir)
    for name in "imagenet_ilsvrc/mine", "imagenet2012":
        command = "unpack", name, out, "--data-dir", data_dir, "--allow-incomplete"
        assert "its images were shrunk" in cli(*command, status=1).err


def test_images_that_a_dataset_has_converted_are_named(folder, out, data_dir, caplog):
    write(repacking.tree(folder) / IN_TREE / FIRST, encode(noise(9, 9), "PNG"))
    build(folder, data_dir, "standard")
    unpack("imagenet_ilsvrc/standard", out, data_dir=data_dir)
    assert f"{CLASSES[0]}_1.JPEG" in receipt(out)["warnings"][0]
