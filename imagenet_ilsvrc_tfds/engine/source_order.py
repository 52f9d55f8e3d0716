"""Reading a source front to back: when that is needed, in which order, and in which parts."""

import itertools

import numpy as np
import numpy.typing as npt

from imagenet_ilsvrc_tfds.engine.entries import Entries, Holder, Indices
from imagenet_ilsvrc_tfds.engine.spec import ReadOrder
from imagenet_ilsvrc_tfds.files.blobs import Container
from imagenet_ilsvrc_tfds.storage import mounts


def why_needed(entries: Entries, read_order: ReadOrder) -> str | None:
    """The end of a sentence for the user, or None if the images can be read in any order."""
    if read_order == "sequential":
        return "as asked"
    if entries.columns.copy.any():
        return "so that each image is read once for all its copies"
    for holder in entries.used_holders():
        if isinstance(holder, Container) and not holder.can_seek:
            return "as its format allows no other order"
        if read_order == "auto" and (place := _slow_place(holder)):
            return f"as it lies {place}"
    return None


def _slow_place(holder: Holder) -> str | None:
    if isinstance(holder, str):
        return mounts.slow_to_seek(holder)
    if isinstance(holder, Container) and not holder.seeks_cheaply and holder.blob.file:
        return mounts.slow_to_seek(holder.blob.file.folder)
    return None


def rows(entries: Entries) -> Indices:
    """The order in which the images are stored: by folder and name, or by archive and offset."""
    columns = entries.columns
    places = [holder if isinstance(holder, str) else holder.where for holder in entries.holders]
    ranks = {place: rank for rank, place in enumerate(sorted(set(places)))}
    keys = [columns.position, np.array([ranks[place] for place in places], np.intp)[columns.holder]]
    if entries.are_held_by(str).any():
        keys.insert(0, np.where(columns.file_name == b"", columns.name, columns.file_name))
    return np.lexsort(keys)


def ordered(entries: Entries) -> Entries:
    return entries[rows(entries)]


def divide(
    entries: Entries, order: Indices, seconds: npt.NDArray[np.float64], parts: int
) -> list[Indices]:
    """Cuts the rows of `order` into parts of about equal work, each of which can be read alone.

    A row group, a gzip stream or an image with its copies is not cut, so there may be fewer parts.
    """
    columns = entries.columns

    def block(index: int) -> tuple[object, ...]:
        row = order[index]
        holder, position = entries.holders[columns.holder[row]], int(columns.position[row])
        if isinstance(holder, Container):
            return holder.where, position if holder.can_seek else holder.block(position)
        return holder, columns.file_name[row] or columns.name[row]

    totals, edges = np.cumsum(seconds[order]), [0]
    for part in range(1, parts + 1):
        edge = min(int(np.searchsorted(totals, totals[-1] * part / parts)) + 1, len(order))
        if edge > edges[-1]:
            while edge < len(order) and block(edge) == block(edge - 1):
                edge += 1
            edges.append(edge)
    return [order[start:stop] for start, stop in itertools.pairwise([*edges[:-1], len(order)])]
