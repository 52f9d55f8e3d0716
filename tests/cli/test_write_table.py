"""`check --write-table` writes our reading, and `--labels` takes it back from a spreadsheet."""

import csv
import shlex
import shutil
import subprocess

import pytest

from imagenet_ilsvrc_tfds import FoldersConfig, check
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions
from tests.support import build_folders, records, write
from tests.support.annotations import PICTURE, reading, tree

AWKWARD = ["=dog", "+1", "-x", "@me", "'=q", "'tis", "007", "1e5", "1-2", "MARCH1", "true", "12"]
AWKWARD += ["3.10", "a,b", 'say "hi"', "a;b", "猫", "50%"]


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.csv"


def rows_of(table):
    with table.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def save(table, rows, **dialect):
    with table.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(rows)


def write_table(source, table, **options):
    config = FoldersConfig(name="a", **options)
    return check(source, config=config, data_dir=table.parent / "data", write_table=table)


def awkward(source):
    for label in AWKWARD:
        for name in "1.jpg", "1.JPG", "=2.jpg":
            write(source / label / name, PICTURE + f"{label}{name}".encode())
    return source


@pytest.mark.parametrize(
    ("paths", "texts"),
    [
        (" ".join(f"w/{label}/{n}.jpg" for label in (1, 2, 10) for n in range(5)), {}),
        ("train/a/1.jpg train/b/1.jpg val/a/1.jpg test/1.jpg logo.png", {}),
        ("x/1.jpg x/2.jpg y/3.jpg y/4.jpg", {"train.txt": "1.jpg\n3.jpg", "test.txt": "2.jpg"}),
        ("a.jpg b.jpg c.jpg", {"labels.csv": "a.jpg,10\nb.jpg,2\nc.jpg,"}),
    ],
)
@pytest.mark.parametrize("packing", [None, "zip"])
def test_the_unchanged_table_gives_the_same_dataset(source, table, tmp_path, paths, texts, packing):
    tree(source, paths, texts)
    if packing:
        source = shutil.make_archive(source, packing, source)
    assert write_table(source, table)["ok"]
    assert sorted(row[0] for row in rows_of(table)[1:]) == sorted(paths.split())
    by_table = build_folders(source, tmp_path / "a", labels=table)
    assert records(by_table) == records(build_folders(source, tmp_path / "b"))


def test_no_cell_is_a_formula_and_every_class_comes_back(source, table):
    write_table(awkward(source), table)
    header, *rows = rows_of(table)
    assert header == ["file", "label", "split"]
    assert ["'=dog/1.jpg", "'=dog"] in [row[:2] for row in rows]
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]
    expected = reading(source, FoldersOptions(accept=["class-names"]))
    assert {label for _, label in expected.values()} == set(AWKWARD)

    # As Excel saves it in Germany, once it has been sorted and has a column of notes.
    noted = [[*row, "seen"] for row in reversed(rows)]
    save(table, [[*header, "note"], *noted, [""] * 4], delimiter=";")
    assert reading(source, FoldersOptions(labels=table)) == expected


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_table_survives_libreoffice(source, table, tmp_path):
    write_table(awkward(source), table)
    office = ["soffice", "--headless", f"-env:UserInstallation=file://{tmp_path}/profile"]
    # Commas, double quotes, UTF-8, and the detection of dates and the like.
    opening = ["--infilter=CSV:44,34,76,1,,0,false,true", "--convert-to", "xlsx", table]
    saving = ["--convert-to", "csv:Text - txt - csv (StarCalc):59,34,76", "saved/table.xlsx"]
    for step in opening, saving:
        subprocess.run([*office, *step, "--outdir", "saved"], cwd=tmp_path, check=True, timeout=120)
    options = FoldersOptions(labels=tmp_path / "saved/table.csv")
    assert reading(source, options) == reading(source, FoldersOptions(accept=["class-names"]))


def test_a_source_that_stops_is_mended_in_the_table(cli, source, table, data_dir):
    tree(source, "train/ants_image/a.jpg train/bees_image/b.jpg val/ants/c.jpg val/bees/d.jpg")
    tree(source, "val_old/ants/e.jpg plot.png", {"exclude_from_train.txt": "a.jpg\nb.jpg"})
    command = "check", source, "--for", "folders", "--data-dir", data_dir, "--write-table", table
    cli(*command, "--strict", status=1)
    done = cli(*command)
    assert "A build would stop." in done.out
    assert rows_of(table)[1:] == [
        ["plot.png", "", ""],
        ["train/ants_image/a.jpg", "ants_image", "train"],
        ["train/bees_image/b.jpg", "bees_image", "train"],
        ["val/ants/c.jpg", "ants", "validation"],
        ["val/bees/d.jpg", "bees", "validation"],
        ["val_old/ants/e.jpg", "ants", "none"],
    ]
    edited = table.read_text().replace("_image,", ",").replace("bees,validation", "bees,test")
    write(table, edited)
    assert "may hold your edits" in cli(*command, status=1).err
    built = cli(*shlex.split(done.out.splitlines()[-1])[1:]).out
    assert "train      2 images, 2 classes" in built
    assert "test       1 image" in built
    assert "2: ants, bees" in built


def test_images_without_any_class_give_a_table_to_fill_in(cli, source, table, data_dir):
    assert not write_table(tree(source, "a.jpg b.jpg c.jpg"), table)["ok"]
    header, *rows = rows_of(table)
    assert rows == [[f"{name}.jpg", "", ""] for name in "abc"]
    save(table, [header, ["a.jpg", "x", ""], ["b.jpg", "y", ""]])
    found = reading(source, FoldersOptions(labels=table, test_fraction=0))
    assert found == {"a.jpg": ("train", "x"), "b.jpg": ("train", "y")}

    save(table, [header, ["a.jpg", "x", "train"], ["b.jpg", "y", ""]])
    command = "folders", source, "--name", "a", "--data-dir", data_dir, "--labels", table
    assert "line 3: the split is ''" in cli(*command, status=1).err


def test_only_class_folders_have_a_table(cli, source, table):
    stopped = cli(
        "check", tree(source, "a.jpg"), "--for", "boxes", "--write-table", table, status=2
    )
    assert "--for folders" in stopped.err
