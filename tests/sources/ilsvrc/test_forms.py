"""The same images give the same dataset from every form, and a faulty download is refused."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import DatasetError, IlsvrcConfig, check, limits, parallel
from imagenet_ilsvrc_tfds.files import loading, parquet
from imagenet_ilsvrc_tfds.files.folders import Source, open_file
from imagenet_ilsvrc_tfds.sources.ilsvrc import reader
from tests.support import (
    build,
    by_name,
    encode,
    noise,
    notes,
    records,
    repacking,
    validation_name,
    write,
)
from tests.support.forms import FORMS, STANDARD, WITH_BOXES, WITHOUT_TEST
from tests.support.repacking import CLASSES, HUB, IMAGES, WNIDS, add_devkit


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return add_devkit(repacking.tree(tmp_path_factory.mktemp("tree")))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "download"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records_and_means(tree, folder, tmp_path, form):
    source = FORMS[form](folder)
    everything = {"bboxes": form in WITH_BOXES, "unlabelled_test": form not in WITHOUT_TEST}
    assert check(source, config="standard", data_dir=tmp_path / "none", deep=True)["ok"]
    for name, options in {"a": STANDARD, "b": everything}.items():
        expected = build(tree, tmp_path / name / "expected", **options)
        found = build(source, tmp_path / name / "found", **options)
        assert records(found) == records(expected)
        for key in ("rgb_mean", "pixel_std", "notes"):
            assert found.info.metadata[key] == expected.info.metadata[key]
        add_devkit(source)
    assert found.info.metadata["readable_names"][0] == "class 1"


def test_the_records_are_the_images_that_were_packed(folder, data_dir):
    built = build(repacking.hub(folder), data_dir, unlabelled_test=True, **STANDARD)
    for split, stored in {
        "train": "train",
        "validation": "validation",
        "test": "unlabelled",
    }.items():
        found = {name: (e["label"], e["image"]) for name, e in by_name(built, stored).items()}
        assert found == {f"{p.stem}.JPEG": ([p.label], [p.jpeg]) for p in IMAGES[split]}


@pytest.mark.parametrize("form", ["Parquet", "tarballs", "WebDataset", "classic", "imagenet2012"])
def test_worker_processes_list_what_the_driver_does(folder, monkeypatch, form):
    def stamps(workers):
        with parallel.Pool(workers) as pool:
            catalog = reader.read(Source(str(folder), pool), IlsvrcConfig(name="a", **STANDARD))
        return catalog.splits["train"].stamps(), [
            e.image.read(1 << 20) for e in catalog.splits["train"]
        ]

    FORMS[form](folder)
    monkeypatch.setattr(parallel.processes, "WORTH_SECONDS", 0)
    assert stamps(2) == stamps(1)


@pytest.mark.parametrize("depth", range(6))
def test_any_folder_on_the_way_into_the_cache_will_do(folder, data_dir, depth):
    repacking.hub(folder / "hub")
    source = folder.joinpath(*f"hub/{HUB}".split("/")[:depth])
    assert check(source, config="standard", data_dir=data_dir)["splits"]["train"]["images"] == 21


def test_the_cache_says_which_snapshot_is_current(folder, data_dir):
    snapshot = (repacking.hub(folder) / HUB).parent
    write(snapshot.with_name("0" * 40) / "data/train-00000-of-00001.parquet", b"old")
    assert check(folder, config="standard", data_dir=data_dir)["ok"]
    write(snapshot.parents[1] / "refs/main", "f" * 40)
    with pytest.raises(DatasetError, match=f"(?s)were not downloaded.*{snapshot}"):
        build(folder, data_dir, "standard")


STOCK = "imagenet2012/5.1.0/imagenet2012-train"
A_FILE = {
    "Parquet": f"{HUB}/train-00004-of-00005.parquet",
    "Arrow": f"{repacking.ARROW}/imagenet-1k-train-00004-of-00005.arrow",
    "tarballs": "data/train_images_4.tar.gz",
    "WebDataset": "imagenet1k-train-0004.tar",
    "classic": "train/train-00004-of-00005",
    "imagenet2012": f"{STOCK}.tfrecord-00001-of-00002",
    "imagenet2012 as ArrayRecord": f"{STOCK}.array_record-00001-of-00002",
}
FAULTS = {
    "missing": lambda file: file.resolve().unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:1500]),
    "another's copy": lambda file: shutil.copy(min(file.parent.glob("*train*0*")), file),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("form", A_FILE)
def test_a_faulty_file_is_refused_by_name_in_the_listing(folder, data_dir, form, fault):
    file = FORMS[form](folder) / A_FILE[form]
    FAULTS[fault](file)
    with pytest.raises(DatasetError, match=file.name):
        check(folder, config="standard", data_dir=data_dir)


def test_files_of_two_revisions_are_refused(folder, data_dir):
    data = repacking.hub(folder) / HUB
    shutil.copy(data / "train-00000-of-00005.parquet", data / "train-00007-of-00009.parquet")
    with pytest.raises(DatasetError, match=r"train-00007-of-00009.* different revisions"):
        build(folder, data_dir, "standard")


def test_a_shard_that_is_cut_between_records_is_refused(folder, data_dir):
    file = FORMS["imagenet2012"](folder) / A_FILE["imagenet2012"]
    content = file.read_bytes()
    file.write_bytes(content[: int.from_bytes(content[:8], "little") + 16])
    with pytest.raises(DatasetError, match=rf"{file.name} holds 1 images, not the \d+ that"):
        build(folder, data_dir, "standard")


def test_a_changed_byte_in_a_record_is_not_copied(folder, data_dir):
    file = repacking.classic(folder) / A_FILE["classic"]
    jpeg = IMAGES["train"][4].jpeg
    file.write_bytes(file.read_bytes().replace(jpeg, jpeg[:-9] + b"1" + jpeg[-8:]))
    with pytest.raises(DatasetError, match=f"{IMAGES['train'][4].stem}.JPEG: fails its checksum"):
        build(folder, data_dir, "standard")


def test_an_unfinished_test_split_matters_only_when_it_is_asked_for(folder, data_dir):
    (repacking.hub(folder) / HUB / "test-00000-of-00001.parquet").resolve().unlink()
    assert check(folder, config="standard", data_dir=data_dir)["ok"]
    with pytest.raises(DatasetError, match=r"test-00000-of-00001\.parquet: missing"):
        build(folder, data_dir, unlabelled_test=True, **STANDARD)


@pytest.mark.parametrize("form", WITHOUT_TEST)
def test_a_form_without_test_images_says_so(folder, data_dir, form):
    with pytest.raises(DatasetError, match="lacks ILSVRC's test images"):
        build(FORMS[form](folder), data_dir, unlabelled_test=True, **STANDARD)


@pytest.mark.parametrize("form", [repacking.hub, repacking.webdataset, repacking.classic])
@pytest.mark.parametrize(
    ("split", "message"),
    [("train", f"its name says class {CLASSES[0]}"), ("validation", f"its class is {CLASSES[2]}")],
)
def test_a_wrong_label_is_refused(folder, data_dir, form, split, message):
    first, *rest = IMAGES[split]
    form(folder, IMAGES | {split: [first._replace(wnid=WNIDS[0]), *rest]})
    with pytest.raises(DatasetError, match=f"{first.stem}.*{message}"):
        build(folder, data_dir, "standard")


def test_labels_that_start_at_one_are_refused(folder, data_dir):
    repacking.hub(folder, label=lambda p: p.label + 1)
    with pytest.raises(DatasetError, match=r"its name says class n\d+, but its label is \d+"):
        build(folder, data_dir, "standard")


def test_a_validation_image_in_train_is_refused(folder, data_dir):
    repacking.hub(folder, IMAGES | {"train": IMAGES["train"] + IMAGES["validation"]})
    with pytest.raises(DatasetError, match="an image of validation in a file of train"):
        build(folder, data_dir, "standard")


def test_rows_without_names_get_stable_ones(folder, tmp_path, caplog):
    write(repacking.hub(folder, path=lambda p: None) / HUB / "labels.txt", "\n".join(WNIDS))
    built = build(folder, tmp_path / "a", "standard")
    assert "The labels are unconfirmed" in caplog.text
    found, picture = by_name(built)["train-00002-of-00005-row000001.JPEG"], IMAGES["train"][7]
    assert (found["image"], found["label"]) == ([picture.jpeg], [picture.label])
    assert records(build(built.data_dir, tmp_path / "b", "standard")) == records(built)


@pytest.mark.parametrize("option", ["blacklist", "exclude"])
def test_what_needs_real_names_is_refused_without_them(folder, data_dir, option):
    add_devkit(repacking.hub(folder, path=lambda p: "0.jpg", label=lambda p: p.wnid))
    options = {"blacklist": True} if option == "blacklist" else {"exclude": ["n01751748_1.JPEG"]}
    with pytest.raises(DatasetError, match=f"{option}.* goes by the images' names"):
        build(folder, data_dir, **STANDARD | options)


@pytest.mark.parametrize("distinct", [3, 300])
@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}, {"write_page_checksum": True}])
def test_sizes_in_parquet_are_near_the_truth_even_for_repeated_images(tmp_path, distinct, options):
    cells = [{"bytes": (b"%09d" % (n % distinct)) * (1000 + n % 3 * 500)} for n in range(300)]
    pq.write_table(pa.table({"image": cells}), tmp_path / "a", row_group_size=200, **options)
    file = open_file(tmp_path / "a")
    with parquet.opened(file) as table:
        blobs = parquet.blobs(file, table, "image.bytes", 300)
    assert sum(b.size for b in blobs) == pytest.approx(
        sum(len(c["bytes"]) for c in cells), rel=0.02
    )
    assert [b.read(1 << 20) for b in loading.loaded(blobs[5::70], 1 << 20)] == [
        c["bytes"] for c in cells[5::70]
    ]


# Our own datasets.


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"resize": 8, "test_size": 2, "seed": 1}),
        ({"resize": 8}, {"resize": 8, "label_order": "wnid"}),
        ({"classes": CLASSES[:2]}, {"classes": CLASSES[:1]}),
        ({"bboxes": True, "resize": 8}, {"bboxes": True, "resize": 8, "max_per_class": 2}),
        ({"max_per_class": 4}, {"max_per_class": 2}),
        ({"max_per_class": 4, "test_size": 0}, {"max_per_class": 4, "test_size": 0, "resize": 8}),
        ({"exclude": [f"{CLASSES[0]}_1.JPEG"]}, {"exclude": [f"{CLASSES[0]}_1.JPEG"], "resize": 8}),
    ],
)
def test_our_dataset_gives_what_its_source_would(tree, tmp_path, first, second):
    earlier = build(tree, tmp_path / "earlier", **{"seed": 42} | first)
    found = build(Path(earlier.data_dir).parent, tmp_path / "found", **second)
    expected = build(tree, tmp_path / "expected", **second)
    assert records(found) == records(expected)
    assert found.info.metadata["readable_names"] == expected.info.metadata["readable_names"]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({"resize": 8}, {"resize": None}, "resize can be 8 at most"),
        ({"resize": 8}, {"resize": 9}, "resize can be 8 at most"),
        ({"resize": 8}, {"resize": 8, "quality": 99}, "shrunk at quality 90"),
        ({"blacklist": True}, {"blacklist": False}, "blacklist must stay on"),
        ({"classes": CLASSES[:2]}, {"classes": None}, "other classes were left out"),
        ({"classes": CLASSES[:2]}, {"classes": CLASSES}, "other classes were left out"),
        ({"max_per_class": 2}, {"max_per_class": 3}, "max_per_class can be 2 at most"),
        ({"max_per_class": 2}, {"max_per_class": 2, "seed": 1}, "seed must stay 42"),
        ({"exclude": [f"{CLASSES[0]}_1.JPEG"]}, {"seed": 42}, "exclude must be that same list"),
        ({"bboxes": False}, {"bboxes": True}, "no box file for any image"),
        ({"seed": 42}, {"unlabelled_test": True}, "lacks ILSVRC's test images"),
        ({"download": {"max_examples_per_split": 2}}, {"seed": 42}, "it is a trial"),
    ],
)
def test_what_our_dataset_cannot_give_is_refused(tree, tmp_path, first, second, reason):
    earlier = build(tree, tmp_path / "earlier", **first)
    with pytest.raises(DatasetError, match=reason):
        build(earlier.data_dir, tmp_path / "found", **second)


def test_images_that_our_dataset_skipped_stay_on_record(folder, tmp_path):
    add_devkit(repacking.tree(folder))
    for path in (f"train/{CLASSES[0]}/{CLASSES[0]}_1", "val/ILSVRC2012_val_00000001"):
        write(folder / f"ILSVRC/Data/CLS-LOC/{path}.JPEG", b"")
    earlier = build(folder, tmp_path / "earlier", on_bad_image="skip")
    with pytest.raises(DatasetError, match="2 unusable images were left out"):
        build(earlier.data_dir, tmp_path / "found")
    found = build(earlier.data_dir, tmp_path / "found", on_bad_image="skip")
    assert records(found) == records(earlier)
    assert notes(found, "skipped") == notes(earlier, "skipped")


def test_validation_classes_that_are_never_trained_draw_a_warning(folder, data_dir, caplog):
    shutil.rmtree(repacking.tree(folder) / f"ILSVRC/Data/CLS-LOC/train/{CLASSES[1]}")
    build(folder, data_dir, "standard")
    assert f"never trained, such as {CLASSES[1]}" in caplog.text
    assert "--classes" in caplog.text


# No devkit, and other places.


@pytest.mark.parametrize("form", ["2012 tars", "Parquet", "Arrow", "WebDataset", "classic"])
def test_default_needs_no_devkit(folder, data_dir, form):
    numbers = 1, 35, 36  # The blacklist begins with image 36.
    validation = [
        IMAGES["validation"][0]._replace(
            stem=f"ILSVRC2012_val_{n:08d}", wnid=repacking.TRUTH[n - 1]
        )
        for n in numbers
    ]
    built = build(FORMS[form](folder, IMAGES | {"validation": validation}), data_dir)
    found = by_name(built, "validation")
    assert sorted(found) == [validation_name(1), validation_name(35)]
    assert found[validation_name(1)]["label"] == [489]
    assert built.info.metadata["readable_names"][489] == "sea snake"
    assert built.info.features["label"].names[0] == "n02119789"


def test_a_dataset_in_wnid_order_gives_default(folder, tmp_path):
    standard = build(repacking.hub(folder), tmp_path / "a", "standard")
    assert records(build(standard.data_dir, tmp_path / "b")) == records(
        build(folder, tmp_path / "c")
    )


def test_any_imagenet_repository_is_found_and_several_are_listed(folder, data_dir):
    repository = repacking.hub(folder / "hub") / HUB.split("/")[0]
    other = repository.rename(repository.with_name("datasets--someone--ImageNet_256"))
    write(folder / "hub/models--timm--resnet_imagenet/snapshots/a/train.parquet", b"")
    repacking.arrow_cache(folder)
    assert check(folder, data_dir=data_dir)["layout"] == "Hugging Face Parquet"
    repacking.hub(folder / "hub")
    with pytest.raises(DatasetError, match=f"(?s)several downloads.*{repository}.*{other}"):
        check(folder, data_dir=data_dir)


def test_the_face_blurred_release(folder, data_dir):
    for split, name in {"train": "train_blurred", "validation": "val_blurred"}.items():
        for picture in IMAGES[split]:
            write(folder / name / picture.wnid / f"{picture.stem}.jpg", picture.jpeg)
    built = build(folder, data_dir, "standard")
    assert len(by_name(built)) == 24
    assert "face-blurred" in built.info.metadata["verdict"]["warnings"][-2]


@pytest.mark.parametrize("form", [*A_FILE, "2012 tars"])
def test_a_git_lfs_pointer_is_named_as_one(folder, data_dir, form):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    write(FORMS[form](folder) / A_FILE.get(form, "ILSVRC2012_img_train.tar"), pointer)
    with pytest.raises(DatasetError, match="git lfs pull"):
        check(folder, data_dir=data_dir)


@pytest.mark.parametrize("form", [repacking.hub, repacking.tree])
def test_validation_images_from_train_point_to_folders(folder, data_dir, form):
    form(folder, IMAGES | {"train": IMAGES["train"][3:], "validation": IMAGES["train"][:3]})
    with pytest.raises(DatasetError, match=r"Imagenette.*imagenet-ilsvrc folders"):
        check(folder, data_dir=data_dir)


def test_check_shows_the_layout_of_a_source_that_the_preset_cannot_use(cli, folder, data_dir):
    command = "check", repacking.hub(folder), "--config", "bboxes", "--data-dir", data_dir
    done = cli(*command, status=1)
    assert "Hugging Face Parquet" in done.out and "21 of ILSVRC's 1,281,167" in done.out
    assert "no box file" in done.err
    assert json.loads(cli(*command, "--json", status=1).out)["images"]["train"]["found"] == 21


def test_a_huge_image_in_parquet_is_refused_unread(folder, data_dir, monkeypatch):
    first, *rest = IMAGES["train"]
    repacking.hub(
        folder, IMAGES | {"train": [first._replace(jpeg=first.jpeg + bytes(3 << 20)), *rest]}
    )
    monkeypatch.setattr(limits, "IMAGE_BYTES", 1 << 20)
    with pytest.raises(DatasetError, match=r"00000-of-00005.parquet: row group 0 has 3,1.* 1 MiB"):
        check(folder, data_dir=data_dir)


@pytest.mark.parametrize(
    "options",
    [["--real-labels"], ["--images"], ["--exclude"], ["--images", "--exclude", "--real-labels"]],
)
@pytest.mark.parametrize("more", [[], ["--max-per-class", 2], ["--fraction", 0.5]])
def test_a_dataset_built_with_lists_serves_as_the_source(cli, folder, tmp_path, options, more):
    names = [f"{p.stem}.JPEG" for p in IMAGES["train"]]
    lists = {
        "--real-labels": write(tmp_path / "real.json", [[65, 3], [], [230]]),
        "--images": write(tmp_path / "images.txt", "\n".join(names[:12])),
        "--exclude": write(tmp_path / "exclude.txt", names[0]),
    }
    flags = [*(word for option in options for word in (option, lists[option])), *more]
    repacking.tree(folder)
    for picture in IMAGES["validation"][:1]:
        write(folder / f"ILSVRC/Data/CLS-LOC/val/{picture.stem}.JPEG", encode(noise(20, 20), "PNG"))
    data = "--data-dir", tmp_path / "data"
    cli("build", folder, *flags, "--name", "first", *data)
    cli("build", "imagenet_ilsvrc/first", "--resize", 8, "--name", "second", *data)
    cli("build", folder, *flags, "--resize", 8, "--name", "direct", *data)
    second, direct = (
        tfds.builder(f"imagenet_ilsvrc/{n}", data_dir=data[1]) for n in ("second", "direct")
    )

    def without_images(builder):
        return {s: [e | {"image": None} for e in some] for s, some in records(builder).items()}

    assert without_images(second) == without_images(direct)
    for key in "options", "notes", "verdict":
        assert second.info.metadata[key] == direct.info.metadata[key]
    assert notes(second, "repaired")
