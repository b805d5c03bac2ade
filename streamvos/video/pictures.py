"""The two kinds of picture: a decoded video frame, and a photo."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageOps

from recon.pictures import Array, Picture, Size, resize, size_of
from streamvos.errors import InputError
from streamvos.limits import MOST_PICTURE_PIXELS, check_size

PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif"})
_UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_SD_LINES = 576
_scalers = threading.local()
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower


def natural_order(path: Path) -> list[int | str]:
    """2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path).lower())]


def pictures_in(folder: Path) -> list[Path]:
    paths = (p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))
    return sorted(paths, key=natural_order)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            check_size(path, image.size, MOST_PICTURE_PIXELS)
            yield image
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file. Check the path.") from error
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path}: is over the limit of {MOST_PICTURE_PIXELS // 10**6} megapixels. Scale it down."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error}). Save it again, as PNG or JPEG.") from error


@dataclass(frozen=True)
class Frame:
    index: int
    """Counts from 0 in the whole recording."""
    time_s: float
    """From the first frame of the recording. NaN for a folder of pictures."""
    picture: Picture
    damaged: bool = field(default=False, kw_only=True)
    """See `Damage`."""


@dataclass(frozen=True)
class DecodedPicture:
    """A video frame as a player shows it: upright, in the right colours, and without the comb of interlacing."""

    frame: av.VideoFrame

    @property
    def _quarter_turns(self) -> int:
        return round(self.frame.rotation / 90) % 4

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._quarter_turns % 2 else size

    @property
    def size(self) -> Size:
        return self._turned((self.frame.width, self.frame.height))

    def _converted(self, width: int, height: int) -> Array:
        frame = self.frame
        untagged_hd = frame.colorspace == _UNTAGGED and min(frame.width, frame.height) > _SD_LINES
        # Setting a scaler up costs more than using it, and one cannot be shared between threads.
        scaler = vars(_scalers).setdefault(f"{width}x{height}", VideoReformatter())
        return scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation="AREA" if width < frame.width else "BICUBIC",
            threads=1,
        ).to_ndarray()

    def rgb(self, size: Size | None = None) -> Array:
        width, height = self._turned(size or self.size)
        if self.frame.interlaced_frame:  # its two fields were filmed at different times, so one is left out
            pixels = resize(np.ascontiguousarray(self._converted(width, self.frame.height)[::2]), (width, height))
        else:
            pixels = self._converted(width, height)
        return np.ascontiguousarray(np.rot90(pixels, self._quarter_turns))


@dataclass(frozen=True)
class PhotoPicture:
    path: Path

    @cached_property
    def _pixels(self) -> Array:
        with open_image(self.path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(image if image.mode == "RGB" else image.convert("RGB"))

    @property
    def size(self) -> Size:
        return size_of(self._pixels)

    def rgb(self, size: Size | None = None) -> Array:
        return resize(self._pixels, size or self.size)
