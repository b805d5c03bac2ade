"""A compressed frame on its way from the source to the recording and the decoder, and the clock that it is put on."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.video.corruption import ERROR_CONCEALMENT

TIME_BASE_S = Fraction(1, 90000)
"""The unit of timestamps in RTP video and in MPEG-TS."""
MPEG_TS_CODECS = ("h264", "hevc", "mpeg2video")
_TUNING = VIDEO.dive_clock
_MIN_DTS_STEP_S = 2 * float(TIME_BASE_S)
"""A muxer needs decoding times that still rise once they are rounded."""


@dataclass(frozen=True)
class Codec:
    """What a decoder or a muxer must be told about a stream.

    The size and pixel format are given only where the packets do not say them, so that a change of size is no change
    of codec.
    """

    name: str
    size: tuple[int, int] = (0, 0)
    pixel_format: str | None = None

    @classmethod
    def of(cls, stream: av.VideoStream) -> Self:
        """Describes an open stream."""
        name = stream.codec_context.codec.canonical_name
        codec = stream.cctx
        return cls(name) if name in MPEG_TS_CODECS else cls(name, (codec.width, codec.height), codec.pix_fmt)

    def create_decoder(self) -> av.VideoCodecContext:
        """Makes a low-latency decoder with error concealment."""
        decoder = av.CodecContext.create("libdav1d" if self.name == "av1" else self.name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.width, decoder.height = self.size
        if self.pixel_format:
            decoder.pix_fmt = self.pixel_format
        decoder.thread_type = "SLICE"  # a thread for each frame would hold frames back
        decoder.options = dict(ERROR_CONCEALMENT)
        if self.name == "h264":
            decoder.thread_count = 1  # with more, it neither conceals errors nor reports them
        return decoder


@dataclass(frozen=True)
class Packet:
    """One compressed frame. Unlike PyAV's packets, it can be sent to another process."""

    codec: Codec
    data: bytes
    pts_s: float
    dts_s: float | None
    keyframe: bool
    arrived_s: float
    """By `time.perf_counter`, which all processes share."""
    connection: int
    """Changes when the sender does, and with it the meaning of the timestamps."""
    lost: int = 0
    """Network packets that went missing since the frame before."""
    damaged: bool = False
    """Some of its own data is missing, or of a frame that it may be predicted from."""

    def to_av(self) -> av.Packet[Any]:
        """Copies it into a PyAV packet, for a decoder or a muxer."""
        packet: av.Packet[Any] = av.Packet(len(self.data))  # its own buffer has the padding that decoders read into
        packet.update(self.data)
        packet.pts = round(self.pts_s / TIME_BASE_S)
        packet.dts = round((self.dts_s or self.pts_s) / TIME_BASE_S)
        packet.time_base = TIME_BASE_S
        packet.is_keyframe = self.keyframe
        return packet

    def decodes_alone(self) -> bool:
        """Tells whether a decoder that starts at this packet gets a picture from it."""
        try:
            decoder = self.codec.create_decoder()
            decoder.options |= {"flags": "+output_corrupt", "flags2": "+showall"}  # as intra refresh begins
            return bool(decoder.decode(self.to_av()) or decoder.decode(None))
        except av.FFmpegError, ValueError:
            return False


class DiveClock:
    """One rising clock for the whole dive. The sender's timestamps set the pace, and the wall clock spans its gaps."""

    def __init__(self, first_pts_s: float) -> None:
        self._max_pts_s = first_pts_s
        self._last_dts_s = 0.0
        self._offset_s = 0.0
        """Added to the sender's timestamps to give the dive's."""
        self._previous: Packet | None = None

    def is_discontinuity(self, packet: Packet) -> bool:
        """Tells whether the packet is from a new sender, or its timestamp does not follow on from the last."""
        if self._previous is None or packet.connection != self._previous.connection:
            return True
        pts_s = packet.pts_s + self._offset_s
        step_s = pts_s - self._max_pts_s
        jumped_back = step_s < -_TUNING.max_reorder_s or pts_s <= self._last_dts_s
        jumped_ahead = step_s > packet.arrived_s - self._previous.arrived_s + _TUNING.max_lead_s
        return jumped_back or jumped_ahead

    def restamp(self, packet: Packet) -> Packet:
        """Returns the next packet with its timestamps on the dive's clock."""
        if self.is_discontinuity(packet):
            gap_s = max(packet.arrived_s - self._previous.arrived_s, _TUNING.min_gap_s) if self._previous else 0
            self._offset_s = self._max_pts_s + gap_s - packet.pts_s
        self._previous = packet
        pts_s = packet.pts_s + self._offset_s
        self._max_pts_s = max(self._max_pts_s, pts_s)
        # RTP says only when a frame is shown. Any rising time before that will do for when it is decoded.
        dts_s = self._max_pts_s - _TUNING.max_reorder_s if packet.dts_s is None else packet.dts_s + self._offset_s
        self._last_dts_s = max(min(dts_s, pts_s), self._last_dts_s + _MIN_DTS_STEP_S)
        return replace(packet, pts_s=max(pts_s, self._last_dts_s), dts_s=self._last_dts_s)
