"""The labelled points that a run learns from: those of `--points`, and an audit's teaching answers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import CORAL, NOT_SEABED, MaskClass, foreground_ids
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, resize_labels
from streamvos.core.points import FramePoint, LabelledPoint
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array, Size
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.points.recording_points import RecordingPoints, read_recording_points
from streamvos.video.recording import Recording

if TYPE_CHECKING:
    from streamvos.segmentation.point_adapter import PointLabels

log = logging.getLogger("streamvos")
_TUNING = SEGMENTATION.points

NO_POINTS = RecordingPoints(CORAL, [], names_classes=True, codes={}, files=[])


def _by_frame(points: Sequence[LabelledPoint]) -> dict[int, list[LabelledPoint]]:
    by_frame = defaultdict(list)
    for point in sorted(points):
        by_frame[point.frame].append(point)
    return by_frame


def _thinned(points: list[LabelledPoint]) -> list[LabelledPoint]:
    """Keeps an even sample of as many points as are learned from."""
    frames = evenly_spaced(list(_by_frame(points).values()), _TUNING.max_pictures)
    return evenly_spaced([point for on_frame in frames for point in on_frame], _TUNING.max_points)


def read_points(path: Path | None, recording: Recording, masks: UserMasks, ignored: Array | None) -> RecordingPoints:
    """Reads `--points` in the masks' classes, if there are masks, and keeps those that will be learned from."""
    if path is None:
        return NO_POINTS
    found = read_recording_points(path, recording, masks.classes if masks or masks.has_class_names else None)
    points = found.points
    if ignored is not None:
        hidden = resize_labels(ignored, recording.size)
        points = [point for point in points if not hidden[point.y, point.x]]
    if not points:
        raise InputError(f"{path}: all its points lie in what --ignore hides. Check that both are of this video.")
    if not masks and {point.label for point in points} <= {*foreground_ids(found.classes), NOT_SEABED}:
        raise InputError(
            f"{path}: has no point on seabed that is not coral, so it would teach that everything is. "
            "Label all the points, whatever lies under them."
        )
    kept = _thinned(points)
    if len(kept) < len(points):
        log.info(
            "Using an even sample of %d of the %d points. `streamvos train` uses them all.", len(kept), len(points)
        )
    return replace(found, points=kept)


def in_classes(found: RecordingPoints, classes: Sequence[MaskClass]) -> RecordingPoints:
    """Gives points that say only what is coral the id of the first such class, where a model names several."""
    if tuple(classes) == found.classes or not found.points:
        return found
    coral_id = foreground_ids(classes)[0]
    points = [replace(point, label=coral_id) if point.label == CORAL[0].id else point for point in found.points]
    return replace(found, classes=tuple(classes), points=points, names_classes=False, codes={})


def positions_of(points: Sequence[FramePoint], size: Size) -> Array:
    """Gives the centres of the points' pixels as (n, 2) shares of the width and height."""
    return np.asarray((np.array([(point.x, point.y) for point in points]) + 0.5) / size)


def labelled_pictures(
    found: RecordingPoints, answers: Sequence[LabelledPoint], recording: Recording, progress: Progress
) -> Iterator[tuple[Picture, PointLabels]]:
    """Decodes each frame that has points or answers, and gives it with their labels."""
    from streamvos.segmentation.point_adapter import PointLabels

    by_frame = _by_frame([*found.points, *answers])
    vague = set() if found.names_classes else set(found.points)
    frames = list(by_frame)
    for done, frame in enumerate(recording.frames_at(frames) if frames else (), 1):
        progress("Learning from the points", done, len(frames))
        points = by_frame.pop(frame.index)
        labels = np.array([point.label for point in points], np.uint8)
        names_class = np.array([point not in vague for point in points])
        yield frame.picture, PointLabels(positions_of(points, recording.size), labels, names_class)
    if by_frame:
        source = found.files[0] if found.files else recording.paths[0]
        raise InputError(
            f"{source}: the video ends before frame {max(by_frame)}, which has points. Frames count from 0."
        )
