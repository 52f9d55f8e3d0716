import tempfile
import uuid
from pathlib import Path

import fsspec
import pytest

from tests.buckets import servers


class Place:
    """An empty folder on a disk or in a bucket, and ways to it that use none of the package."""

    def __init__(self, root, server=None):
        self.root, self.server = root, server
        self.proxy = server and server.proxy
        self._files = server.files if server else fsspec.filesystem("file", auto_mkdir=True)

    def __truediv__(self, name):
        return f"{self.root}/{name}".rstrip("/")

    def write(self, folder, files):
        self._files.pipe({f"{self / folder}/{name}": data for name, data in files.items()})

    def names(self, folder=""):
        top = (self / folder).split("://")[-1]
        return sorted(path.removeprefix(f"{top}/") for path in self._files.find(top))

    def read(self, folder=""):
        top = self / folder
        return {name: self._files.cat_file(f"{top}/{name}") for name in self.names(folder)}


def pytest_configure():
    if not servers.isolated():
        raise pytest.UsageError("These tests need a network of their own: run `make test-buckets`.")


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with servers.Server("s3", folder / "s3") as s3, servers.Server("gs", folder / "gs") as gs:
        yield {"s3": s3, "gs": gs}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """TMPDIR, for this process and its children."""
    folder = Path(tmp_path, "temporary")
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def _place(kind, running, tmp_path):
    if kind == "disk":
        return Place(str(tmp_path / "place"))
    running[kind].proxy.reset()
    return Place(f"{running[kind].root}/{uuid.uuid4().hex}", running[kind])


@pytest.fixture(params=["disk", "s3", "gs"])
def place(request, running, tmp_path):
    return _place(request.param, running, tmp_path)


@pytest.fixture(params=["s3", "gs"])
def bucket(request, running, tmp_path):
    return _place(request.param, running, tmp_path)
