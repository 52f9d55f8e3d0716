import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def photographs(tmp_path: Path) -> Path:
    """An ILSVRC tree of real photographs, under their true WNIDs, with the real devkit."""
    if not os.environ.get("ILSVRC_TEST_DATA"):
        pytest.skip("ILSVRC_TEST_DATA does not name a folder with data/photos and data/devkit_2016")
    data, tree = Path(os.environ["ILSVRC_TEST_DATA"], "data"), tmp_path / "ILSVRC"
    shutil.copytree(data / "devkit_2016", tree / "devkit")
    for number, file in enumerate(sorted(data.glob("photos/*/*.JPEG"))):
        prefix = file.name.partition("_")[0]
        path = f"val/{file.name}" if "_val_" in file.name else f"train/{prefix}/{prefix}_{number}"
        copy = (tree / "Data/CLS-LOC" / path).with_suffix(".JPEG")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return tree
