"""A source's own statement of its classes decides its labels, and none is ever assumed."""

import random

import pyarrow.parquet as pq
import pytest
import yaml

from imagenet_ilsvrc_tfds import DatasetError
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from tests.support import build, by_name, plain, repacking, write
from tests.support.repacking import WNIDS, Picture

FULL = facts.readable_names()
BONNET, CRANE, MACHINE = "n02869837", "n02012849", "n03126707"
STYLES = {
    "WNID": lambda wnid: wnid,
    "full": FULL.get,
    "Hugging Face's": lambda wnid: "crane2" if wnid == MACHINE else FULL[wnid],
    "first": lambda wnid: FULL[wnid].split(",")[0].replace(" ", "_"),
}


def parquet(folder, order, names=None, named=False, used=None):
    """One image of each class, which ends in the class's WNID."""
    pictures = [Picture(f"{wnid}_1", wnid, plain("red") + wnid.encode()) for wnid in used or order]
    path = (lambda p: f"{p.stem}.JPEG") if named else (lambda p: None)
    table = repacking.table(pictures, path, lambda p: order.index(p.wnid), names)
    pq.write_table(table, write(folder / "source/train-00000-of-00001.parquet", b""))
    return folder / "source"


def assert_right(source, data_dir, **options):
    built = build(source, data_dir, label_order="wnid", test_size=0, stats=False, **options)
    names, examples = built.info.features["label"].names, by_name(built).values()
    assert examples
    assert all(names[e["label"][0]].encode() == e["image"][0][-9:] for e in examples)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("order", [WNIDS, list(FULL)], ids=["sorted", "kit fox first"])
def test_all_classes_in_a_usual_order(tmp_path, data_dir, order, style):
    assert_right(parquet(tmp_path, order, list(map(STYLES[style], order))), data_dir)


@pytest.mark.parametrize("style", ["WNID", "Hugging Face's"])
def test_all_classes_in_any_order(tmp_path, data_dir, style):
    order = random.Random(0).sample(WNIDS, 1000)
    assert_right(parquet(tmp_path, order, list(map(STYLES[style], order))), data_dir)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_a_subset(tmp_path, data_dir, style, named):
    order = [WNIDS[999], BONNET, WNIDS[0]]
    source = parquet(tmp_path, order, list(map(STYLES[style], order)), named)
    assert_right(source, data_dir, classes=order)


def test_a_name_of_two_classes_needs_the_file_names(tmp_path, data_dir):
    order, names = [MACHINE, BONNET], ["crane", "bonnet"]
    with pytest.raises(DatasetError, match=r"label 0 \(crane\) is not one class.*labels\.txt"):
        build(parquet(tmp_path, order, names), data_dir, "standard")
    assert_right(parquet(tmp_path, order, names, named=True), data_dir)


def test_file_names_that_contradict_the_statement_are_refused(tmp_path, data_dir):
    source = parquet(tmp_path, [CRANE, BONNET], ["bonnet", "crane"], named=True)
    with pytest.raises(DatasetError, match=rf"says class {CRANE}, but its label is 0 \(bonnet\)"):
        build(source, data_dir, "standard")


def test_bare_numbers_must_span_all_classes(tmp_path, data_dir):
    source = parquet(tmp_path, WNIDS[:999:10])
    with pytest.raises(DatasetError, match=r"use 100 of the 1,000 numbers.*labels\.txt"):
        build(source, data_dir, "standard")
    write(source / "labels.txt", "\ufeff" + "\r\n".join(WNIDS[:999:10]))
    assert_right(source, data_dir)
    assert_right(parquet(tmp_path / "all", WNIDS), tmp_path / "all")


def test_folders_called_by_number_were_sorted_as_text(tmp_path, data_dir):
    names = sorted(map(str, range(1000)))
    assert_right(parquet(tmp_path, [WNIDS[int(name)] for name in names], names), data_dir)


def test_the_dataset_card_counts_and_must_agree(tmp_path, data_dir):
    label = {"name": "label", "dtype": {"class_label": {"names": {"0": "bonnet", "1": "tench"}}}}
    card = f"---\n{yaml.dump({'dataset_info': {'features': [label]}})}---\n# A subset\n"
    source = write(parquet(tmp_path, [BONNET, WNIDS[0]]) / "README.md", card).parent
    assert_right(source, data_dir)
    write(source / "labels.txt", "tench\nbonnet\n")
    with pytest.raises(
        DatasetError, match=r"labels\.txt and .*README\.md give the labels different"
    ):
        build(source, tmp_path / "other", "standard")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("has_configs", [False, True])
def test_a_card_counts_in_each_of_its_forms(tmp_path, data_dir, ending, has_configs):
    label = {"name": "label", "dtype": {"class_label": {"names": WNIDS[::-1]}}}
    info = {"features": [{"name": "image", "dtype": "image"}, label]}
    info = [{"config_name": "full", **info}] if has_configs else info
    card = f"\ufeff---\n{yaml.dump({'dataset_info': info})}---\n# Reversed\n"
    source = parquet(tmp_path, WNIDS[::-1])
    write(source / "README.md", card.replace("\n", ending).encode())
    assert_right(source, data_dir)


def test_a_card_whose_classes_cannot_be_read_is_refused(tmp_path, data_dir):
    source = parquet(tmp_path, WNIDS[::-1])
    write(source / "README.md", "---\ndataset_info:\n  features: [{class_label: [\n---\n")
    with pytest.raises(DatasetError, match=r"README\.md: the classes in its header cannot be"):
        build(source, data_dir, "standard")
