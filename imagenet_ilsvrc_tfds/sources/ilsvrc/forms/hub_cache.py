"""The way from wherever the user points to the files of a Hugging Face repository.

huggingface/hub/datasets--ILSVRC--imagenet-1k/refs/main           the current commit
huggingface/hub/datasets--ILSVRC--imagenet-1k/snapshots/<commit>/data/
"""

import re
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import Folder

_REPOSITORY = re.compile(r"(datasets--(.+--)?)?imagenet-1k(-wds)?", re.IGNORECASE)


def descend(folder: Folder) -> Iterator[Folder]:
    """This folder, and then each on the way down."""
    yield folder
    inner = folder.folders()
    repositories = [f for name, f in inner.items() if _REPOSITORY.fullmatch(name)]
    if "snapshots" in inner:
        yield from descend(_current(inner["snapshots"], inner.get("refs")))
    elif folder.name == "snapshots":
        yield from descend(_current(folder, None))
    elif repositories:
        yield from descend(_one(repositories, "There are several downloads"))
    elif below := inner.get("hub") or inner.get("data"):
        yield from descend(below)


def _current(snapshots: Folder, refs: Folder | None) -> Folder:
    commits = snapshots.folders()
    main = refs.files().get("main") if refs else None
    if main is None:
        return _one(list(commits.values()), "Nothing says which snapshot is the current one")
    commit = text.read(main).strip()
    current = commits.get(commit)
    if current and (current.folders() or any(name.endswith(".tar") for name in current.files())):
        return current
    others = [folder.where for folder in commits.values() if folder is not current]
    raise DatasetError(
        f"{main.where} names the revision {commit}, whose images were not downloaded. Finish the "
        f"download, or give another snapshot as the source:\n{listing(others or ['there is none'])}"
    )


def _one(folders: list[Folder], problem: str) -> Folder:
    if len(folders) != 1:
        found = listing([folder.where for folder in folders] or ["there is none"])
        raise DatasetError(f"{problem}:\n{found}\nGive one of them as the source.")
    return folders[0]
