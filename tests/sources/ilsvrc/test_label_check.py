"""Sources without file names, whose labels only their pictures can confirm."""

import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from benchmarks import stand_ins
from imagenet_ilsvrc_tfds import DatasetError, alias, check
from imagenet_ilsvrc_tfds.engine import spill
from imagenet_ilsvrc_tfds.engine.record import Recipe
from imagenet_ilsvrc_tfds.parallel import processes
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, label_check
from imagenet_ilsvrc_tfds.stats import devices, gpu
from tests.support import build, by_name, files, plain, repacking, tar, write
from tests.support.forms import STANDARD
from tests.support.repacking import WNIDS
from tests.support.scenes import stand_in

NAMES = facts.readable_names()
DEVKIT = list(NAMES)
NUMBERINGS = {
    "devkit": DEVKIT,
    "wnid-as-text": [WNIDS[int(folder)] for folder in sorted(map(str, range(1000)))],
    "names": sorted(WNIDS, key=NAMES.get),
    "folder-names-caseless": sorted(
        WNIDS, key=lambda wnid: NAMES[wnid].split(",")[0].replace(" ", "_").lower()
    ),
    "wnid-from-1": [WNIDS[-1], *WNIDS[:-1]],
}
CONFIRMED = "1,000 classes confirmed by their pictures, none contradicted."
FILLER = plain("grey", (16, 16))


def numbered(order, fillers=0):
    """Rows of an image and a number: each class's photograph, among other pictures."""
    rows = []
    for number, wnid in enumerate(order):
        rows += [(stand_in(wnid), number), *[(FILLER, number)] * fillers]
    random.Random(0).shuffle(rows)
    return rows


def table(rows):
    cells = [{"bytes": image, "path": None} for image, _ in rows]
    return pa.table({"image": cells, "label": [number for _, number in rows]})


def parquet(folder, rows, split="train"):
    path = write(folder / f"{split}-00000-of-00001.parquet", b"")
    pq.write_table(table(rows), path, row_group_size=100)
    return folder


def arrow(folder, rows):
    write(folder / "dataset_info.json", {})
    with pa.ipc.new_stream(folder / "imagenet-1k-train.arrow", table(rows).schema) as out:
        out.write_table(table(rows), max_chunksize=100)
    return folder


def webdataset(folder, rows):
    members = {}
    for key, (image, number) in enumerate(rows):
        members |= {f"{key:07d}.cls": b"%d" % number, f"{key:07d}.jpg": image}
    return write(folder / "imagenet-train-000000.tar", tar(members)).parent


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def made(monkeypatch):
    """The entries whose records have been made. No worker process is started, to hide some."""
    entries, make = [], Recipe.make
    monkeypatch.setattr(processes, "WORTH_SECONDS", float("inf"))
    monkeypatch.setattr(
        Recipe, "make", lambda self, entry: entries.append(entry) or make(self, entry)
    )
    return entries


def refusal(source, data_dir, **how):
    with pytest.raises(DatasetError, match="contradict its labels") as caught:
        build(source, data_dir, **STANDARD | how)
    assert not list(data_dir.rglob("dataset_info.json"))
    return str(caught.value)


def is_rightly_labelled(builder):
    stored = {e["label"][0]: e["image"][0] for e in by_name(builder).values()}
    return stored == dict(enumerate(map(stand_in, builder.info.features["label"].names)))


def content(builder):
    return builder.info.metadata["verdict"]["content"]


@pytest.mark.parametrize("form", [parquet, arrow, webdataset])
def test_the_right_order_builds_and_is_confirmed(cli, folder, data_dir, form):
    form(folder, numbered(WNIDS))
    assert CONFIRMED in cli("build", folder, "--config", "standard", "--data-dir", data_dir).out
    stored = json.loads(next(data_dir.glob("*/standard/*/metadata.json")).read_text())["verdict"]
    assert (stored["content"]["confirmed"], stored["content"]["images"]) == (WNIDS, 1000)


@pytest.mark.parametrize("form", [parquet, arrow, webdataset])
@pytest.mark.parametrize("order", NUMBERINGS)
def test_a_known_order_is_stopped_and_its_flag_reads_it_rightly(folder, data_dir, form, order):
    form(folder, numbered(NUMBERINGS[order]))
    assert re.search(r"--source-labels (\S+)", refusal(folder, data_dir))[1] == order
    builder = build(folder, data_dir, **STANDARD, source_labels=order)
    assert is_rightly_labelled(builder)
    assert content(builder)["summary"] == CONFIRMED


def test_numbers_up_to_1000_are_refused_in_the_listing(folder, data_dir):
    rows = [(image, number + 1) for image, number in numbered(DEVKIT)]
    with pytest.raises(DatasetError, match=r"its label is 1000.*--source-labels wnid-from-1"):
        build(parquet(folder, rows), data_dir, **STANDARD)
    assert "--source-labels devkit-from-1" in refusal(folder, data_dir, source_labels="wnid-from-1")
    assert is_rightly_labelled(build(folder, data_dir, **STANDARD, source_labels="devkit-from-1"))


def test_a_background_class_is_not_taken_for_the_last(folder, data_dir):
    rows = [(FILLER, 0), *((image, number + 1) for image, number in numbered(WNIDS))]
    with pytest.raises(DatasetError, match="both 0 and 1000"):
        build(parquet(folder, rows), data_dir, **STANDARD, source_labels="wnid-from-1")


def test_an_unknown_order_builds_once_it_is_stated(folder, data_dir):
    order = random.Random(1).sample(WNIDS, 1000)
    message = refusal(parquet(folder, numbered(order)), data_dir)
    assert "unknown order" in message and "labels.txt" in message
    write(folder / "labels.txt", "\n".join(order))
    assert is_rightly_labelled(build(folder, data_dir, **STANDARD))


def test_a_wrong_statement_is_contradicted_too(folder, data_dir):
    write(parquet(folder, numbered(WNIDS)) / "labels.txt", "\n".join(DEVKIT))
    assert "--source-labels wnid " in refusal(folder, data_dir)
    assert is_rightly_labelled(build(folder, data_dir, **STANDARD, source_labels="wnid"))


@pytest.mark.parametrize("source_labels", [None, "wnid"])
def test_two_swapped_classes_are_named(folder, data_dir, source_labels):
    parquet(folder, numbered([WNIDS[1], WNIDS[0], *WNIDS[2:]]))
    message = refusal(folder, data_dir, source_labels=source_labels)
    assert "n01443537 (goldfish) holds the photograph of n01440764 (tench)" in message
    assert "998 classes confirmed by their pictures, 2 contradicted" in message


def test_a_nearly_right_alphabet_is_corrected_by_a_look_at_all(folder, data_dir, monkeypatch):
    monkeypatch.setattr(label_check, "MOST_IMAGES", 24)
    parquet(folder, numbered(NUMBERINGS["names"]))
    assert "--source-labels names " in refusal(folder, data_dir, source_labels="short-names")


def test_twins_that_come_first_stop_nothing(folder, data_dir):
    twins = [(stand_in(wnid), 500 + 7 * number) for number, wnid in enumerate(WNIDS[:5])]
    rows = [*twins, *[(FILLER, 0)] * 600, *numbered(WNIDS)]
    shown = content(build(parquet(folder, rows), data_dir, **STANDARD))
    assert (shown["summary"], len(shown["twins"])) == (CONFIRMED, 5)


def test_a_subset_that_kept_only_a_twin_builds_once_its_order_is_stated(folder, data_dir):
    rows = [(FILLER, 0), (stand_in(WNIDS[0]), 9), *(row for row in numbered(WNIDS) if row[1])]
    assert "--source-labels wnid " in refusal(parquet(folder, rows), data_dir)
    shown = content(build(folder, data_dir, **STANDARD, source_labels="wnid"))
    assert (len(shown["confirmed"]), len(shown["twins"])) == (999, 1)
    assert shown["summary"].endswith("taken for twins: 1.")


@pytest.mark.parametrize(
    ("split", "rows"),
    [("train", [(FILLER, n) for n in range(1000)]), ("validation", numbered(DEVKIT))],
)
def test_without_a_find_the_labels_are_unconfirmed(folder, data_dir, caplog, split, rows):
    builder = build(parquet(folder, rows, split), data_dir, **STANDARD)
    assert "The labels are unconfirmed" in caplog.text
    assert content(builder)["summary"] in builder.info.metadata["verdict"]["warnings"]
    alias(builder)
    assert "verify --content" in caplog.text


WAYS = {
    "without statistics": {"stats": False},
    "resized": {"resize": 8},
    "cropped": {"resize": 8, "crop": "adm", "encoding": "png"},
    "with a test split": {"test_size": 200, "label_order": "devkit"},
    "on Beam": {"download": {"beam_runner": FnApiRunner()}},
    "in processes": {"how": {"workers": 2}, "download": {"num_shards": 4}},
    "by the stock writer": {"how": {"writer": "stock"}},
    "on a GPU": {"how": {"device": "gpu"}},
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_building_checks(tmp_path, monkeypatch, way):
    if way == "in processes":
        monkeypatch.setattr(processes, "WORTH_SECONDS", 0)
    monkeypatch.setattr(devices, "_count_gpus", lambda: way == "on a GPU")
    monkeypatch.setattr(
        devices, "open_tested", lambda *_: stand_ins.on_the_cpu(1, 8 * gpu.SLOT_BYTES)
    )
    swapped = parquet(tmp_path / "swapped", numbered([WNIDS[1], WNIDS[0], *WNIDS[2:]]))
    assert "2 contradicted" in refusal(swapped, tmp_path / "a", **WAYS[way])
    right = parquet(tmp_path / "right", numbered(WNIDS))
    assert content(build(right, tmp_path / "b", **STANDARD | WAYS[way]))["summary"] == CONFIRMED


def test_the_stock_writer_stops_for_a_wrong_order(folder, data_dir, made):
    refusal(parquet(folder, numbered(DEVKIT)), data_dir, how={"writer": "stock"})
    assert len(made) < 500


def test_a_subset_of_classes_is_checked(folder, data_dir):
    options = {"classes": WNIDS[:10]}
    parquet(folder, numbered(DEVKIT))
    assert "--source-labels devkit " in refusal(folder, data_dir, **options)
    builder = build(folder, data_dir, **STANDARD | options, source_labels="devkit")
    assert is_rightly_labelled(builder) and content(builder)["confirmed"] == WNIDS[:10]


@pytest.mark.parametrize("runner", [None, FnApiRunner()], ids=["here", "Beam"])
@pytest.mark.parametrize("read_order", ["shuffled", "sequential"])
def test_a_wrong_order_stops_early_and_again_at_once(
    folder, data_dir, monkeypatch, made, read_order, runner
):
    """No task finds enough on its own, as at full size."""
    monkeypatch.setattr(label_check, "MOST_IMAGES", 480)
    monkeypatch.setattr(label_check, "_DECISIVE_FOR_AN_ORDER", 25)
    monkeypatch.setattr(spill.Spill, "_chunk_count", lambda *_: 100)
    webdataset(folder, numbered(DEVKIT, fillers=9))
    how = {"read_order": read_order, "workers": 1}
    options = {"how": how, "download": {"num_shards": 100, "beam_runner": runner}}
    refusal(folder, data_dir, **options)
    assert 100 < len(made) < 3500  # Of 10,000.
    kept = files(data_dir).keys()
    assert any("/spill/" in name or "/content/" in name for name in kept)
    made.clear()
    refusal(folder, data_dir, **options)
    assert made == []


@pytest.mark.parametrize("read_order", ["shuffled", "sequential"])
def test_a_large_source_is_sampled_alike_across_a_resume(tmp_path, monkeypatch, made, read_order):
    monkeypatch.setattr(label_check, "MOST_IMAGES", 480)
    monkeypatch.setattr(spill.Spill, "_chunk_count", lambda *_: 30)
    source = webdataset(tmp_path / "source", sorted(numbered(WNIDS, 2), key=lambda row: row[1]))
    options = {"how": {"read_order": read_order, "workers": 1}, "download": {"num_shards": 20}}
    whole = build(source, tmp_path / "whole", **STANDARD, **options)
    assert sum(entry.is_searched for entry in made) == content(whole)["images"] == 480
    labels = [WNIDS.index(wnid) for wnid in content(whole)["confirmed"]]
    assert {label // 100 for label in labels} == set(range(10))  # Though the source is sorted.

    make, before = Recipe.make, len(made)

    def interrupted(self, entry):
        if len(made) == before + 400:
            raise OSError("The machine was taken away.")
        return make(self, entry)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="taken away"):
        patch.setattr(Recipe, "make", interrupted)
        build(source, tmp_path / "resumed", **STANDARD, **options)
    made.clear()
    build(source, tmp_path / "resumed", **STANDARD, **options)
    assert len(made) < 3000
    assert files(tmp_path / "resumed") == files(tmp_path / "whole")


def test_a_source_with_names_is_not_searched(folder, data_dir, made):
    builder = build(repacking.hub(folder), data_dir, "standard")
    assert made and not any(entry.is_searched for entry in made)
    assert "content" not in builder.info.metadata["verdict"]


def test_a_dataset_of_ours_passes_on_what_its_pictures_showed(folder, tmp_path):
    options = STANDARD | {"source_labels": "devkit"}
    first = build(parquet(folder, numbered(DEVKIT)), tmp_path / "a", **options, resize=8)
    for name, again in {"b": STANDARD, "c": options}.items():
        second = build(first.data_dir, tmp_path / name, **again, resize=8)
        assert content(second) == content(first) and by_name(second) == by_name(first)


def test_a_dataset_of_ours_that_was_not_checked_is(folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(label_check, "add_search", lambda *_, **__: None)
        wrong = build(parquet(folder, numbered(DEVKIT)), tmp_path / "a", **STANDARD)
    assert "--source-labels devkit " in refusal(wrong.data_dir, tmp_path / "b")
    right = build(wrong.data_dir, tmp_path / "b", **STANDARD, source_labels="devkit")
    assert is_rightly_labelled(right)


def test_the_sizes_of_a_whole_copys_classes_tell_its_order(folder, data_dir, monkeypatch, made):
    """With classes of 1 to 3 images, so that a whole copy is small."""
    small = {w: c._replace(train_images=1 + c.train_images % 3) for w, c in facts.classes().items()}
    monkeypatch.setattr(facts, "classes", lambda: small)
    rows = []
    for number, wnid in enumerate(DEVKIT):
        rows += [(FILLER, number)] * small[wnid].train_images
    with pytest.raises(DatasetError, match=r"(?s)ILSVRC's sizes.*--source-labels devkit "):
        build(parquet(folder, rows), data_dir, **STANDARD, classes=WNIDS[:10])
    assert made == []


def test_a_deep_check_looks_at_the_pictures(tmp_path, data_dir):
    def checked(source, deep):
        return check(source, config="standard", data_dir=data_dir, deep=deep)

    swapped = parquet(tmp_path / "swapped", numbered([WNIDS[1], WNIDS[0], *WNIDS[2:]]))
    assert any("rest on numbers alone" in text for text in checked(swapped, False)["warnings"])
    with pytest.raises(DatasetError, match="2 contradicted"):
        checked(swapped, True)
    right = parquet(tmp_path / "right", numbered(WNIDS))
    assert checked(right, True)["verdict"]["summary"] == CONFIRMED


def test_validation_rows_in_ilsvrcs_order_tell_their_classes(folder, data_dir):
    number_of = {wnid: number for number, wnid in enumerate(DEVKIT)}
    parquet(folder, [(FILLER, number_of[wnid]) for wnid in repacking.TRUTH], "validation")
    options = STANDARD | {"classes": WNIDS[:2]}
    with pytest.raises(DatasetError, match=r"(?s)ILSVRC's order.*--source-labels devkit "):
        build(folder, data_dir, **options)
    stored = by_name(build(folder, data_dir, **options, source_labels="devkit"))
    assert len(stored) == 100
    for name, example in stored.items():
        assert WNIDS[example["label"][0]] == repacking.TRUTH[int(name[-11:-5])]


def test_named_training_images_do_not_vouch_for_nameless_validation(folder, data_dir):
    cells = [{"bytes": stand_in(wnid), "path": f"{wnid}_1.JPEG"} for wnid in WNIDS]
    parquet(folder, [(FILLER, number) for number in range(1000)], "validation")
    train = pa.table({"image": cells, "label": range(1000)})
    pq.write_table(train, folder / "train-00000-of-00001.parquet")
    shown = content(build(folder, data_dir, **STANDARD))
    assert (shown["images"], shown["confirmed"]) == (0, [])
