"""Images with one class each, which their folder or a table gives."""

import posixpath
from collections.abc import Collection

from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Note
from imagenet_ilsvrc_tfds.engine.entries import Entries, Entry
from imagenet_ilsvrc_tfds.errors import DatasetError, in_short, listing
from imagenet_ilsvrc_tfds.files import text
from imagenet_ilsvrc_tfds.sources import pictures
from imagenet_ilsvrc_tfds.sources.own import folder_layout, full_table, lists, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Contents, Listing
from imagenet_ilsvrc_tfds.sources.own.doubts import AmbiguousSource, ignoring, labelling
from imagenet_ilsvrc_tfds.sources.own.draft import FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.evidence import Evidence
from imagenet_ilsvrc_tfds.sources.own.folder_layout import Group
from imagenet_ilsvrc_tfds.sources.own.options import FoldersOptions
from imagenet_ilsvrc_tfds.sources.own.table import Table


def read(listed: Listing, options: FoldersOptions) -> FoldersDraft:
    stated = options.stated_splits()
    given = [*stated, *options.label_files()]
    contents = Contents(listed, options.ignore or (), given, options.list_files())
    if not contents.images:
        found = in_short(list(contents.files) or ["nothing"])
        raise DatasetError(
            f"{contents.root.where} has no images in class folders. Found {found}. "
            "Expected <class>/<image> in it, and no archives."
        )
    evidence = Evidence(contents, stated, options.splits)
    top = folder_layout.wrapper(contents.images.keys() - contents.added, "")
    if draft := full_table.read(evidence, options, top):
        return draft

    if not options.labels and not stated:
        beside = folder_layout.illustrations(contents.images, top)
        contents.strays.update(dict.fromkeys(beside, "beside the dataset's folder"))
    inner_classes = options.class_folders == "inner"
    groups = folder_layout.find_groups(top, evidence, inner_classes=inner_classes)
    tables, by_table, label_files = _read_tables(evidence, groups, options)
    labels: dict[str, str] = {}
    with_class_folders = []
    for group in groups:
        if not by_table.keys().isdisjoint(group.paths):
            labels |= _labels_from_tables(contents, group, by_table)
        elif group.labels:
            labels |= _labels_from_folders(contents, group)
            with_class_folders.append(group)
        elif group.split == "test" and len(groups) > 1:
            contents.excuse(group.paths, "in a test folder without classes")
        else:
            raise _without_classes(contents, group, tables)
    if not labels:
        problems = [f"{in_short(label_files)} gives no image a class"]
        for table in tables:
            problems += table.with_several[:1]
        raise AmbiguousSource(f"{'. '.join(problems)}.")
    by_split = evidence.assign(labels)
    return FoldersDraft(
        options, contents, evidence, by_split, tables, top, labels, label_files, with_class_folders
    )


def _read_tables(
    evidence: Evidence, groups: list[Group], options: FoldersOptions
) -> tuple[list[Table], dict[str, str], list[str]]:
    """All the tables, the labels that are taken from them, and the files that gave those.

    Unasked, a table labels only images that have no class folders.
    """
    contents = evidence.contents
    classes = set(groups[0].labels.values())
    folders_count = not options.labels and (len(classes) > 1 or options.class_folders)
    wanted: set[str] = set()
    for group in groups:
        if not (group.labels and folders_count):
            wanted.update(group.paths)
    files = [contents.paths[path] for path in options.label_files()]
    tables = lists.read(evidence, classes, label_files=files, declared={})

    if unread := set(files).difference(table.path for table in tables):
        raise DatasetError(
            f"{min(unread)} names no image with a class. Expected rows such as: 1.jpg,cat"
        )
    chosen = []
    for table in tables:
        is_usual = table.width > 1 and (table.split or lists.USUAL.fullmatch(table.path))
        if (table.path in files if files else is_usual) and not wanted.isdisjoint(table.images):
            chosen.append(table)
    labels, used = _table_labels(chosen, wanted, options)
    for table in used:
        if contents.files.pop(table.path, None):  # It gives no splits, so this is not yet done.
            for name, image in zip(table.names(), table.images, strict=True):
                if not image:
                    contents.add_orphan(name, pictures.stem(name), table.path)
    return tables, labels, [table.path for table in used]


def _table_labels(
    tables: list[Table], wanted: Collection[str], options: FoldersOptions
) -> tuple[dict[str, str], list[Table]]:
    """The labels of the `wanted` images, and the tables that gave any."""
    labels: dict[str, str] = {}
    places: dict[str, tuple[int, str]] = {}
    used: list[Table] = []
    for table in sorted(tables, key=lambda table: table.split == "test"):
        if used and not options.labels and _has_no_labels(table, used[0], labels, options):
            continue
        used.append(table)
        rows = zip(table.lines, table.images, table.labels(options.column), strict=True)
        for line, path, label in rows:
            if not path or path not in wanted:
                continue
            first_line, first_file = places.setdefault(path, (line, table.path))
            if labels.setdefault(path, label) != label:
                problem = f"{path} has another class or split in line {first_line} of {first_file}"
                readings = []
                for file in (first_file, table.path) if first_file != table.path else ():
                    readings.append(ignoring(f"{file} does not count", file))
                raise AmbiguousSource(str(text.line_error(table.blob, line, problem)), *readings)
    return labels, used


def _has_no_labels(
    table: Table, first: Table, labels: dict[str, str], options: FoldersOptions
) -> bool:
    """A competition's `test.csv` has `id,width` where its `train.csv` has `id,diagnosis`."""
    is_alike = " ".join(table.header).lower() == " ".join(first.header).lower()
    if table.split != "test" or is_alike or not table.header or table.class_columns(options.column):
        return False
    classes = set(labels.values())
    for at in table.other_columns():
        if table.header[at] in classes or not classes.isdisjoint(table.column(at)):
            return False
    return True


def _labels_from_tables(
    contents: Contents, group: Group, by_table: dict[str, str]
) -> dict[str, str]:
    labels = {}
    for path in group.paths:
        if path not in by_table:
            contents.unlisted[path] = "the table has no row for it"
        elif not by_table[path]:
            contents.excused[path] = "the table gives it no class"
        else:
            labels[path] = by_table[path]
    return labels


def _labels_from_folders(contents: Contents, group: Group) -> dict[str, str]:
    for path in group.paths:
        if path not in group.labels:
            contents.strays[path] = "not in a class's folder"
    folder = contents.root.find(*group.home.split("/")[:-1])
    filled = folder_layout.by_folder([*group.paths, *contents.ignored], group.home)
    for name in folder.folders() if folder else ():
        if name not in filled and not splits.named(name):
            note = Note("left_out", f"{group.home}{name}/", "no images, so it is no class")
            contents.notes.append(note)
    return group.labels


def _without_classes(contents: Contents, group: Group, tables: list[Table]) -> AmbiguousSource:
    readings = []
    for table in tables:
        if table.width > 1 and not set(group.paths).isdisjoint(table.images):
            readings.append(labelling(table.path))
    readings += folder_layout.only_the_largest(group)
    if group.split in splits.HELD_OUT:
        readings.append(ignoring(f"{group.home} has no labels", group.home.rstrip("/")))
    problem = (
        f"{posixpath.join(contents.root.where, group.home)} has no images in class folders. "
        "Expected <class>/<image> in it. If a table has their classes, give it as --labels; "
        "if they have boxes, use the command `boxes`."
    )
    if contents.faults:
        problem += f"\nThese could not be read:\n{listing(sorted(contents.faults.values()), 3)}"
    return AmbiguousSource(problem, *readings)


def stored_name(draft: FoldersDraft, path: str) -> str:
    return pictures.clean_name(path.removeprefix(draft.top), draft.contents.images[path].where)


def catalog(draft: FoldersDraft) -> Catalog:
    images = draft.contents.images
    packed: dict[str, Entries] = {}
    seen: set[str] = set()
    for split, paths in draft.splits.items():
        entries = []
        for path in paths:
            name = stored_name(draft, path)
            if name in seen:
                where = images[path].where
                raise DatasetError(f"{where}: its name reads like another file's. Rename it.")
            seen.add(name)
            entries.append(Entry(name, draft.labels[path], images[path]))
        packed[split] = Entries.of(entries)

    classes = _in_label_order(draft)
    origins = draft.label_files + (["the class folders"] if draft.groups else [])
    return Catalog(
        "class folders",
        dict(zip(classes, classes, strict=True)),
        packed,
        draft.contents.report(),
        metadata=draft.evidence.describe(origins),
    )


def _in_label_order(draft: FoldersDraft) -> list[str]:
    """Folders are sorted as text, as other loaders do, and a table's whole numbers as numbers.

    The table that --write-table makes of numbered folders must give their labels again.
    """
    classes = sorted(draft.classes)
    if not draft.label_files or not all(map(str.isdecimal, classes)):
        return classes
    folders = "/".join(set(map(posixpath.dirname, draft.labels))).split("/")
    if draft.is_from_full_table and draft.classes.issubset(folders):
        return classes
    return sorted(classes, key=int)
