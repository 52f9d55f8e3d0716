"""What the tree will hold: each image with its path, and what a user must know of it."""

import dataclasses
import hashlib
import logging
import re
from collections.abc import Mapping

import numpy as np

from imagenet_ilsvrc_tfds.engine.entries import Entries, Texts, texts
from imagenet_ilsvrc_tfds.errors import DatasetError, counted, in_short, listing
from imagenet_ilsvrc_tfds.files.blobs import MissingBlob
from imagenet_ilsvrc_tfds.files.folders import Source
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, reader
from imagenet_ilsvrc_tfds.sources.ilsvrc.catalog import IlsvrcCatalog
from imagenet_ilsvrc_tfds.sources.ilsvrc.download import Losses
from imagenet_ilsvrc_tfds.sources.ilsvrc.options import IlsvrcOptions
from imagenet_ilsvrc_tfds.unpacking import pictures

log = logging.getLogger(__name__)

IMAGE_PATHS = r"(train|val)/n\d{8}/[^/]+\.JPEG"
_is_ilsvrc_path = re.compile(rb".*/(n\d{8}_(0|[1-9]\d{0,8})|ILSVRC2012_val_\d{8})\.JPEG").fullmatch
# The test split of a dataset of ours was taken out of train, and goes back.
_FOLDERS = {"train": b"train/", "test": b"train/", "validation": b"val/"}
_GO_ON = "To unpack what is there, give --allow-incomplete (`allow_incomplete`)."


@dataclasses.dataclass(frozen=True)
class Tree:
    source: str
    entries: Entries  # In the order of their paths.
    paths: Texts  # Such as `train/n01440764/n01440764_10026.JPEG`.
    readable_names: Mapping[str, str]  # By WNID.
    has_real_names: bool
    notes: list[str]  # What is known of the source.
    left_out: dict[str, str]  # Why, by path.

    def rows_of(self, folder: str) -> slice:
        """Those of `train` or of `val`."""
        start_of_val = int(np.searchsorted(self.paths, b"val/"))
        return slice(start_of_val) if folder == "train" else slice(start_of_val, None)

    def counts(self) -> dict[str, int]:
        counts = {}
        for folder in "train", "val":
            if count := len(self.paths[self.rows_of(folder)]):
                counts[folder] = count
        return counts

    def wnids(self, folder: str | None = None) -> list[str]:
        """The classes that have an image, sorted. A label is a position among those of all."""
        labels = self.entries.columns.label[self.rows_of(folder) if folder else slice(None)]
        return sorted(wnid.decode() for wnid in set(labels.tolist()))

    def digest(self, copy: bool) -> str:
        """It changes whenever a file of the tree would."""
        digest = hashlib.sha256(b"copies" if copy else b"links")
        digest.update(self.entries.stamps())
        return digest.hexdigest()

    def without(self, unusable: Mapping[str, str], *, allow_incomplete: bool) -> "Tree":
        """`unusable` gives the fault of each such image, by its path."""
        if not unusable:
            return self
        is_kept = ~np.isin(self.paths, texts(unusable))
        if not allow_incomplete or not is_kept.any():
            raise DatasetError(
                f"{counted(len(unusable), 'image')} cannot be read:\n"
                f"{listing(sorted(unusable.values()))}\nRestore them. {_GO_ON}"
            )
        return dataclasses.replace(
            self,
            entries=self.entries[is_kept],
            paths=self.paths[is_kept],
            left_out=self.left_out | dict(unusable),
        )

    @property
    def warnings(self) -> list[str]:
        warnings, wnids = list(self.notes), self.wnids()
        if self.left_out:
            faults = listing(sorted(self.left_out.values()), 5)
            warnings.append(f"Left out {counted(len(self.left_out), 'image')}:\n{faults}")
        if not self.has_real_names:
            warnings.append(
                "The source has lost or changed ILSVRC's file names. The files of DINOv2 and "
                "DINOv3, which rebuild the names, cannot be made."
            )
        if facts.are_official(wnids) and len(wnids) < len(facts.classes()):
            warnings.append(
                f"The tree has {counted(len(wnids), 'class')}, which are labelled from 0. A model "
                "that was trained on all 1,000 gives them other numbers."
            )
        for folder in self.counts():
            if absent := sorted(set(wnids).difference(self.wnids(folder))):
                warnings.append(
                    f"{folder}/ has no image of {in_short(absent)}, so ImageFolder gives its "
                    "classes other labels than in the other split. For a subset, give --classes."
                )
        return warnings


def of(source: Source, options: IlsvrcOptions) -> Tree:
    """Lists the source, and checks its labels and its completeness as a build does."""
    log.info("Listing %s", source.path)
    with memory.without_collection():
        catalog, losses = reader.read_as_it_is(source, options)
    notes = _accept(losses, source.path, options)
    notes += _verdict(catalog, source)
    if not_taken := [f"{n.name}: {n.reason}" for n in catalog.notes if n.kind == "left_out"]:
        notes.append(f"These files of the source were not taken:\n{listing(not_taken, 5)}")

    paths = []
    for split, entries in catalog.splits.items():
        folders = np.char.add(np.char.add(_FOLDERS[split], entries.columns.label), b"/")
        paths.append(np.char.add(folders, entries.columns.name))
    all_paths = np.concatenate(paths)
    if not len(all_paths):
        raise DatasetError(f"{source.path} has no image of these classes. Choose others.")
    order = np.argsort(all_paths)
    tree = Tree(
        source.path,
        Entries.joined(catalog.splits.values())[order],
        all_paths[order],
        # Devkits shorten the names, and every form must give the same tree.
        readable_names=catalog.classes | facts.readable_names(),
        has_real_names=all(map(_is_ilsvrc_path, all_paths.tolist())),
        notes=notes,
        left_out={},
    )
    return tree.without(_unusable_in_listing(tree), allow_incomplete=options.allow_incomplete)


def _accept(losses: Losses, source: str, options: IlsvrcOptions) -> list[str]:
    """Refuses a built dataset that would pass for the real tree. Returns notes on any other."""
    if losses.altered:
        raise DatasetError(
            f"{source} does not hold ImageNet's own files: {losses.altered}. Unpack the download. "
            "For class folders of these images, use `imagenet-ilsvrc export --format folders`."
        )
    if losses.lacking and not options.allow_incomplete:
        raise DatasetError(
            f"{source} lacks some of ImageNet:\n{listing(losses.lacking)}\nUnpack the download, or "
            f"a dataset that was built with --config standard. {_GO_ON}"
        )
    notes = [f"The source lacks some of ImageNet: {lack}." for lack in losses.lacking]
    if losses.repaired:
        notes.append(
            f"The source holds {counted(len(losses.repaired), 'image')} as RGB JPEG that the "
            f"download has as CMYK or in another format:\n{listing(losses.repaired, 30)}"
        )
    return notes


def _verdict(catalog: IlsvrcCatalog, source: Source) -> list[str]:
    """Its warnings. Raises unless the labels of a source without file names are known."""
    findings = pictures.check(catalog, catalog.search, source.pool) if catalog.search else None
    verdict = catalog.verdict.completed({}, findings) if catalog.verdict else {}
    if catalog.order_is_assumed and not verdict.get("content", {}).get("confirmed"):
        raise DatasetError(
            f"The labels of {source.path} are bare numbers, and no picture confirms what they "
            "mean. State their order, as with --source-labels wnid (`source_labels`) for sorted "
            "WNIDs, or use a download that has ILSVRC's file names."
        )
    if verdict.get("content", {}).get("confirmed"):
        log.info("%s", verdict["content"]["summary"])
    return list(verdict.get("warnings", ()))


def _unusable_in_listing(tree: Tree) -> dict[str, str]:
    is_unusable = tree.entries.are_held_by(MissingBlob) | (tree.entries.columns.size == 0)
    faults = {}
    for path, entry in zip(tree.paths[is_unusable], tree.entries[is_unusable], strict=True):
        faults[path.decode()] = f"{entry.image.where}: {getattr(entry.image, 'reason', 'empty')}"
    return faults
