"""Makes an alias: its shards, and the small files that TFDS expects under that name."""

import json
import logging
import posixpath
from typing import Annotated, Any

import tensorflow_datasets as tfds

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.engine import workspace
from imagenet_ilsvrc_tfds.engine.spec import Sharding
from imagenet_ilsvrc_tfds.errors import DatasetError, OptionError
from imagenet_ilsvrc_tfds.options import Option, checks_options
from imagenet_ilsvrc_tfds.published import description, originals, output, places
from imagenet_ilsvrc_tfds.published.aliases import fit, register
from imagenet_ilsvrc_tfds.published.aliases.shards import Shards, link, rewrite
from imagenet_ilsvrc_tfds.published.dataset import Dataset, DatasetLike
from imagenet_ilsvrc_tfds.published.originals import ORIGINALS, REAL
from imagenet_ilsvrc_tfds.records import file_names, manifest
from imagenet_ilsvrc_tfds.sources.ilsvrc import real_labels as real_lists

log = logging.getLogger(__name__)

_DEFAULT_VERSION = "5.1.0"
_VERSIONS = sorted({version for original in ORIGINALS.values() for version in original.versions})
_LAYOUT = output.layout(workspace.LAYOUT.patterns, last_file=file_names.INFO)


@checks_options
def alias(
    dataset: DatasetLike,
    *,
    data_dir: storage.PathLike | None = None,
    version: Annotated[
        str,
        Option("the version to pose as, where there are two", _VERSIONS, flags=("--as-version",)),
    ] = _DEFAULT_VERSION,
    overwrite: Annotated[bool, Option("replace the alias of another dataset")] = False,
    name: Annotated[str, Option(f"one of {', '.join(ORIGINALS)}")] = "imagenet2012",
    real_labels: Annotated[
        storage.PathLike | None, Option("imagenet2012_real: ReaL's real.json")
    ] = None,
    allow_resized: Annotated[bool, Option("let resized or altered images take the name")] = False,
) -> str:
    """Makes `tfds.load(name)` load the dataset, and returns the folder that it made.

    That is in `data_dir`, or else in the dataset's own. What TFDS itself built is never replaced.
    """
    if not (full := originals.full_name(name)):
        raise OptionError(f"name is {name!r}; expected one of {', '.join(ORIGINALS)}.")
    versions = ORIGINALS[full].versions
    version = next(iter(versions)) if version == _DEFAULT_VERSION else version
    if version not in versions:
        raise OptionError(f"version is {version!r}; expected one of {', '.join(versions)}.")
    if real_labels and full != REAL:
        raise OptionError(f"real_labels (--real-labels) is only for {REAL}.")
    stored = Dataset(dataset, data_dir, with_index=True)
    fit.require(stored, full, has_real_labels=bool(real_labels), allow_resized=allow_resized)
    stored.require_shards()
    root = places.root(data_dir or stored.data_dir)
    target = storage.resolved(f"{root}/{full}/{version}")
    about = {"alias_of": stored.name}
    if root != stored.data_dir:
        about["alias_of_folder"] = stored.folder

    with output.staged(target, _LAYOUT, lambda: _require_free(target, about, overwrite)) as folder:
        follows = root == stored.data_dir or register.add(stored, target)
        shards = _shards(stored, full, version, real_labels, folder.folder, follows)
        folder.written += output.contents(folder.folder).items()  # A link has a size of its own.
        for file, content in _description(stored, full, version, shards, about).items():
            folder.put(file, content)
    if stored.manifest.file_format != "tfrecord":
        log.warning(
            "tfds.load cannot read ArrayRecord files. Read the alias with tfds.data_source."
        )
    return target


def _shards(
    stored: Dataset,
    name: str,
    version: str,
    real_labels: storage.PathLike | None,
    folder: str,
    follows: bool,
) -> Shards:
    original = ORIGINALS[name]
    count = tfds.download.DownloadConfig().get_shard_config().get_number_shards
    sharding = Sharding(name.partition("/")[0], stored.manifest.file_format, count)
    if not original.file_name:
        return link(stored, original.versions[version], folder, sharding, follows)
    lists = real_lists.read(real_labels) if real_labels else None
    work = workspace.Workspace(posixpath.dirname(folder))
    return rewrite(stored, name, lists, work, sharding)


def _require_free(target: str, whose: dict[str, str], overwrite: bool) -> None:
    """Beside a real one of any version, an alias could change what `5.*.*` loads."""
    parent = posixpath.dirname(target)
    names = storage.store(parent).folders(parent)
    versions = [f"{parent}/{name}" for name in names if name.replace(".", "").isdigit()]
    for folder in filter(output.first_foreign, {target, *versions}):
        raise DatasetError(
            f"{folder} is not an alias as we left it, and is never replaced or hidden. "
            "Move it away, or give another --data-dir."
        )
    metadata = f"{target}/{file_names.METADATA}"
    if not overwrite and output.contents(target):
        about = json.loads(storage.read_bytes(metadata)) if storage.stat(metadata) else {}
        if any(about.get(key) != whose.get(key) for key in ("alias_of", "alias_of_folder")):
            other = about.get("alias_of_folder") or about.get("alias_of", "an export")
            raise DatasetError(f"{target} is {other}. Replace it with --overwrite.")


def _description(
    stored: Dataset, name: str, version: str, shards: Shards, about: dict[str, str]
) -> dict[str, bytes]:
    """The small files. TFDS passes over the keys of a record that the features leave out."""
    original, names = ORIGINALS[name], stored.class_names
    features: dict[str, Any] = {
        "image": tfds.features.Image(encoding_format="jpeg" if original.says_jpeg else None),
        "original_label" if name == REAL else "label": tfds.features.ClassLabel(names=names),
        "file_name": tfds.features.Text(),
    }
    if name == REAL:
        features["real_label"] = tfds.features.Sequence(tfds.features.ClassLabel(names=names))

    builder, _, config = name.partition("/")
    ours = json.loads(stored.files[file_names.INFO])
    info = {key: ours[key] for key in ("citation", "fileFormat", "location") if key in ours}
    if config:
        info["configName"] = config
    keys = [{"featureKey": "image"}, {"featureKey": "real_label" if name == REAL else "label"}]
    info |= {
        "name": builder,
        "version": version,
        "description": f"An alias of {stored.name}.",
        "supervisedKeys": {"tuple": {"items": keys}},
        "splits": [_split_info(split, some) for split, some in shards.items()],
    }
    files = description.written_by(tfds.features.FeaturesDict(features).save_config)
    files[file_names.INFO] = json.dumps(info, indent=1).encode()
    files[file_names.METADATA] = json.dumps(stored.metadata | about).encode()
    listed = manifest.Manifest(stored.manifest.file_format, shards, manifest.digests(files))
    return files | {file_names.MANIFEST: listed.as_json().encode()}


def _split_info(split: str, shards: list[manifest.StoredShard]) -> dict[str, Any]:
    return {
        "name": split,
        "shardLengths": [str(shard.summary.records) for shard in shards],
        "numBytes": str(sum(shard.summary.payload for shard in shards)),
        "filepathTemplate": file_names.SHARD_TEMPLATE,
    }
