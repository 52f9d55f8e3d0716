"""Which picture an annotation is of. They are paired by file stem: names inside go stale.

Stems repeat from folder to folder, so a folder of annotations is first given its folders of
pictures. An annotation whose picture is lost then finds none, and not a namesake elsewhere.
"""

import collections
import posixpath
import unicodedata
from collections.abc import Iterable

from imagenet_ilsvrc_tfds.builders import pictures
from imagenet_ilsvrc_tfds.errors import DatasetError


class Pairing:
    """An annotation's path is its own less the suffix or, for COCO, the one that it gives."""

    def __init__(self, picture_paths: Iterable[str], annotation_paths: Iterable[str]) -> None:
        found, wanted = _by_folder_and_stem(picture_paths), _by_folder_and_stem(annotation_paths)
        beside = {f for f, stems in wanted.items() if not stems.keys().isdisjoint(found.get(f, ()))}
        self._choices = {folder: found[folder] for folder in beside}

        free = found.keys() - beside
        with_part = collections.defaultdict(set)
        for folder in free:
            for part in folder.split("/"):
                with_part[part].add(folder)
        anywhere = _merged(found[folder] for folder in free)
        for folder in wanted.keys() - beside:
            # Of the folders that hold one of its stems, those whose path is most like its own.
            telling = (with_part[part] for part in set(folder.split("/")))
            likeness = collections.Counter(
                other
                for others in telling
                if len(others) < len(free)
                for other in others
                if not wanted[folder].keys().isdisjoint(found[other].keys())
            )
            most = max(likeness.values(), default=0)
            alike = (found[other] for other, shared in likeness.items() if shared == most)
            self._choices[folder] = _merged(alike) if most else anywhere

    def find(self, path: str, file_name: str, where: str) -> str | None:
        """The suffix of `file_name`, the name inside, tells a photograph from its mask."""
        folder, stem = _folder_and_stem(path)
        choices = sorted(self._choices[folder].get(stem, []))
        suffix = posixpath.splitext(file_name)[1].lower()
        choices = [choice for choice in choices if choice.lower().endswith(suffix)] or choices
        if len(choices) > 1:
            raise DatasetError(
                f"{where} could be of {choices[0]} or of {choices[1]}. Rename or move one."
            )
        return choices[0] if choices else None


def _by_folder_and_stem(paths: Iterable[str]) -> dict[str, dict[str, list[str]]]:
    folders: dict[str, dict[str, list[str]]] = {}
    for path in paths:
        folder, stem = _folder_and_stem(path)
        folders.setdefault(folder, {}).setdefault(stem, []).append(path)
    return folders


def _merged(folders: Iterable[dict[str, list[str]]]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for folder in folders:
        for stem, paths in folder.items():
            merged.setdefault(stem, []).extend(paths)
    return merged


def _folder_and_stem(path: str) -> tuple[str, str]:
    folder, name = posixpath.split(posixpath.normpath(unicodedata.normalize("NFC", path)))
    name = name.lower()
    return folder, name.rpartition(".")[0] if name.endswith(pictures.SUFFIXES) else name
