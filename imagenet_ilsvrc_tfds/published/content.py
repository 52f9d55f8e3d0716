"""`verify --content`: whether each class of a dataset holds its known photograph, or another's."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Self

from imagenet_ilsvrc_tfds.engine.finds import Find
from imagenet_ilsvrc_tfds.errors import DatasetError
from imagenet_ilsvrc_tfds.images import fingerprint
from imagenet_ilsvrc_tfds.published import description, shards
from imagenet_ilsvrc_tfds.records import example, file_names
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, known_photographs
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import THINNING


@dataclasses.dataclass(frozen=True)
class ContentCheck:
    wnids: list[str]  # Of each label.
    splits: frozenset[str]  # Those that can hold ILSVRC's training images.
    is_thinned: bool

    @classmethod
    def of(cls, folder: str, files: dict[str, bytes]) -> Self:
        """From a dataset's small files. A class may be called `n01440764` or `n01440764_tench`."""
        features, info = description.feature_names(files), json.loads(files[file_names.INFO])
        if "image" not in features or "objects" in features:
            raise DatasetError(
                f"--content needs an image and one class in each record, which {folder} lacks. "
                "Verify it without --content."
            )
        names = files.get(description.labels_file(features), b"").decode().splitlines()
        if not any(map(facts.WNID.search, names)):
            raise DatasetError(
                f"--content needs classes that are WNIDs, such as n01440764, and those of {folder} "
                "are not. Verify it without --content."
            )
        wnids = []
        for name in names:
            wnid = facts.WNID.search(name)
            wnids.append(wnid[0] if wnid else name)

        about = json.loads(files[file_names.METADATA])
        options, splits = about["options"], {split["name"] for split in info["splits"]}
        if "blacklist" in options:  # An ILSVRC dataset. One of class folders may be split anew.
            splits -= {"validation", "unlabelled"}
        is_thinned = any(options.get(name) for name in (*THINNING, "max_examples_per_split"))
        return cls(wnids, frozenset(splits), is_thinned or "train" not in splits)

    def class_of(self, features: example.Features) -> str | None:
        (label,) = features.get("label") or [shards.NO_CLASS]
        return self.wnids[label] if 0 <= label < len(self.wnids) else None

    def look(self, image: bytes, wnid: str, name: str) -> Find | None:
        """Raises `BadFile` for an image that does not decode."""
        photograph = known_photographs.recognise(fingerprint.decode(image))
        return Find(photograph, wnid, name) if photograph else None

    def judge(self, finds: Iterable[Find], *, saw_all: bool) -> known_photographs.Judgement:
        searched = set(self.wnids) if saw_all and not self.is_thinned else ()
        return known_photographs.judge(finds, searched)
