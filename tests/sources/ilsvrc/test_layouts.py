"""The same images give the same records from every layout, however untidy."""

import gzip
import io
import shutil
import stat
import tarfile
import zipfile

import pytest

from imagenet_ilsvrc_tfds import DatasetError, check
from tests.support import (
    BLACKLIST,
    DUMMY,
    TRAIN,
    TRAIN_LIST,
    VAL,
    VAL_LIST,
    build,
    files,
    records,
    tar,
    validation_name,
    write,
)
from tests.support.layouts import (
    LAYOUTS,
    TREE,
    below,
    class_folders,
    kaggle,
    lay_out,
    split_folders,
    tars,
    without,
    zipped,
)


def untidy(tree):
    """The same tree after a trip through Windows and macOS."""
    result = {}
    for index, (path, content) in enumerate(tree.items()):
        folder, _, name = path.rpartition("/")
        if path in (TRAIN_LIST, VAL_LIST):
            content = b"\n\n".join(reversed(content.replace(b"/", b"\\").splitlines()))
        if name.endswith(".txt"):
            content = content.replace(b" ", b"\t").replace(b"\n", b" \r\n") + b"\r\n\r\n"
        if name.endswith((".txt", ".xml")):
            content = b"\xef\xbb\xbf" + content
        name = name.replace(".JPEG", [".jpg", ".jpeg", ".JPEG"][index % 3])
        result[f"{folder}/{name}"] = content
        for litter in (".DS_Store", "Thumbs.db", f"._{name}"):
            result[f"{folder}/{litter}"] = b"\0\5\x16\7"
    return result


@pytest.mark.parametrize("tidiness", [dict, untidy])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_records(built, tmp_path, data_dir, layout, tidiness):
    source = lay_out(tmp_path / "my données [2]", layout(tidiness(TREE)))
    before = files(source)
    planned = check(source, config="bboxes", data_dir=data_dir)["splits"]
    assert not data_dir.exists()
    builder = build(source, data_dir, "bboxes")
    assert records(builder) == records(built)
    assert builder.info.metadata["notes"] == built.info.metadata["notes"]
    assert [split["images"] for split in planned.values()] == [32, 8, 8]
    assert files(source) == before


@pytest.mark.parametrize("part", ["ILSVRC", "ILSVRC/Data", "ILSVRC/Data/CLS-LOC"])
def test_the_source_may_be_a_part_of_the_tree(built, data_dir, part):
    assert records(build(DUMMY / part, data_dir, "bboxes")) == records(built)


def test_the_source_may_be_the_archive_itself(built, tmp_path, data_dir):
    archive = write(tmp_path / "download/anything.zip", zipped(TREE))
    assert records(build(archive, data_dir, "bboxes")) == records(built)


def test_symbolic_links_are_followed(built, source, tmp_path, data_dir):
    for part in (f"{TRAIN}/n90000001", f"{VAL}/{validation_name(1)}", "ILSVRC/devkit"):
        (source / part).symlink_to(shutil.move(source / part, tmp_path))
    assert records(build(source, data_dir, "bboxes")) == records(built)


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_links_inside_an_archive_are_followed(built, tmp_path, data_dir, kind):
    name = f"{VAL}/{validation_name(1)}"
    moved, target = without(TREE, name) | {"ILSVRC/first": TREE[name]}, "../../../first"
    if kind == "tar":
        path = write(tmp_path / "download/ILSVRC2017_CLS-LOC.tar", tar(moved))
        link = tarfile.TarInfo(name)
        link.type, link.linkname = tarfile.SYMTYPE, target
        with tarfile.open(path, "a") as archive:
            archive.addfile(link)
    else:
        link = zipfile.ZipInfo(name)
        link.external_attr = stat.S_IFLNK << 16
        path = write(tmp_path / "download/imagenet.zip", zipped(moved | {link: target}))
    assert records(build(path.parent, data_dir, "bboxes")) == records(built)


def as_a_spreadsheet_saves_it(csv):
    rows = (";".join(f'"{cell}"' for cell in row.split(",")) for row in csv.decode().splitlines())
    return ("\ufeff" + "\r\n".join(rows) + "\r\n;\r\n").encode()


@pytest.mark.parametrize("saved", [bytes, as_a_spreadsheet_saves_it])
def test_kaggle_needs_no_devkit_for_standard(tmp_path, saved):
    content = kaggle(TREE)
    content["LOC_val_solution.csv"] = saved(content["LOC_val_solution.csv"])
    builder = build(lay_out(tmp_path / "kaggle", content), tmp_path / "a", "standard")
    assert records(builder) == records(build(DUMMY, tmp_path / "b", "standard"))


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (kaggle(TREE), "--label-order wnid --no-blacklist"),
        (without(TREE, BLACKLIST), "--no-blacklist"),
    ],
    ids=["no devkit", "no blacklist"],
)
def test_default_guesses_nothing_and_gives_remedies_that_work(
    cli, tmp_path, data_dir, content, flags
):
    source = lay_out(tmp_path / "download", content)
    message = cli("build", source, "--data-dir", data_dir, status=1).err
    assert "other classes than ILSVRC's" in message
    for remedy in ("--config standard", flags):
        assert remedy in message
        assert "validation 10" in cli("build", source, *remedy.split(), "--data-dir", data_dir).out


@pytest.mark.parametrize(("gone", "left"), [(TRAIN, ["validation"]), (VAL, ["train", "test"])])
def test_a_source_with_one_split_builds_it_and_says_so(source, data_dir, caplog, gone, left):
    shutil.rmtree(source / gone)
    assert list(build(source, data_dir).info.splits) == left
    assert "so there is no such split" in caplog.text


@pytest.mark.parametrize("split", [TRAIN, VAL])
def test_an_empty_split_folder_is_an_error(source, data_dir, split):
    shutil.rmtree(source / split)
    (source / split).mkdir()
    with pytest.raises(DatasetError, match=f"{split} holds no images"):
        build(source, data_dir)


def test_an_unknown_source_lists_what_was_sought_and_found(tmp_path, data_dir):
    source = lay_out(tmp_path / "download", {"holiday/a.jpg": b"", "notes.txt": b""})
    with pytest.raises(DatasetError, match=r"(?s)in .*download.*img_train\.tar.*holiday/.*notes"):
        build(source, data_dir)


def test_an_image_in_the_wrong_class_folder_is_refused(tmp_path, data_dir):
    content = class_folders(TREE)
    name = validation_name(1)
    content[f"val/n90000002/{name}"] = content.pop(f"val/n90000001/{name}")
    with pytest.raises(DatasetError, match="in n90000002, but its class is n90000001"):
        build(lay_out(tmp_path / "download", content), data_dir)


def third_header(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        return opened.getmembers()[2].offset


@pytest.mark.parametrize("name", ["ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"])
@pytest.mark.parametrize(
    "cut",
    [
        lambda data: data[: third_header(data)],
        lambda data: data[: third_header(data) + 100],
        lambda data: data[: third_header(data) + 1000],
        lambda data: data[: third_header(data)].ljust(len(data) + 200_000, b"\0"),
    ],
    ids=["at a header", "in a header", "in a file", "filled with zeros"],
)
def test_a_cut_tar_is_refused_by_name(tmp_path, data_dir, name, cut):
    content = tars(TREE)
    content[name] = cut(content[name])
    with pytest.raises(DatasetError, match=f"{name}: .* Download or copy it again"):
        build(lay_out(tmp_path / "download", content), data_dir)


@pytest.mark.parametrize("layout", ["Kaggle's zip", "tar.gz"])
def test_a_cut_compressed_archive_is_refused_by_name(tmp_path, data_dir, layout):
    content = LAYOUTS[layout](TREE)
    name = next(iter(content))
    content[name] = content[name][:-3000]
    with pytest.raises(DatasetError, match="cut or damaged") as caught:
        build(lay_out(tmp_path / "download", content), data_dir)
    assert name in str(caught.value)


def test_a_class_is_read_from_its_tar_and_not_from_a_part_beside_it(built, tmp_path, data_dir):
    content = without(split_folders(TREE), "train/n90000002/n90000002_1")
    content["train/n90000002.tar"] = tar(below(TREE, f"{TRAIN}/n90000002"))
    source = lay_out(tmp_path / "download", content)
    assert records(build(source, data_dir, "bboxes")) == records(built)


def test_a_chosen_class_without_training_images_is_refused(tmp_path, data_dir):
    source = lay_out(tmp_path / "download", without(split_folders(TREE), "train/n90000002"))
    with pytest.raises(DatasetError, match="no train image of n90000002"):
        build(source, data_dir, classes=["n90000001", "n90000002"])
    build(source, data_dir, classes=["n90000001", "n90000002"], allow_incomplete=True)


def test_kaggles_labels_are_held_against_the_official_ones(tmp_path, data_dir):
    content = {f"val/{validation_name(1)}": TREE[f"{VAL}/{validation_name(1)}"]}
    content["LOC_val_solution.csv"] = "ILSVRC2012_val_00000001,n01440764 1 2 3 4"
    with pytest.raises(DatasetError, match="line 1: ILSVRC's class for this image is n01751748"):
        build(lay_out(tmp_path / "download", content), data_dir, "standard")


def test_no_path_in_an_archive_leads_outside(built, tmp_path):
    strays = dict.fromkeys(["../../../../escaped", str(tmp_path / "absolute")], b"x")
    archive = gzip.compress(tar(TREE | strays))
    source = lay_out(tmp_path / "download", {"ILSVRC2017_CLS-LOC.tar.gz": archive})
    assert records(build(source, tmp_path / "data", "bboxes")) == records(built)
    assert not [*tmp_path.parent.glob("escaped"), *tmp_path.rglob("escaped")]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "download"]


def test_another_size_warns_and_another_checksum_fails(cli, tmp_path, data_dir):
    source = lay_out(tmp_path / "download", tars(TREE))
    assert "not the published 147,897,477,120" in cli("check", source, "--data-dir", data_dir).err
    assert "SHA-256" in cli("check", source, "--checksums", "--data-dir", data_dir, status=1).err
    with pytest.raises(DatasetError, match="not the published archives"):
        build(source, data_dir, download={"force_checksums_validation": True})


@pytest.mark.parametrize("layout", ["stored zip", "tar", "tar.gz"])
def test_an_archive_and_its_folder_are_one_source(cli, tmp_path, data_dir, layout):
    (archive,) = lay_out(tmp_path / "download", LAYOUTS[layout](TREE)).iterdir()
    build(archive, data_dir)
    assert "already built" in cli("build", archive.parent, "--data-dir", data_dir).err


def test_a_broken_link_to_a_class_is_not_passed_over(tmp_path, data_dir):
    source = lay_out(tmp_path / "download", without(split_folders(TREE), "train/n90000002"))
    (source / "train/n90000002").symlink_to("elsewhere")
    with pytest.raises(DatasetError, match="train/n90000002: missing"):
        build(source, data_dir)
