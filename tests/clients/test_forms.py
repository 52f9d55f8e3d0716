"""Sources that `datasets` and `webdataset` wrote give the dataset that the tree gives."""

import pytest
from environments import READERS, Environment

from tests.support import build, records, repacking, write


@pytest.fixture(scope="module")
def repacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repacked")
    splits = {
        split: [
            {
                "file": str(write(folder / "images" / p.hub_name, p.jpeg)),
                "name": p.hub_name,
                "stem": p.stem,
                "label": p.label,
            }
            for p in pictures
        ]
        for split, pictures in repacking.IMAGES.items()
    }
    classes = [f"class {label}" for label in range(1000)]
    listing = write(folder / "listing.json", {"classes": classes, "splits": splits})
    writers = Environment.cached("writers", "datasets", "webdataset", "pillow")
    writers.run("python", READERS / "write_forms.py", listing, folder)
    return folder, writers


@pytest.mark.parametrize("writer", ["datasets", "webdataset"])
def test_a_form_from_its_own_writer(repacked, tmp_path, writer):
    folder, writers = repacked
    expected, found = (
        build(repacking.add_devkit(source), tmp_path / name, unlabelled_test=True)
        for name, source in {"a": repacking.tree(tmp_path / "tree"), "b": folder / writer}.items()
    )
    assert set(records(found)) == {"train", "validation", "test", "unlabelled"}
    assert records(found) == records(expected)
    assert found.info.metadata["rgb_mean"] == expected.info.metadata["rgb_mean"]
    writers.print_passed(f"a source written by {writer}", writer)
