"""The options `images`, `exclude` and `real_labels`."""

import collections
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from imagenet_ilsvrc_tfds import DatasetError, FoldersConfig, IlsvrcConfig
from imagenet_ilsvrc_tfds.sources.ilsvrc.facts import official_wnids
from tests.support import (
    DEVKIT_ORDER,
    DUMMY,
    build,
    build_folders,
    by_name,
    plain,
    validation_name,
    write,
)

LISTED = ["n90000001_1.JPEG", "n90000001_2.JPEG", "n90000003_10.JPEG"]


def names(builder):
    return {split: set(by_name(builder, split)) for split in builder.info.splits}


@pytest.mark.parametrize(
    "line",
    [
        "{stem}.JPEG\n",
        " {stem} \r\n\r\n",
        "{wnid}/{stem} 12\n",
        "C:\\Image Net\\train\\{wnid}\\{stem}.jpg\r",
        '"{stem}.JPEG",3\n',
        "{stem}_{wnid}.JPEG\t{wnid}\n",
        "0,{stem}.JPEG\n# n90000002_1.JPEG\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, line):
    rows = [line.format(stem=name[:-5], wnid=name[:9]) for name in LISTED[::-1] * 2]
    file = write(tmp_path / "list.txt", "\ufefffile_name,label\n" + "".join(rows))
    given = IlsvrcConfig(name="a", images=file, exclude=str(file))
    assert list(given.images) == list(given.exclude) == LISTED
    assert given.options() == IlsvrcConfig(name="a", images=LISTED, exclude=LISTED).options()


def test_several_names_on_a_line_are_refused(tmp_path):
    with pytest.raises(DatasetError, match=r"line 1: .* expected one name a line"):
        FoldersConfig(name="a", exclude=write(tmp_path / "list.txt", ", ".join(LISTED)))


def test_train_is_exactly_the_list_and_test_comes_from_the_rest(data_dir):
    found = names(build(DUMMY, data_dir, images=LISTED, test_size=6))
    assert found["train"] == set(LISTED)
    assert len(found["test"] - found["train"]) == 6


def test_classes_and_max_per_class_narrow_the_list(data_dir):
    builder = build(DUMMY, data_dir, images=LISTED, classes=["n90000001"], max_per_class=1)
    assert names(builder)["train"] in ({LISTED[0]}, {LISTED[1]})


@pytest.mark.parametrize("absent", ["n90000001_99.JPEG", validation_name(1), "tench"])
def test_an_absent_name_is_an_error_in_images(data_dir, absent):
    with pytest.raises(DatasetError, match=f"train lacks:\n  {absent}"):
        build(DUMMY, data_dir, images=[*LISTED, absent])


def test_exclude_moves_no_other_image(built, data_dir, caplog):
    before = names(built)
    unwanted = {min(some) for some in before.values()}
    after = names(build(DUMMY, data_dir, exclude=[*unwanted, "n90000001_99"]))
    assert after == {split: some - unwanted for split, some in before.items()}
    assert "not among the images (1 of 4):\n  n90000001_99.JPEG" in caplog.text


def test_reuse_and_names_follow_a_lists_content(cli, tmp_path, data_dir):
    def command(file, listed, *flags, status=0):
        write(tmp_path / file, "\n".join(listed))
        arguments = "--images", tmp_path / file, "--data-dir", data_dir, "--no-stats", *flags
        return cli("build", DUMMY, *arguments, status=status)

    name = command("a.txt", LISTED).out.split()[0]
    assert command("b.txt", LISTED[::-1]).out.split()[0] == name
    other = command("a.txt", LISTED[1:], "--name", name.split("/")[1], status=1)
    assert "images: stored" in other.err


@pytest.fixture
def pets(tmp_path):
    for name in "cat/1.jpg", "cat/2 (1).jpg", "cat/3.jpg", "dog/1.jpg", "dog/café.jpg", "dog/4.jpg":
        write(tmp_path / "pets" / name, plain("red"))
    return tmp_path / "pets"


def test_exclude_finds_own_images_and_their_copies(pets, tmp_path, data_dir):
    lines = [f"{pets}/cat/1.jpg", "2 (1).jpg,cat", "dog\\cafe\u0301", "dog/4.png", "cat/4.jpg"]
    options = {"test_fraction": 0, "copies": 2, "horizontal_flip": True}
    builder = build_folders(
        pets, data_dir, exclude=write(tmp_path / "list.txt", "\n".join(lines)), **options
    )
    kept = "cat/3.jpg", "dog/1.jpg", "dog/4.jpg"
    assert set(by_name(builder)) == {name + copy for name in kept for copy in ("", "#1")}


def test_a_name_that_fits_two_images_is_refused(pets, data_dir):
    with pytest.raises(DatasetError, match=r"1\.jpg: cat/1\.jpg, dog/1\.jpg"):
        build_folders(pets, data_dir, exclude=["1.jpg"])


@pytest.mark.parametrize("writer", ["direct", "stock"])
def test_real_labels_are_in_the_datasets_own_order(tmp_path, data_dir, writer):
    rows = [[], *([n % 4, (n + 1) % 4] for n in range(9))]
    file = write(tmp_path / "real.json", rows)
    builder = build(DUMMY, data_dir, how={"writer": writer}, real_labels=file)
    validation = by_name(builder, "validation")
    assert len(validation) == 8  # The blacklist shifts nothing.
    for name, example in validation.items():
        expected = [f"n9000000{label + 1}" for label in rows[int(name[-13:-5]) - 1]]
        assert [DEVKIT_ORDER[label] for label in example["real_label"]] == expected
    assert all(e["real_label"] == [] for e in by_name(builder, "train", "test").values())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[1], [2]", "not JSON"),
        ({"a": [1]}, "expected a list of labels"),
        ([[1.0]] * 10, "expected a list of labels"),
        ([[4]] * 10, "expected 0 to 3"),
        ([[1]] * 5, "has 5 lists"),
    ],
)
def test_wrong_real_labels_are_refused(tmp_path, data_dir, content, message):
    with pytest.raises(DatasetError, match=message):
        build(DUMMY, data_dir, real_labels=write(tmp_path / "real.json", content))


def tiny_source(folder, names):
    """Images under ILSVRC's names, as links to one file."""
    picture = write(folder.with_name("picture"), plain("red", (8, 8)))
    for name in names:
        path = folder / (f"train/{name[:9]}" if name[0] == "n" else "val") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(picture)
    return folder


STANDARD = {"label_order": "wnid", "blacklist": False, "stats": False}


@pytest.mark.parametrize("given", [{"images": LISTED}, {"exclude": LISTED}, {"real_labels": [[1]]}])
def test_a_source_without_names_takes_no_list(tmp_path, given):
    rows = pa.table(
        {"image": [{"bytes": plain("red"), "path": None}] * 2, "label": ["tench", "goldfish"]}
    )
    (tmp_path / "source").mkdir()
    pq.write_table(rows, tmp_path / "source/train-00000-of-00001.parquet")
    with pytest.raises(DatasetError, match=f"`{next(iter(given))}` goes by the images' names"):
        build(tmp_path / "source", tmp_path / "data", **given, **STANDARD)


def test_the_real_lists_give_the_published_counts(shared, tmp_path):
    simclr, hundred = (shared / f"data/lists/{n}.txt" for n in ("simclr_1percent", "imagenet100"))
    real, listed = shared / "data/evaluation/real.json", simclr.read_text().split()
    others = [f"{wnid}_999999.JPEG" for wnid in official_wnids()]
    validation = map(validation_name, range(1, 50_001))
    source = tiny_source(tmp_path / "source", [*listed, *others, *validation])
    options = {"images": simclr, "real_labels": real, **STANDARD}

    whole = build(source, tmp_path / "whole", **options)
    assert sorted(by_name(whole, "train")) == sorted(listed) and len(listed) == 12_811
    stored = [e["real_label"] for _, e in sorted(by_name(whole, "validation").items())]
    assert stored == json.loads(real.read_text()) and sum(map(bool, stored)) == 46_837
    assert len(json.dumps(whole.info.metadata["options"])) < 1000

    part = build(source, tmp_path / "part", classes=hundred, **options)
    wnids, examples = part.info.features["label"].names, by_name(part, "validation")
    assert collections.Counter(e["label"][0] for e in examples.values()) == dict.fromkeys(
        range(100), 50
    )
    assert set(by_name(part, "train")) == {name for name in listed if name[:9] in wnids}
    for name, example in examples.items():
        rated = [official_wnids()[label] for label in stored[int(name[-13:-5]) - 1]]
        assert [wnids[n] for n in example["real_label"]] == [w for w in rated if w in wnids]


def test_shifted_real_labels_are_refused(shared, tmp_path):
    source = tiny_source(tmp_path / "source", map(validation_name, range(1, 41)))
    rows = json.loads((shared / "data/evaluation/real.json").read_text())
    with pytest.raises(DatasetError, match="shifted or in another label order"):
        build(source, tmp_path / "data", real_labels=rows[1:], **STANDARD)


def test_a_list_to_exclude_that_names_no_image_is_refused(data_dir):
    with pytest.raises(DatasetError, match="None of the names in `exclude`"):
        build(DUMMY, data_dir, exclude=["1", "2"])
