"""Timestamped frames, and the two kinds of picture behind them."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from PIL import Image, ImageOps

from recon.pictures import Array, Picture, Size, resize, size_of
from streamvos.errors import InputError

_UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_SD_LINES = 576
_scalers = threading.local()


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    """From the first frame of the recording. NaN for a folder of pictures."""
    picture: Picture


@dataclass(frozen=True)
class DecodedPicture:
    """A video frame as a player shows it: upright, and in the right colours."""

    frame: av.VideoFrame

    @property
    def _quarter_turns(self) -> int:
        return round(self.frame.rotation / 90) % 4

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._quarter_turns % 2 else size

    @property
    def size(self) -> Size:
        return self._turned((self.frame.width, self.frame.height))

    def rgb(self, size: Size | None = None) -> Array:
        frame = self.frame
        width, height = self._turned(size or self.size)
        untagged_hd = frame.colorspace == _UNTAGGED and min(frame.width, frame.height) > _SD_LINES
        # Setting a scaler up costs more than using it, and one cannot be shared between threads.
        scaler = vars(_scalers).setdefault(f"{width}x{height}", VideoReformatter())
        converted = scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation="AREA" if width < frame.width else "BICUBIC",
            threads=1,
        )
        return np.ascontiguousarray(np.rot90(converted.to_ndarray(), self._quarter_turns))


@dataclass(frozen=True)
class PhotoPicture:
    path: Path

    @cached_property
    def _pixels(self) -> Array:
        try:
            with Image.open(self.path) as image:
                return np.array(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{self.path}: cannot be read as a picture ({error}). Replace or remove it.") from error

    @property
    def size(self) -> Size:
        return size_of(self._pixels)

    def rgb(self, size: Size | None = None) -> Array:
        return resize(self._pixels, size or self.size)
