"""The two kinds of picture: a decoded video frame, and a photo."""

import threading
from dataclasses import dataclass, field

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from streamvos.core.images import Picture, resize
from streamvos.core.types import Array, Size

_UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_SD_LINES = 576
_scalers = threading.local()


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
