"""The check of a source that has lost its file names: do its pictures bear its labels out?"""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, ImageSizes, Verdict
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.engine.finds import Find, Findings
from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.images.codec import Pixels
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, known_photographs, source_orders
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Download, SourceQuery
from imagenet_ilsvrc_tfds.sources.ilsvrc.known_photographs import Judgement
from imagenet_ilsvrc_tfds.sources.ilsvrc.rows import Listed
from imagenet_ilsvrc_tfds.sources.ilsvrc.source_orders import ORDERS
from imagenet_ilsvrc_tfds.sources.ilsvrc.stated_classes import HOW_TO_STATE

log = logging.getLogger(__name__)

# One training image in 1,281 is a known photograph. So this is 2.4% of ILSVRC, with 24 of them.
MOST_IMAGES = 30_720
# A wrong order is beyond doubt when a known one explains this many more finds than ours does,
_DECISIVE_FOR_AN_ORDER = 3
# or when this many labels hold another's photograph, and few hold their own.
_DECISIVE_WITHOUT = 8
_LEAST_EXPLAINED = 0.8  # The share of the photographs that an order must explain to be named.
_SHOWN = 5
_SPLITS = ("train", "test")  # Our test split is taken from ILSVRC's train.
_NOT_YET = (
    "The labels rest on numbers alone. A build checks them by their pictures, as does "
    "`check --deep`."
)


@dataclasses.dataclass(frozen=True)
class PhotographSearch:
    """The engine's `Search`. Its `repr` has only what decides which images are looked at."""

    most_images: int | None
    splits: tuple[str, ...]
    source: str = dataclasses.field(repr=False)
    numbers: Mapping[str, int] = dataclasses.field(repr=False)  # The source's, of each class.
    classes: frozenset[str] = dataclasses.field(repr=False)
    images: int = dataclasses.field(repr=False)  # The source's training images of those classes.
    stated_order: str | None = dataclasses.field(repr=False)

    def recognise(self, pixels: Pixels) -> str | None:
        return known_photographs.recognise(pixels)

    def stop_if_decided(self, finds: Collection[Find]) -> None:
        judgement = known_photographs.judge(finds, searched=())
        if not judgement.contradictions:
            return
        orders, explained = self._better_orders(finds, judgement)
        if orders:  # While several alphabetical orders fit, further finds may tell them apart.
            lead = explained - len(judgement.confirmed)
            is_decided = len(orders) == 1 and lead >= _DECISIVE_FOR_AN_ORDER
        else:
            wrong = len({find.label for find in judgement.contradictions})
            is_decided = wrong >= _DECISIVE_WITHOUT * (len(judgement.confirmed) + 1)
        if is_decided:
            raise self._refusal(finds, judgement)

    def require_agreement(self, findings: Findings) -> None:
        judgement = self.judge(findings)
        if judgement.contradictions:
            raise self._refusal(findings.finds, judgement)

    def judge(self, findings: Findings) -> Judgement:
        """Whoever states the order has accepted that a photograph astray on its own is a twin."""
        is_whole = findings.images == self.images and not self.stated_order
        return known_photographs.judge(findings.finds, self.classes if is_whole else ())

    def _better_orders(
        self, finds: Collection[Find], judgement: Judgement
    ) -> tuple[list[str], int]:
        """The known orders that explain the finds best, if they do so well, and how many finds."""
        seen = set()
        for find in finds:
            if find.label in self.numbers:
                seen.add((self.numbers[find.label], find.photograph))
        orders, explained = source_orders.best_fits(seen)
        photographs = len({find.photograph for find in finds})
        if explained > len(judgement.confirmed) and explained >= _LEAST_EXPLAINED * photographs:
            return orders, explained
        return [], 0

    def _refusal(self, finds: Collection[Find], judgement: Judgement) -> DatasetError:
        lines = [known_photographs.describe(find) for find in judgement.contradictions]
        orders, _ = self._better_orders(finds, judgement)
        if orders or not judgement.confirmed:
            advice = _advice(orders)
        elif known_photographs.judge(finds, searched=()).contradictions:
            advice = (
                "Some classes have each other's numbers, in an unknown order. Use another copy, "
                f"or {HOW_TO_STATE}."
            )
        else:
            advice = self._advice_for_twins()
        return DatasetError(
            f"The pictures of {self.source} contradict its labels. So far, {judgement.sentence()}\n"
            f"{listing(lines, _SHOWN)}\n{advice}"
        )

    def _advice_for_twins(self) -> str:
        numbered = {(number, wnid) for wnid, number in self.numbers.items()}
        orders, explained = source_orders.best_fits(numbered)
        remedy = "take those rows out"
        if numbered and explained == len(numbered):
            remedy = f"state its order with --source-labels {orders[0]} (`source_labels`)"
        return (
            "ImageNet has some photographs in two classes, and a subset may have kept only the "
            f"other one. If that is so, {remedy}. If not, use another copy."
        )


def _advice(orders: Sequence[str]) -> str:
    if not orders:
        return f"Its numbers follow an unknown order. Use another copy, or {HOW_TO_STATE}."
    first, *others = orders
    advice = (
        f"Its numbers seem to follow {ORDERS[first].about}. To read them so, give "
        f"--source-labels {first} (`source_labels`)."
    )
    if others:
        advice += f" So far {', '.join(others)} would fit too; that build tells them apart."
    return advice


class ByPictures(NamedTuple):
    """A verdict that also says what the pictures have shown."""

    by_listing: Verdict | None
    search: PhotographSearch

    @property
    def to_sample(self) -> Sequence[str]:
        return self.by_listing.to_sample if self.by_listing else ()

    def completed(
        self, sizes: Mapping[str, ImageSizes], findings: Findings | None = None
    ) -> dict[str, Any]:
        verdict: dict[str, Any] = {"summary": None, "warnings": [], "class_counts": {}}
        if self.by_listing:
            verdict |= self.by_listing.completed(sizes)
        earlier = verdict.pop("content", {}).get("summary")  # That of a dataset of ours.
        warnings = [warning for warning in verdict["warnings"] if warning != earlier]
        if findings is None:
            return verdict | {"warnings": [*warnings, _NOT_YET]}

        judgement = self.search.judge(findings)
        if judgement.confirmed:
            verdict["summary"] = f"{verdict['summary'] or ''} {judgement.sentence()}".strip()
        else:
            warnings.append(judgement.sentence())
        return verdict | {"warnings": warnings, "content": judgement.as_json(findings.images)}


def asked_order(download: Download, query: SourceQuery) -> str | None:
    """`source_labels`, unless the source is a dataset of ours on which that has had its effect."""
    order, earlier = query.options.source_labels, download.earlier
    return None if earlier and earlier.options.get("source_labels") == order else order


def add_search(catalog: Catalog, download: Download, query: SourceQuery, listed: Listed) -> None:
    """Has the build search the catalog's images. Call it before any of them is left out."""
    source, order = query.source.path, asked_order(download, query)
    log.info(
        "%s has lost ILSVRC's file names, so the images are named by file and row. A test split or "
        "subset differs from other sources'.",
        source,
    )
    inherited = (download.earlier.verdict if download.earlier else None) or {}
    if inherited.get("content", {}).get("confirmed") and not order:
        return  # Its pictures were searched before any was shrunk or left out.

    numbers = {wnid: number for number, wnid in sorted(listed.numbers)}
    nameless = set(filter(query.wants, listed.nameless))
    if "train" in nameless:
        _require_fitting_sizes(source, numbers, listed.train_sizes)
    if "validation" in nameless:
        _require_fitting_sequence(source, numbers, catalog.splits["validation"])
    # Only a look at every class tells the alphabetical orders apart.
    most = None if order and ORDERS[order].spelling else MOST_IMAGES
    splits = _SPLITS if "train" in nameless else ()
    images = sum(len(catalog.splits.get(split, ())) for split in splits)
    catalog.search = PhotographSearch(
        most, splits, source, numbers, frozenset(catalog.classes), images, order
    )


def add_to_verdict(catalog: Catalog) -> None:
    if isinstance(catalog.search, PhotographSearch):
        catalog.verdict = ByPictures(catalog.verdict, catalog.search)


def _require_fitting_sizes(source: str, numbers: Mapping[str, int], sizes: dict[str, int]) -> None:
    """A tenth of ILSVRC's classes have a size of their own, so a whole copy needs no picture."""
    official = {wnid: about.train_images for wnid, about in facts.classes().items()}
    is_permuted = sizes != official and sorted(sizes.values()) == sorted(official.values())
    if not is_permuted:
        return
    fitting = []
    for name in ORDERS:
        wnids = dict(enumerate(source_orders.classes(name)))
        if {wnids.get(numbers[wnid]): size for wnid, size in sizes.items()} == official:
            fitting.append(name)
    raise DatasetError(
        f"{source} has classes of ILSVRC's sizes, but under other labels than ILSVRC's.\n"
        f"{_advice(fitting)}"
    )


def _require_fitting_sequence(source: str, numbers: Mapping[str, int], validation: Entries) -> None:
    """Validation has no known photograph. But rows that kept ILSVRC's order tell their classes.

    They have kept it if each label falls on the places of exactly one class.
    """
    if len(validation) != facts.OFFICIAL_COUNTS["validation"]:
        return
    labels = [entry.label or "" for entry in validation]
    meanings = set(zip(labels, facts.official_validation_wnids(), strict=True))
    is_in_order = len(meanings) == len(set(labels)) == len(facts.classes())
    if not is_in_order or all(label == wnid for label, wnid in meanings):
        return
    seen = {(numbers[label], wnid) for label, wnid in meanings if label in numbers}
    orders, explained = source_orders.best_fits(seen)
    raise DatasetError(
        f"The validation images of {source} are in ILSVRC's order, and their labels are not "
        f"ILSVRC's.\n{_advice(orders if explained == len(meanings) else [])}"
    )
