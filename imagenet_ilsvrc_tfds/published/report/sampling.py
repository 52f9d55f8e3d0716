"""Which images the page shows: an equal share of each class, or all of a small dataset."""

import collections
import heapq
import itertools
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.published.dataset import NO_CLASS, Dataset, Record

WHOLE_UP_TO = 3000  # Images in all splits.
PER_SPLIT = 1000
# The records are shuffled, so this many hold nearly every class, and a rare one costs no full pass.
_MOST_READ = 30_000


def pick(
    stored: Dataset, split: str, samples: int | None, classes: set[int] | None
) -> Iterator[tuple[int, Record]]:
    """Records in the stored order, each with the class to show it under."""
    size, total = stored.sizes[split], sum(stored.sizes.values())
    counts = dict(enumerate(stored.metadata["class_counts"][split]))
    # A wrong label is an original's fault, so augmented copies make way when room is short.
    copies = stored.metadata["options"].get("copies", 1) if split == "train" else 1
    whole = total - size + size // copies <= WHOLE_UP_TO
    originals_only = copies > 1 and samples is None and total > WHOLE_UP_TO
    if originals_only:
        size, counts = size // copies, {label: n // copies for label, n in counts.items()}
    wanted = min(size, samples if samples is not None else WHOLE_UP_TO if whole else PER_SPLIT)

    if not any(counts.values()):
        counts[NO_CLASS] = size
    elif not stored.has_labels:  # How many images have no object is not stored.
        counts[NO_CLASS] = wanted // 20
    if classes is not None:
        counts = {label: count for label, count in counts.items() if label in classes}
    if wanted == size and classes is None:
        room = collections.Counter(dict.fromkeys(counts, size))
    else:
        room = _equal_shares(counts, wanted)

    left = min(wanted, room.total())
    stop = 0 if not left else None if classes or whole else max(_MOST_READ, 4 * wanted) * copies
    for record in stored.records(split, 0, stop):
        if originals_only and record.name.rpartition("#")[2].isdigit():
            continue
        labels = record.box_labels or [NO_CLASS if record.label is None else record.label]
        if open_labels := [label for label in labels if room[label]]:
            label = min(open_labels, key=counts.__getitem__)
            yield label, record
            room[label] -= 1
            if not (left := left - 1):
                return


def _equal_shares(counts: dict[int, int], total: int) -> collections.Counter[int]:
    """Deals one to each class in turn, passing over those that have no more."""
    turns = (zip(range(min(n, total)), itertools.repeat(label)) for label, n in counts.items())
    dealt = itertools.islice(heapq.merge(*turns), total)
    return collections.Counter(label for _, label in dealt)
