"""The table that says all: `check --write-table` writes it, and `--labels` takes it back.

    file,label,split
    cat/1.jpg,cat,train
    cat/1_mask.png,,          no label, so it is left out
    old/cat/2.jpg,cat,none    left out too

With such a table, the source's own folders, lists and tables are not read.
"""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import cells, lists, pairing
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource
from imagenet_ilsvrc_tfds.sources.own.draft import FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.evidence import AT_RANDOM, Evidence, Rank
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions
from imagenet_ilsvrc_tfds.sources.own.table import Table

NO_SPLIT = "none"


class Row(NamedTuple):
    file: str
    label: str
    split: str


def as_csv(rows: Iterable[Row]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(Row._fields)
    for row in rows:
        writer.writerow(map(cells.protected, row))
    content = out.getvalue()
    # Excel takes a file for UTF-8 only if it has the mark.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", "backslashreplace")


def read(evidence: Evidence, options: FoldersOptions, top: str) -> FoldersDraft | None:
    """None unless --labels gives such tables, and no other option says where the splits are."""
    contents = evidence.contents
    if not options.labels or options.split or options.splits == "folders":
        return None
    tables = []
    for given in options.label_files():
        path = contents.paths[given]
        if path not in contents.files:
            return None
        table = Table(path, contents.files[path], contents.stems, least_width=2)
        if not all(map(table.titled, Row._fields)):
            return None
        tables.append(table)

    labels: dict[str, str] = {}
    for table in tables:
        _pair(table, evidence)
        _take_rows(table, labels, evidence, options)
    for path in contents.images:
        if path not in labels:
            contents.unlisted[path] = "the table has no row for it"
        elif not labels[path]:
            contents.excused[path] = "the table gives it no class, or the split `none`"
            del labels[path]
    files = [table.path for table in tables]
    if not labels:
        raise AmbiguousSource(f"{files[0]} gives no image a class. Fill in its column `label`.")
    by_split = evidence.assign(labels)
    return FoldersDraft(options, contents, evidence, by_split, tables, top, labels, files, [], True)


def _pair(table: Table, evidence: Evidence) -> None:
    """Our own paths start at the source's top, wherever the table has been saved."""
    contents, names = evidence.contents, table.names()
    found = [name if name in contents.images else None for name in names]
    if all(found):
        table.images = found
    else:
        lists.pair(table, pairing.Index(contents.images))
        for row, path in enumerate(found):
            table.images[row] = path or table.images[row]
    contents.files.pop(table.path, None)


def _take_rows(
    table: Table, labels: dict[str, str], evidence: Evidence, options: FoldersOptions
) -> None:
    """An empty column `split` leaves the division to chance. A few empty cells are a mistake."""
    lines_in_use = set()
    has_splits = False
    written = table.column(table.titled("split")[0])
    columns = table.names(), table.images, table.labels(options.column), table.splits(), written
    for line, name, path, label, split, cell in zip(table.lines, *columns, strict=True):
        label = "" if cell.lower() == NO_SPLIT else label
        if not path:
            evidence.contents.add_orphan(name, pictures.stem(name), table.path)
        elif labels.setdefault(path, label) != label:
            raise text.line_error(table.blob, line, f"{path} has another class in an earlier row")
        elif label:
            lines_in_use.add(line)
            has_splits |= bool(cell)
            evidence.add([path], Rank.LIST, table.path, split)
    if has_splits and evidence.allows(Rank.LIST):
        table.require_known_splits(AT_RANDOM, among=lines_in_use)
