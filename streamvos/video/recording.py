"""One recording, in one or more video files, from a live dive or as a folder of photos, read as a stream of frames."""

from collections import deque
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import av

from streamvos.config.trim import Trim
from streamvos.core.errors import InputError
from streamvos.core.images import Picture
from streamvos.core.threads import prefetch
from streamvos.core.types import Array, Size
from streamvos.video.dive_parts import CLOCK_START_S, common_recording, dive_name, parts_in, started_at
from streamvos.video.file_reader import VideoFileReader
from streamvos.video.frames import DecodedPicture, Frame
from streamvos.video.gopro_chapters import in_chapter_order, true_start
from streamvos.video.photo_reader import PhotoReader
from streamvos.video.photos import IMAGE_SUFFIXES, list_images
from streamvos.video.trimming import FrameSelector, estimate_kept_frames, select_from, select_indices, select_kept

_PREFETCH_FRAMES = 8
_MIN_SIDE_PX = 32
_NO_TRIM = Trim()


def _photos_in(paths: Sequence[Path], trim: Trim) -> list[Path]:
    """Lists the photos if `paths` is one folder. Empty for video files."""
    if not paths[0].is_dir():
        if all(path.suffix.lower() in IMAGE_SUFFIXES - {".gif"} for path in paths):
            raise InputError(f"{paths[0]}: is a photo, not a video. Pass the folder that the photos are in.")
        return []
    if len(paths) > 1:
        raise InputError(f"{paths[0]}: a survey is one folder of photos. For several, use `streamvos batch`.")
    photos = list_images(paths[0])
    if not photos:
        raise InputError(f"{paths[0]}: is a folder with no pictures in it. For videos, use `streamvos batch`.")
    if trim.cuts:
        raise InputError(f"{paths[0]}: a folder of pictures has no times to trim by. Move the others out of it.")
    return photos


def recorded_until_s(parts: Sequence[Path]) -> float | None:
    """Reads where a dive's video ends on its clock, without decoding it. None if there is none."""
    ends_s = []
    for path in parts:
        with suppress(av.FFmpegError), av.open(str(path)) as container:
            start_s = (container.start_time or 0) / av.time_base
            duration_s = (container.duration or 0) / av.time_base
            ends_s.append(duration_s if container.format.name == "nut" else start_s + duration_s)  # NUT's is from 0
    return max(0.0, max(ends_s) - CLOCK_START_S) if ends_s else None


def readable_parts(recording: Path) -> list[Path]:
    """Lists the parts of a dive's recording, but for any that was cut off in its first frame."""
    parts: list[Path] = []
    for path in parts_in(recording):
        with suppress(InputError):
            parts += Recording([path], one_clock=True).paths
    return parts


def _chosen_parts(paths: Sequence[Path], recording: Path) -> list[Path]:
    """Lists the readable parts of a dive that the paths name. A folder names them all."""
    names = {path.name for path in paths}
    is_folder = any(path.is_dir() for path in paths)
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: there is no such file. Check the path.")
    parts = [part for part in readable_parts(recording) if is_folder or part.name in names]
    if not parts:
        raise InputError(f"{paths[0]}: no frame of this dive can be decoded. Copy it again.")
    return parts


def _size_in_square_pixels(picture: Picture, pixel_aspect: float) -> Size:
    width, height = picture.size
    on_its_side = isinstance(picture, DecodedPicture) and picture.frame.width != width
    upright_aspect = pixel_aspect**-1 if on_its_side else pixel_aspect
    return round(width * upright_aspect), height


class Recording:
    """Describes a recording, and gives its frames in order or by number."""

    def __init__(self, paths: Sequence[Path], trim: Trim = _NO_TRIM, one_clock: bool | None = None) -> None:
        """Checks every part, so that a bad path fails before any work is done.

        A dive is given by its folder or its parts, and is read on its own clock. With `one_clock`, the files are
        instead read exactly as earlier results say: see `FrameClock.one_clock`.
        """
        if not paths:
            raise InputError("No video was given. Pass a video file or a folder of frames.")
        self.dive = None if one_clock is False else common_recording(paths)
        """The folder of the dive's recording, if that is what this is."""
        if one_clock is None:
            one_clock = self.dive is not None
            paths = _chosen_parts(paths, self.dive) if self.dive else paths
        self.paths = tuple(in_chapter_order(paths))
        self.trim = trim
        self.one_clock = one_clock
        self.photos = _photos_in(paths, trim)
        """Empty for a video."""
        self.hardware_decoder: str | None = None
        """The hardware decoder to use, such as "cuda". None for the CPU."""
        self.damaged_packets = 0
        """Met in the kept stretches since `frames` was last called."""
        self._reader = PhotoReader(self.photos) if self.photos else VideoFileReader(self.paths, one_clock)

        header = self._reader.headers[0]
        self.frame_rate = header.frame_rate
        self.filmed = started_at(self.dive) if self.dive else true_start(self.paths[0], header.filmed)
        counts = [part.frame_count for part in self._reader.headers]
        self.expected_frames = sum(counts) if all(counts) and not one_clock else None
        """Of the whole recording, from the headers, which can be missing or wrong."""

        first = next(self.frames_at([0]), None)
        if first is None:
            raise InputError(f"{paths[0]}: no frame can be decoded. Check that it plays, or copy it again.")
        self.size = first.picture.size
        self.square_size = _size_in_square_pixels(first.picture, header.pixel_aspect)
        """The frames' true shape, where an old recorder's pixels are not square."""
        if min(self.size) < _MIN_SIDE_PX:
            raise InputError(f"{paths[0]}: frames of {self.size[0]}x{self.size[1]} are too small. Pass the original.")

    @property
    def name(self) -> str:
        """That of the dive, of the folder of photos or of the first video."""
        first = self.paths[0].absolute()
        if self.dive:
            return dive_name(self.dive)
        return first.name if self.photos else first.stem

    @property
    def frame_names(self) -> list[str]:
        """The photos' names without their suffixes. Empty for a video."""
        return [photo.stem for photo in self.photos]

    @property
    def expected_kept_frames(self) -> int | None:
        """The number of frames that `frames` should give, from the headers."""
        if self.trim.cuts and self.expected_frames and self.frame_rate:
            return estimate_kept_frames(self.trim, self.expected_frames, self.frame_rate)
        return self.expected_frames

    def duration_s(self) -> float:
        """Returns the untrimmed length, from the headers if they tell, and otherwise from the last frame."""
        if self.expected_frames and self.frame_rate:
            return self.expected_frames / self.frame_rate
        if self.one_clock and (end_s := recorded_until_s(self.paths)):
            return end_s
        return self.last_frame().time_s

    def share_seek_points(self, other: Recording) -> None:
        """Reads through another recording of the same files, so that neither decodes again to find a place."""
        if (self.paths, self.one_clock) == (other.paths, other.one_clock):
            self._reader = other._reader

    def keep_frame_numbers(self, frames: Array, times_s: Array) -> None:
        """Makes seeking keep to the numbers that an earlier run gave the frames at these times."""
        if isinstance(self._reader, VideoFileReader):
            self._reader.expect_times(dict(zip(frames.tolist(), times_s.tolist(), strict=True)))

    def frames(self, after: int = -1) -> Generator[Frame]:
        """Yields the frames that the trim keeps, of those numbered above `after`. Another thread decodes ahead."""
        return prefetch(self._read_kept(after), _PREFETCH_FRAMES)

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Yields the frames with these numbers in order, whatever the trim. Numbers past the end are left out."""
        wanted = sorted(set(indices))
        with closing(self._read(select_indices(wanted))) as frames:
            yield from islice(frames, len(wanted))

    def picture(self, index: int) -> Picture:
        """Returns the picture of the frame with this number, whatever the trim."""
        for frame in self.frames_at([index] if index >= 0 else []):
            return frame.picture
        raise InputError(f"There is no frame {index} in {self.paths[0].name}. Frames count from 0.")

    def first_kept_index(self) -> int:
        """Returns the number of the first frame that the trim keeps."""
        with closing(self._read_kept(after=-1)) as frames:
            first = next(frames, None)
        if first is None and self.dive:
            raise InputError(f"{self.dive}: no video arrived in the stretch that --start, --end and --skip leave.")
        if first is None:
            raise InputError(f"{self.paths[0]}: no frame is left after --start, --end and --skip. Check the times.")
        return first.index

    def last_frame(self) -> Frame:
        """Returns the last frame that decodes, whatever the trim and the headers say."""
        start = self._reader.last_seekable_index() if isinstance(self._reader, VideoFileReader) else 0
        return deque(self._read(select_from(start)), maxlen=1)[0]

    def _read_kept(self, after: int) -> Generator[Frame]:
        self.damaged_packets = 0
        return self._read(select_kept(self.trim, after))

    def _read(self, select: FrameSelector) -> Generator[Frame]:
        if isinstance(self._reader, PhotoReader):
            return self._reader.read(select)
        return self._reader.read(select, self.hardware_decoder, self._count_damaged_packet)

    def _count_damaged_packet(self, time_s: float) -> None:
        if self.trim.keeps(time_s):
            self.damaged_packets += 1
