"""torchvision opens an unpacked tree unedited, and what `datasets` makes of it unpacks alike."""

import pytest
from environments import READERS, Environment

from imagenet_ilsvrc_tfds import unpack
from tests.support import files, pixels, repacking, write
from tests.support.repacking import CLASSES, IMAGES


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("unpacked")
    unpack(repacking.tars_of_2012(top / "tars"), top / "tree")
    return top / "tree"


def test_torchvision_opens_the_tree(tree):
    torchvision, before = Environment.with_package(), files(tree)
    found = torchvision.read("with_torchvision", tree)
    assert files(tree) == before

    for folder, split in {"train": "train", "val": "validation"}.items():
        expected = {}
        for picture in IMAGES[split]:
            label, pixel = sorted(CLASSES).index(picture.wnid), pixels(picture.jpeg)[0, 0].tolist()
            expected[f"{picture.stem}.JPEG"] = {"label": label, "pixel": pixel}
        assert found[f"ImageFolder {folder}"] == {"classes": sorted(CLASSES), "items": expected}
        assert found[f"ImageNet {folder}"]["items"] == expected
        assert found[f"ImageNet {folder}"]["classes"][0] == ["sea snake"]
    torchvision.print_passed("ImageNet and ImageFolder on an unpacked tree", "torchvision")


def test_the_forms_of_datasets_give_the_tree_back(tree, tmp_path):
    writers = Environment.cached("writers", "datasets", "webdataset", "pillow")
    folder = tmp_path / "images"
    for path, data in files(tree).items():
        if path.endswith(".JPEG"):
            write(folder / path, data)
    writers.run("python", READERS / "write_with_imagefolder.py", folder, tmp_path)
    for form in "cache", "saved":
        unpack(tmp_path / form, tmp_path / f"from {form}")
        receipt = {".unpacked.json": b""}
        assert files(tmp_path / f"from {form}") | receipt == files(tree) | receipt
    writers.print_passed("imagefolder's cache and save_to_disk as sources", "datasets")
