"""What decides a dataset of latents."""

import dataclasses
import os
from typing import Annotated, Literal

from imagenet_ilsvrc_tfds import storage
from imagenet_ilsvrc_tfds.errors import OptionError
from imagenet_ilsvrc_tfds.options import Option
from imagenet_ilsvrc_tfds.published.stored_latents import SHRINKS_BY
from imagenet_ilsvrc_tfds.sources.options import Options

# For each recipe, the encoder's input is `level / divisor - offset`, for a level from 0 to 255.
RECIPES = {"edm2": (255.0, 0.0), "repa": (127.5, 1.0)}
USUAL_VAE = "stabilityai/sd-vae-ft-mse"
Precision = Literal["float32", "tf32", "bfloat16"]


@dataclasses.dataclass(eq=False, kw_only=True)
class LatentsOptions(Options):
    recipe: Annotated[
        str | None,
        Option(
            "the trainer: edm2 encodes levels from 0 to 1, and repa from -1 to 1 (as DiT and SiT)",
            RECIPES,
            required=True,
        ),
    ] = None
    size: Annotated[
        int | None,
        Option("the side of the crop, such as 256", within=(SHRINKS_BY, 4096), required=True),
    ] = None
    mirror: Annotated[bool, Option("store the latent of the mirrored crop too")] = False
    vae: Annotated[str, Option("a model on Hugging Face, or a folder", metavar="MODEL")] = USUAL_VAE
    precision: Annotated[
        Precision, Option("of the encoder's arithmetic; the last two are faster on a GPU")
    ] = "float32"

    def __post_init__(self) -> None:
        if isinstance(self.vae, os.PathLike) or _is_path(self.vae):
            self.vae = storage.absolute(self.vae)
        super().__post_init__()
        if self.size and self.size % SHRINKS_BY:
            raise OptionError(f"size is {self.size}; expected a multiple of 8, such as 256.")


def _is_path(model: object) -> bool:
    return isinstance(model, str) and (model.startswith((".", "~", "/")) or os.path.exists(model))
