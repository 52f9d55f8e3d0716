"""Decoding to RGB, and encoding to JPEG or PNG."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import numpy.typing as npt
import simplejpeg
from PIL import ExifTags, Image, ImageChops, ImageFile, UnidentifiedImageError

from imagenet_ilsvrc_tfds import limits
from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.images import jpeg
from imagenet_ilsvrc_tfds.parallel import memory

Pixels = npt.NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM", "JPEG2000")
_PAETH_FILTER = [19, 128]  # OpenCV has names for these from 4.12, and passes over them before.


def decode_jpeg(data: bytes, complaints: list[str] | None = None) -> Pixels:
    """The RGB pixels of a plain JPEG, as TensorFlow's accurate decode gives them.

    If libjpeg had to pass over damage, what it said is added to `complaints`.
    """
    try:
        return np.asarray(simplejpeg.decode_jpeg(data, fastdct=False, fastupsample=False))
    except (ValueError, KeyError) as error:
        # An unusual subsampling is no damage: simplejpeg merely has no name for it.
        if complaints is not None and isinstance(error, ValueError) and "subsamp" not in str(error):
            complaints.append(f"libjpeg: {error}")
    # simplejpeg also stops at libjpeg's warnings, which TensorFlow and Pillow both pass over.
    # Pillow is content once it has every row, but TensorFlow reads on to the end.
    if not jpeg.reaches_end(data):
        raise BadFile(jpeg.CUT)
    return np.asarray(to_rgb(open_image(io.BytesIO(data))))


@contextlib.contextmanager
def decoded(data: bytes, complaints: list[str] | None = None) -> Iterator[Pixels]:
    """A stored image's pixels, which count against the bound on memory until the block ends."""
    with memory.room_for(*stored_size(data)):
        if is_png(data):
            yield np.asarray(to_rgb(open_image(io.BytesIO(data))))
        else:
            yield decode_jpeg(data, complaints)


def is_png(data: bytes) -> bool:
    return data.startswith(b"\x89PNG")


def stored_size(data: bytes) -> tuple[int, int]:
    """The width and the height of a JPEG or a PNG."""
    if is_png(data):
        return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])
    header = jpeg.read_header(data)
    return header.width, header.height


def encode_png(pixels: Pixels) -> bytes:
    """docs/performance.md compares the encoders."""
    import cv2

    return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _PAETH_FILTER)[1].tobytes()


def encode_jpeg(pixels: Pixels, quality: int, subsampling: str = "420") -> bytes:
    height, width = pixels.shape[:2]
    if max(height, width) > jpeg.LONGEST_SIDE:
        raise BadFile(f"{width}x{height} is too long for a JPEG; use `resize`, or cut it up")
    rows = np.ascontiguousarray(pixels)
    return bytes(simplejpeg.encode_jpeg(rows, quality, "RGB", subsampling, fastdct=False))


def open_image(file: BinaryIO) -> Image.Image:
    """Reads the header only."""
    with _as_bad_file():
        try:
            return Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            file.seek(0)
            if file.read(8)[4:] != b"ftyp":
                raise
        import pi_heif  # Used directly: registering it with Pillow would change the caller's too.

        file.seek(0)
        heif: Image.Image = pi_heif.HeifImageFile(file)
        return heif


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, or 1 where there is no usable one, as viewers take it."""
    with contextlib.suppress(BadFile), _as_bad_file():
        value = image.getexif().get(ExifTags.Base.Orientation)
        if isinstance(value, int) and 1 <= value <= 8:
            return value
    return 1


def orientation_in_decoding(image: Image.Image) -> int:
    """The orientation that the decoders of HEIF and TIFF apply unasked. Call before decoding."""
    value = orientation(image) if image.format == "TIFF" else image.info.get("original_orientation")
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def load(image: Image.Image) -> None:
    with _as_bad_file():
        image.load()


def to_rgb(image: Image.Image) -> Image.Image:
    """Decodes. Transparency shows white, 16 bits become 8, and an animation its first frame."""
    if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):
        raise BadFile(
            "32-bit samples have no known range; save it with 8 or 16 bits, or give --white-level"
        )
    load(image)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.format == "JPEG" and image.mode == "CMYK" and "adobe" not in image.info:
        image = ImageChops.invert(image)  # Pillow takes every CMYK JPEG for Adobe's inverted kind.
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


@contextlib.contextmanager
def pillow_warnings(found: list[str]) -> Iterator[None]:
    """What Pillow warns of within the block is added to `found`, and not printed."""
    outer, _calling.warnings = getattr(_calling, "warnings", None), found
    try:
        with _our_settings:
            yield
    finally:
        _calling.warnings = outer


class _OurSettings:
    """Globals that are ours only while some thread of ours is calling Pillow.

    Its guard stops at 179 megapixels, many training scripts have it accept files that are cut, and
    its warnings name no image.
    """

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._theirs = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
                Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = limits.IMAGE_PIXELS, False
                self._show_others = warnings.showwarning
                self._catching = warnings.catch_warnings()
                self._catching.__enter__()
                warnings.filterwarnings("always", module=r"PIL\.")
                warnings.showwarning = self._show
            self._calls += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = self._theirs
                self._catching.__exit__(None, None, None)

    def _show(self, message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        found = getattr(_calling, "warnings", None)
        if found is None:  # It is another thread's.
            self._show_others(message, category, *where, **more)
        elif (text := f"Pillow: {' '.join(str(message).split())}") not in found:
            found.append(text)


_our_settings = _OurSettings()
_calling = threading.local()


@contextlib.contextmanager
def _as_bad_file() -> Iterator[None]:
    try:
        found = getattr(_calling, "warnings", None)
        with pillow_warnings([] if found is None else found):
            yield
    except UnidentifiedImageError:
        raise BadFile("not an image, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise BadFile(f"above the limit of {limits.IMAGE_PIXELS // 10**6} megapixels") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        cut = "truncated" in str(error).lower()
        raise BadFile(jpeg.CUT if cut else f"cannot be decoded ({error})") from None
