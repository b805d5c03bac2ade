"""Lists and opens photos."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from streamvos.core.errors import InputError
from streamvos.core.images import resize, size_of
from streamvos.core.limits import MAX_PICTURE_PIXELS, check_pixel_count
from streamvos.core.types import Array, Size

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif"})
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower


def natural_sort_key(path: Path) -> list[int | str]:
    """Returns a key that sorts the numbers in a path by value, so that 2 comes before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path).lower())]


def list_images(folder: Path) -> list[Path]:
    """Lists a folder's image files in natural order, without hidden ones."""
    paths = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith("."))
    return sorted(paths, key=natural_sort_key)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Opens an image within the size limit. A failure to read it, here or in the block, becomes an InputError."""
    try:
        with Image.open(path) as image:
            check_pixel_count(path, image.size, MAX_PICTURE_PIXELS)
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file. Check the path.") from error
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path}: is over the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels. Scale it down."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error}). Save it again, as PNG or JPEG.") from error


def upright_size(path: Path) -> Size:
    """Reads a photo's size from its header, as its EXIF orientation turns it."""
    with open_image(path) as image:
        width, height = image.size
        sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
    return (height, width) if sideways else (width, height)


def time_taken(path: Path) -> datetime | None:
    """Reads when a photo was taken, on its camera's clock. None if its EXIF does not say."""
    with open_image(path) as image:
        text = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(text), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None


@dataclass(frozen=True)
class PhotoPicture:
    """A photo, loaded on first use and turned upright by its EXIF orientation."""

    path: Path

    @cached_property
    def _pixels(self) -> Array:
        with open_image(self.path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))

    @property
    def size(self) -> Size:
        """The upright size."""
        return size_of(self._pixels)

    def rgb(self, size: Size | None = None) -> Array:
        """Returns upright uint8 (height, width, 3), at `size` or else the photo's own."""
        return resize(self._pixels, size or self.size)
