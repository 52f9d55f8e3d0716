"""The files beside the images, from which the trainers learn the classes.

meta.bin                      torchvision.datasets.ImageNet
labels.txt                    DINOv2 and DINOv3, with these three for each of TRAIN and VAL:
{entries,class-ids,class-names}-TRAIN.npy
meta/{train,val}.txt          mmpretrain
val/val_map.txt               MLPerf
"""

import io
import pickle
import zipfile
from typing import Any

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.unpacking.trees import Tree

PATHS = (
    r"meta\.bin|labels\.txt|(entries|class-ids|class-names)-(TRAIN|VAL)\.npy"
    r"|meta/(train|val)\.txt|val/val_map\.txt"
)


def files(tree: Tree) -> dict[str, bytes]:
    """By their paths in the tree."""
    wnids = tree.wnids()
    short_names = [tree.readable_names[wnid].partition(",")[0] for wnid in wnids]
    lines = [f"{wnid},{name}\n" for wnid, name in zip(wnids, short_names, strict=True)]
    made = {"meta.bin": _meta_bin(tree, wnids), "labels.txt": "".join(lines).encode()}

    for folder in tree.counts():
        rows = tree.rows_of(folder)
        labels = np.searchsorted(np.array(wnids, "S"), tree.entries.columns.label[rows])
        made[f"meta/{folder}.txt"] = _label_list(tree.paths[rows].tolist(), labels.tolist())
        if tree.has_real_names:
            numbers = _numbers(tree.paths[rows].tolist())
            for kind, array in _dino_arrays(numbers, labels, wnids, short_names).items():
                np.save(out := io.BytesIO(), array)
                made[f"{kind}-{folder.upper()}.npy"] = out.getvalue()
    if "meta/val.txt" in made:
        made["val/val_map.txt"] = made["meta/val.txt"]
    return made


def _label_list(paths: list[bytes], labels: list[int]) -> bytes:
    """A line is `n01440764/n01440764_10026.JPEG 0`."""
    lines = []
    for path, label in zip(paths, labels, strict=True):
        lines.append(b"%b %d\n" % (path.partition(b"/")[2], label))
    return b"".join(lines)


def _numbers(paths: list[bytes]) -> list[int]:
    return [int(path.removesuffix(b".JPEG").rpartition(b"_")[2]) for path in paths]


def _dino_arrays(
    numbers: list[int], labels: npt.NDArray[np.intp], wnids: list[str], names: list[str]
) -> dict[str, npt.NDArray[Any]]:
    class_ids, class_names = np.array(wnids), np.array(names)
    fields = [
        ("actual_index", "<u4"),
        ("class_index", "<u4"),
        ("class_id", class_ids.dtype.str),
        ("class_name", class_names.dtype.str),
    ]
    entries = np.empty(len(labels), fields)
    entries["actual_index"], entries["class_index"] = numbers, labels
    entries["class_id"], entries["class_name"] = class_ids[labels], class_names[labels]
    return {"entries": entries, "class-ids": class_ids, "class-names": class_names}


def _meta_bin(tree: Tree, wnids: list[str]) -> bytes:
    """What `torch.save` makes of each class's names, and of the validation images' classes."""
    names = {wnid: tuple(tree.readable_names[wnid].split(", ")) for wnid in wnids}
    members = {
        "meta/data.pkl": pickle.dumps((names, _validation_wnids(tree, wnids)), protocol=2),
        "meta/version": b"3\n",
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content)  # So it has no time of day.
    return out.getvalue()


def _validation_wnids(tree: Tree, wnids: list[str]) -> list[str]:
    """From image 1. ILSVRC's own labels stand for the images that the tree lacks."""
    by_number = {}
    if facts.are_official(wnids):
        by_number = dict(enumerate(facts.official_validation_wnids(), 1))
    if tree.has_real_names:
        for entry in tree.entries[tree.rows_of("val")]:
            by_number[facts.validation_number(entry.name)] = str(entry.label)
    # A pickle refers back to a string that it has met, so equal trees need equal sharing.
    shared = {wnid: wnid for wnid in by_number.values()}
    return [shared[by_number[number]] for number in sorted(by_number)]
