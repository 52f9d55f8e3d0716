"""Finding the images that cannot be stored, and refusing a build for them."""

import functools
import logging
import math
from collections.abc import Iterable

from imagenet_ilsvrc_tfds import limits, parallel
from imagenet_ilsvrc_tfds.engine import source_order
from imagenet_ilsvrc_tfds.engine.catalog import Note
from imagenet_ilsvrc_tfds.engine.entries import Entries
from imagenet_ilsvrc_tfds.engine.finds import Find, Findings
from imagenet_ilsvrc_tfds.engine.plan import Plan
from imagenet_ilsvrc_tfds.engine.record import Recipe, Tally
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import SHOWN, DatasetError, listing

log = logging.getLogger(__name__)

_TASKS_PER_WORKER = 8


def in_listing(plan: Plan) -> list[Note]:
    """The images that are missing, empty or too large, as the listing alone shows."""
    sizes = plan.entries.columns.size
    suspects = source_order.ordered(plan.entries[(sizes == 0) | (sizes > limits.IMAGE_BYTES)])
    return sorted(set(_tally(plan.recipe, suspects, lambda units: None).notes))


def scan(plan: Plan, recipe: Recipe, pool: parallel.Pool) -> list[Note]:
    """Everything that a build would note, found without writing."""
    return scan_and_search(plan, recipe, pool)[0]


def scan_and_search(plan: Plan, recipe: Recipe, pool: parallel.Pool) -> tuple[list[Note], Findings]:
    """With what the plan's search finds. As in a build, it raises if the labels are wrong."""
    order = source_order.rows(plan.entries)
    order = order[plan.entries.columns.copy[order] == 0]
    seconds = recipe.seconds(plan.entries)
    total = float(seconds[order].sum())
    count = min(math.ceil(total), pool.size * _TASKS_PER_WORKER)
    tasks = [
        plan.entries[rows] for rows in source_order.divide(plan.entries, order, seconds, count)
    ]
    progress = parallel.Progress("Checking", len(order))
    notes, finds = list[Note](), list[Find]()
    for tally in pool.run(functools.partial(_tally, recipe), tasks, progress, seconds=total):
        notes += tally.notes
        finds += tally.finds
    return sorted(notes), plan.conclude_search(finds)


def _tally(recipe: Recipe, entries: Entries, tick: parallel.Tick) -> Tally:
    tally = Tally()
    for _, info in recipe.make_all(entries):
        tally.count(info)
        tick(1)
    return tally


def refuse_early(plan: Plan, work: Workspace, pool: parallel.Pool) -> None:
    """Fails before anything is written, but reads the other images, to name every bad one."""
    if not plan.spec.skip_bad and (unusable := in_listing(plan)):
        first = f"{unusable[0].where}: {unusable[0].reason}"
        log.warning("The build will fail (%s). Checking the other images first.", first)
        refuse(plan, scan(plan, plan.recipe, pool), work)


def refuse(plan: Plan, notes: Iterable[Note], work: Workspace | None) -> None:
    bad = sorted({f"{note.where}: {note.reason}" for note in notes if note.kind == "skipped"})
    if plan.spec.skip_bad or not bad:
        return
    message = f"Unusable files ({len(bad):,}):\n{listing(bad)}\n"
    if len(bad) > SHOWN and work:
        work.store.write(
            work.problems_file, "\n".join([*bad, ""]).encode(errors="backslashreplace")
        )
        message += f"All of them are listed in {work.problems_file}\n"
    raise DatasetError(
        f"{message}Restore them and run this again, or leave them out with "
        '--on-bad-image skip (on_bad_image="skip").'
    )


def whole_split(split: str, notes: list[Note]) -> DatasetError:
    first = min(notes)
    return DatasetError(
        f"Every image of {split} is unusable, first {first.where}: {first.reason}. Restore them."
    )
