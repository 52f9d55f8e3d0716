"""The square crops of generative models. FID shifts with any other filter, so these are exact."""

from collections.abc import Callable

from PIL import Image

from imagenet_ilsvrc_tfds.parallel import memory


def _adm(image: Image.Image, side: int) -> Image.Image:
    """As ADM, DiT, SiT, EDM2, REPA and MAR crop."""
    while min(image.size) >= 2 * side:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.BOX)
    scale = side / min(image.size)
    width, height = round(image.width * scale), round(image.height * scale)
    memory.check_size(width, height)  # A thin strip grows large when it is enlarged.
    return _middle(image.resize((width, height), Image.Resampling.BICUBIC), side)


def _center(image: Image.Image, side: int) -> Image.Image:
    """As EDM and StyleGAN crop."""
    return _middle(image, min(image.size)).resize((side, side), Image.Resampling.LANCZOS)


def _squash(image: Image.Image, side: int) -> Image.Image:
    """As in Downsampled ImageNet."""
    return image.resize((side, side), Image.Resampling.BOX)


def _middle(image: Image.Image, side: int) -> Image.Image:
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return image.crop((left, top, left + side, top + side))


CROPS: dict[str, Callable[[Image.Image, int], Image.Image]] = {
    "adm": _adm,
    "center": _center,
    "squash": _squash,
}
