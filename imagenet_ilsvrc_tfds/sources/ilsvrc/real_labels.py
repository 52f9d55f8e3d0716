"""ReaL's `real.json`: list n has the labels of validation image n, in sorted WNID order."""

import json
import logging
import os
from collections.abc import Collection, Sequence

from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.files.folders import open_file
from imagenet_ilsvrc_tfds.sources import name_lists
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc.catalog import IlsvrcCatalog

log = logging.getLogger(__name__)

Rows = Sequence[Sequence[int]]

# Nine in ten of ReaL's lists hold the original label. In a wrong order, next to none do.
_LEAST_AGREEMENT = 0.25
_ENOUGH_TO_TELL = 20


def read(given: Rows | str | os.PathLike[str]) -> Rows:
    rows, where = given, "real_labels"
    if isinstance(given, str | os.PathLike):
        file = open_file(given)
        where = file.where
        try:
            rows = json.loads(text.read(file))
        except (ValueError, RecursionError) as error:
            raise OptionError(f"{where}: not JSON ({error}). Give ReaL's real.json.") from None
    if not isinstance(rows, list | tuple) or not rows or not all(map(_is_row, rows)):
        raise OptionError(
            f"{where}: expected a list of labels for each validation image, as in ReaL's "
            "real.json: [[], [970, 795], ...]."
        )
    return tuple(map(tuple, rows))


def _is_row(row: object) -> bool:
    return isinstance(row, list | tuple) and all(type(n) is int and n >= 0 for n in row)


def attach(catalog: IlsvrcCatalog, rows: Rows, *, is_subset: bool) -> None:
    """Refuses lists that cannot be those of this validation split."""
    name_lists.require_real_names(catalog, "real_labels")
    entries, order = catalog.splits.get("validation"), _order(catalog.classes)
    if not entries:
        raise DatasetError("`real_labels` are for validation images, and the source has none.")
    if is_subset and order != facts.official_wnids():
        raise DatasetError("`real_labels` go with `classes` only where those are ImageNet's.")
    if (highest := max(max(row, default=0) for row in rows)) >= len(order):
        raise DatasetError(
            f"`real_labels` has the label {highest}; expected 0 to {len(order) - 1}. "
            "Give the real.json of this source's classes."
        )
    numbers = {name: facts.validation_number(name) for name in entries.names()}
    if beyond := sorted(name for name, number in numbers.items() if not 0 < number <= len(rows)):
        raise DatasetError(
            f"`real_labels` has {len(rows):,} lists, and so none for:\n{listing(beyond)}\n"
            "Give the whole real.json."
        )
    catalog.real_labels = {}
    for name, number in numbers.items():
        catalog.real_labels[name] = [order[label] for label in rows[number - 1]]
    agree = [e.label in real for e in entries if (real := catalog.real_labels[e.name])]
    if len(agree) >= _ENOUGH_TO_TELL and sum(agree) < _LEAST_AGREEMENT * len(agree):
        raise DatasetError(
            f"Only {sum(agree):,} of {len(agree):,} lists in `real_labels` hold the image's own "
            "class, so they are shifted or in another label order. Give real.json as published."
        )
    if cut := sum(not catalog.classes.keys() >= set(r) for r in catalog.real_labels.values()):
        log.info("%s images lose ReaL labels of classes that were not chosen.", f"{cut:,}")


def _order(classes: Collection[str]) -> tuple[str, ...]:
    official = facts.official_wnids()
    return official if set(classes) <= set(official) else tuple(sorted(classes))
