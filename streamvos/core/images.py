"""What every stage needs of a frame: its pixels, at the size that the stage works at."""

import io
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from streamvos.core.types import Array, Size


class Picture(Protocol):
    """Pixels on demand, since most frames are only ever looked at small."""

    @property
    def size(self) -> Size: ...

    def rgb(self, size: Size | None = None) -> Array:
        """Upright uint8 (height, width, 3)."""
        ...


@dataclass(frozen=True)
class ArrayPicture:
    pixels: Array

    @property
    def size(self) -> Size:
        return size_of(self.pixels)

    def rgb(self, size: Size | None = None) -> Array:
        return resize(self.pixels, size or self.size)


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def size_with_area(size: Size, pixels: int, multiple: int = 1) -> Size:
    """The size of the same shape that has about `pixels` pixels, so that cost does not depend on the aspect."""
    scale = (pixels / (size[0] * size[1])) ** 0.5
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in size)
    return width, height


def size_within(size: Size, pixels: int) -> Size:
    return size if size[0] * size[1] <= pixels else size_with_area(size, pixels, 2)


def same_aspect(first: tuple[float, float], second: Size, tolerance: float = 0.015) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= tolerance


def resize(image: Array, size: Size) -> Array:
    if size_of(image) == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR)


def resize_labels(labels: Array, size: Size) -> Array:
    if size_of(labels) == size:
        return labels
    resized = cv2.resize(np.ascontiguousarray(labels).view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return resized.view(labels.dtype)


def to_grey(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def label_histogram(labels: Array, values: int) -> Array:
    """How many pixels hold each of 0, 1 and so on."""
    if values == 2:
        return np.array([labels.size - (marked := np.count_nonzero(labels)), marked])
    bands = np.array_split(labels, 1 + labels.size // 2**23)  # calcHist counts in float32, exact up to 2**24
    return np.sum([cv2.calcHist([band], [0], None, [values], [0, values]).ravel() for band in bands], 0, int)


def encode_jpeg(rgb: Array, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
