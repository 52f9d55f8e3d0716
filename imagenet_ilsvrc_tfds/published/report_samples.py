"""Which images a report shows: an equal share of each class."""

import collections
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.shards import NO_CLASS, Record

WHOLE_UP_TO = 3000  # A dataset with no more images in all its splits is shown whole.
_PER_SPLIT = 1000
# The records are shuffled, so this many hold nearly every class, and a rare one costs no full pass.
_MOST_READ = 30_000


def pick(
    stored: Dataset, split: str, samples: int | None, classes: set[int] | None
) -> Iterator[tuple[int, Record]]:
    """Records in the stored order, each with the class to show it under."""
    size, total = stored.sizes[split], sum(stored.sizes.values())
    counts = dict(enumerate(stored.metadata["class_counts"][split]))
    copies = stored.metadata["options"].get("copies", 1) if split == "train" else 1
    is_small = total - size + size // copies <= WHOLE_UP_TO
    # A wrong label is an original's fault, so augmented copies make way when room is short.
    originals_only = copies > 1 and samples is None and total > WHOLE_UP_TO
    if originals_only:
        size = size // copies
        counts = {label: count // copies for label, count in counts.items()}
    if samples is None:
        samples = WHOLE_UP_TO if is_small else _PER_SPLIT
    wanted = min(size, samples)

    if not any(counts.values()):
        counts[NO_CLASS] = size
    elif not stored.has_labels:  # A twentieth is for images without objects.
        counts[NO_CLASS] = wanted // 20
    if classes is not None:
        counts = {label: count for label, count in counts.items() if label in classes}
    if wanted == size and classes is None:
        room = collections.Counter(dict.fromkeys(counts, size))
    else:
        room = _equal_shares(counts, wanted)

    left = min(wanted, room.total())
    if not left:
        return
    span = stored.splits[split]
    if not (classes or is_small):
        span = span.part(0, min(len(span), max(_MOST_READ, 4 * wanted) * copies))
    for record in span.records():
        if originals_only and record.name.rpartition("#")[2].isdigit():
            continue
        with_room = [label for label in _labels(record) if room[label]]
        if with_room:
            rarest = min(with_room, key=counts.__getitem__)
            yield rarest, record
            room[rarest] -= 1
            left -= 1
            if not left:
                return


def _labels(record: Record) -> list[int]:
    return record.box_labels or [NO_CLASS if record.label is None else record.label]


def _equal_shares(counts: dict[int, int], total: int) -> collections.Counter[int]:
    """Gives one to each class in turn. Classes of 30, 1 and 10 images share 9 as 4, 1 and 4."""
    shares: collections.Counter[int] = collections.Counter()
    waiting = collections.deque(label for label in sorted(counts) if counts[label])
    for _ in range(min(total, sum(counts.values()))):
        label = waiting.popleft()
        shares[label] += 1
        if shares[label] < counts[label]:
            waiting.append(label)
    return shares
