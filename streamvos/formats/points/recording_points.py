"""Places point counts on the frames of a video or the photos of a survey, with their labels as its classes."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from streamvos.core.classes import CORAL, MaskClass
from streamvos.core.errors import InputError
from streamvos.core.points import LabelledPoint
from streamvos.core.types import Array
from streamvos.formats.datasets.file_search import name_key, photo_keys
from streamvos.formats.label_classes import fit_to_classes, show_classes
from streamvos.formats.points.photo_points import to_pixels, upright_shares
from streamvos.formats.points.reader import CountedPhoto, PointCounts, one_count_each, read_point_counts
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")

_NUMBERED_FRAME = re.compile(r"(?P<prefix>.*?)[_ -]?(?P<frame>[0-9]{1,9})")
_EXPORTED_DIGITS = 6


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

    def frames_named(photo: CountedPhoto) -> Iterator[int]:
        keys = photo_keys(photo.points.names)
        yield from (frame_by_photo[key] for key in keys if key in frame_by_photo)
        for match in filter(None, map(_NUMBERED_FRAME.fullmatch, keys)):
            frame = int(match["frame"])
            is_exported = match.string == name_key(f"{prefix}_{frame:0{_EXPORTED_DIGITS}d}")
            if recording.photos:
                yield from [frame] if is_exported and frame < len(recording.photos) else []
            elif is_exported or match["prefix"] in ("", "frame"):
                yield frame

    matched = [(frame, photo) for photo in counts.photos if (frame := next(frames_named(photo), None)) is not None]
    if not matched:
        example = recording.photos[0].name if recording.photos else f"{prefix}_000120.jpg, for frame 120"
        raise InputError(
            f"{counts.path}: none of its photos, such as {counts.photos[0].points.names[0]}, is of {first.name}. "
            f"Those are named like {example}."
        )
    if len(matched) < len(counts.photos):
        others = len(counts.photos) - len(matched)
        log.info(
            "Left out %d of the %d photos in %s: they are not of %s.",
            others,
            len(counts.photos),
            counts.path,
            first.name,
        )
    return one_count_each(matched)


def frame_shares(photo: CountedPhoto, frame: int, recording: Recording) -> Array:
    """Gives a count's (n, 2) x and y as shares of its upright frame's width and height.

    The picture that was counted tells its size and its turn: the one beside the points, or else the recording's own.
    """
    beside = photo.file.with_name(photo.points.names[0])
    if beside.is_file():
        return upright_shares(photo.points, beside, photo.file)
    if recording.photos and name_key(recording.photos[frame].stem) in photo_keys(photo.points.names):
        return upright_shares(photo.points, recording.photos[frame], photo.file)
    return photo.points.shares(recording.size, photo.file)
