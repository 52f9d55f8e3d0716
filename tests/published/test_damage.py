"""Each file of a dataset is damaged in turn. Every command gives the right result, or refuses."""

import contextlib
import functools
import io
import json
import re
import shutil

import pytest

from imagenet_ilsvrc_tfds import DatasetError, verify
from imagenet_ilsvrc_tfds.cli.main import main
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from tests.clients import stock_source
from tests.support import DUMMY, build, files, write

NAME = "imagenet_ilsvrc/standard"
SMALL_FILES = {
    "dataset_info.json": (r'"name": "imagenet_ilsvrc"', '"name": "imagenet"'),
    "features.json": (r'"numClasses": "\d+"', '"numClasses": "3"'),
    "imagenet_mean.json": (r'"R": ', '"R": 1'),
    "label.labels.txt": (r"\A(.*\n)(.*\n)", r"\2\1"),
    "manifest.json": (r'"records": ', '"records": 1'),
    "metadata.json": (r'"G": ', '"G": 1'),
}
EXPORTS = [["classic"], ["flat"], ["raw", "--size", 4], ["webdataset"], ["folders"]]


def damage(path, how):
    content = path.read_bytes()
    if how == "missing":
        path.unlink()
    elif how == "cut":
        write(path, content[: len(content) // 2])
    elif path.name in SMALL_FILES:
        write(path, re.sub(*SMALL_FILES[path.name], content.decode(), count=1))
    else:
        place = content.index(b"JFIF") + 200
        write(path, content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
    assert not path.exists() or path.read_bytes() != content


def outcomes(data_dir):
    """Runs every command that reads a dataset: its status, and its product or its complaint."""
    out = data_dir.with_name("out")
    for command in [
        ["verify", NAME],
        ["info", NAME, "--json"],
        ["report", NAME, "-o", out / "report.html"],
        ["duplicates", NAME, "--json"],
        *(["export", NAME, out, "--format", *words] for words in EXPORTS),
    ]:
        with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
            status = main(list(map(str, [*command, "--data-dir", data_dir])))
        assert not (status and out.exists())
        text = said.getvalue().replace(str(data_dir.parent), "")
        yield command, status, text if status else (text, files(out))
        shutil.rmtree(out, ignore_errors=True)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """From a file format to a data_dir, and to what the commands give for that."""

    @functools.cache
    def made(file_format):
        data_dir = tmp_path_factory.mktemp("sound") / "data"
        build(DUMMY, data_dir, "standard", how={"file_format": file_format})
        _, statuses, results = zip(*outcomes(data_dir), strict=True)
        assert not any(statuses)
        return data_dir, results

    return made


@pytest.fixture
def folder(sound, data_dir):
    return shutil.copytree(sound("tfrecord")[0], data_dir) / NAME / "1.0.0"


def test_every_file_is_in_the_matrix(folder):
    assert {path.name for path in folder.iterdir() if "-of-" not in path.name} == set(SMALL_FILES)


@pytest.mark.parametrize("how", ["missing", "cut", "changed"])
@pytest.mark.parametrize(
    "pattern",
    [*SMALL_FILES, "*-train.tfrecord*", "*-validation.tfrecord*", "*-train.array_record*"],
)
def test_the_right_result_or_a_clear_refusal(cli, sound, data_dir, pattern, how):
    file_format = "array_record" if "array_record" in pattern else "tfrecord"
    original, right = sound(file_format)
    folder = shutil.copytree(original, data_dir) / NAME / "1.0.0"
    (path,) = folder.glob(pattern)
    damage(path, how)
    for (command, status, result), expected in zip(outcomes(data_dir), right, strict=True):
        if status:
            assert status == 1, command
            assert path.name in result or "not the manifest's" in result, command
        else:
            assert command[0] != "verify"
            assert result == expected, command

    unseen = how == "changed" and path.name not in SMALL_FILES  # Only reading finds a flipped bit.
    (row,) = json.loads(cli("list", "--data-dir", data_dir, "--json").out)
    assert row["state"] == ("built" if unseen else "damaged")
    building = ["build", DUMMY, "--config", "standard", "--data-dir", data_dir]
    if not unseen:
        assert re.search("--overwrite|again", cli(*building, status=1).err)
    cli(*building, "--overwrite", "--file-format", file_format)
    assert files(data_dir) == files(original)


@pytest.fixture(scope="module")
def aliasable(tmp_path_factory):
    root = tmp_path_factory.mktemp("aliasable")
    return build(stock_source.write_tars(root / "tars"), root / "data", "standard").data_dir


@pytest.mark.parametrize("how", ["missing", "cut", "changed"])
@pytest.mark.parametrize("name", SMALL_FILES)
def test_no_alias_is_made_of_a_damaged_dataset(cli, aliasable, tmp_path, data_dir, name, how):
    damage(shutil.copytree(aliasable, tmp_path / "copy") / name, how)
    err = cli("alias", tmp_path / "copy", "--data-dir", data_dir, status=1).err
    assert name in err or "not the manifest's" in err
    assert not data_dir.exists()


def changes(value):
    """Each copy of a JSON value that has one thing changed or left out."""
    if isinstance(value, dict):
        for key in value:
            yield key, {k: v for k, v in value.items() if k != key}
            yield from ((key, value | {key: new}) for _, new in changes(value[key]))
    elif isinstance(value, list):
        for index in range(len(value)):
            for _, new in changes(value[index]):
                yield index, [*value[:index], new, *value[index + 1 :]]
    else:
        yield from ((None, new) for new in (f"{value}1", 7, None, []))


@pytest.mark.parametrize("name", ["dataset_info.json", "manifest.json"])
def test_verify_sees_any_changed_value_but_prose(folder, name):
    original = json.loads((folder / name).read_text())
    harmless = set()
    for key, changed in changes(original):
        write(folder / name, changed)
        try:
            if not verify(folder):
                harmless.add(key)
                assert Dataset(folder).builder.info.splits["train"].num_examples == 40
        except DatasetError as error:
            assert name in str(error)
    prose = {"citation", "description", "configDescription", "configName", "location", "moduleName"}
    assert harmless <= {*prose, "releaseNotes", "format_version", "files"}


def test_a_copy_of_one_split_can_be_read(folder):
    next(folder.glob("*-train.*")).unlink()
    assert len(list(Dataset(folder).splits["validation"].records())) == 10
