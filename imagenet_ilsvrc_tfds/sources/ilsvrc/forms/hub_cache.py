"""The folders on the way from wherever the user points to the files of a Hugging Face repository.

huggingface/hub/datasets--ILSVRC--imagenet-1k/refs/main           the current commit
huggingface/hub/datasets--ILSVRC--imagenet-1k/snapshots/<commit>/data/
huggingface/datasets/ILSVRC___imagenet-1k/default/0.0.0/<hash>/   what `load_dataset` leaves
"""

import re

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import Folder

CACHES = ("hub", "datasets")  # These hold the same images, so the first with a download will do.
_ON_THE_WAY = re.compile(
    r"(?i)(?!models--).*imagenet.*|huggingface|hub|datasets|data|default.*|[\d.]{5,}|[0-9a-f]{16,}"
).fullmatch


def below(folder: Folder) -> list[Folder]:
    """Those of its folders that may lead to a download."""
    inner = folder.folders()
    if "snapshots" in inner:
        return _current(inner["snapshots"], inner.get("refs"))
    if folder.name == "snapshots" or "___" in folder.name:
        return list(inner.values())
    names = [name for name in inner if _ON_THE_WAY(name) and "incomplete" not in name]
    return [inner[name] for name in sorted(names, key=lambda name: name != CACHES[0])]


def _current(snapshots: Folder, refs: Folder | None) -> list[Folder]:
    commits = snapshots.folders()
    main = refs.files().get("main") if refs else None
    if main is None:
        return list(commits.values())
    commit = text.read(main).strip()
    current = commits.get(commit)
    if current and (current.folders() or current.files().keys() - {"README.md"}):
        return [current]
    others = [folder.where for folder in commits.values() if folder is not current]
    raise DatasetError(
        f"{main.where} names the revision {commit}, whose images were not downloaded. Finish the "
        f"download, or give another snapshot as the source:\n{listing(others or ['there is none'])}"
    )
