"""An index of where decoding can start in a recording, so that a late frame does not cost all those before it.

Frames are numbered by counting those that decode. Counting packets is far quicker, and gives the same
numbers as long as each packet is one frame. It is trusted only up to the first sign that this is not so.
"""

import heapq
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer

from streamvos.config.tuning.video import VIDEO
from streamvos.core.errors import InputError
from streamvos.video.corruption import DamageTracker
from streamvos.video.decoding import open_video
from streamvos.video.timeline import FrameClock

_TUNING = VIDEO.seek
_COUNTABLE_CODECS = ("h264", "hevc")
"""Their decoders refuse a broken packet even when told to skip its picture."""
_REORDER_BUFFER_PACKETS = 32
"""Twice the most frames that these codecs may reorder."""
_SEEK_MARGINS_S = (0, 2, 12)
"""Some containers land after the time that is asked for, so the search starts ever earlier."""


@dataclass(frozen=True)
class PacketId:
    """Identifies a packet in its file."""

    pts: int
    keyframe_offset: int | None
    """Its position in bytes, if it is a keyframe. A timestamp can occur twice, and this cannot."""

    @classmethod
    def of(cls, packet: av.Packet[Any]) -> Self:
        """Takes the identity of a demuxed packet."""
        return cls(packet.pts or 0, packet.pos if packet.is_keyframe else None)


@dataclass(frozen=True)
class SeekPoint:
    """A keyframe that decoding can start at, with the timeline's state at its frame."""

    keyframe: PacketId
    clock: FrameClock


class _UncountableError(Exception):
    """From here on, a packet may not be exactly one frame."""


def _first_decoded_pts(path: Path, count: int) -> list[int | None]:
    """Decodes the file's first frames, and returns their timestamps."""
    timestamps: list[int | None] = []
    container, stream = open_video(path)
    with container:
        for output in DamageTracker(flag_whole_output=True).decode_all(stream, container.demux(stream)):
            if output.packet_damaged:
                raise _UncountableError
            timestamps += [flagged.frame.pts for flagged in output.frames]
            if len(timestamps) >= count:
                break
    return timestamps[:count]


def _parse_in_display_order(container: InputContainer, stream: av.VideoStream) -> Iterator[PacketId]:
    """Yields the packets in order of their timestamps. The decoder checks each, but skips its picture."""
    stream.codec_context.skip_frame = "ALL"
    stream.codec_context.thread_count = 1
    heap: list[tuple[int, int, PacketId]] = []
    packets = (packet for packet in container.demux(stream) if packet.size)
    for decode_order, packet in enumerate(packets):
        stream.decode(packet)
        if packet.is_corrupt or packet.pts is None:
            raise _UncountableError
        if not packet.is_discard:
            heapq.heappush(heap, (packet.pts, decode_order, PacketId.of(packet)))
        if len(heap) > _REORDER_BUFFER_PACKETS:
            _, _, earliest = heapq.heappop(heap)
            yield earliest
    yield from (packet_id for _, _, packet_id in sorted(heap))


def _countable_packets(path: Path) -> Iterator[tuple[float, PacketId]]:
    """Yields each packet with its timestamp in seconds, as long as each is one frame.

    A missing frame can take others with it, so the timestamps must be steady, and start as the decoder's do.
    """
    decoded_pts = _first_decoded_pts(path, _TUNING.opening_frames_compared)
    min_step, max_step = _TUNING.steady_step_frames
    container, stream = open_video(path)
    with container:
        time_base = stream.time_base
        frame_rate = stream.guessed_rate
        if stream.codec_context.name not in _COUNTABLE_CODECS or not time_base or not frame_rate:
            raise _UncountableError
        packets = _parse_in_display_order(container, stream)
        opening = list(islice(packets, _TUNING.opening_frames_compared))
        if [packet.pts for packet in opening] != decoded_pts:
            raise _UncountableError
        previous = None
        for packet in chain(opening, packets):
            if previous and not min_step < (packet.pts - previous.pts) * time_base * frame_rate < max_step:
                raise _UncountableError
            previous = packet
            yield float(packet.pts * time_base), packet


def _scan_keyframes(paths: Sequence[Path], clock: FrameClock) -> Iterator[SeekPoint]:
    """Yields the recording's seek points by counting packets, for as far as that can be trusted."""
    try:
        for part, path in enumerate(paths):
            for pts_s, packet in _countable_packets(path):
                clock = clock.advance(part, pts_s)
                if packet.keyframe_offset is not None:
                    yield SeekPoint(packet, clock)
    except _UncountableError, av.FFmpegError:
        return


class SeekIndex:
    """A recording's seek points, scanned only as far as they are asked for. Threads may share it.

    Beyond the stretch where packets can be counted, they are added as decoding passes them.
    """

    def __init__(self, paths: Sequence[Path], clock: FrameClock, known_times_s: Mapping[int, float]) -> None:
        """`known_times_s` are by frame number, from an earlier run. A scan that contradicts them is thrown away."""
        self._paths = paths
        self._known_times_s = known_times_s
        self._points: list[SeekPoint] = []
        self._scan: Iterator[SeekPoint] | None = _scan_keyframes(paths, clock)
        """None once it has ended."""
        self._lock = threading.Lock()

    def add_decoded(self, point: SeekPoint) -> None:
        """Adds a seek point that decoding has passed, or checks its number against the one that the scan gave it."""
        with self._lock:
            earliest_s = point.clock.time_s - _TUNING.time_tolerance_s
            position = bisect_left(self._points, earliest_s, key=lambda each: each.clock.time_s)
            if position == len(self._points):
                if self._scan is None:
                    self._points.append(point)
                return
            indexed = self._points[position]
            if indexed.keyframe == point.keyframe and indexed.clock.index != point.clock.index:
                raise InputError(
                    f"{self._paths[point.clock.part]}: is damaged just before {point.clock.time_s:.1f} s, so that "
                    "the numbers of later frames are in doubt. Copy it again, or start after that."
                )

    def last_before(self, index: float, time_s: float) -> SeekPoint | None:
        """Returns the last point from which decoding misses no frame that has at least this number and this time."""

        def is_beyond(point: SeekPoint) -> bool:
            return point.clock.index > index and point.clock.time_s > time_s

        while True:
            with self._lock:  # a step at a time, so that a near frame need not wait for a far one
                if self._scan is None or (self._points and is_beyond(self._points[-1])):
                    count = bisect_right(self._points, False, key=is_beyond)
                    return self._points[count - 1] if count else None
                self._scan_one(self._scan)

    def _scan_one(self, scan: Iterator[SeekPoint]) -> None:
        point = next(scan, None)
        if point is None:
            self._scan = None
        elif self._contradicts_known_times(point.clock):
            self._scan = None
            self._points = []
        else:
            self._points.append(point)

    def _contradicts_known_times(self, clock: FrameClock) -> bool:
        known_s = self._known_times_s.get(clock.index)
        return known_s is not None and abs(known_s - clock.time_s) > _TUNING.time_tolerance_s


def demux_from(container: InputContainer, stream: av.VideoStream, keyframe: PacketId) -> Iterator[av.Packet[Any]]:
    """Seeks to a keyframe, and returns the packets from there on. Empty if the container cannot be brought there."""

    def is_before_keyframe(packet: av.Packet[Any]) -> bool:
        return packet.pos is None or packet.pos < (keyframe.keyframe_offset or 0)

    for margin_s in _SEEK_MARGINS_S:
        try:
            container.seek(keyframe.pts - int(margin_s / (stream.time_base or 1)), stream=stream)
            packets = dropwhile(is_before_keyframe, container.demux(stream))
            first = next(packets, None)
            if first is not None and PacketId.of(first) == keyframe:
                return chain([first], packets)
        except av.FFmpegError:
            break
    return iter(())
