"""The tuned values that decide which frames exist, their times, and which of them are flagged as damaged."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SeekTuning:
    """When counting a file's packets may stand in for decoding its frames."""

    opening_frames_compared: int = 3
    """Decoded frames that the first packets must match. More catches a damaged start more often, and takes longer."""
    steady_step_frames: tuple[float, float] = (0.5, 1.5)
    """Steps between timestamps that count as one frame. Wider seeks in uneven video, but may miss a lost frame."""
    time_tolerance_s: float = 1e-3
    """Two times this close are one frame's. More forgives rounding, but may take a neighbour for the frame."""


@dataclass(frozen=True)
class DiveClockTuning:
    """How a live sender's timestamps are put on the dive's clock."""

    max_reorder_s: float = 1.0
    """A longer step back is a restart of the sender. More allows deeper reordering, but misses short restarts."""
    max_lead_s: float = 2.0
    """A step this far beyond the wall clock's is a restart. More allows burstier links, but keeps false gaps."""
    min_gap_s: float = 0.04
    """The least time left across a restart of the sender. More keeps the frames apart, but stretches the clock."""
    resume_gap_s: float = 0.5
    """The least time left after the parts already on disk. More keeps the parts apart, but stretches the clock."""
    min_transect_s: float = 1.0
    """A shorter mark is a slip of the hand, and is no transect. More catches slower slips, but may drop a real one."""


@dataclass(frozen=True)
class RtpTuning:
    """When RTP packets stop belonging to the same stream or frame (RFC 3550, appendix A.1)."""

    reorder_wait_s: float = 0.1
    """How long a missing packet is waited for. More mends worse reordering, but delays the view after each loss."""
    max_lateness_s: float = 1.0
    """After this much silence, an old sequence number is a restart. More allows later packets, but hides restarts."""
    max_held_packets: int = 2000
    """With more behind it, a missing packet is given up at once. More suits faster streams, and holds more memory."""
    max_misorder_packets: int = 100
    """A sequence number this far back is a new stream. More allows later packets, but drops some after a restart."""
    max_dropout_packets: int = 3000
    """A sequence number this far ahead is a new stream. More rides out longer losses, but takes restarts for loss."""
    max_packets_per_frame: int = 8000
    """A frame with more is cut off. More allows larger frames, and holds more memory for one that never ends."""


@dataclass(frozen=True)
class VideoTuning:
    """Reading recordings and live streams."""

    fallback_frame_rate_hz: float = 25.0
    """For a source that states none. It spaces frames that have no timestamps, and the joins between parts."""
    max_keyframe_wait_frames: int = 300
    """How long damage lasts, or a new stream is held back, with no keyframe. More is safer, but costs more frames."""
    seek: SeekTuning = SeekTuning()
    dive_clock: DiveClockTuning = DiveClockTuning()
    rtp: RtpTuning = RtpTuning()


VIDEO = VideoTuning()
