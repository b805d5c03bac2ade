"""Decodes the video files that are the parts of one recording onto one timeline, and seeks over unwanted frames."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.video.corruption import DamageTracker
from streamvos.video.decoding import VideoHeader, open_video
from streamvos.video.dive_parts import CLOCK_START_S
from streamvos.video.frames import DecodedPicture, Frame
from streamvos.video.seeking import PacketId, SeekIndex, SeekPoint, demux_from
from streamvos.video.timeline import FrameClock
from streamvos.video.trimming import FrameSelector, Target

_MIN_SEEK_FRAMES = 12
"""Opening a file again costs about as much as decoding these."""


class _SeekFailedError(Exception):
    """Decoding from a keyframe did not give its frame, as with an encoder that uses intra refresh."""


def _noting_keyframes(
    packets: Iterable[av.Packet[Any]], keyframes_by_pts: dict[int | None, PacketId]
) -> Iterator[av.Packet[Any]]:
    """Passes the packets on, and adds the keyframes among them to `keyframes_by_pts`."""
    for packet in packets:
        packet_id = PacketId.of(packet)
        if packet_id.keyframe_offset is not None:
            keyframes_by_pts[packet.pts] = packet_id
        yield packet


class VideoFileReader:
    """Gives the frames of one or more video files. A frame has the same number and time however it is reached."""

    def __init__(self, paths: Sequence[Path], one_clock: bool) -> None:
        """Reads every part's header. See `FrameClock.one_clock`."""
        self._paths = paths
        self.headers = [VideoHeader.read(path) for path in paths]
        frame_rate = self.headers[0].frame_rate or VIDEO.fallback_frame_rate_hz
        self._initial_clock = FrameClock(1 / frame_rate, one_clock, offset_s=-CLOCK_START_S if one_clock else None)
        self._seek_index = SeekIndex(paths, self._initial_clock, {})
        self._can_seek = True

    def expect_times(self, times_s_by_index: Mapping[int, float]) -> None:
        """Starts a new seek index, which must agree with these frames' numbers and times."""
        self._seek_index = SeekIndex(self._paths, self._initial_clock, times_s_by_index)

    def last_seekable_index(self) -> int:
        """Returns the number of the last frame that decoding is known to be able to start at."""
        point = self._seek_index.last_before(math.inf, math.inf)
        return point.clock.index if point else 0

    def read(
        self, select: FrameSelector, hardware: str | None, on_damaged_packet: Callable[[float], None]
    ) -> Generator[Frame]:
        """Yields the selected frames, in order. `on_damaged_packet` is given the time of the frame before each."""
        index = -1
        time_s = 0.0
        start: SeekPoint | None = None
        while True:  # once for each seek
            try:
                with closing(self._decode(start, hardware)) as frames:
                    for frame in frames:
                        if frame is None:
                            on_damaged_packet(time_s)
                            continue
                        if frame.index <= index:  # it was passed before a seek failed
                            continue
                        index = frame.index
                        time_s = frame.time_s
                        target = select(index, time_s)
                        if target is None:
                            return
                        if target.is_reached_by(index, time_s):
                            yield frame
                            continue
                        start = self._seek_point_towards(target, frame)
                        if start is not None:
                            break
                    else:
                        return
            except _SeekFailedError:
                self._can_seek = False
                start = None

    def _seek_point_towards(self, target: Target, current: Frame) -> SeekPoint | None:
        """Returns the last seek point before the target, if seeking there is quicker than decoding on."""
        frames_by_time = (target.time_s - current.time_s) / self._initial_clock.frame_interval_s
        if not self._can_seek or max(target.index - current.index, frames_by_time) < _MIN_SEEK_FRAMES:
            return None
        point = self._seek_index.last_before(target.index, target.time_s)
        return point if point and point.clock.index >= current.index + _MIN_SEEK_FRAMES else None

    def _decode(self, start: SeekPoint | None, hardware: str | None) -> Generator[Frame | None]:
        """Yields every frame from a seek point on, or from the beginning. None stands for a damaged packet."""
        clock = self._initial_clock
        damage = DamageTracker(flag_whole_output=True)
        keyframes_by_pts: dict[int | None, PacketId] = {}
        awaited = start  # until its own frame has come out of the decoder
        for part in range(start.clock.part if start else 0, len(self._paths)):
            container, stream = open_video(self._paths[part], hardware)
            with container:
                packets = demux_from(container, stream, awaited.keyframe) if awaited else container.demux(stream)
                for output in damage.decode_all(stream, _noting_keyframes(packets, keyframes_by_pts)):
                    if output.packet_damaged and awaited is None:
                        yield None
                    for flagged in output.frames:
                        frame = flagged.frame
                        if awaited is None:
                            clock = clock.advance(part, frame.time)
                        elif (frame.pts or 0) < awaited.keyframe.pts:
                            continue  # a leading frame of an open GOP, predicted from frames that were not read
                        elif frame.pts == awaited.keyframe.pts:
                            clock = awaited.clock
                            awaited = None
                        else:
                            raise _SeekFailedError
                        if frame.pts is not None and frame.pts in keyframes_by_pts:
                            self._seek_index.add_decoded(SeekPoint(keyframes_by_pts.pop(frame.pts), clock))
                        yield Frame(clock.index, clock.time_s, DecodedPicture(frame), damaged=flagged.damaged)
            if awaited is not None:
                raise _SeekFailedError
