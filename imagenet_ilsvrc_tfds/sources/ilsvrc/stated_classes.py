"""The classes that a repacked download states for its labels, by WNID or by readable name."""

import collections
import functools
import re
from collections.abc import Mapping, Sequence

import yaml

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.blobs import Blob
from imagenet_ilsvrc_tfds.files.folders import Folder
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

NamesByFile = Mapping[str, Sequence[str]]  # The class names that each file states.
HOW_TO_STATE = (
    "put a labels.txt beside the files, with the WNID of label 0 on its first line, that of "
    "label 1 on its second, and so on"
)


def read_beside(folders: Sequence[Folder]) -> NamesByFile:
    """The class names in any `labels.txt` or Hugging Face dataset card in these folders."""
    found = {}
    for files in (folder.files() for folder in folders):
        if (listed := files.get("labels.txt")) and listed.size < 1 << 20:
            found[listed.where] = [line for _, line in text.lines(listed)]
        if (card := files.get("README.md")) and b"class_label" in card.read(limits.LIST_BYTES):
            configs = _card_classes(card)
            own = configs.keys() & {folder.name for folder in folders} or configs
            found |= {f"{card.where} {name}".strip(): configs[name] for name in sorted(own)}
    return found


def _card_classes(card: Blob) -> dict[str, list[str]]:
    """By config, from the card's YAML header. Its names are a list, or are keyed by number."""
    header = re.match(r"(?s)\s*---\s(.*?)[\r\n]---", text.read(card))
    try:
        info = yaml.load(header[1], yaml.BaseLoader).get("dataset_info", []) if header else []
        found = {
            config.get("config_name", ""): feature["dtype"]["class_label"]["names"]
            for config in (info if isinstance(info, list) else [info])
            for feature in config.get("features", [])
            if feature["name"] == "label" and "class_label" in feature["dtype"]
        }
        return {
            config: names if isinstance(names, list) else [names[str(n)] for n in range(len(names))]
            for config, names in found.items()
        }
    except (yaml.YAMLError, *MALFORMED) as error:
        raise DatasetError(
            f"{card.where}: the classes in its header cannot be read ({error!r}). Download it "
            f"again, or remove it and {HOW_TO_STATE}."
        ) from None


def candidate_wnids(stated_names: NamesByFile) -> list[frozenset[str]]:
    """For each label, the classes that it can stand for: one, unless its name is unclear."""
    (first, names), *others = stated_names.items()
    meanings = _meanings(tuple(names))
    for where, other in others:
        both = [a & b for a, b in zip(meanings, _meanings(tuple(other)), strict=False)]
        if len(other) != len(names) or not all(both):
            raise DatasetError(
                f"{first} and {where} give the labels different classes. Remove the wrong one."
            )
        meanings = both
    return meanings


@functools.lru_cache(4)
def _meanings(names: tuple[str, ...]) -> list[frozenset[str]]:
    are_full = any("," in name for name in names)
    meanings = [classes_called(name, prefer_full=are_full) for name in names]
    uses = collections.Counter(meanings)
    certain = frozenset().union(*(m for m in meanings if len(m) == 1 and uses[m] == 1))
    # A name that is unknown or that two labels share can mean any class that is still free.
    free = frozenset(facts.classes()) - certain
    meanings = [
        m if m and m <= certain and len(m) == 1 else _narrowed(m, free, uses[m]) for m in meanings
    ]
    # In one of the two usual orders, the place of such a name tells its class.
    for order in facts.official_wnids(), facts.classes():
        is_known = len(order) == len(names) < 2 * len(certain)
        if is_known and all(wnid in some for wnid, some in zip(order, meanings, strict=True)):
            return [frozenset([wnid]) for wnid in order]
    return meanings


def _narrowed(meaning: frozenset[str], free: frozenset[str], uses: int) -> frozenset[str]:
    return meaning & free if len(meaning & free) >= uses else free


@functools.lru_cache(1 << 12)
def classes_called(name: str, *, prefer_full: bool = False) -> frozenset[str]:
    """`n02012849`, `kit_fox` and `kit fox, Vulpes macrotis` each give one, and `crane` two."""
    if wnid := facts.WNID.search(name):
        return frozenset([wnid[0]])
    indexes = _indexes()[0 if prefer_full or "," in name else 1 :]
    return frozenset(next(filter(None, (index.get(_plain(name)) for index in indexes)), ()))


@functools.cache
def _indexes() -> list[dict[str, set[str]]]:
    """WNIDs by their full name, by its first part, and by any part."""
    indexes: list[dict[str, set[str]]] = [collections.defaultdict(set) for _ in range(3)]
    for wnid, name in facts.readable_names().items():
        parts = name.split(", ")
        for index, keys in zip(indexes, ([name], parts[:1], parts), strict=True):
            for key in keys:
                index[_plain(key)].add(wnid)
    indexes[1]["crane2"].add("n03126707")  # Hugging Face's name for the machine.
    return indexes


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
