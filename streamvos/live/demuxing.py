"""Takes the compressed frames out of whatever FFmpeg can open."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from streamvos.config.tuning.video import VIDEO
from streamvos.live.packets import Codec, Packet

QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
_IN_BAND_FILTERS = {"h264": "h264_mp4toannexb,dump_extra", "hevc": "hevc_mp4toannexb,dump_extra", "mpeg4": "dump_extra"}
"""MP4 and RTSP keep the parameter sets apart from the frames. The recording needs them in every keyframe."""


def _with_parameter_sets(container: InputContainer, stream: av.VideoStream, codec: Codec) -> Iterator[av.Packet[Any]]:
    """Yields the stream's packets, filtered so that each keyframe holds its own parameter sets."""
    filters = "null" if container.format.name == "mpegts" else _IN_BAND_FILTERS.get(codec.name, "null")
    bitstream_filter = BitStreamFilterContext(filters, stream)
    for packet in container.demux(stream):
        if packet.size:
            yield from bitstream_filter.filter(packet)


def demux(container: InputContainer, connection: int) -> Iterator[Packet]:
    """Yields the container's video packets. One with no timestamp follows one frame interval after the last."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        return
    codec = Codec.of(stream)
    frame_interval_s = 1 / float(stream.guessed_rate or VIDEO.fallback_frame_rate_hz)
    time_base = stream.time_base or 1
    pts_s = 0.0
    untimed: list[Packet] = []
    for demuxed in _with_parameter_sets(container, stream, codec):
        timestamp = demuxed.dts if demuxed.pts is None else demuxed.pts
        pts_s = pts_s + frame_interval_s if timestamp is None else float(timestamp * time_base)
        dts_s = None if demuxed.dts is None else float(demuxed.dts * time_base)
        packet = Packet(codec, bytes(demuxed), pts_s, dts_s, demuxed.is_keyframe, time.perf_counter(), connection)
        if timestamp is None and pts_s == frame_interval_s:
            untimed.append(packet)  # RTSP's first frame has no time, and comes just before the second
            continue
        for first in untimed:
            yield replace(first, pts_s=(dts_s or pts_s) - frame_interval_s)
        untimed = []
        yield replace(packet, lost=1, damaged=True) if demuxed.is_corrupt else packet
