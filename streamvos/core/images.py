"""Pictures and label images: their sizes, resizing, counting and encoding."""

import io
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from streamvos.core.types import Array, Size

_HISTOGRAM_BAND_PIXELS = 2**23
"""calcHist counts in float32, which is exact only up to 2**24."""


class Picture(Protocol):
    """A frame or photo that gives its pixels on demand, since most frames are only ever needed small."""

    @property
    def size(self) -> Size:
        """The full size, upright."""
        ...

    def rgb(self, size: Size | None = None) -> Array:
        """Gives the upright pixels as uint8 (height, width, 3), at `size` or else at full size."""
        ...


@dataclass(frozen=True)
class ArrayPicture:
    """A `Picture` of RGB pixels that are already in memory."""

    pixels: Array

    @property
    def size(self) -> Size:
        """The full size."""
        return size_of(self.pixels)

    def rgb(self, size: Size | None = None) -> Array:
        """Gives the pixels at `size`, or else at full size."""
        return resize(self.pixels, size or self.size)


def size_of(image: Array) -> Size:
    """Gives the width and height of an array of shape (height, width, ...)."""
    return image.shape[1], image.shape[0]


def size_with_area(size: Size, pixels: int, multiple: int = 1) -> Size:
    """Scales a size to about `pixels` pixels, so that cost does not depend on the aspect. Sides round to `multiple`."""
    scale = (pixels / (size[0] * size[1])) ** 0.5
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in size)
    return width, height


def size_within(size: Size, pixels: int) -> Size:
    """Shrinks a size to about `pixels` pixels, with even sides. A size that is small enough stays as it is."""
    width, height = size
    return size if width * height <= pixels else size_with_area(size, pixels, multiple=2)


def same_aspect(first: tuple[float, float], second: Size, tolerance: float = 0.015) -> bool:
    """Tells whether two sizes have the same aspect ratio, to within a relative `tolerance`."""
    ratio_of_aspects = first[0] * second[1] / (first[1] * second[0])
    return abs(ratio_of_aspects - 1) <= tolerance


def resize(image: Array, size: Size) -> Array:
    """Resizes by area averaging to shrink, and bilinearly to enlarge. An image of that size is not copied."""
    if size_of(image) == size:
        return image
    shrinking = size[0] < image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def resize_labels(labels: Array, size: Size) -> Array:
    """Resizes uint8 or bool labels by nearest neighbour. Labels of that size are not copied."""
    if size_of(labels) == size:
        return labels
    resized = cv2.resize(np.ascontiguousarray(labels).view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return resized.view(labels.dtype)


def to_grey(rgb: Array) -> Array:
    """Converts RGB to luma."""
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def label_histogram(labels: Array, values: int) -> Array:
    """Counts the pixels of each label from 0 to `values` - 1. With two values, all that is not 0 counts as 1."""
    if values == 2:
        foreground_px = np.count_nonzero(labels)
        return np.array([labels.size - foreground_px, foreground_px])
    bands = np.array_split(labels, 1 + labels.size // _HISTOGRAM_BAND_PIXELS)
    histograms = [cv2.calcHist([band], [0], None, [values], [0, values]).ravel() for band in bands]
    return np.sum(histograms, axis=0, dtype=int)


def encode_jpeg(rgb: Array, quality: int = 85) -> bytes:
    """Encodes uint8 RGB as a JPEG file's bytes."""
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
