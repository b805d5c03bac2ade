"""Where decoding can start in a recording, so that a late frame does not cost all those before it.

Frames are numbered by counting those that decode. Counting packets is far quicker, and gives the same
numbers as long as each packet is one frame. It is trusted only up to the first sign that this is not so.
"""

import heapq
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from streamvos.core.errors import InputError
from streamvos.video.decoding import decode, open_video
from streamvos.video.timeline import Clock

_PARSED_CODECS = ("h264", "hevc")
"""Their decoders refuse a broken packet even when told to skip its picture."""
_MAX_REORDERED = 32
_FRAMES_COMPARED = 3
_SAME_TIME_S = 1e-3
# Some containers land after the time that is asked for, so the search starts ever earlier.
_LEADS_S = (0, 2, 12)


@dataclass(frozen=True)
class Stamp:
    pts: int
    position: int | None
    """Of its packet in the file, if that is a keyframe of the video. A timestamp can occur twice, and this cannot."""

    @classmethod
    def of(cls, packet: "av.Packet[Any]") -> "Stamp":
        return cls(packet.pts or 0, packet.pos if packet.is_keyframe else None)


@dataclass(frozen=True)
class SeekPoint:
    stamp: Stamp
    clock: Clock


class _UnsoundError(Exception):
    pass


def _parsed(container: InputContainer, stream: av.VideoStream) -> Iterator[Stamp]:
    """In the order that they are shown."""
    stream.codec_context.skip_frame, stream.codec_context.thread_count = "ALL", 1
    waiting: list[tuple[int, int, Stamp]] = []
    for count, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
        stream.decode(packet)
        if packet.is_corrupt or packet.pts is None:
            raise _UnsoundError
        if not packet.is_discard:
            heapq.heappush(waiting, (packet.pts, count, Stamp.of(packet)))
        if len(waiting) > _MAX_REORDERED:
            yield heapq.heappop(waiting)[2]
    yield from (stamp for _, _, stamp in sorted(waiting))


def _sound_stamps(path: Path) -> Generator[tuple[float, Stamp], None, None]:
    """A missing frame can take others with it, so the timestamps must be steady, and start as the decoder's do."""
    container, stream = open_video(path)
    with container:
        first = [frame and frame.pts for frame in islice(decode(stream, container.demux(stream)), _FRAMES_COMPARED)]
    container, stream = open_video(path)
    with container:
        tick_s, rate = stream.time_base, stream.guessed_rate
        if stream.codec_context.name not in _PARSED_CODECS or not tick_s or not rate:
            raise _UnsoundError
        stamps = _parsed(container, stream)
        opening = list(islice(stamps, _FRAMES_COMPARED))
        if [stamp.pts for stamp in opening] != first:
            raise _UnsoundError
        before = None
        for stamp in chain(opening, stamps):
            if before and not 0.5 < (stamp.pts - before.pts) * tick_s * rate < 1.5:
                raise _UnsoundError
            yield float(stamp.pts * tick_s), (before := stamp)


def _scan(paths: Sequence[Path], clock: Clock) -> Iterator[SeekPoint]:
    try:
        for part, path in enumerate(paths):
            for stamp_s, stamp in _sound_stamps(path):
                clock = clock.tick(part, stamp_s)
                if stamp.position is not None:
                    yield SeekPoint(stamp, clock)
    except (_UnsoundError, av.FFmpegError):
        return


class SeekIndex:
    """Found only as far as they are asked for. Beyond the sound stretch, they are noted as decoding passes them."""

    def __init__(self, paths: Sequence[Path], clock: Clock, known_times_s: Mapping[int, float]) -> None:
        """`known_times_s` are of frames that were numbered before. A count that belies them is thrown away."""
        self._paths, self._known_times_s = paths, known_times_s
        self._found: list[SeekPoint] = []
        self._scan: Iterator[SeekPoint] | None = _scan(paths, clock)
        self._lock = threading.Lock()

    def note(self, entry: SeekPoint) -> None:
        with self._lock:
            row = bisect_left(self._found, entry.clock.time_s - _SAME_TIME_S, key=lambda each: each.clock.time_s)
            if row == len(self._found):
                self._found += [] if self._scan else [entry]
            elif self._found[row].stamp == entry.stamp and self._found[row].clock.index != entry.clock.index:
                raise InputError(
                    f"{self._paths[entry.clock.part]}: is damaged just before {entry.clock.time_s:.1f} s, so that "
                    "the numbers of later frames are in doubt. Copy it again, or start after that."
                )

    def _extend(self, scan: Iterator[SeekPoint]) -> None:
        if (entry := next(scan, None)) is None:
            self._scan = None
        elif abs(self._known_times_s.get(entry.clock.index, entry.clock.time_s) - entry.clock.time_s) > _SAME_TIME_S:
            self._scan, self._found = None, []
        else:
            self._found.append(entry)

    def last_before(self, index: float, time_s: float) -> SeekPoint | None:
        """The last from which decoding misses no frame that has at least this number and this time."""

        def beyond(entry: SeekPoint) -> bool:
            return entry.clock.index > index and entry.clock.time_s > time_s

        while True:
            with self._lock:  # a step at a time, so that a near frame need not wait for a far one
                if not self._scan or (self._found and beyond(self._found[-1])):
                    count = bisect_right(self._found, False, key=beyond)
                    return self._found[count - 1] if count else None
                self._extend(self._scan)


def packets_from(container: InputContainer, stream: av.VideoStream, stamp: Stamp) -> "Iterator[av.Packet[Any]]":
    """Empty if the container cannot be brought there."""
    for lead_s in _LEADS_S:
        try:
            container.seek(stamp.pts - int(lead_s / (stream.time_base or 1)), stream=stream)
            packets = dropwhile(lambda p: p.pos is None or p.pos < (stamp.position or 0), container.demux(stream))
            if (first := next(packets, None)) is not None and Stamp.of(first) == stamp:
                return chain([first], packets)
        except av.FFmpegError:
            break
    return iter(())
