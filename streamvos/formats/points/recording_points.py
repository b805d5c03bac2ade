"""Places point counts on the frames of a video or the photos of a survey, with their labels as its classes."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamvos.core.classes import CORAL, MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import same_aspect
from streamvos.core.points import LabelledPoint
from streamvos.core.types import Array
from streamvos.formats.datasets.file_search import name_key, photo_keys, without_suffix
from streamvos.formats.label_classes import fit_to_classes, show_classes
from streamvos.formats.points.photo_points import to_pixels, upright_shares
from streamvos.formats.points.reader import CountedPhoto, PointCounts, one_count_each, read_point_counts
from streamvos.video.photos import upright_size
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")

_NUMBERED_FRAME = re.compile(r"(?:frame[_ -]?)?([0-9]{1,9})")


@dataclass(frozen=True)
class RecordingPoints:
    """A person's points on one recording."""

    classes: tuple[MaskClass, ...]
    points: list[LabelledPoint]
    names_classes: bool
    """Whether the labels tell `classes` apart. If not, they say only what is coral, other seabed and not seabed."""
    codes: dict[int, str]
    """The user's commonest label for each class id, 0 and NOT_SEABED, where they have one."""
    files: list[Path]
    """All that were read."""


def read_recording_points(
    path: Path, recording: Recording, classes: Sequence[MaskClass] | None = None
) -> RecordingPoints:
    """Reads CoralNet or CPCe points as `classes`, or else as those of their own class list, or else as plain coral."""
    counts = read_point_counts(path)
    by_frame = match_frames(counts, recording)
    source = counts.label_source(list(by_frame.values()))
    if classes is None:
        classes = counts.class_list.classes if counts.class_list else CORAL
    class_list, vague_labels = fit_to_classes(source, classes)
    show_classes(source, class_list)
    points = []
    for frame, photo in sorted(by_frame.items()):
        pixels = to_pixels(frame_shares(photo, frame, recording), recording.size).tolist()
        for (x, y), label in zip(pixels, photo.points.labels, strict=True):
            points.append(LabelledPoint(frame, x, y, class_list.stated_id(label) or 0))
    rarest_first = sorted(source.counts, key=lambda label: (source.counts[label], label))
    codes = {class_list.stated_id(label) or 0: label for label in rarest_first}
    return RecordingPoints(tuple(classes), points, not vague_labels, codes, list(counts.files))


def exported_prefix(name: str) -> str:
    """Gives the start of the names of the frames that are exported from the recording called `name`."""
    return re.sub(r"[^\w.-]|^-", "_", name)


def match_frames(counts: PointCounts, recording: Recording) -> dict[int, CountedPhoto]:
    """Finds the frame of each counted photo by its name. Those of other surveys are left out."""
    first = recording.paths[0]
    prefix = exported_prefix(first.absolute().name if recording.photos else first.stem)
    frame_by_photo = {name_key(photo.stem): frame for frame, photo in enumerate(recording.photos)}
    frame_by_photo |= {name_key(photo.name): frame for frame, photo in enumerate(recording.photos)}
    exported_name = re.compile(re.escape(name_key(prefix)) + r"_([0-9]{6,9})")

    def by_name(photo: CountedPhoto) -> int | None:
        for key in photo_keys(photo.points.names):
            if key in frame_by_photo:
                return frame_by_photo[key]
            if (match := exported_name.fullmatch(key)) and (
                not frame_by_photo or int(match[1]) < len(recording.photos)
            ):
                return int(match[1])
        return None

    def by_number(photo: CountedPhoto) -> int | None:
        match = _NUMBERED_FRAME.fullmatch(name_key(without_suffix(photo.points.names[0])))
        return int(match[1]) if match else None

    matched = [(frame, photo) for photo in counts.photos if (frame := by_name(photo)) is not None]
    if not matched and not recording.photos:  # beside pictures that name this video, bare numbers are another survey's
        matched = [(frame, photo) for photo in counts.photos if (frame := by_number(photo)) is not None]
    if not matched:
        example = recording.photos[0].name if recording.photos else f"{prefix}_000120.jpg, for frame 120"
        raise InputError(
            f"{counts.path}: none of its photos, such as {counts.photos[0].points.names[0]}, is of {first.name}. "
            f"Those are named like {example}."
        )
    if others := len(counts.photos) - len(matched):
        log.info("Left out %d of the photos in %s: they are not of %s.", others, counts.path, first.name)
    return one_count_each(matched)


def frame_shares(photo: CountedPhoto, frame: int, recording: Recording) -> Array:
    """Gives a count's (n, 2) x and y as shares of its upright frame's width and height.

    The picture that was counted tells its size and its turn: the one beside the points, or else the recording's own.
    """
    beside = photo.file.with_name(photo.points.names[0])
    if beside.is_file():
        shapes = [upright_size(recording.photos[frame])] if recording.photos else [recording.square_size]
        if not any(same_aspect(upright_size(beside), shape) for shape in (*shapes, recording.size)):
            raise InputError(f"{beside}: has a different shape from the survey's picture. Count on whole pictures.")
        return upright_shares(photo.points, beside, photo.file)
    if recording.photos and name_key(recording.photos[frame].stem) in photo_keys(photo.points.names):
        return upright_shares(photo.points, recording.photos[frame], photo.file)
    return photo.points.shares(recording.size, photo.file)
