"""A compressed frame on its way from the source to the recording and the decoder, and the clock that it is put on."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import av

from streamvos.video.corruption import CONCEALMENT

TICK_S = Fraction(1, 90000)
CLOCK_START_S = 10.0
"""The first frame's timestamp in a recording. Frames are decoded before they are shown, so it cannot be 0."""
TRANSPORT_CODECS = ("h264", "hevc", "mpeg2video")
"""Those that MPEG-TS holds."""
_MAX_REORDER_S = 1.0
_MAX_LEAD_S = 2.0


@dataclass(frozen=True)
class Codec:
    name: str
    size: tuple[int, int] = (0, 0)
    pixel_format: str | None = None
    """These are given only where the packets do not say them, so that a change of size is no change of codec."""

    @classmethod
    def of(cls, stream: av.VideoStream) -> Self:
        name = stream.codec_context.codec.canonical_name
        return cls(name) if name in TRANSPORT_CODECS else cls(name, (stream.width, stream.height), stream.pix_fmt)

    def decoder(self) -> av.VideoCodecContext:
        context = av.CodecContext.create({"av1": "libdav1d"}.get(self.name, self.name), "r")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height = self.size
        if self.pixel_format:
            context.pix_fmt = self.pixel_format
        context.thread_type = "SLICE"  # a thread for each frame would hold frames back
        context.options = dict(CONCEALMENT)
        if self.name == "h264":
            context.thread_count = 1  # with more, it neither fills holes nor reports them
        return context


@dataclass(frozen=True)
class Packet:
    codec: Codec
    data: bytes
    pts_s: float
    dts_s: float | None
    keyframe: bool
    arrived: float
    """By `time.perf_counter`, which all processes share."""
    connection: int
    """Changes when the sender does, and with it the meaning of the timestamps."""
    lost: int = 0
    """Network packets that went missing since the frame before."""

    def for_av(self) -> "av.Packet[Any]":
        packet: av.Packet[Any] = av.Packet(len(self.data))  # its own buffer has the padding that decoders read into
        packet.update(self.data)
        packet.pts, packet.dts = round(self.pts_s / TICK_S), round((self.dts_s or self.pts_s) / TICK_S)
        packet.time_base, packet.is_keyframe = TICK_S, self.keyframe
        return packet


class Timeline:
    """One rising clock for the whole dive. The sender's timestamps set the pace, and the wall clock spans its gaps."""

    def __init__(self, first_s: float) -> None:
        self._highest_s, self._dts_s, self._offset_s = first_s, 0.0, 0.0
        self._last: Packet | None = None

    def breaks_at(self, packet: Packet) -> bool:
        if self._last is None or packet.connection != self._last.connection:
            return True
        step_s = packet.pts_s + self._offset_s - self._highest_s
        behind = step_s < -_MAX_REORDER_S or packet.pts_s + self._offset_s <= self._dts_s
        return behind or step_s > packet.arrived - self._last.arrived + _MAX_LEAD_S

    def place(self, packet: Packet) -> Packet:
        if self.breaks_at(packet):
            gap_s = max(packet.arrived - self._last.arrived, 0.04) if self._last else 0
            self._offset_s = self._highest_s + gap_s - packet.pts_s
        self._last, pts_s = packet, packet.pts_s + self._offset_s
        self._highest_s = max(self._highest_s, pts_s)
        # RTP says only when a frame is shown. Any rising time before that will do for when it is decoded.
        dts_s = self._highest_s - _MAX_REORDER_S if packet.dts_s is None else packet.dts_s + self._offset_s
        self._dts_s = max(min(dts_s, pts_s), self._dts_s + 2 * float(TICK_S))
        return replace(packet, pts_s=max(pts_s, self._dts_s), dts_s=self._dts_s)
