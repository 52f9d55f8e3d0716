"""The builders as TFDS's own tools meet them."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import ClassVar

import matplotlib
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import ClassFolders, ImagenetIlsvrc, LabelledBoxes
from imagenet_ilsvrc_tfds.builders import adapter
from tests.support import BIN, BOXES, DEVKIT_ORDER, DUMMY, ROOT, TRAIN, VAL, files, records, run


class TestDefaultAndBboxes(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = ImagenetIlsvrc
    EXAMPLE_DIR = DUMMY
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["default", ImagenetIlsvrc.PRESETS["bboxes"]]
    SPLITS: ClassVar = {"train": 32, "validation": 8, "test": 8}


class TestStandard(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = ImagenetIlsvrc
    EXAMPLE_DIR = DUMMY
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = [ImagenetIlsvrc.PRESETS["standard"]]
    SPLITS: ClassVar = {"train": 40, "validation": 10}


class TestClassFolders(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = ClassFolders
    EXAMPLE_DIR = DUMMY / TRAIN
    SPLITS: ClassVar = {"train": 32, "test": 8}


class TestLabelledBoxes(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = LabelledBoxes
    SPLITS: ClassVar = {"train": 7, "validation": 3}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.EXAMPLE_DIR = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(DUMMY / VAL, cls.EXAMPLE_DIR / "images")
        shutil.copytree(DUMMY / BOXES / "val", cls.EXAMPLE_DIR / "annotations")


@pytest.mark.parametrize(
    "dataset", [["imagenet_ilsvrc_tfds"], ["imagenet_ilsvrc", "--imports", "imagenet_ilsvrc_tfds"]]
)
def test_tfds_build_makes_one_dataset(data_dir, dataset):
    run("tfds", "build", *dataset, "--manual_dir", DUMMY, "--data_dir", data_dir, cwd=ROOT)
    (info,) = (name for name in files(data_dir) if name.endswith("dataset_info.json"))
    assert info == "imagenet_ilsvrc/default/1.0.0/dataset_info.json"
    builder = tfds.builder_from_directory((data_dir / info).parent)
    assert builder.info.splits.total_num_examples == 48
    assert builder.info.metadata["statistics"]["images"] == 32


def test_tfds_load_builds_on_first_use(data_dir):
    shutil.copytree(DUMMY, data_dir / "downloads/manual")
    pairs, info = tfds.load(
        "imagenet_ilsvrc", split="test", data_dir=data_dir, as_supervised=True, with_info=True
    )
    assert sorted(int(label) for _, label in pairs) == [0, 0, 0, 1, 1, 2, 2, 3]
    assert "ImageNet" in info.description
    assert "Russakovsky" in info.citation
    assert "rgb_mean" in info.metadata


def test_without_a_download_the_instructions_are_shown(data_dir):
    with pytest.raises(Exception, match=r"Register at https://image-net\.org"):
        tfds.load("imagenet_ilsvrc", data_dir=data_dir)


def test_loading_needs_no_import_of_the_package(built):
    script = """
import json, sys
import tensorflow_datasets as tfds
examples, info = tfds.load("imagenet_ilsvrc/bboxes", data_dir=sys.argv[1], with_info=True)
again = tfds.builder_from_directory(sys.argv[2])
assert "imagenet_ilsvrc_tfds" not in sys.modules
print(json.dumps([
    [{e["name"].decode(): int(e["label"]) for e in tfds.as_numpy(splits["train"])},
     about.features["label"].names, about.metadata["rgb_mean"]]
    for splits, about in [(examples, info), (again.as_dataset(), again.info)]
]))
"""
    found = json.loads(run("python", "-c", script, built.data_dir_root, built.data_dir).stdout)
    labels = {e["name"][0].decode(): e["label"][0] for e in records(built)["train"]}
    assert found == [[labels, DEVKIT_ORDER, built.info.metadata["rgb_mean"]]] * 2


def test_show_examples_and_as_dataframe_work(built):
    matplotlib.use("agg")
    examples = built.as_dataset(split="validation")
    figure = tfds.show_examples(examples, built.info, rows=2, cols=2)
    assert sum(len(axes.images) for axes in figure.axes) == 4
    frame = tfds.as_dataframe(examples, built.info)
    assert sorted(frame["label"]) == [0, 0, 1, 1, 1, 2, 2, 3]
    assert "<img" in frame._repr_html_()


def test_mock_data_works_before_a_build(data_dir):
    with tfds.testing.mock_data(num_examples=2, policy=tfds.testing.MockPolicy.USE_CODE):
        examples = tfds.load("imagenet_ilsvrc", split="train", data_dir=data_dir)
        assert [0 <= e["label"] < 1000 for e in tfds.as_numpy(examples)] == [True, True]


def test_checksums_are_those_that_tfds_publishes():
    published = tfds.builder_cls("imagenet2012").url_infos
    ours = {info.filename: (info.size, info.checksum) for info in ImagenetIlsvrc.url_infos.values()}
    assert {"ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"} <= set(ours)
    assert set(ours.values()) <= {(info.size, info.checksum) for info in published.values()}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--manual_dir", "nowhere"], "nowhere does not exist"),
        (["--manual_dir", DUMMY, "--max_examples_per_split", -1], "give 1 or more"),
        (["--download_only"], "Nothing is downloaded"),
    ],
)
def test_a_mistake_under_tfds_build_gets_no_traceback(data_dir, flags, message):
    command = "tfds", "build", "imagenet_ilsvrc_tfds", "--data_dir", data_dir, *flags
    # In a network of its own, in case it does try to download.
    alone = shutil.which("unshare"), "--map-root-user", "--net", BIN / command[0], *command[1:]
    printed = run(*alone, status=1, cwd=ROOT).stderr
    assert message in printed
    assert "Traceback" not in printed


def test_a_tfds_whose_inner_parts_changed_is_refused():
    class Patched(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        def _generate_splits(self, dl_manager, download_config, options): ...

    with pytest.raises(ImportError, match=r"changed _generate_splits.* works with 4\.9\.10"):
        adapter.check(Patched)


def test_a_tfds_that_has_lost_an_attribute_or_a_frame_is_refused(monkeypatch):
    from tensorflow_datasets.scripts.cli import build as command

    adapter.check()
    monkeypatch.setattr(tfds.core.DatasetInfo, "__init__", lambda self: self._metadata)
    monkeypatch.delattr(command, "_make_builder")
    with pytest.raises(ImportError, match="changed _identity, _make_builder,"):
        adapter.check()
