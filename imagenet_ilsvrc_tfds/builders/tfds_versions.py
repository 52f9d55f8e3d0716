"""TFDS changes its non-public parts in patch releases, so those that we lean on are checked."""

import inspect

import tensorflow_datasets as tfds
from tensorflow_datasets.core import dataset_builder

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
