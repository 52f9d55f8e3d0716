"""`ImageDataset` and the examples, in an environment with this package and PyTorch."""

import re
import shutil

import pytest
import truth
from environments import CHECKOUT, Environment

from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import official_wnids
from tests.support import build, write


@pytest.fixture(scope="module")
def pytorch() -> Environment:
    return Environment.with_package()


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
@pytest.mark.parametrize("file_format", ["tfrecord", "array_record"])
def test_a_data_loader_gives_each_image_once_an_epoch(pytorch, tmp_path, file_format, start_method):
    how, download = {"file_format": file_format}, {"num_shards": 3}
    build(truth.DUMMY_DATA, tmp_path, how=how, download=download, test_size=0)
    found = pytorch.read("with_data_loader", tmp_path, "imagenet_ilsvrc/mine", start_method)
    first, second = found["epochs"]
    assert first != second
    for epoch in first, second:
        assert truth.names(epoch) == sorted(truth.TRAIN)
        truth.check_records(epoch, truth.WNID_ORDER, boxes=False)
        assert not any(item["tensorflow"] for item in epoch)
    pytorch.print_passed(f"DataLoader by {start_method} on {file_format}", "torch")


def test_a_resnet_answers_alike_on_default_standard_and_image_folder(
    pytorch, photographs, tmp_path
):
    data_dir, folders = tmp_path / "datasets", tmp_path / "folders"
    shutil.copytree(photographs / "Data/CLS-LOC/train", folders)
    for wnid in official_wnids():  # Or ImageFolder would number only the classes that are here.
        (folders / wnid).mkdir(exist_ok=True)
    default, standard = "imagenet_ilsvrc/default", "imagenet_ilsvrc/standard"
    built = build(photographs, data_dir, "default")
    build(photographs, data_dir, "standard", how={"file_format": "array_record"})
    found = pytorch.read("with_image_dataset", data_dir, folders, default, standard)

    expected = found["ImageFolder"]
    assert found[default] == found[standard]
    assert found[default]["classes"] == expected["classes"]
    assert found[default]["images"].keys() == expected["images"].keys()
    repaired = {note["name"] for note in built.info.metadata["notes"]["repaired"]}
    for name, answer in expected["images"].items():
        if name in repaired:  # It was encoded again, so its score moves a little.
            answer["score"] = pytest.approx(answer["score"], abs=0.5)
        assert found[default]["images"][name] == answer
    right = sum(answer["best"] == answer["label"] for answer in expected["images"].values())
    print(f"\nThe same answers on {len(expected['images'])} photographs; {right} are right", end="")
    assert right > 0.6 * len(expected["images"])  # The model's published accuracy is above 70%.
    pytorch.print_passed("pretrained ResNet-18 through ImageDataset", "timm", "torchvision")


def test_the_evaluation_example_prints_one_row_for_either_label_order(
    pytorch, photographs, tmp_path
):
    data_dir = tmp_path / "datasets"
    build(photographs, data_dir, "standard")
    build(photographs, data_dir, label_order="devkit", blacklist=False)
    names = "imagenet_ilsvrc/standard", "imagenet_ilsvrc/mine"
    command = CHECKOUT / "examples/evaluate.py", "resnet18.a1_in1k", *names, "--data-dir", data_dir
    rows = pytorch.run("python", *command, "--workers=2").splitlines()[2:]
    standard, devkit = (re.findall(r"\d+\.\d+", row) for row in rows)
    top_1, top_5, masked = map(float, standard)
    assert standard == devkit
    assert 0 < top_1 == masked <= top_5 and top_5 > 50


def test_the_training_example_learns(pytorch, tmp_path):
    build(truth.DUMMY_DATA, tmp_path)
    options = "--epochs=8", "--image-size=32", "--batch-size=8", "--workers=2"
    command = CHECKOUT / "examples/torch_loader.py", "imagenet_ilsvrc", "--data-dir", tmp_path
    last_line = pytorch.run("python", *command, *options).splitlines()[-1]
    assert float(last_line.split()[-1]) >= 6 / 8  # Chance is a quarter.


def test_the_manuals_pytorch_examples_run(pytorch, tmp_path, monkeypatch):
    """Those blocks are marked `py`. tests/test_manual.py runs the ones marked `python`."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    build(truth.DUMMY_DATA, tmp_path)
    blocks = re.findall(r"(?s)```py\n(.*?)```", (CHECKOUT / "docs/training.md").read_text())
    program = write(tmp_path / "page.py", "\n".join([*blocks, "print(*images.shape)"]))
    assert pytorch.run("python", program).split() == ["32", "3", "224", "224"]
