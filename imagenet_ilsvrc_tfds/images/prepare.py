"""From a source file's bytes to the image that is stored."""

import dataclasses
import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.files.blobs import refuse_lfs_pointer
from imagenet_ilsvrc_tfds.images import codec, depth, jpeg
from imagenet_ilsvrc_tfds.parallel import memory

_REPAIR_QUALITY = 95
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclasses.dataclass(frozen=True)
class Treatment:
    resize: int | None
    quality: int
    upright: bool = False
    white_level: float | None = None
    crop: str | None = None
    encoding: str = "jpeg"
    # The caller decodes the result, which shows all that a check of the kept bytes would.
    decoded_later: bool = dataclasses.field(default=False, repr=False)

    def target(self, size: tuple[int, int]) -> tuple[int, int]:
        """The size at which an image of this size is stored."""
        if self.resize and self.crop:
            return self.resize, self.resize
        if self.resize is None or min(size) <= self.resize:
            return size
        scale = self.resize / min(size)
        return round(size[0] * scale), round(size[1] * scale)

    def encode(self, pixels: codec.Pixels, *, is_repair: bool = False) -> bytes:
        """A repair should lose as little as it can, so it does not use `quality`."""
        if self.encoding == "png":
            return codec.encode_png(pixels)
        return codec.encode_jpeg(
            pixels, *((_REPAIR_QUALITY, "444") if is_repair else (self.quality, "420"))
        )


class Prepared(NamedTuple):
    data: bytes
    source_size: tuple[int, int]  # Width and height, before any turn or shrinking.
    orientation: int = 1  # The EXIF orientation that was applied.
    repairs: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # Signs that the stored picture is not the one that was meant.
    pixels: codec.Pixels | None = None  # Where they are known to be exactly those of `data`.


def prepare(data: bytes, treatment: Treatment) -> Prepared:
    """Keeps the bytes of a JPEG that TensorFlow takes, unless it must be turned or shrunk."""
    if not data:
        raise BadFile("empty")
    refuse_lfs_pointer(data)
    if not jpeg.is_jpeg(data):
        return _reencode(data, treatment, plain=False)
    header = jpeg.read_header(data)
    size = header.width, header.height
    memory.check_size(*size)
    if not header.is_plain:
        return _reencode(data, treatment, plain=False)
    is_exact_crop = treatment.crop and treatment.encoding == "png"
    if is_exact_crop or treatment.target(size) != size:
        return _reencode(data, treatment, plain=True)
    warnings: list[str] = []
    if treatment.upright:
        with codec.pillow_warnings(warnings):
            if codec.orientation(codec.open_image(io.BytesIO(data))) != 1:
                return _reencode(data, treatment, plain=True)

    _check_tensorflow_takes(size)
    if treatment.decoded_later or jpeg.looks_whole(data, header):
        return Prepared(data, size, warnings=tuple(warnings))
    with codec.decoded(data, warnings):
        return Prepared(data, size, warnings=tuple(warnings))


def _reencode(data: bytes, treatment: Treatment, *, plain: bool) -> Prepared:
    warnings: list[str] = []
    with codec.pillow_warnings(warnings):
        prepared = _converted(data, treatment, warnings, plain=plain)
    return prepared._replace(warnings=tuple(warnings))


def _converted(data: bytes, treatment: Treatment, warnings: list[str], *, plain: bool) -> Prepared:
    image = codec.open_image(io.BytesIO(data))
    kind, stored_kind = f"{image.mode} {image.format}", f"RGB {treatment.encoding.upper()}"
    repairs = []
    if not (plain or kind == stored_kind == "RGB PNG"):
        repairs.append(f"{kind} converted to an {stored_kind}")
    by_decoder = codec.orientation_in_decoding(image)
    with memory.room_for(*image.size):
        if plain:
            rgb = Image.fromarray(codec.decode_jpeg(data, warnings))
        elif depth.is_deep(image):
            rgb = depth.to_rgb(image, data, treatment.white_level, warnings)
        elif treatment.crop:  # The recipes take Pillow's word for what the colours are.
            codec.load(image)
            rgb = image.convert("RGB")
        else:
            rgb = codec.to_rgb(image)
        # Asked only now: decoding turns a TIFF, and clears its tag.
        orientation = codec.orientation(image) if treatment.upright else 1
        size = rgb.size
        target = treatment.target(size)
        _check_tensorflow_takes(target)
        if target != size and not treatment.crop:
            rgb = rgb.resize(target, Image.Resampling.LANCZOS, reducing_gap=3)
        if orientation != 1:
            rgb = rgb.transpose(_TURNS[orientation])
            repairs.append(f"turned upright from EXIF orientation {orientation}")
        if treatment.crop:
            rgb = CROPS[treatment.crop](rgb, target[0])
        pixels = np.asarray(rgb)
        stored = treatment.encode(pixels, is_repair=target == size)
    if by_decoder != 1:
        orientation, size = by_decoder, size[::-1] if by_decoder > 4 else size
    exact_pixels = pixels if treatment.encoding == "png" else None
    return Prepared(stored, size, orientation, tuple(repairs), pixels=exact_pixels)


def _check_tensorflow_takes(size: tuple[int, int]) -> None:
    if size[0] * size[1] * 3 >= limits.TENSORFLOW_SAMPLES:
        raise BadFile(f"{size[0]}x{size[1]} is more than TensorFlow decodes; use `resize`")


# The square crops of generative models. FID shifts with any other filter, so these are exact.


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
