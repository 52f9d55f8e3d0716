"""A source that has lost its file names gives a tree only if its labels are known."""

import pytest

from imagenet_ilsvrc_tfds import DatasetError, unpack
from imagenet_ilsvrc_tfds.sources.ilsvrc import label_check
from tests.sources.ilsvrc.test_label_check import DEVKIT, FILLER, numbered, parquet, webdataset
from tests.support.repacking import WNIDS
from tests.support.scenes import stand_in
from tests.unpacking.test_trees import images


def by_class(tree):
    return {path.split("/")[1]: data for path, data in images(tree).items()}


def test_the_right_order_gives_class_folders_and_says_what_is_not_made(cli, tmp_path):
    done = cli("unpack", parquet(tmp_path / "source", numbered(WNIDS)), tmp_path / "out")
    assert by_class(tmp_path / "out") == {wnid: stand_in(wnid) for wnid in WNIDS}
    assert "1,000 classes confirmed" in done.err
    assert "DINOv2 and DINOv3, which rebuild the names, cannot be made" in done.err
    assert not list((tmp_path / "out").glob("*.npy"))
    assert len((tmp_path / "out/meta/train.txt").read_text().splitlines()) == 1000


@pytest.mark.parametrize("form", [parquet, webdataset])
@pytest.mark.parametrize("most_images", [100, 30_000])
def test_another_order_stops_it_and_the_remedy_works(cli, tmp_path, monkeypatch, form, most_images):
    monkeypatch.setattr(label_check, "MOST_IMAGES", most_images)
    command = "unpack", form(tmp_path / "source", numbered(DEVKIT)), tmp_path / "out"
    assert "--source-labels devkit" in cli(*command, status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["source"]
    cli(*command, "--source-labels", "devkit")
    assert by_class(tmp_path / "out") == {wnid: stand_in(wnid) for wnid in WNIDS}


@pytest.mark.parametrize("split", ["train", "validation"])
def test_numbers_that_nothing_confirms_need_a_stated_order(tmp_path, split):
    source = parquet(tmp_path / "source", [(FILLER, number) for number in range(1000)], split)
    with pytest.raises(DatasetError, match=r"no picture confirms.*--source-labels wnid"):
        unpack(source, tmp_path / "out")
    assert sum(unpack(source, tmp_path / "out", source_labels="wnid").values()) == 1000
