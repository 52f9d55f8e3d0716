"""Whether the user's copy is the original ILSVRC, by its counts and sizes."""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.engine.catalog import ImageSizes
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.engine.finds import Findings
from imagenet_ilsvrc_tfds.errors import counted, listing
from imagenet_ilsvrc_tfds.files.blobs import MissingBlob
from imagenet_ilsvrc_tfds.files.parquet import Column
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts

_SHOWN = 10
_CONSEQUENCE = "Accuracies will differ from published ones."
FACE_BLURRED = "This is the face-blurred release, whose images were altered."
_BYTES_TOLERANCE = 0.005
_NEARLY_WHOLE = 0.001
_LEAST_SAMPLE = 10
# Many originals are 500 pixels by 375 or by about 333. No other side is common, and few are small.
_USUAL_SIDES = {"shorter": (332, 333, 334, 375), "longer": (500,)}
_SMALL_SIDE = 300
_MOST = 0.8
_LARGE_SAMPLE = 50


@dataclasses.dataclass
class Verdict:
    warnings: list[str] = dataclasses.field(default_factory=list)
    compared: list[str] = dataclasses.field(default_factory=list)
    class_counts: dict[str, dict[str, list[int]]] = dataclasses.field(default_factory=dict)
    to_sample: list[str] = dataclasses.field(default_factory=list)

    def completed(
        self, sizes: Mapping[str, ImageSizes], findings: Findings | None = None
    ) -> dict[str, Any]:
        """The verdict as the metadata has it. Splits that are not whole need a sample's sizes."""
        warnings, compared = list(self.warnings), list(self.compared)
        for split in self.to_sample:
            if len(sample := sizes.get(split, ())) >= _LEAST_SAMPLE:
                if sign := next(_signs_of_resizing(sample), None):
                    warnings.append(f"The {split} images were resized: {sign}. {_CONSEQUENCE}")
                compared.append(f"the usual sizes, by a sample of {len(sample)} {split} images")
        summary = f"The source agrees with ILSVRC in {'; '.join(compared)}."
        return {
            "summary": summary if compared and not warnings else None,
            "warnings": warnings,
            "class_counts": self.class_counts,
        }

    def count_classes(self, split: str, entries: Entries, expected: dict[str, int]) -> None:
        found, differing = entries.class_sizes(), {}
        for wnid, count in sorted(expected.items()):
            if found.get(wnid, 0) != count:
                differing[wnid] = [found.get(wnid, 0), count]
        self.compared.append(f"the number of {split} images in {counted(len(expected), 'class')}")
        if differing:
            self.class_counts[split] = differing
            names = facts.readable_names()
            lines = [
                f"{wnid} ({names[wnid].partition(',')[0]}): {has:,}, where ILSVRC has {count:,}"
                for wnid, (has, count) in sorted(differing.items(), key=lambda item: not item[1][0])
            ]
            self.warnings.append(
                f"Found {len(entries):,} {split} images; ILSVRC has {sum(expected.values()):,}. "
                f"Classes with fewer or more ({len(lines):,}):\n{listing(lines, _SHOWN)}"
            )

    def check_numbers(self, entries: Entries, expected: Collection[int]) -> None:
        found = set(map(facts.validation_number, entries.names()))
        self.compared.append(f"the numbers of {len(expected):,} validation images")
        for what, numbers in ("missing", set(expected) - found), ("extra", found - set(expected)):
            if numbers:
                self.warnings.append(
                    f"Found {len(found):,} validation images; ILSVRC has {len(expected):,}. The "
                    f"{what} numbers ({len(numbers):,}):\n{listing(_runs(numbers), _SHOWN)}"
                )

    def compare_bytes(self, split: str, entries: Entries) -> None:
        if abs(len(entries) / facts.OFFICIAL_COUNTS[split] - 1) > _NEARLY_WHOLE:
            self.to_sample.append(split)
            return
        totals = [int(entries.columns.size.sum())]
        # Sizes in Parquet are estimates, so its own total may speak for it as well.
        totals.append(sum(h.stored_bytes for h in entries.used_holders() if isinstance(h, Column)))
        shares = [total / len(entries) / facts.MEAN_IMAGE_BYTES[split] for total in totals]
        self.compared.append(f"the bytes of all {split} images, within {_BYTES_TOLERANCE:.1%}")
        if all(abs(share - 1) > _BYTES_TOLERANCE for share in shares):
            self.warnings.append(
                f"The {split} images were resized or recompressed: they have {shares[0]:.1%} of "
                f"the bytes of ILSVRC's. {_CONSEQUENCE}"
            )


class Inherited(NamedTuple):
    """The verdict that a dataset of ours has stored on its own source."""

    stored: dict[str, Any]
    to_sample: Sequence[str] = ()

    def completed(
        self, sizes: Mapping[str, ImageSizes], findings: Findings | None = None
    ) -> dict[str, Any]:
        return self.stored


def of_altered_images(stored: Mapping[str, Any] | None) -> list[str]:
    """Those warnings of a stored verdict which say that the images are not the original ones.

    Datasets of every release hold these two sentences, so they must stay as they are.
    """
    warnings = stored["warnings"] if stored else []
    return [warning for warning in warnings if warning.endswith((_CONSEQUENCE, FACE_BLURRED))]


def judge(
    splits: Mapping[str, Entries],
    classes: Collection[str],
    *,
    has_names: bool,
    left_out: Collection[int] = (),
) -> Verdict:
    """`left_out` has the numbers of validation images that are known to have been removed."""
    verdict = Verdict()
    expected = facts.validation_images(classes, left_out)
    for split in filter(splits.__contains__, facts.OFFICIAL_COUNTS):
        entries = splits[split]
        if (is_missing := entries.are_held_by(MissingBlob)).any():
            entries = entries[~is_missing]
        if split == "train":
            counts = {wnid: facts.classes()[wnid].train_images for wnid in classes}
            verdict.count_classes(split, entries, counts)
        elif has_names:
            verdict.check_numbers(entries, expected)
        else:
            verdict.count_classes(split, entries, collections.Counter(expected.values()))
        verdict.compare_bytes(split, entries)
    return verdict


def _signs_of_resizing(sizes: ImageSizes) -> Iterator[str]:
    is_large = len(sizes) >= _LARGE_SAMPLE
    for which, side_of in ("shorter", min), ("longer", max):
        ((side, count),) = collections.Counter(map(side_of, sizes)).most_common(1)
        all_share_shorter_side = is_large and count == len(sizes) and which == "shorter"
        most_share_unusual_side = count >= _MOST * len(sizes) and side not in _USUAL_SIDES[which]
        if all_share_shorter_side or most_share_unusual_side:
            yield f"{count} of a sample of {len(sizes)} have a {which} side of {side} pixels"
    if is_large and (count := sum(max(s) < _SMALL_SIDE for s in sizes)) >= _MOST * len(sizes):
        yield f"{count} of a sample of {len(sizes)} are smaller than {_SMALL_SIDE} pixels"


def _runs(numbers: Collection[int]) -> list[str]:
    """1, 2, 3 and 7 give `1 to 3` and `7`."""
    groups = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs]
