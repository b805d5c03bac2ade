"""Points on a photo as it is stored, which CoralNet and CPCe show, and on that photo turned upright."""

from pathlib import Path

import numpy as np
from PIL import ExifTags

from streamvos.core.types import Array, Size
from streamvos.formats.annotations.point_counts import PointAnnotations
from streamvos.video.photos import open_image

_TURNS_BY_ORIENTATION = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}
"""Each EXIF orientation as a matrix that takes stored x and y, from the photo's centre, to upright ones."""


def _size_and_turn(photo: Path) -> tuple[Size, Array]:
    with open_image(photo) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return image.size, np.array(_TURNS_BY_ORIENTATION.get(orientation, _TURNS_BY_ORIENTATION[1]))


def upright_shares(points: PointAnnotations, photo: Path, source: Path) -> Array:
    """Gives (n, 2) x and y as shares of the upright photo's width and height."""
    size, turn = _size_and_turn(photo)
    return (points.shares(size, source) - 0.5) @ turn.T + 0.5


def stored_pixels(photo: Path, shares: Array) -> tuple[Size, Array]:
    """Gives a photo's stored size, and the (n, 2) pixels there of these shares of its upright width and height."""
    size, turn = _size_and_turn(photo)
    return size, to_pixels((shares - 0.5) @ turn + 0.5, size)


def to_pixels(shares: Array, size: Size) -> Array:
    """Turns (n, 2) shares of a picture's width and height into its pixels."""
    return (shares * size).astype(int).clip(0, np.subtract(size, 1))
