"""The package as users install it: in new environments, from a wheel and from a git URL.

Interpreters are looked for as python3.11 and python3.13 on PATH, or named by the settings
ILSVRC_PYTHON_3_11 and ILSVRC_PYTHON_3_13. The git URL installs the last commit.
"""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest
import truth
from environments import CHECKOUT, Environment, run
from packaging.requirements import Requirement

PACKAGE = "imagenet_ilsvrc_tfds"
DATA_FILES = run("git", "-C", CHECKOUT / PACKAGE, "ls-files", ":!*.py").splitlines()


def interpreter(version: str) -> str:
    setting = f"ILSVRC_PYTHON_{version.replace('.', '_')}"
    if named := os.environ.get(setting):
        return named
    found = shutil.which(f"python{version}")
    # A version manager's shim is on PATH even when its version is not selected.
    if not found or subprocess.run([found, "--version"], capture_output=True).returncode:
        pytest.skip(f"No python{version} runs from PATH. Set {setting} to one.")
    return found


def lowest_versions() -> dict[str, str]:
    """The lower bound of each dependency, with those of the extras for buckets."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras, bounds = project["optional-dependencies"], {}
    for requirement in map(Requirement, project["dependencies"] + extras["s3"] + extras["gcs"]):
        (bounds[requirement.name],) = (
            b.version for b in requirement.specifier if b.operator == ">="
        )
    return bounds


@pytest.fixture(scope="module")
def wheels(tmp_path_factory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("wheels")
    builder = Environment.create(folder / "environment", "build")
    wheels = {}
    # With no option, `build` makes the sdist and then the wheel from it.
    for origin, options in ("checkout", ["--wheel"]), ("sdist", []):
        builder.run("pyproject-build", CHECKOUT, "--outdir", folder / origin, *options)
        [wheels[origin]] = (folder / origin).glob("*.whl")
    return wheels


@pytest.fixture
def root(tmp_path: Path) -> Iterator[Path]:
    """A place for an environment. pytest would keep its gigabytes for three runs."""
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment", ignore_errors=True)


def check_installed_files(environment: Environment) -> None:
    installed = environment.read("installed_package")
    folder = Path(installed["folder"])
    assert folder.is_relative_to(environment.root)
    assert [name for name in DATA_FILES if not (folder / name).is_file()] == []
    published = (CHECKOUT / "checksums.tsv").read_text().splitlines()
    assert installed["checksums"] == [line.split("\t") for line in published]


def check_main_job(environment: Environment, data_dir: Path) -> None:
    source = truth.DUMMY_DATA
    options = "--imports", PACKAGE, "--manual_dir", source, "--data_dir", data_dir
    environment.run("tfds", "build", "imagenet_ilsvrc", *options)
    splits = environment.read("with_tfds", data_dir, "imagenet_ilsvrc")
    truth.check_default_splits(splits, boxes=False)

    name = "imagenet_ilsvrc/bboxes"
    environment.run("imagenet-ilsvrc", "build", source, "--config=bboxes", "--data-dir", data_dir)
    truth.check_default_splits(environment.read("with_tfds", data_dir, name), boxes=True)


@pytest.mark.parametrize("origin", ["checkout", "sdist"])
def test_wheel_carries_every_file_of_the_package(wheels, origin):
    modules = [file.relative_to(CHECKOUT) for file in (CHECKOUT / PACKAGE).rglob("*.py")]
    expected = [*map(str, modules), *(f"{PACKAGE}/{name}" for name in DATA_FILES)]
    expected.append("imagenet_ilsvrc_command.py")
    with zipfile.ZipFile(wheels[origin]) as wheel:
        assert sorted(n for n in wheel.namelist() if ".dist-info/" not in n) == sorted(expected)
        for name in DATA_FILES:
            assert wheel.read(f"{PACKAGE}/{name}") == (CHECKOUT / PACKAGE / name).read_bytes(), name


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_new_environment_runs_the_main_job(wheels, root, tmp_path, version, origin):
    target = wheels["sdist"] if origin == "wheel" else f"git+{CHECKOUT.as_uri()}"
    environment = Environment.create(root, target, python=interpreter(version))
    assert environment.versions()["python"].startswith(f"{version}.")
    check_installed_files(environment)
    check_main_job(environment, tmp_path / "datasets")
    environment.print_passed(f"install from {origin}", "tensorflow", "tensorflow-datasets", "numpy")


def test_the_lowest_versions_read_every_form_and_use_buckets(root, tmp_path):
    lowest = lowest_versions()
    pins = [f"{name}=={version}" for name, version in lowest.items()]
    environment = Environment.create(root, f"{CHECKOUT}[dev]", *pins, python=interpreter("3.11"))
    check_main_job(environment, tmp_path / "datasets")
    python = root / "bin/python"
    on_a_disk = "tests/engine/test_pinned.py", "tests/sources/ilsvrc/test_forms.py", "tests/images"
    subprocess.run([python, "-m", "pytest", "-q", *on_a_disk], cwd=CHECKOUT, check=True)
    in_buckets = "tests/buckets/test_store.py", "tests/buckets/test_builds.py", "-m", "quick"
    subprocess.run([python, "-m", "tests.buckets", "-q", *in_buckets], cwd=CHECKOUT, check=True)
    environment.print_passed("lowest versions", *lowest)


def test_without_tensorflow(root, tmp_path):
    environment = Environment.create(root, "pip")
    environment.run("python", CHECKOUT / "scripts/install_without_tensorflow.py")
    assert "tensorflow" not in environment.versions()
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for file_format in "tfrecord", "array_record":
        flags = (
            "build",
            truth.DUMMY_DATA,
            "--config=standard",
            "--name",
            file_format,
            "--file-format",
            file_format,
        )
        environment.run("imagenet-ilsvrc", *flags, "--data-dir", ours)
        run(sys.executable, "-m", "imagenet_ilsvrc_tfds", *flags, "--data-dir", theirs)
    run("diff", "-r", ours, theirs)
    dataset = ours / "imagenet_ilsvrc/tfrecord"
    for command in (
        ["verify"],
        ["info"],
        ["report"],
        ["duplicates"],
        ["export", "out", "--format=flat"],
    ):
        environment.run("imagenet-ilsvrc", command[0], dataset, *command[1:])
    with pytest.raises(pytest.fail.Exception, match="stock writer needs TensorFlow"):
        environment.run(
            "imagenet-ilsvrc", *flags, "--data-dir", tmp_path / "stock", "--writer=stock"
        )
    pipeline = (
        f"import imagenet_ilsvrc_tfds as i; i.input_pipeline('{dataset}', 'train', batch_size=1)"
    )
    with pytest.raises(pytest.fail.Exception, match="input_pipeline needs TensorFlow"):
        environment.run("python", "-c", pipeline)
    with pytest.raises(pytest.fail.Exception, match="No module named 'tensorflow'"):
        environment.run("tfds", "build", "imagenet_ilsvrc", "--imports", PACKAGE)

    environment.run("pip", "install", "--no-compile", "torch", "torchvision")
    for file_format in "tfrecord", "array_record":
        found = environment.read("with_data_loader", ours, f"imagenet_ilsvrc/{file_format}", "fork")
        truth.check_records(found["epochs"][0], truth.WNID_ORDER, boxes=False)
    options = "--data-dir", ours, "--epochs=1", "--image-size=32", "--workers=2"
    example = CHECKOUT / "examples/torch_loader.py"
    assert "accuracy" in environment.run("python", example, "imagenet_ilsvrc/tfrecord", *options)


@pytest.mark.parametrize("platform", ["aarch64-apple-darwin", "aarch64-manylinux_2_28"])
def test_the_dependencies_resolve_on_arm(root, platform):
    """uv is used as pip would judge each dependency's markers by this machine."""
    environment = Environment.create(root, "uv")
    wanted = f"--python-platform={platform}", "--python-version=3.12"
    resolved = environment.run("uv", "pip", "compile", CHECKOUT / "pyproject.toml", *wanted)
    assert "tensorflow==" in resolved and "array-record==" in resolved
