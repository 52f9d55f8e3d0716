"""Builders that are defined outside the package. The first is the manual's, as it is printed."""

import contextlib
import dataclasses
import json
import os
import re
import stat
from typing import ClassVar

import numpy as np
import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.utils.file_utils import Permissions

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, ImagenetIlsvrc, export, verify
from tests.support import (
    DUMMY,
    ROOT,
    TRAIN,
    build,
    files,
    pillow_means,
    pixels,
    prepare,
    read_file,
    records,
    rgb,
    run,
    write,
)


def test_the_manuals_builder_builds_lists_verifies_overwrites_and_exports(cli, tmp_path, data_dir):
    page = (ROOT / "docs/own-builder.md").read_text()
    module = write(tmp_path / "mine/grey_pets.py", re.search(r"(?s)```python\n(.*?)```", page)[1])
    command = "tfds", "build", module, "--manual_dir", DUMMY / TRAIN, "--data_dir", data_dir
    run(*command)
    where = "--data-dir", data_dir
    assert re.search(r"grey_pets/default +built", cli("list", *where).out)
    cli("verify", "grey_pets", "--decode", *where)
    run(*command, "--overwrite", "--num_shards", 2)

    builder = tfds.builder("grey_pets", data_dir=data_dir)
    train = records(builder)["train"]
    assert len(builder.info.splits["train"].filepaths) == 2
    assert all(np.ptp(pixels(e["image"][0]), axis=2).max() == 0 for e in train)
    assert all(e["width"] == [pixels(e["image"][0]).shape[1]] for e in train)
    np.testing.assert_allclose(rgb(builder.info.metadata["rgb_mean"]), pillow_means(train))
    cli("export", "grey_pets", tmp_path / "out", "--format", "flat", *where)
    assert [e["image"] for e in read_file(tmp_path / "out/train.tfrecords")] == [
        e["image"] for e in train
    ]
    cli("report", "grey_pets", "-o", tmp_path / "report.html", *where)
    cli("info", "grey_pets", *where)


class OnlyRenamed(ImagenetIlsvrc):
    pass


def test_a_subclass_that_changes_nothing_has_our_records(cli, tmp_path, data_dir):
    builder = prepare(OnlyRenamed(data_dir=data_dir), DUMMY)
    assert records(builder) == records(build(DUMMY, tmp_path / "ours"))
    assert verify(prepare(builder, DUMMY, overwrite=True)) == []
    assert "only_renamed/default" in cli("list", "--data-dir", data_dir).out


@dataclasses.dataclass(eq=False, kw_only=True)
class FilterConfig(IlsvrcConfig):
    label: int = 0


class OneClass(ImagenetIlsvrc):
    VERSION = tfds.core.Version("2.1.0")
    BUILDER_CONFIGS: ClassVar = [FilterConfig(name="first")]

    def _generate_examples(self, *args, **kwargs):
        for key, example in super()._generate_examples(*args, **kwargs):
            if example["label"] == self.builder_config.label:
                yield key, example


def test_the_counts_and_means_are_of_what_a_subclass_yields(cli, data_dir):
    builder = prepare(OneClass(data_dir=data_dir), DUMMY)
    train, about = records(builder)["train"], builder.info.metadata
    assert about["class_counts"]["train"] == [len(train), 0, 0, 0] and 0 < len(train) < 32
    np.testing.assert_allclose(rgb(about["rgb_mean"]), pillow_means(train))
    assert verify("one_class", data_dir=data_dir) == []
    (row,) = json.loads(cli("list", "--data-dir", data_dir, "--json").out)
    assert (row["name"], row["state"]) == ("one_class/first", "built")
    for label, error in (0, None), (1, "label: stored 0, asked for 1"):
        other = OneClass(data_dir=data_dir, config=FilterConfig(name="mine", label=label))
        with pytest.raises(DatasetError, match=error) if error else contextlib.nullcontext():
            prepare(other, DUMMY)


class FromNowhere(ImagenetIlsvrc):
    def _info(self):
        features = {
            "image": tfds.features.Image(),
            "label": tfds.features.ClassLabel(num_classes=2),
        }
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for label, level in enumerate([10, 30]):
            yield label, {"image": np.full((4, 4, 3), level, np.uint8), "label": label}


def test_a_subclass_with_a_source_and_features_of_its_own(tmp_path, data_dir):
    builder = FromNowhere(data_dir=data_dir)
    for _ in range(2):
        builder.download_and_prepare()
    assert rgb(builder.info.metadata["rgb_mean"]) == [20, 20, 20]
    assert sorted(int(e["label"]) for e in builder.as_dataset(split="train")) == [0, 1]
    assert verify(builder, decode=True) == []
    assert export(builder, tmp_path / "out", "folders") == {"train": 2}


class LacksAFeature(ImagenetIlsvrc):
    def _features(self):
        return super()._features() | {"width": np.int64}


def test_a_feature_that_no_example_has_is_not_published(data_dir):
    with pytest.raises(Exception, match="width"):
        prepare(LacksAFeature(data_dir=data_dir), DUMMY)
    assert not files(data_dir)


@pytest.mark.parametrize(("mode", "of_files"), [(0o750, 0o640), (0o777, 0o666)])
def test_permissions_are_honoured(data_dir, mode, of_files):
    builder, download = (
        ImagenetIlsvrc(data_dir=data_dir),
        tfds.download.DownloadConfig(manual_dir=DUMMY),
    )
    builder.download_and_prepare(download_config=download, permissions=Permissions(mode=mode))
    assert stat.S_IMODE(os.stat(builder.data_dir).st_mode) == mode
    assert {stat.S_IMODE(entry.stat().st_mode) for entry in os.scandir(builder.data_dir)} == {
        of_files
    }


def test_an_unknown_group_is_refused_before_the_work(data_dir):
    download, unknown = tfds.download.DownloadConfig(manual_dir=DUMMY), Permissions(group="no such")
    with pytest.raises(DatasetError, match="no such group"):
        ImagenetIlsvrc(data_dir=data_dir).download_and_prepare(
            download_config=download, permissions=unknown
        )
    assert not files(data_dir)
