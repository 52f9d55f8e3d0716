"""The three crops as a plain Pillow loop would make them. It shares no code with the package."""

from typing import Any

import numpy as np
from PIL import Image


def cropped(file: Any, crop: str, side: int) -> np.ndarray:
    image = Image.open(file).convert("RGB")
    if crop == "squash":
        return np.array(image.resize((side, side), Image.BOX))
    if crop == "center":
        square = Image.fromarray(_central(np.array(image), min(image.size)))
        return np.array(square.resize((side, side), Image.LANCZOS))
    while min(image.size) >= 2 * side:
        image = image.resize([length // 2 for length in image.size], Image.BOX)
    factor = side / min(image.size)
    image = image.resize([round(length * factor) for length in image.size], Image.BICUBIC)
    return _central(np.array(image), side)


def _central(pixels: np.ndarray, side: int) -> np.ndarray:
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]
