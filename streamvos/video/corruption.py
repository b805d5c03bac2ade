"""Decodes packets, and flags the frames that the decoder had to make up in part because data was lost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import av

from streamvos.config.tuning.video import VIDEO

ERROR_CONCEALMENT = {"ec": "guess_mvs+deblock+favor_inter"}
"""Fills a hole from the frame before. By default one in a keyframe gets streaks, which optical flow cannot follow."""


@dataclass(frozen=True)
class FlaggedFrame:
    """A decoded frame, and whether lost data may have affected it."""

    frame: av.VideoFrame
    damaged: bool


@dataclass(frozen=True)
class DecoderOutput:
    """What came out of the decoder for one packet. Decoders run behind, so the frames may be earlier packets'."""

    frames: list[FlaggedFrame]
    packet_damaged: bool


class DamageTracker:
    """Decodes a stream's packets in order, and flags each frame from a loss up to the next intact keyframe.

    Frames are predicted from each other, so an error propagates. An encoder with intra refresh never sends a full
    keyframe, so the flag also runs out after `VIDEO.max_keyframe_wait_frames`.
    """

    def __init__(self, *, flag_whole_output: bool) -> None:
        """With `flag_whole_output`, a corrupt packet or frame counts against all the frames that come out with it."""
        self._flag_whole_output = flag_whole_output
        self._damaged_frames_left = 0
        self._previous_packet_corrupt = False
        self._corrupt_by_pts: dict[int | None, bool] = {}
        """True for a corrupt packet and False for an intact keyframe, until its frame comes out."""

    def note_loss(self) -> None:
        """Records that data went missing before the next frame."""
        self._damaged_frames_left = VIDEO.max_keyframe_wait_frames

    def decode(self, decoder: av.VideoStream | av.VideoCodecContext, packet: av.Packet[Any] | None) -> DecoderOutput:
        """Decodes the next packet, or flushes the decoder if given None. A packet that is refused is a loss."""
        if packet is not None:
            self._note_packet(packet)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            self.note_loss()
            return DecoderOutput([], packet_damaged=True)
        corrupt = (packet is not None and packet.is_corrupt) or any(frame.is_corrupt for frame in frames)
        if corrupt and self._flag_whole_output:
            self.note_loss()
        return DecoderOutput([self._flag(frame) for frame in frames], packet_damaged=corrupt)

    def decode_all(self, stream: av.VideoStream, packets: Iterable[av.Packet[Any]]) -> Iterator[DecoderOutput]:
        """Decodes a file's packets. If the file breaks off, that counts as a last, damaged packet."""
        try:
            for packet in packets:
                yield self.decode(stream, packet)
        except av.FFmpegError:
            self.note_loss()
            yield DecoderOutput(self.decode(stream, None).frames, packet_damaged=True)

    def _note_packet(self, packet: av.Packet[Any]) -> None:
        """Remembers a packet's state: not every decoder notices a short packet, and its frame comes out later."""
        # FFmpeg finds the end of a packet in the data of the next, and so flags it one too early.
        corrupt = packet.is_corrupt or self._previous_packet_corrupt
        self._previous_packet_corrupt = packet.is_corrupt
        if (corrupt or packet.is_keyframe) and packet.pts is not None:
            self._corrupt_by_pts[packet.pts] = corrupt

    def _flag(self, frame: av.VideoFrame) -> FlaggedFrame:
        packet_corrupt = self._corrupt_by_pts.pop(frame.pts, None)
        from_intact_keyframe = packet_corrupt is False
        if frame.is_corrupt or packet_corrupt:
            self.note_loss()
        elif frame.key_frame or from_intact_keyframe:
            self._damaged_frames_left = 0
        elif self._damaged_frames_left > 0:
            self._damaged_frames_left -= 1
        return FlaggedFrame(frame, damaged=self._damaged_frames_left > 0)
