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
_LARGEST_LIST = 1 << 20  # Bytes. A larger labels.txt has a line for each image.
HOW_TO_STATE = (
    "put a labels.txt beside the files, with the WNID of label 0 on its first line, that of "
    "label 1 on its second, and so on"
)


def read_beside(folders: Sequence[Folder]) -> NamesByFile:
    """The class names in any `labels.txt` or Hugging Face dataset card in these folders."""
    found = {}
    for folder in folders:
        listed, card = folder.files().get("labels.txt"), folder.files().get("README.md")
        if listed and listed.size < _LARGEST_LIST:
            found[listed.where] = [line for _, line in text.lines(listed)]
        if card and b"class_label" in card.read(limits.LIST_BYTES):
            configs = _card_classes(card)
            # A card may describe several configs, each with a folder of its own name.
            own_configs = configs.keys() & {each.name for each in folders}
            for config in sorted(own_configs or configs):
                found[f"{card.where} {config}".strip()] = configs[config]
    return found


def _card_classes(card: Blob) -> dict[str, list[str]]:
    """By config, from the card's YAML header. Its names are a list, or are keyed by number."""
    header = re.match(r"(?s)\s*---\s(.*?)[\r\n]---", text.read(card))
    try:
        info = yaml.load(header[1], yaml.BaseLoader).get("dataset_info", []) if header else []
        found = {}
        for config in info if isinstance(info, list) else [info]:
            for feature in config.get("features", []):
                if feature["name"] == "label" and "class_label" in feature["dtype"]:
                    names = feature["dtype"]["class_label"]["names"]
                    if not isinstance(names, list):
                        names = [names[str(label)] for label in range(len(names))]
                    found[config.get("config_name", "")] = names
        return found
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
    """`tench` is certain. `crane` is one of two classes, and `class 7` any that is still free."""
    are_full = any("," in name for name in names)
    called = [classes_called(name, prefer_full=are_full) for name in names]
    uses = collections.Counter(called)
    certain: set[str] = set()
    for classes in called:
        if len(classes) == 1 and uses[classes] == 1:
            certain |= classes
    free = frozenset(facts.classes()) - certain

    meanings = []
    for classes in called:
        if len(classes) == 1 and classes <= certain:
            meanings.append(classes)
        elif len(classes & free) >= uses[classes]:  # There are enough for all labels of this name.
            meanings.append(classes & free)
        else:
            meanings.append(free)

    # If most names are certain and fit one of the two usual orders, that order tells the rest.
    most_are_certain = len(certain) > len(names) / 2
    for order in facts.official_wnids(), facts.classes():
        if most_are_certain and _fits(list(order), meanings):
            return [frozenset([wnid]) for wnid in order]
    return meanings


def _fits(order: Sequence[str], meanings: Sequence[frozenset[str]]) -> bool:
    if len(order) != len(meanings):
        return False
    return all(wnid in classes for wnid, classes in zip(order, meanings, strict=True))


@functools.lru_cache(1 << 12)
def classes_called(name: str, *, prefer_full: bool = False) -> frozenset[str]:
    """`n02012849`, `kit_fox` and `kit fox, Vulpes macrotis` each give one, and `crane` two."""
    if wnid := facts.WNID.search(name):
        return frozenset([wnid[0]])
    by_full_name, *by_parts = _indexes()
    for index in [by_full_name, *by_parts] if prefer_full or "," in name else by_parts:
        if wnids := index.get(_plain(name)):
            return frozenset(wnids)
    return frozenset()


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
