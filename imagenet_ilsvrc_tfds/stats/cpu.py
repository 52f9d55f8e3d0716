"""Sums on the CPU. Both the decoding and the adding release the GIL."""

from collections.abc import Sequence

from imagenet_ilsvrc_tfds.errors import BadFile
from imagenet_ilsvrc_tfds.images import codec
from imagenet_ilsvrc_tfds.parallel import memory
from imagenet_ilsvrc_tfds.stats.decoder import Jpeg
from imagenet_ilsvrc_tfds.stats.sums import ImageSums


class CpuDecoder:
    name = "libjpeg-turbo on the CPU"
    batch_images = 8
    batch_pixels = 8_000_000
    on_cpu = True

    def sums(self, batch: Sequence[Jpeg]) -> list[ImageSums | None]:
        return [image_sums(image) for image in batch]


def image_sums(image: Jpeg) -> ImageSums:
    try:
        with memory.room_for(image.width, image.height):
            return pixel_sums(codec.decode_jpeg(image.data))
    except BadFile as error:
        raise BadFile(f"{error.reason}. Restore or remove it.", image.name) from None


def pixel_sums(rgb: codec.Pixels) -> ImageSums:
    """OpenCV adds integers and divides at the end. Doubles undo that exactly, up to our limit."""
    import cv2

    count = rgb.shape[0] * rgb.shape[1]
    means, deviations = (column.ravel().tolist() for column in cv2.meanStdDev(rgb))
    squares = [(d * d + m * m) * count for m, d in zip(means, deviations, strict=True)]
    return ImageSums(count, [round(mean * count) for mean in means], list(map(round, squares)))
