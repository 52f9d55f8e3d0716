"""Sums on the CPU. Both the decoding and the adding release the GIL."""

from imagenet_ilsvrc_tfds.images import codec, jpeg
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.stats.sums import ImageSums

NAME = "libjpeg-turbo on the CPU"


def image_sums(data: bytes, warnings: list[str] | None = None) -> ImageSums:
    """Raises `BadFile` for a JPEG that TensorFlow would not decode."""
    header = jpeg.read_header(data)
    with memory.room_for(header.width, header.height):
        return pixel_sums(codec.decode_jpeg(data, warnings))


def pixel_sums(rgb: codec.Pixels) -> ImageSums:
    """OpenCV adds integers and divides at the end. Doubles undo that exactly, up to our limit."""
    import cv2

    count = rgb.shape[0] * rgb.shape[1]
    means, deviations = (column.ravel().tolist() for column in cv2.meanStdDev(rgb))
    squares = [(d * d + m * m) * count for m, d in zip(means, deviations, strict=True)]
    return ImageSums(count, [round(mean * count) for mean in means], list(map(round, squares)))
