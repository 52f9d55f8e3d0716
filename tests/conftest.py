import os
import shutil
import signal
import types
from pathlib import Path

import hypothesis
import pillow_heif
import pytest
from tensorflow_datasets.core.utils import gcs_utils

from imagenet_ilsvrc_tfds.cli.main import main
from tests.support import DUMMY, build

gcs_utils._is_gcs_disabled = True  # The stock builders would look for themselves in a bucket.
pillow_heif.register_heif_opener()  # The package itself only decodes.
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The same goes for `nohup`.
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def source(tmp_path):
    """A copy of dummy_data to change."""
    shutil.copytree(DUMMY / "ILSVRC", tmp_path / "source/ILSVRC")
    return tmp_path / "source"


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The preset `bboxes` of dummy_data, in several shards. Tests only read it."""
    return build(DUMMY, tmp_path_factory.mktemp("built"), "bboxes", download={"num_shards": 3})


@pytest.fixture(scope="session")
def shared():
    """The folder with the real ILSVRC files, which cannot be part of the project."""
    if "ILSVRC_TEST_DATA" not in os.environ:
        pytest.skip("ILSVRC_TEST_DATA is not set")
    return Path(os.environ["ILSVRC_TEST_DATA"])


@pytest.fixture
def cli(capsys):
    """Runs `imagenet-ilsvrc` in this process, and checks its exit status."""

    def call(*arguments, status=0):
        capsys.readouterr()
        try:
            ended = main(list(map(str, arguments)))
        except SystemExit as stop:
            ended = stop.code
        out, err = capsys.readouterr()
        assert ended == status, out + err
        return types.SimpleNamespace(out=out, err=err)

    return call
