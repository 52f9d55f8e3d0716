"""A JPEG of each kind that the GPU must decode. This imports neither TensorFlow nor TFDS."""

import io

import numpy as np
from PIL import Image


def add_up(decoder, jpegs):
    return decoder.add_up([np.frombuffer(jpeg, np.uint8) for jpeg in jpegs], lambda images: None)


def picture(width, height, mode="RGB", **options):
    ramp = np.add.outer(np.linspace(20, 120, height), np.linspace(0, 100, width)).astype(np.uint8)
    image, out = Image.fromarray(np.dstack([ramp, ramp // 4, 255 - ramp])), io.BytesIO()
    image.convert(mode).save(out, "JPEG", **options)
    return out.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(150, 80, exif=exif)


KINDS = {
    "odd sides": picture(137, 121),
    "progressive": picture(164, 148, progressive=True),
    "4:4:4": picture(133, 165, subsampling=0),
    "4:2:2": picture(133, 165, subsampling=1),
    "RGB, not YCbCr": picture(128, 96, keep_rgb=True),
    "restart markers": picture(128, 96, restart_marker_rows=1),
    "grey": picture(301, 70, "L"),
    "turned by EXIF": turned(),
    "one pixel": picture(1, 1),
    "one row": picture(300, 1),
    "one column": picture(1, 300),
    "several slots": picture(900, 700),
}
