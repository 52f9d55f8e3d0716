"""Whether a dataset is what one of TFDS's names promises. A small sample of the right set is."""

import logging
from collections.abc import Iterator

from imagenet_ilsvrc_tfds.errors import DatasetError, listing
from imagenet_ilsvrc_tfds.published.dataset import Dataset
from imagenet_ilsvrc_tfds.published.originals import ORIGINALS, REAL
from imagenet_ilsvrc_tfds.published.shards import name_of
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts, test_sets, verdict

log = logging.getLogger(__name__)

# The options that change which images or labels a dataset has, and how to say so.
_OF_ALL_SPLITS = {
    "allow_incomplete": "it was built from an incomplete copy (--allow-incomplete)",
    "blacklist": "its validation split lacks the blacklisted images",
    "classes": "it has only some of the classes (--classes)",
    "edited_devkit": "its validation labels may not be ILSVRC's (--edited-devkit)",
    "exclude": "images were left out of it (--exclude)",
    "max_examples_per_split": "it is a trial (--max-examples-per-split)",
}
_OF_TRAIN = {
    "max_per_class": "its train split was thinned (--max-per-class)",
    "fraction": "its train split was thinned (--fraction)",
}
# No sample of all 1,000 classes has this many, and yet only those of ImageNet-A or -R.
_TELLING_CLASSES = 20


def require(stored: Dataset, name: str, *, has_real_labels: bool, allow_resized: bool) -> None:
    original = ORIGINALS[name]
    if stored.builder_name != original.builder:
        reasons = [f"it is not a dataset of {original.builder}"]
    else:
        reasons = [
            *_other_options(stored, name),
            *_other_features(stored, name, has_real_labels),
            *_other_counts(stored, name),
        ]
        if original.builder == "imagenet_eval":
            reasons += _other_test_set(stored, name)
        if not allow_resized:
            reasons += _other_pixels(stored, name)
    if reasons:
        command = "build SOURCE --config standard"
        if original.builder == "imagenet_eval":
            command = "eval-set SOURCE --name NAME"
        if "subset" in name:
            command += " --images SIMCLR_LIST"
        raise DatasetError(
            f"{stored.name} cannot stand in for {name}:\n{listing(reasons)}\n"
            f"That name needs its own images and labels, whole and unchanged. Build them with:\n"
            f"  imagenet-ilsvrc {command}"
        )
    for warning in verdict.of_altered_images(stored.metadata.get("verdict")):
        log.warning("%s", warning)
    content = stored.metadata.get("verdict", {}).get("content", {})
    if stored.metadata.get("made_up_names") and not content.get("confirmed"):
        log.warning("Its labels rest on numbers alone. Check them with `verify --content`.")
    for split, official in original.sizes.items():
        if (size := stored.sizes.get(split, 0)) != official:
            log.warning("%s has %s images, not %s's %s.", split, f"{size:,}", name, f"{official:,}")


def _other_options(stored: Dataset, name: str) -> Iterator[str]:
    options, sizes = stored.metadata["options"], ORIGINALS[name].sizes
    if tuple(stored.class_names) != facts.official_wnids():
        yield "its labels are not the 1,000 WNIDs in sorted order"
    for option, reason in (
        _OF_ALL_SPLITS | _OF_TRAIN if "train" in sizes else _OF_ALL_SPLITS
    ).items():
        if options.get(option):
            yield reason
    if "train" not in sizes:
        return
    if "test" in stored.sizes:
        yield "a test split was taken out of its train split"
    listed = options.get("images")
    if "subset" not in name and listed:
        yield "its train split is a list of images (--images)"
    elif "subset" in name and not listed:
        yield "it was built without SimCLR's list as --images"
    elif listed and listed["rows"] != sizes["train"]:
        yield f"its list has {listed['rows']:,} images, and SimCLR's has {sizes['train']:,}"


def _other_features(stored: Dataset, name: str, has_real_labels: bool) -> Iterator[str]:
    original = ORIGINALS[name]
    if not (original.file_name or "file_name" in stored.features):
        yield "it lacks the feature file_name (--file-name)"
    if name == REAL and not (has_real_labels or "real_label" in stored.features):
        yield "it has no ReaL labels: add --real-labels real.json to this command"
    if stored.sizes.keys().isdisjoint(original.sizes):
        yield "it has none of the splits"
    if stored.has_png:
        yield "its images are not JPEGs (--encoding)"


def _other_counts(stored: Dataset, name: str) -> Iterator[str]:
    original = ORIGINALS[name]
    for other_name, other in ORIGINALS.items():
        if (
            other.sizes == stored.sizes != original.sizes
            and other.sizes.keys() == original.sizes.keys()
        ):
            yield f"it has the size of {other_name}"
            return
    for split in _real_splits(stored, name):
        if (size := stored.sizes[split]) != (official := original.sizes[split]):
            yield f"its {split} split has {size:,} images, not {official:,}"


def _real_splits(stored: Dataset, name: str) -> list[str]:
    """Those that are too large for a sample, or have too many whole classes."""
    original = ORIGINALS[name]
    splits = [split for split in original.sizes if split in stored.sizes]
    counts = stored.metadata["class_counts"]
    if original.builder == "imagenet_eval":
        return [split for split in splits if test_sets.is_real_copy(name, counts[split])]
    if "train" in splits and not stored.metadata["options"].get("images"):
        train_sizes = dict(zip(stored.class_names, counts["train"], strict=True))
        if facts.has_a_whole_class(train_sizes):
            return splits
    return [s for s in splits if stored.sizes[s] > facts.LARGEST_SAMPLE * original.sizes[s]]


def _other_pixels(stored: Dataset, name: str) -> Iterator[str]:
    advice = "if that is meant, add --allow-resized to this command"
    if side := stored.metadata["options"].get("resize"):
        yield f"its images were resized to {side} pixels; {advice}"
    elif verdict.of_altered_images(stored.metadata.get("verdict")) and _real_splits(stored, name):
        yield f"its source's images were resized, recompressed or blurred; {advice}"


def _other_test_set(stored: Dataset, name: str) -> Iterator[str]:
    family, found = test_sets.family(name), stored.metadata.get("test_set")
    if found is None and "test" in stored.sizes:  # An earlier release did not store it.
        names = [name_of(features) or "" for features, _ in stored.listed("test", ["name"])]
        found = test_sets.V2 if test_sets.has_v2_names(names) else None
    if found not in (None, name, family):
        yield f"its source is {found}, by the names of its folders or files"

    present = {stored.class_names[label] for label in stored.metadata["present_labels"]}
    if own := facts.test_set_classes(family):
        if foreign := sorted(present - own):
            yield f"it has classes that {family} lacks, such as {foreign[0]}"
        return
    for other in "imagenet_a", "imagenet_r":
        if len(present) >= _TELLING_CLASSES and present <= facts.test_set_classes(other):
            yield f"all its {len(present)} classes are among the 200 of {other}"
