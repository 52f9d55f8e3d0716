"""The commands `build` and `check`: what they print, and how they end."""

import json
import re

import pytest
import tensorflow_datasets as tfds

from tests.support import DUMMY, TRAIN, VAL, files, plain, run, validation_name, write


def test_build_is_quiet_and_ends_with_a_line_that_loads_the_result(data_dir):
    done = run("imagenet-ilsvrc", "build", DUMMY, "--data-dir", data_dir)
    assert [line.split()[0] for line in done.stderr.splitlines()] == [
        "Listing",
        "Statistics:",
        "Repaired",
    ]
    assert re.search(r"train +32\n +validation +8\n +test +8\n +rgb_mean +R 1", done.stdout)
    assert "devkit order, which does not fit pretrained models" in done.stdout
    assert len(eval(done.stdout.splitlines()[-1], {"tfds": tfds})["train"]) == 32


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--seed 42", "default"),
        ("--bboxes", "bboxes"),
        ("--no-stats --test-size 4", "default-bbf843c8"),
        ("--test-size 4 --no-stats --workers 1", "default-bbf843c8"),
        ("--config standard --resize 64", "standard-553f3b9c"),
        ("--max-examples-per-split 2", "default-4ed0d756"),
        ("--test-size 4 --name mine", "mine"),
    ],
)
def test_other_options_get_a_stable_name(cli, data_dir, flags, name):
    out = cli("build", DUMMY, "--data-dir", data_dir, *flags.split()).out
    assert out.startswith(f"imagenet_ilsvrc/{name} is in")
    assert (data_dir / "imagenet_ilsvrc" / name / "1.0.0/dataset_info.json").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["build", "nowhere"], 1, "nowhere does not exist"),
        (["build", DUMMY, "--resize", 0], 2, "resize is 0"),
        (["build", DUMMY, "--workers", 0], 2, "workers is 0"),
        (["build", DUMMY, "--num-shards", 0], 2, "num_shards is 0"),
        (["build", DUMMY, "--name", "my data"], 2, "cannot load the name"),
        (["build", DUMMY, "--name", ""], 2, "cannot load the name"),
        (["build", DUMMY, "--max-examples-per-split", 0], 2, "max_examples_per_split is 0"),
        (["check", DUMMY, "--copies", 2], 2, "build has no --copies"),
        (["build", DUMMY, "--file-format", "parquet"], 2, "invalid choice"),
        (["verify", "imagenet_ilsvrc"], 1, "Build it first"),
    ],
)
def test_a_mistake_gets_a_message(cli, data_dir, arguments, status, message):
    assert message in cli(*arguments, "--data-dir", data_dir, status=status).err
    assert not data_dir.exists()


def test_check_reports_the_plan_and_writes_nothing(cli, built, data_dir):
    findings = json.loads(cli("check", DUMMY, "--data-dir", data_dir, "--json").out)
    assert (findings["ok"], findings["layout"]) == (True, "CLS-LOC tree")
    assert findings["images"]["train"] == {"found": 40, "official": 1_281_167}
    assert findings["splits"]["validation"] == {"images": 8, "with_box_file": 8}
    assert findings["space"]["needed"] == pytest.approx(built.info.dataset_size, rel=0.2)
    assert "Ready to build" in cli("check", DUMMY, "--data-dir", data_dir).out
    assert not data_dir.exists()


def test_check_deep_lists_what_would_be_repaired_or_refused(cli, source, data_dir):
    write(source / TRAIN / "n90000002/n90000002_1.JPEG", plain("red")[:-100])
    before = files(source)
    cli("check", source, "--data-dir", data_dir)
    out = cli("check", source, "--data-dir", data_dir, "--deep", status=1).out
    for part in ("n90000002_1.JPEG: cut short", "n90000001_1.JPEG: CMYK", "_1.JPEG: RGB PNG"):
        assert part in out
    assert files(source) == before


def test_check_sees_a_missing_image_without_reading(cli, source, data_dir):
    (source / VAL / validation_name(1)).unlink()
    assert "00000001.JPEG: missing" in cli("check", source, "--data-dir", data_dir, status=1).out


def test_check_gives_json_even_for_an_error(cli, tmp_path):
    assert json.loads(cli("check", tmp_path, "--json", status=1).out)["ok"] is False


def test_check_takes_every_flag_of_every_command_that_builds(cli):
    def flags(command):
        return set(
            re.findall(r"(?<![\w-])--[\w-]+\w", cli(command, "--help").out.split("options:")[1])
        )

    for command in "build", "folders", "boxes", "eval-set":
        assert flags(command) <= flags("check")


def test_check_foresees_a_build_of_own_images(cli, data_dir):
    flags = DUMMY / TRAIN, "--test-fraction", 0.5, "--name", "a", "--data-dir", data_dir, "--json"
    planned = json.loads(cli("check", "--for", "folders", *flags).out)["splits"]
    assert not data_dir.exists()
    built = json.loads(cli("folders", *flags).out)
    assert built["splits"] == {split: about["images"] for split, about in planned.items()}
    assert (built["ok"], built["splits"]) == (True, {"train": 20, "test": 20})


def test_a_file_url_is_a_path(cli, data_dir):
    cli("build", DUMMY.as_uri(), "--data-dir", data_dir.as_uri())
    assert len(tfds.load("imagenet_ilsvrc", split="train", data_dir=data_dir)) == 32


def test_another_number_of_shards_is_not_ignored_in_silence(cli, data_dir):
    command = "build", DUMMY, "--data-dir", data_dir, "--num-shards"
    cli(*command, 2)
    assert "warning" not in cli(*command, 2).err
    assert "For 3, add --overwrite" in cli(*command, 3).err


@pytest.mark.parametrize(
    "source", ["", "/1.0.0"], ids=["its config's folder", "its version folder"]
)
def test_a_built_dataset_passes_on_its_options_wherever_it_lies(cli, tmp_path, source):
    data_dir = tmp_path / "imagenet2012/tfds"
    cli("build", DUMMY, "--config", "standard", "--data-dir", data_dir)
    flags = "--resize", 16, "--name", "small", "--data-dir", data_dir, "--json"
    done = json.loads(cli("build", f"{data_dir}/imagenet_ilsvrc/standard{source}", *flags).out)
    assert (done["options"]["label_order"], list(done["splits"])) == (
        "wnid",
        ["train", "validation"],
    )


def test_a_built_dataset_is_a_source_by_its_name_and_is_never_written_over(cli, data_dir):
    cli("build", DUMMY, "--config", "standard", "--data-dir", data_dir)
    before = files(data_dir / "imagenet_ilsvrc/standard")
    command = "build", "imagenet_ilsvrc/standard", "--data-dir", data_dir
    assert "imagenet_ilsvrc/standard-553f3b9c is in" in cli(*command, "--resize", 64).out
    assert "standard-array_record is in" in cli(*command, "--file-format", "array_record").out
    assert "is the source itself" in cli(*command, "--overwrite", status=1).err
    assert files(data_dir / "imagenet_ilsvrc/standard") == before


def test_an_overwrite_of_own_images_says_what_changes(cli, data_dir):
    command = "folders", DUMMY / TRAIN, "--name", "a", "--data-dir", data_dir
    cli(*command, "--copies", 2, "--vertical-flip")
    message = cli(*command, "--overwrite").err
    assert "copies: stored 2, asked for 1" in message
    assert "train: 64 records become 32" in message
