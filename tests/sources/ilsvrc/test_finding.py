"""ImageNet is found by what is there, whatever its folders and archives are called."""

import gzip
import io
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.parallel import Pool
from imagenet_ilsvrc_tfds.sources.ilsvrc import reader
from tests.support import repacking, tar, write
from tests.support.forms import STANDARD
from tests.support.layouts import lay_out, zipped
from tests.support.repacking import CLASSES, IMAGES, WNIDS

TRAIN, VAL = IMAGES["train"], IMAGES["validation"]
BOTH = {"train": TRAIN, "validation": VAL}


def at(place, pictures):
    """`place` is a folder, which may have a picture's {wnid} or {label} in it."""
    files = {}
    for p in pictures:
        folder = place.format(wnid=p.wnid, label=p.label)
        files[f"{folder}/{p.stem}.JPEG".lstrip("/")] = p.jpeg
    return files


def class_tars(place):
    return {f"{place}{w}.tar": tar(at("", [p for p in TRAIN if p.wnid == w])) for w in CLASSES}


def parquet(pictures, **how):
    out = io.BytesIO()
    pq.write_table(repacking.table(pictures, **how), out)
    return out.getvalue()


def shard(pictures):
    return tar({f"{p.stem}.jpg": p.jpeg for p in pictures})


def found(source, **options):
    catalog = reader.read(
        Source(str(source), Pool(1)), IlsvrcConfig(name="a", **STANDARD | options)
    )
    return {
        split: sorted((e.name, e.label, e.image.read(1 << 20)) for e in entries)
        for split, entries in catalog.splits.items()
    }


def expected(splits):
    return {s: sorted((f"{p.stem}.JPEG", p.wnid, p.jpeg) for p in splits[s]) for s in splits}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "source"


TRAIN_FOLDER, VAL_FOLDER = at("train/{wnid}", TRAIN), at("val", VAL)
OTHER_DATASETS = {
    "cifar/train/cat/1.jpg": b"",
    "cifar/val/cat/1.jpg": b"",
    "mnist/train-00000-of-00002.parquet": b"",
    "holiday.zip": zipped({"train/1.jpg": b""}),
    "model_best.pth.tar": b"no tar",
    "imagenet21k/n00004475/n00004475_1.JPEG": b"",
    "tfds/imagenet_ilsvrc/default/1.0.0/dataset_info.json": b"",
    "train_logs/loss.txt": b"",
    "train_map.txt": b"",
}
CORRUPTED = at("ImageNet-C/fog/1/{wnid}", [p._replace(jpeg=b"fog") for p in VAL])
ARRANGEMENTS = {
    "zips": {"train.zip": zipped(at("{wnid}", TRAIN)), "val.zip": zipped(at("", VAL))},
    "zips with top folders": {"train.zip": zipped(TRAIN_FOLDER), "val.zip": zipped(VAL_FOLDER)},
    "zips of any name": {"a.zip": zipped(at("x/y", VAL)), "b.ZIP": zipped(at("z/{wnid}", TRAIN))},
    "tars": {"train.tar": tar(class_tars("")), "val.tgz": gzip.compress(tar(VAL_FOLDER))},
    "one tar of any name": {"backup.tar.gz": gzip.compress(tar(TRAIN_FOLDER | VAL_FOLDER))},
    "a folder and a zip": TRAIN_FOLDER | {"val.zip": zipped(VAL_FOLDER)},
    "a zip and a folder": VAL_FOLDER | {"train.zip": zipped(TRAIN_FOLDER)},
    "a tree and a tar": at("ILSVRC/Data/CLS-LOC/train/{wnid}", TRAIN)
    | {"ILSVRC2012_img_val.tar": tar(at("", VAL))},
    "the 2012 tars in split folders": {
        "train/ILSVRC2012_img_train.tar": tar(class_tars("")),
        "val/ILSVRC2012_img_val.tar": tar(at("", VAL)),
    },
    "a folder and Parquet": TRAIN_FOLDER | {"validation-00000-of-00001.parquet": parquet(VAL)},
    "shards and a folder": {"train-0000.tar": shard(TRAIN)} | at("images", VAL),
    "shards in split folders": {"train/000.tar": shard(TRAIN), "val/000.tar": shard(VAL)},
    "shards without splits": {"shard-00.tar": shard(TRAIN), "shard-01.tar": shard(VAL)},
    "tars that count from 1": {"part_01.tar": tar(TRAIN_FOLDER), "part_02.tar": tar(VAL_FOLDER)},
    "a numbered tar of class tars": {"train_0.tar": tar(class_tars(""))} | VAL_FOLDER,
    "tables in a folder of any name": {
        "README": b"",
        "x/train-00000-of-00001.parquet": parquet(TRAIN),
        "y/val.parquet": parquet(VAL),
        "z/train.parquet": parquet(TRAIN, path=lambda p: "cat.jpg"),
    },
    "val/ unpacked from a whole zip": VAL_FOLDER | {"a.zip": zipped(TRAIN_FOLDER | VAL_FOLDER)},
    "converted Parquet": {"train/0000.parquet": parquet(TRAIN), "val/0000.parquet": parquet(VAL)},
    "all called train": {"train.parquet": parquet(TRAIN + VAL)},
    "validation called test": {"train.parquet": parquet(TRAIN), "test.parquet": parquet(VAL)},
    "val/ called test": TRAIN_FOLDER | at("test/{wnid}", VAL),
    "other names": at("training_set/{wnid}", TRAIN) | at("valid/{wnid}", VAL),
    "names that say nothing": at("x/a/{wnid}", TRAIN) | at("y", VAL),
    "numbered classes": at("train/{label}", TRAIN) | at("val/{label}", VAL),
    "a folder in val/": TRAIN_FOLDER | at("val/images", VAL) | {"val/val_map.txt": b""},
    "train in pieces": at("train.X1/{wnid}", TRAIN[:9])
    | {"train.X2.zip": zipped(at("{wnid}", TRAIN[9:]))}
    | at("val.X", VAL),
    "classes beside val/": at("{wnid}", TRAIN) | VAL_FOLDER,
    "class tars beside val/": class_tars("") | VAL_FOLDER,
    "both splits in the classes": at("{wnid}", TRAIN + VAL),
    "all in one folder": at("", TRAIN + VAL),
    "a zip and a half-unpacked copy": TRAIN_FOLDER
    | {"images.zip": zipped(at("", VAL))}
    | at("images", VAL[:1]),
    "val/ sorted by copying": TRAIN_FOLDER | VAL_FOLDER | at("val/{wnid}", VAL),
    "empty classes first": TRAIN_FOLDER
    | at("x/{wnid}", VAL)
    | {f"x/{wnid}/.DS_Store": b"" for wnid in WNIDS[:5]},
    "tables called valid": {"train.parquet": parquet(TRAIN), "valid.parquet": parquet(VAL)},
    "folders and the zips they came from": TRAIN_FOLDER
    | VAL_FOLDER
    | {"train.zip": zipped(TRAIN_FOLDER), "val.zip": zipped(VAL_FOLDER)},
    "beside sets made of it": at("imagenet/train/{wnid}", TRAIN)
    | at("imagenet/val", VAL)
    | CORRUPTED
    | at("tiny-imagenet-200/train/{wnid}", TRAIN[:1]),
    "among other datasets": at("x/{wnid}", TRAIN) | at("y", VAL) | OTHER_DATASETS,
}


@pytest.mark.parametrize("content", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_any_arrangement_gives_both_splits(folder, content, caplog):
    assert found(lay_out(folder, content)) == expected(BOTH)
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "given"),
    [
        (at("", VAL) | {"val_map.txt": b""}, ""),
        (at("{wnid}", VAL), ""),
        ({"val_256.tar": tar(VAL_FOLDER)}, ""),
        ({"ILSVRC2012_img_val.tar": tar(at("", VAL))}, "ILSVRC2012_img_val.tar"),
        ({"train.parquet": parquet(VAL)}, ""),
    ],
)
def test_validation_alone(folder, content, given, caplog):
    assert found(lay_out(folder, content) / given) == expected({"validation": VAL})
    assert "has no train images, so there is no such split" in caplog.text


def test_many_folders_are_classes_whatever_their_names(folder):
    pictures = [TRAIN[0]._replace(stem=f"{wnid}_1", wnid=wnid) for wnid in WNIDS[:60]]
    assert found(lay_out(folder, at("class {label}", pictures))) == expected({"train": pictures})


@pytest.mark.parametrize(
    "name",
    [
        "val.7z",
        "val_part_aa",
        "val.tar.xz",
        "ILSVRC2012_img_val.tar.part",
        "imagenet.rar",
        "val_256/0001.jpg",
    ],
)
def test_a_split_is_not_called_absent_beside_a_file_that_may_hold_it(folder, name, caplog):
    lay_out(folder, TRAIN_FOLDER | {name: b"?"})
    with pytest.raises(DatasetError, match=f"(?s)may hold them.*{name.partition('/')[0]}"):
        found(folder)
    assert found(folder, allow_incomplete=True) == expected({"train": TRAIN})
    assert name.partition("/")[0] in caplog.text and "has no validation" not in caplog.text


def test_unread_files_that_may_be_anything_are_named(folder, caplog):
    lay_out(folder, VAL_FOLDER | OTHER_DATASETS | {"part2.rar": b"?"})
    assert found(folder) == expected({"validation": VAL})
    for name in "They may be in", "part2.rar", "mnist/train-00000", "cifar/train":
        assert name in caplog.text


def test_train_is_not_borrowed_from_another_copy(folder):
    resized = [p._replace(jpeg=p.jpeg + b"\0") for p in VAL]
    lay_out(folder / "imagenet-64", TRAIN_FOLDER | at("val", resized))
    with pytest.raises(DatasetError, match="several downloads"):
        found(lay_out(folder, VAL_FOLDER))


def test_validation_is_not_borrowed_from_imagenet_c(folder):
    assert found(lay_out(folder, TRAIN_FOLDER | CORRUPTED)) == expected({"train": TRAIN})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("val.zip", TRAIN_FOLDER | at("val", VAL[:1]) | {"val.zip": zipped(VAL_FOLDER)}),
        ("train2", at("train/{wnid}", TRAIN[:9]) | at("train2/{wnid}", TRAIN[9:])),
        (
            "ILSVRC2012_img_train.tar",
            at("train/{wnid}", TRAIN[:1]) | {"train/ILSVRC2012_img_train.tar": tar(class_tars(""))},
        ),
    ],
)
def test_a_part_of_a_split_is_no_sample_beside_the_rest(folder, name, content):
    with pytest.raises(DatasetError, match=f"images that .*{name} has"):
        found(lay_out(folder, content))
    assert found(folder, allow_incomplete=True)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_names_in_a_column_of_their_own(folder, suffix):
    names = [f"{p.stem}.JPEG" for p in VAL]
    content = repacking.table(VAL, path=lambda p: "0.jpg").append_column("file_name", [names])
    path = write(folder / f"validation.{suffix}", b"")
    if suffix == "parquet":
        pq.write_table(content, path)
    else:
        with pa.ipc.new_stream(path, content.schema) as out:
            out.write_table(content)
    assert found(folder) == expected({"validation": VAL})


def test_one_part_as_the_source_names_the_other(folder, caplog):
    lay_out(folder, ARRANGEMENTS["zips"])
    with pytest.raises(DatasetError, match=r"one part of the download.*val\.zip"):
        found(folder / "train.zip")
    assert found(folder / "val.zip") == expected({"validation": VAL})
    assert "train.zip" in caplog.text


def test_shards_without_their_first_are_refused(folder):
    lay_out(folder, {"train-0001.tar": tar({f"{TRAIN[0].stem}.jpg": b"1", "a.cls": b"0"})})
    with pytest.raises(DatasetError, match=r"train-0000\.tar: missing"):
        found(folder)


def test_a_cut_zip_of_one_split_is_refused(folder):
    content = ARRANGEMENTS["zips"]
    with pytest.raises(DatasetError, match=r"val\.zip: cut or damaged"):
        found(lay_out(folder, content | {"val.zip": content["val.zip"][:-100]}))


@pytest.mark.parametrize("whole", [{}, TRAIN_FOLDER])
def test_two_different_copies_are_not_mixed(folder, whole):
    resized = [p._replace(jpeg=p.jpeg + b"\0") for p in VAL]
    lay_out(folder / "a", whole | VAL_FOLDER)
    lay_out(folder / "b", whole | at("val", resized))
    with pytest.raises(DatasetError, match=r"(?s)several downloads.*source/a.*source/b"):
        found(folder)


def test_a_set_with_splits_of_its_own_is_not_sorted_back(folder):
    lay_out(folder, at("x/training/{wnid}", TRAIN[3:] + VAL) | at("x/valid/{wnid}", TRAIN[:3]))
    with pytest.raises(DatasetError, match="Imagenette"):
        found(folder)


def test_a_class_folder_at_any_depth_must_agree_with_the_name(folder):
    lay_out(folder, at("train/part/{wnid}", TRAIN[1:]) | at(f"train/part/{WNIDS[0]}", TRAIN[:1]))
    lay_out(folder, {"train/notes.txt": b""})
    with pytest.raises(DatasetError, match=f"but it lies in {WNIDS[0]}"):
        found(folder)


def test_splits_that_were_saved_to_disk_one_by_one(folder):
    repacking.saved_to_disk(folder, BOTH)
    (folder / "train").rename(folder / "train_ds")
    (folder / "validation").rename(folder / "val_ds")
    assert found(folder) == expected(BOTH)
    assert found(shutil.move(folder / "val_ds", folder / "mine")) == expected({"validation": VAL})


def test_nameless_rows_of_two_splits_get_different_names(folder):
    images = {"train": TRAIN[:5], "validation": VAL}
    repacking.saved_to_disk(folder, images, path=lambda p: None, names=WNIDS)
    splits = found(folder)
    assert splits["train"][0][0] == "train-data-00000-of-00005-row000000.JPEG"
    assert splits["validation"][0][0] == "validation-data-00000-of-00001-row000000.JPEG"


def test_parquet_that_holds_paths_is_read_from_those_files(folder, tmp_path):
    content = repacking.table_of_paths(VAL, tmp_path / "pictures")
    pq.write_table(content, write(folder / "validation.parquet", b""))
    assert found(folder) == expected({"validation": VAL})


def test_a_cache_of_paths_whose_files_are_gone_names_their_folder(folder, tmp_path):
    repacking.imagefolder_cache(folder, {"validation": VAL})
    shutil.rmtree(tmp_path / "pictures")
    with pytest.raises(DatasetError, match=f"in {tmp_path}/pictures/validation, which lacks 3"):
        found(folder)
