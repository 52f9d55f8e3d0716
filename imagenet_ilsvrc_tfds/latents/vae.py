"""diffusers' `AutoencoderKL` as a network. torch is imported only in an encoder's own process."""

import dataclasses
import re
from typing import Any

from imagenet_ilsvrc_tfds.errors import DatasetError, in_short
from imagenet_ilsvrc_tfds.images.codec import Pixels
from imagenet_ilsvrc_tfds.latents.model import Model
from imagenet_ilsvrc_tfds.latents.options import Precision
from imagenet_ilsvrc_tfds.latents.serving import Moments
from imagenet_ilsvrc_tfds.stats.devices import Device

# A GPU takes 32 crops of 256 at once, or 8 of 512. The CPU gains nothing by large batches.
_PIXELS_ON_A_GPU, _PIXELS_ON_THE_CPU, _MOST_CROPS = 1 << 21, 1 << 15, 64
# Only torch's allocator for the GPU has an error of its own. cuDNN, cuBLAS and the CPU have words.
_SAYS_NO_MEMORY = re.compile("out of memory|ALLOC_FAILED|can't allocate memory").search


@dataclasses.dataclass(frozen=True)
class VaeSettings:
    model: Model
    size: int
    divisor: float
    offset: float
    mirror: bool
    precision: Precision

    def load(self, device: Device, number: int) -> "Vae":
        return Vae(self, device, number)


class Vae:
    def __init__(self, settings: VaeSettings, device: Device, number: int) -> None:
        import torch

        has_gpu = device != "cpu" and torch.cuda.is_available()
        if device == "gpu" and not has_gpu:
            raise DatasetError(f"torch {torch.__version__} can use no GPU. Leave --device gpu out")
        self.gpus = int(torch.cuda.device_count()) if has_gpu else 0
        self._device = torch.device(f"cuda:{number}" if has_gpu else "cpu")
        self.device_name = f"the CPU, with torch {torch.__version__}"
        if has_gpu:
            torch.cuda.set_device(self._device)
            self.device_name = str(torch.cuda.get_device_name(self._device))
        pixels = _PIXELS_ON_A_GPU if self.gpus else _PIXELS_ON_THE_CPU
        self.batch = min(max(pixels // settings.size**2, 1), _MOST_CROPS)
        self.seconds_allowed = 600.0 if has_gpu else 6 * 3600.0

        # Left to itself, cuDNN would round a convolution's inputs to TF32's 10 bits.
        torch.backends.cudnn.allow_tf32 = settings.precision != "float32"
        torch.backends.cuda.matmul.allow_tf32 = settings.precision != "float32"
        self._settings = settings
        self._model = _loaded(settings.model.folder).to(self._device).eval()

    def encode(self, crops: Pixels) -> Moments:
        import torch

        settings = self._settings
        halved = torch.autocast(self._device.type, torch.bfloat16, settings.precision == "bfloat16")
        try:
            with torch.inference_mode(), halved:
                # With the channels last in memory, the CPU's kernels are ten times less exact.
                planes = torch.from_numpy(crops).to(self._device).permute(0, 3, 1, 2).contiguous()
                levels = planes.float()
                latent = self._model.encode(levels / settings.divisor - settings.offset).latent_dist
                moments: Moments = torch.cat([latent.mean, latent.std], 1).float().cpu().numpy()
        except RuntimeError as error:
            if _SAYS_NO_MEMORY(str(error)):
                raise MemoryError from None
            raise
        return moments


def _loaded(folder: str) -> Any:
    import diffusers
    import torch

    diffusers.utils.logging.set_verbosity_error()
    model, report = diffusers.AutoencoderKL.from_pretrained(
        folder, use_safetensors=True, local_files_only=True, output_loading_info=True
    )
    # diffusers would make up random weights for these, with no more than a warning.
    absent = [key for key in report["missing_keys"] if key.startswith(("encoder.", "quant_conv."))]
    if absent:
        raise DatasetError(f"the weights in {folder} lack {in_short(sorted(absent))}")
    model.decoder = None
    return model.to(torch.float32)
