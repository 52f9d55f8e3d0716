"""Pictures with annotations, beside them or in a folder of their own."""

import base64
import collections
import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from imagenet_ilsvrc_tfds.boxes import formats
from imagenet_ilsvrc_tfds.boxes.labelled import Labelled
from imagenet_ilsvrc_tfds.builders import pictures
from imagenet_ilsvrc_tfds.builders.labelled_boxes import pairing
from imagenet_ilsvrc_tfds.engine.catalog import Catalog, Entry, Note
from imagenet_ilsvrc_tfds.errors import BadFile, DatasetError, listing
from imagenet_ilsvrc_tfds.files.blobs import Blob, MemoryBlob
from imagenet_ilsvrc_tfds.files.folders import Source, open_folder


class _Found(NamedTuple):
    path: str
    where: str
    labelled: Labelled

    @property
    def picture(self) -> str:
        """Where the picture would be if it lay beside the annotation."""
        stem, labelled = self.path.rpartition(".")[0], self.labelled
        if labelled.one_of_many:
            return posixpath.join(posixpath.dirname(stem), labelled.file_name)
        return stem


def read(
    source: Source, *, annotations: str | None, label_map: Mapping[str, int] | None
) -> Catalog:
    """The source's own splits or, where it has none, every labelled picture in `train`."""
    catalog = Catalog("", {}, {})
    images: dict[str, Blob] = {}
    files: dict[str, Blob] = {}
    for path, blob in open_folder(source.path).walk():
        if path.lower().endswith(formats.SUFFIXES):
            files[path] = blob
        elif pictures.is_picture(blob):
            images[path] = blob
        elif not path.endswith(".pbtxt"):
            catalog.notes.append(Note("left_out", path, "neither an image nor an annotation"))

    format_name, found = _read_annotations(source, files, annotations, catalog.notes)
    paired = _pair(found, images, catalog.notes)
    if not paired:
        raise DatasetError(
            f"{source.path}: no annotation has an image. They are paired by file name without "
            "suffix; give the folder that holds both."
        )

    uses = collections.Counter(posixpath.basename(path) for path in paired)
    entries = {}
    first_use: dict[str, str] = {}
    for path, item in sorted(paired.items()):
        short = posixpath.basename(path)
        name = pictures.clean_name(short if uses[short] == 1 else path, images[path].where)
        annotation = item.labelled.annotation
        shapes = tuple(
            shape._replace(label=pictures.clean_name(shape.label, item.where))
            for shape in annotation.shapes
        )
        first_use |= {shape.label: item.where for shape in shapes if shape.label not in first_use}
        catalog.notes += [Note("boxes_dropped", name, why) for why in item.labelled.dropped]
        entries[path] = Entry(name, None, images[path], annotation._replace(shapes=shapes))

    catalog.layout = f"{format_name} annotations"
    catalog.splits = _own_splits(entries, source)
    _set_classes(catalog, first_use, label_map, source)
    return catalog


def _read_annotations(
    source: Source, files: dict[str, Blob], chosen: str | None, notes: list[Note]
) -> tuple[str, list[_Found]]:
    present: dict[str, list[str]] = collections.defaultdict(list)
    found, problems = [], []
    for path, blob in files.items():
        if chosen and not path.lower().endswith(formats.FORMATS[chosen].suffix):
            continue
        try:
            name, document = formats.identify(blob)
            if name is None:
                notes.append(Note("left_out", path, "not an annotation of a known format"))
                continue
            present[name].append(path)
            if chosen in (None, name):
                items = formats.read(name, document, blob.where)
                found += [_Found(path, blob.where, item) for item in items]
        except BadFile as error:
            problems.append(str(error))

    if chosen is None and len(present) > 1:
        seen = [f"{name}: {len(paths)}, such as {paths[0]}" for name, paths in present.items()]
        raise DatasetError(
            f"{source.path} has annotation files in several formats:\n{listing(seen)}\n"
            f"Choose one, for example with --annotations {next(iter(present))}."
        )
    if problems:
        raise DatasetError(
            f"These annotation files cannot be read:\n{listing(problems)}\n"
            "Mend them, or move them out of the source."
        )
    if not found:
        wanted = chosen or ", ".join(formats.FORMATS)
        raise DatasetError(
            f"{source.path} has no annotations. Looked at every depth for: {wanted}."
        )
    return chosen or next(iter(present)), found


def _pair(found: list[_Found], images: dict[str, Blob], notes: list[Note]) -> dict[str, _Found]:
    """Annotations by their picture's path. Embedded pictures are added to `images`."""
    index = pairing.Pairing(images, (item.picture for item in found))
    paired: dict[str, _Found] = {}
    for item in found:
        path = index.find(item.picture, item.labelled.file_name, item.where)
        if path is None and item.labelled.embedded:
            path = item.path
            images[path] = _embedded(item.labelled.embedded, item.where)
        if path is None:
            name = item.labelled.file_name if item.labelled.one_of_many else item.path
            notes.append(Note("left_out", name, "an annotation without its image"))
        elif (first := paired.setdefault(path, item)) is not item:
            raise DatasetError(
                f"{path} is annotated twice, in {first.where} and {item.where}. Keep one."
            )
    without = (path for path in images if path not in paired)
    notes += [Note("left_out", path, "an image without an annotation") for path in without]
    return paired


def _embedded(text: str, where: str) -> Blob:
    try:
        data = base64.b64decode(text)
    except (ValueError, TypeError):
        raise BadFile("its imageData is damaged; put the image beside it", where) from None
    return MemoryBlob("imageData", len(data), where, data)


def _own_splits(entries: dict[str, Entry], source: Source) -> dict[str, list[Entry]]:
    """A picture's split is the first folder on its path that is named like one."""
    splits: dict[str, list[Entry]] = {}
    for path, entry in entries.items():
        named = filter(None, map(pictures.split_named, path.split("/")[:-1]))
        splits.setdefault(next(named, ""), []).append(entry)
    if len(splits.keys() - {""}) < 2:
        return {"train": list(entries.values())}
    if "" in splits:
        raise DatasetError(
            f"{source.path} has split folders, but {splits[''][0].image.where} lies in none. "
            "Move each image into one."
        )
    return splits


def _set_classes(
    catalog: Catalog, first_use: dict[str, str], label_map: Mapping[str, int] | None, source: Source
) -> None:
    if label_map is None:
        names = sorted(first_use)
    else:
        if unknown := [
            f"{name!r} in {at}" for name, at in first_use.items() if name not in label_map
        ]:
            raise DatasetError(
                f"The label map lacks these labels:\n{listing(unknown)}\nAdd them, or relabel."
            )
        names = sorted(label_map, key=label_map.__getitem__)
        catalog.class_ids = [label_map[name] for name in names]
    if not names:
        raise DatasetError(
            f"{source.path}: no annotation has a box. Draw some, or give a label map."
        )
    catalog.classes = {name: name for name in names}
