"""Which decoded frames the decoder had to make up in part, because data was lost."""

from typing import Any

import av

CONCEALMENT = {"ec": "guess_mvs+deblock+favor_inter"}
"""A hole is filled from the frame before. By default one in a keyframe gets streaks, which flow cannot follow."""
MAX_BEFORE_KEYFRAME = 300
"""Some encoders refresh the picture a strip at a time and never send a whole keyframe."""


class CorruptionTracker:
    """Frames build on each other, so damage lasts up to the next sound keyframe."""

    def __init__(self) -> None:
        self._frames_left, self._after_corrupt = 0, False
        self._broken_at: dict[int | None, bool] = {}
        """By timestamp: true of a packet that is short, and false of a whole one that a decoder can start at."""

    def start(self) -> None:
        self._frames_left = MAX_BEFORE_KEYFRAME

    def watch(self, packet: "av.Packet[Any]") -> None:
        """Not every decoder notices that a packet is short, and its frame comes out several packets later."""
        # FFmpeg finds the end of a packet in the data of the next, and so flags it one too early.
        broken, self._after_corrupt = packet.is_corrupt or self._after_corrupt, packet.is_corrupt
        if (broken or packet.is_keyframe) and packet.pts is not None:
            self._broken_at[packet.pts] = broken

    def reaches(self, frame: av.VideoFrame) -> bool:
        """Ask of each frame in turn."""
        broken = self._broken_at.pop(frame.pts, None)
        if frame.is_corrupt or broken:
            self.start()
        else:
            self._frames_left = 0 if frame.key_frame or broken is False else max(0, self._frames_left - 1)
        return self._frames_left > 0
