"""Finding a VAE's files, in a folder or on Hugging Face. Only safetensors are ever loaded."""

import hashlib
import importlib.util
import json
import logging
import os
from typing import NamedTuple

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import MALFORMED, DatasetError

log = logging.getLogger(__name__)

CONFIG, WEIGHTS = "config.json", "diffusion_pytorch_model.safetensors"
_NEEDED = ("torch", "diffusers")
_GIVE_A_FOLDER = f"put its {CONFIG} and {WEIGHTS} in a folder, and give --vae FOLDER"


class Model(NamedTuple):
    folder: str
    weights_sha256: str
    config_sha256: str


def find(name: str) -> Model:
    """`name` is an absolute path, or else a model on Hugging Face."""
    if missing := [package for package in _NEEDED if not importlib.util.find_spec(package)]:
        raise DatasetError(
            f"Latents need {' and '.join(missing)}. From this package's checkout, install the "
            'extra: pip install ".[latents]"'
        )
    if not storage.is_local(name):
        raise DatasetError(f"{name}: the VAE must be on this machine. Copy it, and give the copy.")
    folder = name if os.path.isabs(name) else _cached(name) or _downloaded(name)
    _require_files(name, folder)
    _require_usual_shape(f"{folder}/{CONFIG}")
    return Model(folder, _sha256(f"{folder}/{WEIGHTS}"), _sha256(f"{folder}/{CONFIG}"))


def _cached(name: str) -> str | None:
    """A model that is in Hugging Face's cache is not looked up again, so a resume gets the same."""
    import huggingface_hub as hub

    try:
        folder = str(
            hub.snapshot_download(name, allow_patterns=[CONFIG, WEIGHTS], local_files_only=True)
        )
    except (OSError, ValueError):
        return None
    return None if _absent(folder) else folder


def _downloaded(name: str) -> str:
    import huggingface_hub as hub

    try:
        weights = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS))
        size, cache = storage.size_text(weights.size or 0), hub.constants.HF_HUB_CACHE
        log.info("Downloading %s (%s) from Hugging Face into %s", name, size, cache)
        hub.hf_hub_download(name, CONFIG)
        return os.path.dirname(str(hub.hf_hub_download(name, WEIGHTS)))
    except Exception as error:  # Each release of the hub's client has other errors of the network.
        cause = str(error).strip().partition("\n")[0]
        raise DatasetError(
            f"{name} is not a folder, and its {WEIGHTS} could not be fetched from Hugging Face "
            f"({cause}).\nCheck the name. Without a network, download the model elsewhere, "
            f"{_GIVE_A_FOLDER}."
        ) from None


def _absent(folder: str) -> list[str]:
    return [file for file in (CONFIG, WEIGHTS) if not os.path.isfile(f"{folder}/{file}")]


def _require_files(name: str, folder: str) -> None:
    if not os.path.isdir(folder):
        raise DatasetError(f"{name} is not a folder. For a VAE of your own, {_GIVE_A_FOLDER}.")
    if not (absent := _absent(folder)):
        return
    if not _absent(f"{folder}/vae"):
        raise DatasetError(f"{name} holds a whole pipeline. Give --vae {folder}/vae")
    raise DatasetError(
        f"{name} has no {' and no '.join(absent)}. Weights in other formats can run code, so they "
        "are not loaded. diffusers' `save_pretrained` writes both files."
    )


def _require_usual_shape(path: str) -> None:
    try:
        config = json.loads(storage.read_bytes(path))
        kind, channels = config["_class_name"], config.get("latent_channels", 4)
        factor = 2 ** (len(config.get("block_out_channels", [0])) - 1)
    except MALFORMED as error:
        raise DatasetError(f"{path} is not the config of a diffusers model ({error!r}).") from None
    if (kind, channels, factor) != ("AutoencoderKL", 4, 8):
        raise DatasetError(
            f"{path}: the trainers need an AutoencoderKL with 4 latent channels that shrinks each "
            f"side by 8. This {kind} has {channels}, and shrinks by {factor}. Give another --vae."
        )


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
