"""Checks on the non-public parts of TFDS that base.py uses, and on being run by `tfds build`.

TFDS changes such parts in patch releases, so its methods' signatures are checked at import.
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


def check(builder: type = dataset_builder.GeneratorBasedBuilder) -> None:
    changed = [name for name, wanted in _EXPECTED.items() if _parameters(builder, name) != wanted]
    if not {"_num_classes", "_int2str"} <= vars(tfds.features.ClassLabel()).keys():
        changed.append("ClassLabel")
    if changed:
        raise ImportError(
            f"tensorflow-datasets {tfds.__version__} has changed {', '.join(changed)}, which "
            f"imagenet-ilsvrc-tfds builds on. It works with {', '.join(KNOWN_TO_WORK)}: "
            f"pip install tensorflow-datasets=={KNOWN_TO_WORK[-1]}"
        )


def _parameters(builder: type, name: str) -> list[str] | None:
    function = getattr(builder, name, None)
    if function is None:
        return None
    return [each for each in inspect.signature(function).parameters if each != "self"]


def tfds_build_frame(function: str | None = None) -> types.FrameType | None:
    """The frame of `tfds build`, or of this function of it, if we are being called from there."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_its = frame.f_globals.get("__name__") == "tensorflow_datasets.scripts.cli.build"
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
