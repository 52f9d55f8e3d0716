"""Checks on the non-public parts of TFDS that base.py uses, and on being run by `tfds build`.

TFDS changes such parts in patch releases, so each of them is looked for at import.
"""

import contextlib
import inspect
import sys
import traceback
import types
from collections.abc import Iterator

import tensorflow_datasets as tfds
from tensorflow_datasets.core import dataset_builder

from imagenet_ilsvrc_tfds.errors import DatasetError, explained

KNOWN_TO_WORK = ("4.9.10",)
# Each function, and the parameters that base.py gives or takes.
_EXPECTED = {
    "_build_data_dir": ["given_data_dir"],
    "_create_builder_config": ["builder_config", "version"],
    "_generate_splits": ["dl_manager", "download_config"],
    "_make_download_manager": ["download_dir", "download_config"],
    "_post_download_and_prepare_hook": [],
    "_update_dataset_info": [],
    "download_and_prepare": ["download_dir", "download_config", "file_format", "permissions"],
    "get_builder_config": ["name", "version"],
    "is_prepared": [],
}


# The attributes that base.py sets, by the class whose constructor makes them.
_ATTRIBUTES = {
    dataset_builder.DatasetBuilder: ["_data_dir", "_original_state"],
    tfds.core.DatasetInfo: ["_identity", "_metadata"],
    tfds.features.ClassLabel: ["_int2str", "_num_classes"],
}
_TFDS_BUILD = "tensorflow_datasets.scripts.cli.build"


def check(builder: type = dataset_builder.GeneratorBasedBuilder) -> None:
    changed = [name for name, wanted in _EXPECTED.items() if _parameters(builder, name) != wanted]
    for owner, names in _ATTRIBUTES.items():
        used = inspect.unwrap(vars(owner)["__init__"]).__code__.co_names
        changed += [name for name in names if name not in used]
    if command := sys.modules.get(_TFDS_BUILD):  # Its frames matter only when it runs us.
        frames = {"_download": "builder", "_make_builder": "overwrite", "_make_builders": "args"}
        changed += [
            n for n, local in frames.items() if local not in (_parameters(command, n) or ())
        ]
    if changed:
        raise ImportError(
            f"tensorflow-datasets {tfds.__version__} has changed {', '.join(changed)}, which "
            f"imagenet-ilsvrc-tfds builds on. It works with {', '.join(KNOWN_TO_WORK)}: "
            f"pip install tensorflow-datasets=={KNOWN_TO_WORK[-1]}"
        )


def _parameters(owner: object, name: str) -> list[str] | None:
    function = getattr(owner, name, None)
    if function is None:
        return None
    return [each for each in inspect.signature(function).parameters if each != "self"]


def tfds_build_frame(function: str | None = None) -> types.FrameType | None:
    """The frame of `tfds build`, or of this function of it, if we are being called from there."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_its = frame.f_globals.get("__name__") == _TFDS_BUILD
        if is_its and function in (None, frame.f_code.co_name):
            return frame
    return None


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    """`tfds build` catches nothing, so a user's mistake must end it here."""
    try:
        yield
    except (DatasetError, OSError) as error:
        if tfds_build_frame():
            raise SystemExit(f"error: {explained(error)}") from None
        raise
