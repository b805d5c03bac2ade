"""One recording, in one or more video files or as a folder of pictures, read as a stream of frames."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import av

from streamvos.config.trim import Trim
from streamvos.core.errors import InputError
from streamvos.core.images import Picture
from streamvos.core.threads import prefetch
from streamvos.core.types import Array
from streamvos.video.corruption import CorruptionTracker
from streamvos.video.decoding import VideoHeader, decode, open_video
from streamvos.video.frames import DecodedPicture, Frame
from streamvos.video.gopro_chapters import in_chapter_order
from streamvos.video.photos import PhotoPicture, list_images
from streamvos.video.seeking import SeekIndex, SeekPoint, Stamp, packets_from
from streamvos.video.timeline import Clock

_QUEUE_FRAMES = 8
_SMALLEST_SIDE_PX = 32
_WHOLE = Trim()
_MIN_JUMP = 12
"""In frames. Opening a file again costs about as much as decoding these."""
_Goal = tuple[int, float]
"""The least number and the least time that the next wanted frame has."""


class _NoEntryError(Exception):
    """A keyframe turns out not to stand alone, as where an encoder refreshes the picture a strip at a time."""


class Recording:
    """Opening one checks every part, so that a bad path fails before any work is done."""

    def __init__(self, paths: Sequence[Path], trim: Trim = _WHOLE, one_clock: bool = False) -> None:
        """See `Clock.one_clock`."""
        if not paths:
            raise InputError("No video was given. Pass a video file or a folder of frames.")
        self.paths, self.trim, self.one_clock = tuple(in_chapter_order(paths)), trim, one_clock
        self.photos = list_images(paths[0]) if len(paths) == 1 and paths[0].is_dir() else []
        if paths[0].is_dir() and not self.photos:
            raise InputError(f"{paths[0]}: is a folder with no pictures in it. For videos, use `streamvos batch`.")
        if self.photos and trim.cuts:
            raise InputError(f"{paths[0]}: a folder of pictures has no times to trim by. Move the others out of it.")
        self.hardware: str | None = None
        """The decoder to use, where it is not the CPU."""
        self.damaged_packets = 0
        """That the last call of `frames` has met."""
        headers = (
            [VideoHeader(None, len(self.photos), 1.0, None)] if self.photos else [*map(VideoHeader.read, self.paths)]
        )
        self.frame_rate, self.filmed = headers[0].frame_rate, headers[0].filmed
        counts = [header.frames for header in headers]
        self.expected_frames = sum(counts) if all(counts) and not one_clock else None
        """Of the whole recording, from the headers, which can be missing or wrong."""
        self._clock = Clock(1 / (self.frame_rate or 25), one_clock)
        self._entries, self._can_jump = SeekIndex(self.paths, self._clock, {}), True
        first = next(self.frames_at([0]), None)
        if first is None:
            raise InputError(f"{paths[0]}: no frame can be decoded. Check that it plays, or copy it again.")
        self.size = first.picture.size
        turned = isinstance(first.picture, DecodedPicture) and first.picture.frame.width != self.size[0]
        self.square_size = (round(self.size[0] * headers[0].pixel_aspect ** (-1 if turned else 1)), self.size[1])
        """The frames' true shape, where an old recorder's pixels are not square."""
        if min(self.size) < _SMALLEST_SIDE_PX:
            raise InputError(f"{paths[0]}: frames of {self.size[0]}x{self.size[1]} are too small. Pass the original.")

    @property
    def frame_names(self) -> list[str]:
        return [photo.stem for photo in self.photos]

    @property
    def expected_kept(self) -> int | None:
        if self.trim.cuts and self.expected_frames and self.frame_rate:
            return round(self.trim.kept_s(self.expected_frames / self.frame_rate) * self.frame_rate)
        return self.expected_frames

    def number_as(self, frames: Array, times_s: Array) -> None:
        """Keeps to the numbers that an earlier run gave these frames."""
        self._entries = SeekIndex(self.paths, self._clock, dict(zip(frames.tolist(), times_s.tolist(), strict=True)))

    def _decode(self, entry: SeekPoint | None) -> Generator[Frame | None, None, None]:
        """From the start, or from an entry. None stands for a damaged packet."""
        clock, keyframes, damage = self._clock, {}, CorruptionTracker()

        def watched(packets: "Iterable[av.Packet[Any]]") -> "Iterator[av.Packet[Any]]":
            for packet in packets:
                if (stamp := Stamp.of(packet)).position is not None:
                    keyframes[packet.pts] = stamp
                damage.watch(packet)
                yield packet

        for part in range(entry.clock.part if entry else 0, len(self.paths)):
            container, stream = open_video(self.paths[part], self.hardware)
            with container:
                packets = packets_from(container, stream, entry.stamp) if entry else container.demux(stream)
                for frame in decode(stream, watched(packets)):
                    if entry and (frame is None or (frame.pts or 0) < entry.stamp.pts):
                        continue  # it is shown before the keyframe, and builds on frames that were not read
                    if frame is None:
                        damage.start()
                        yield None
                        continue
                    if entry and frame.pts != entry.stamp.pts:
                        break
                    clock, entry = entry.clock if entry else clock.tick(part, frame.time), None
                    if frame.pts is not None and (stamp := keyframes.pop(frame.pts, None)):
                        self._entries.note(SeekPoint(stamp, clock))
                    yield Frame(clock.index, clock.time_s, DecodedPicture(frame), damaged=damage.reaches(frame))
            if entry:
                raise _NoEntryError

    def _entry_for(self, goal: _Goal, index: int, time_s: float) -> SeekPoint | None:
        """One that is worth jumping to from this frame."""
        if not self._can_jump or max(goal[0] - index, (goal[1] - time_s) / self._clock.step_s) < _MIN_JUMP:
            return None
        entry = self._entries.last_before(*goal)
        return entry if entry and entry.clock.index >= index + _MIN_JUMP else None

    def _walk(self, goal_from: Callable[[int, float], _Goal | None]) -> Generator[Frame, None, None]:
        """`goal_from` a frame's number and time says where the wanted frames go on, or None if there are no more."""
        if self.photos:
            frames = (Frame(index, math.nan, PhotoPicture(path)) for index, path in enumerate(self.photos))
            yield from (frame for frame in frames if (goal := goal_from(frame.index, 0)) and goal[0] <= frame.index)
            return
        index, time_s, entry = -1, 0.0, None
        while True:
            try:
                with closing(self._decode(entry)) as decoded:
                    for frame in decoded:
                        if frame is None:
                            self.damaged_packets += self.trim.keeps(time_s)
                        elif frame.index > index:
                            index, time_s = frame.index, frame.time_s
                            if (goal := goal_from(index, time_s)) is None:
                                return
                            if goal[0] <= index and goal[1] <= time_s:
                                yield frame
                            elif entry := self._entry_for(goal, index, time_s):
                                break
                    else:
                        return
            except _NoEntryError:
                self._can_jump, entry = False, None

    def _kept(self, after: int) -> Generator[Frame, None, None]:
        self.damaged_packets = 0
        return self._walk(
            lambda _, now_s: None if (at_s := self.trim.next_kept_s(now_s)) is None else (after + 1, at_s)
        )

    def frames(self, after: int = -1) -> Generator[Frame, None, None]:
        """Those that the trim keeps."""
        return prefetch(self._kept(after), _QUEUE_FRAMES)

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Those of them that there are, in order, whatever the trim."""
        wanted = sorted(set(indices))
        with closing(self._walk(lambda index, _: (wanted[bisect_left(wanted, index)], 0))) as frames:
            yield from islice(frames, len(wanted))

    def picture(self, index: int) -> Picture:
        for frame in self.frames_at([index] if index >= 0 else []):
            return frame.picture
        raise InputError(f"There is no frame {index} in {self.paths[0].name}. Frames count from 0.")

    def last_frame(self) -> Frame:
        """Of the whole recording, whatever its header says."""
        entry = None if self.photos else self._entries.last_before(math.inf, math.inf)
        return deque(self._walk(lambda *_: (entry.clock.index if entry else 0, 0)), 1)[0]

    def duration_s(self) -> float:
        """From the headers if they tell."""
        if self.expected_frames and self.frame_rate:
            return self.expected_frames / self.frame_rate
        return self.last_frame().time_s

    def first_kept(self) -> int:
        with closing(self._kept(-1)) as frames:
            first = next(frames, None)
        if first is None:
            raise InputError(f"{self.paths[0]}: no frame is left after --start, --end and --skip. Check the times.")
        return first.index
