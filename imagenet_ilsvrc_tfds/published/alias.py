"""A dataset under the name of one of TFDS's own, for scripts that ask TFDS for that."""

import json
import logging
import posixpath
from typing import Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine.plan import Sharding
from imagenet_ilsvrc_tfds.engine.workspace import Workspace
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError, listing
from imagenet_ilsvrc_tfds.published import alias_shards, description, places, sisters
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.exports import output
from imagenet_ilsvrc_tfds.published.sisters import REAL, SISTERS
from imagenet_ilsvrc_tfds.records import manifest
from imagenet_ilsvrc_tfds.sources.ilsvrc import facts
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels as real_lists

log = logging.getLogger(__name__)

DEFAULT_VERSION = "5.1.0"
# The options that change which images a dataset has, and how to say so.
_OF_ALL_SPLITS = {
    "blacklist": "its validation split lacks the blacklisted images",
    "classes": "it has only some of the classes (--classes)",
    "exclude": "images were left out of it (--exclude)",
    "max_examples_per_split": "it is a trial (--max-examples-per-split)",
}
_OF_TRAIN = {
    "max_per_class": "its train split was thinned (--max-per-class)",
    "fraction": "its train split was thinned (--fraction)",
}
Shards = dict[str, list[manifest.StoredShard]]


def alias(
    dataset: DatasetLike,
    *,
    data_dir: storage.PathLike | None = None,
    version: str = DEFAULT_VERSION,
    overwrite: bool = False,
    name: str = "imagenet2012",
    real_labels: storage.PathLike | None = None,
) -> str:
    """Makes `tfds.load(name)` load the dataset, and returns the folder that it made.

    That is in `data_dir`, or else in the dataset's own. `version` is for `imagenet2012`, and
    `real_labels` for `imagenet2012_real`. `overwrite` replaces the alias of another dataset. What
    TFDS itself built is never replaced.
    """
    if not (full := sisters.full_name(name)):
        raise OptionError(f"name is {name!r}; expected one of {', '.join(SISTERS)}.")
    name, sister = full, SISTERS[full]
    version = next(iter(sister.versions)) if version == DEFAULT_VERSION else version
    if version not in sister.versions:
        raise OptionError(f"version is {version!r}; expected one of {', '.join(sister.versions)}.")
    if real_labels and name != REAL:
        raise OptionError(f"real_labels (--real-labels) is only for {REAL}.")
    stored = Dataset(dataset, data_dir)
    _require_fit(stored, name, has_real_labels=bool(real_labels))
    stored.require_shards()
    target = storage.resolved(f"{places.root(data_dir or stored.data_dir)}/{name}/{version}")
    builder, file_format = name.partition("/")[0], stored.manifest.file_format
    sharding = Sharding(
        file_format,
        lambda split, *place: description.shard_name(builder, split, file_format, *place),
        tfds.core.utils.shard_utils.ShardConfig().get_number_shards,
        None,
    )

    with output.staged(target, lambda: _require_free(target, stored, overwrite)) as folder:
        if sister.file_name:
            real = real_lists.read(real_labels) if real_labels else name == REAL or None
            work = Workspace(posixpath.dirname(folder.folder))
            shards = alias_shards.rewrite(stored, sister, real, work, sharding).shards
        else:
            shards = _linked(stored, sister.versions[version], folder.folder, sharding)
        folder.written += storage.store(target).walk(folder.folder).items()
        for file, content in _description(stored, name, version, shards).items():
            folder.put(file, content)
    if file_format != "tfrecord":
        log.warning(
            "tfds.load cannot read ArrayRecord files. Read the alias with tfds.data_source."
        )
    return target


def _require_fit(stored: Dataset, name: str, *, has_real_labels: bool) -> None:
    sister, options = SISTERS[name], stored.metadata["options"]
    is_subset, has_train = "subset" in name, "train" in sister.sizes
    reasons = _OF_ALL_SPLITS | (_OF_TRAIN if has_train else {})
    unlike = {
        f"it is not a dataset of {sister.builder}": stored.builder_name != sister.builder,
        "its labels are not the 1,000 WNIDs in sorted order": tuple(stored.class_names)
        != facts.official_wnids(),
        **{reason: options.get(option) for option, reason in reasons.items()},
        "a test split was taken out of its train split": has_train and "test" in stored.sizes,
        "its train split is a list of images (--images)": has_train
        and not is_subset
        and options.get("images"),
        "it was built without SimCLR's list as --images": is_subset and not options.get("images"),
        "it lacks the feature file_name (--file-name)": not (
            sister.file_name or "file_name" in stored.features
        ),
        "it has no ReaL labels: add --real-labels real.json to this command": name == REAL
        and not (has_real_labels or "real_label" in stored.features),
        "it has none of the splits": stored.sizes.keys().isdisjoint(sister.sizes),
        "its images are not JPEGs (--encoding)": stored.has_png,
    }
    for other, sizes in (
        (n, s.sizes) for n, s in SISTERS.items() if s.sizes.keys() == sister.sizes.keys()
    ):
        unlike[f"it has the size of {other}"] = sizes == stored.sizes and sizes != sister.sizes
    if found := [reason for reason, holds in unlike.items() if holds]:
        command = "`eval-set`" if sister.builder == "imagenet_eval" else "--config standard"
        raise DatasetError(
            f"{stored.name} cannot stand in for {name}:\n{listing(found)}\n"
            f"It takes a dataset built with {command}, of which none of that is true."
        )
    for warning in stored.metadata.get("verdict", {}).get("warnings", []):
        log.warning("%s", warning)
    for split, official in sister.sizes.items():
        if (size := stored.sizes.get(split, 0)) != official:
            log.warning("%s has %s images, not %s's %s.", split, f"{size:,}", name, f"{official:,}")
    if options.get("resize"):
        log.warning("The images were resized to %s pixels, unlike %s's.", options["resize"], name)


def _require_free(target: str, stored: Dataset, overwrite: bool) -> None:
    """Beside a real one of any version, an alias could change what `5.*.*` loads."""
    parent = posixpath.dirname(target)
    versions = [
        f"{parent}/{v}"
        for v in storage.store(parent).folders(parent)
        if v.replace(".", "").isdigit()
    ]
    for folder in filter(output.first_foreign, {target, *versions}):
        raise DatasetError(
            f"{folder} is not an alias as we left it, and is never replaced or hidden. "
            "Move it away, or give another --data-dir."
        )
    metadata = f"{target}/{description.METADATA}"
    if not overwrite and output.contents(target):
        about = json.loads(storage.read_bytes(metadata)) if storage.stat(metadata) else {}
        other = about.get("alias_of", "an export")
        if other != stored.name:
            raise DatasetError(f"{target} is {other}. Replace it with --overwrite.")


def _linked(stored: Dataset, splits: dict[str, str], folder: str, sharding: Sharding) -> Shards:
    shards: Shards = {}
    paths = {}
    for ours, some in stored.manifest.splits.items():
        for index, shard in enumerate(some if ours in splits else ()):
            file = sharding.name(splits[ours], index, len(some))
            shards.setdefault(splits[ours], []).append(shard._replace(file=file))
            paths[f"{folder}/{file}"] = f"{stored.folder}/{shard.file}"
    alias_shards.link(paths)
    return shards


def _description(stored: Dataset, name: str, version: str, shards: Shards) -> dict[str, bytes]:
    """The small files. TFDS passes over the keys of a record that the features leave out."""
    features: dict[str, Any] = {
        "image": tfds.features.Image(encoding_format="jpeg" if SISTERS[name].says_jpeg else None),
        "original_label" if name == REAL else "label": tfds.features.ClassLabel(
            names=stored.class_names
        ),
        "file_name": tfds.features.Text(),
    }
    if name == REAL:
        features["real_label"] = tfds.features.Sequence(
            tfds.features.ClassLabel(names=stored.class_names)
        )
    builder, _, config = name.partition("/")
    ours = json.loads(stored.files[description.INFO])
    keys = "image", "real_label" if name == REAL else "label"
    info = {
        **{key: ours[key] for key in ("citation", "fileFormat", "location") if key in ours},
        **({"configName": config} if config else {}),
        "name": builder,
        "version": version,
        "description": f"An alias of {stored.name}.",
        "supervisedKeys": {"tuple": {"items": [{"featureKey": key} for key in keys]}},
        "splits": [
            {
                "name": split,
                "shardLengths": [str(shard.summary.records) for shard in some],
                "numBytes": str(sum(shard.summary.payload for shard in some)),
                "filepathTemplate": description.SHARD_TEMPLATE,
            }
            for split, some in shards.items()
        ],
    }
    files = description.written_by(tfds.features.FeaturesDict(features).save_config)
    files[description.INFO] = json.dumps(info, indent=1).encode()
    files[description.METADATA] = json.dumps(stored.metadata | {"alias_of": stored.name}).encode()
    listed = manifest.Manifest(stored.manifest.file_format, shards, manifest.digests(files))
    return files | {manifest.FILE_NAME: listed.as_json().encode()}
