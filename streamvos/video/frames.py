"""A recording's frame, and the conversion of a decoded one to RGB."""

import threading
from dataclasses import dataclass, field

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from streamvos.core.images import Picture, resize
from streamvos.core.types import Array, Size
from streamvos.video.tone_mapping import HDR_TRANSFERS, tone_map

_UNSPECIFIED_COLORSPACE = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_MAX_SD_LINES = 576
"""Where a file does not say, players take larger frames to be BT.709."""
_scalers = threading.local()


@dataclass(frozen=True)
class Frame:
    """One picture of a recording, with its number and its time."""

    index: int
    """Counts from 0 in the whole recording."""
    time_s: float
    """From the first frame of the recording. NaN for a folder of photos."""
    picture: Picture
    damaged: bool = field(default=False, kw_only=True)
    """Lost data may have affected the picture. See `DamageTracker`."""


class DecodedPicture:
    """A video frame as a player shows it: upright, in the right colours, and without the comb of interlacing."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self.frame = frame
        self._transfer = frame.color_trc  # PyAV blanks it while any thread converts the frame

    @property
    def _quarter_turns(self) -> int:
        return round(self.frame.rotation / 90) % 4

    def _rotate_size(self, size: Size) -> Size:
        return (size[1], size[0]) if self._quarter_turns % 2 else size

    @property
    def size(self) -> Size:
        """The upright size."""
        return self._rotate_size((self.frame.width, self.frame.height))

    def _scale_to_rgb(self, width: int, height: int) -> Array:
        frame = self.frame
        untagged_hd = frame.colorspace == _UNSPECIFIED_COLORSPACE and min(frame.width, frame.height) > _MAX_SD_LINES
        # Setting a scaler up costs more than using it, and one cannot be shared between threads.
        scaler = vars(_scalers).setdefault(f"{width}x{height}", VideoReformatter())
        is_hdr = self._transfer in HDR_TRANSFERS
        pixels = scaler.reformat(
            frame,
            width,
            height,
            "rgb48le" if is_hdr else "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation="AREA" if width < frame.width else "BICUBIC",
            threads=1,
        ).to_ndarray()
        return tone_map(pixels, self._transfer) if is_hdr else pixels

    def rgb(self, size: Size | None = None) -> Array:
        """Converts to upright uint8 (height, width, 3), at `size` or else the frame's own."""
        width, height = self._rotate_size(size or self.size)
        if self.frame.interlaced_frame:  # its two fields were filmed at different times, so one is left out
            top_field = self._scale_to_rgb(width, self.frame.height)[::2]
            pixels = resize(np.ascontiguousarray(top_field), (width, height))
        else:
            pixels = self._scale_to_rgb(width, height)
        return np.ascontiguousarray(np.rot90(pixels, self._quarter_turns))
