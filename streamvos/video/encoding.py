"""Writes frames as an H.264 video that any player opens."""

from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamvos.core.types import Array, Size

_TIME_BASE_S = Fraction(1, 90000)


def write_video(
    path: Path, timed_rgb: Iterable[tuple[float, Array]], size: Size, frame_rate: float, fast: bool = False
) -> None:
    """Encodes pairs of a time in seconds and an RGB image as H.264, in BT.709 and 4:2:0.

    `fast` takes half the time, and is for video that will be watched but not measured.
    """
    quality = {"crf": "23", "preset": "superfast"} if fast else {"crf": "20", "preset": "veryfast"}
    with av.open(str(path.resolve()), "w") as container:
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options=quality)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = (side + side % 2 for side in size)  # 4:2:0 needs even sides
        stream.cctx.pix_fmt = "yuv420p"
        stream.codec_context.time_base = _TIME_BASE_S
        stream.codec_context.colorspace = Colorspace.ITU709
        to_yuv = partial(VideoReformatter().reformat, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
        for time_s, rgb in timed_rgb:
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), "rgb24")
            frame = to_yuv(frame, stream.cctx.width, stream.cctx.height, "yuv420p")
            frame.pts = round(time_s / _TIME_BASE_S)
            frame.time_base = _TIME_BASE_S
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
