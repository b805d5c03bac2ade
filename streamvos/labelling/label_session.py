"""`streamvos label`: a video, its labels, and what the model proposes for the other frames."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.config.trim import Trim
from streamvos.core.classes import NOT_SEABED, MaskClass, remap_classes
from streamvos.core.devices import choose_device
from streamvos.core.digests import text_digest
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import ClassList
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.editor_session import EditorSession
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.labelling.proposals import CoverCurve, Proposals
from streamvos.models.sam import SamSegmenter
from streamvos.pipeline.inputs import read_ignore_mask
from streamvos.segmentation.photos import PhotoMask, PhotoSegmenter
from streamvos.store.input_files import recording_digest
from streamvos.video.recording import Recording

_MAX_CURVE_POINTS = 1500
_CACHED_CANVASES = 6
_CACHED_PICTURES = 4
_CACHED_PHOTO_MASKS = 64


def _first_frame_from(recording: Recording, time_s: float) -> int | None:
    """Finds the first frame at or after a time. None if the recording ends before it."""
    with suppress(InputError):
        return Recording(recording.paths, Trim(start=time_s)).first_kept_index()
    return None


def _left_out(recording: Recording) -> list[tuple[int, int | None]]:
    """Lists the stretches that the trim leaves out, as their first frame and the one after their last, if any."""
    trim = recording.trim
    stretches: list[tuple[int | None, int | None]] = [(0, recording.first_kept_index())] if trim.cuts else []
    stretches += [(_first_frame_from(recording, a), _first_frame_from(recording, b)) for a, b in sorted(trim.skip)]
    if trim.end:
        stretches.append((_first_frame_from(recording, trim.end), None))
    return [(first, end) for first, end in stretches if first is not None and first != end]


def _json_cover(cover_pct: float) -> float | None:
    return None if np.isnan(cover_pct) else round(float(cover_pct), 2)


def _curve_json(curve: CoverCurve, frame: int) -> dict[str, Any]:
    """Thins the curve for drawing, and gives one frame's own cover."""
    step = 1 + len(curve.frames) // _MAX_CURVE_POINTS
    points = zip(curve.frames[::step].tolist(), map(_json_cover, curve.covers_pct[::step]), strict=True)
    own = curve.covers_pct[curve.frames == frame]
    return {
        "points": list(points),
        "step": step,
        "stale_from": curve.stale_from,
        "has_frame": bool(len(own)),
        "cover_pct": _json_cover(own[0]) if len(own) else None,
    }


class LabelSession(EditorSession):
    """The state behind the labelling page."""

    allows_not_sure = True

    def __init__(self, videos: list[Path], out: Path | None, classes: str | None, **given: Any) -> None:
        options = RunOptions.of(**given)
        self.recording = Recording(videos, options.trim)
        self.pixel_aspect = self.recording.square_size[0] / self.recording.size[0]
        self._left_out = _left_out(self.recording)
        self._ignored = read_ignore_mask(options.ignore, self.recording.size, self.recording.square_size)
        self._frame_count = self.recording.expected_frames or 1
        threading.Thread(target=self._count_frames, daemon=True).start()

        self._segmenter = PhotoSegmenter(options.model, options.settings().segment, options.device)
        try:
            default_classes = ClassList.load(classes).classes if classes else self._segmenter.model.card.classes
            self.folder = LabelsFolder(self.recording, out, default_classes, require_classes=bool(classes))
            self._sam = SamSegmenter(choose_device(options.device))
            self.proposals = Proposals(self.recording, options, self.folder)
        except BaseException:
            self._segmenter.close()
            raise
        super().__init__(text_digest(recording_digest(self.recording.paths) + str(self.folder.path.resolve())))

        self.picture = lru_cache(_CACHED_PICTURES)(self.recording.picture)
        self._canvases = lru_cache(_CACHED_CANVASES)(self._new_canvas)
        self._canvas_lock = threading.Lock()
        self._photo_masks = lru_cache(_CACHED_PHOTO_MASKS)(self._segment_as_photo)
        self._segmenter_lock = threading.Lock()

    def _count_frames(self) -> None:
        """Replaces the header's estimate with the true count."""
        self._frame_count = self.recording.last_frame().index + 1

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        """The classes that can be drawn."""
        return self.folder.classes

    @property
    def size(self) -> Size:
        """The size of the labels."""
        return self.recording.size

    @property
    def sam(self) -> SamSegmenter:
        """The model that turns clicks into masks."""
        return self._sam

    def colour(self, class_id: int) -> str:
        """Gives the colour that the user chose for a class, or else its usual one."""
        return self.folder.contents().record.colours.get(class_id) or super().colour(class_id)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keeps out the edits of other commands too."""
        with self.folder.editing():
            yield

    def note_edit(self, frame: int) -> None:
        """Starts to carry the correction to the frames around it."""
        self.proposals.nearby.follow(frame)

    def canvas(self, frame: int) -> Canvas:
        """Opens a frame for editing."""
        with self._canvas_lock:
            return self._canvases(frame)

    def _new_canvas(self, frame: int) -> Canvas:
        return Canvas(self.picture(frame), self.folder.label_file(frame), partial(self._propose, frame))

    def _segment_as_photo(self, frame: int) -> PhotoMask:
        mask, _, _ = next(self._segmenter.segment([(self.picture(frame), None)]))
        return mask

    def _as_proposal(self, frame: int, labels: Array, size: Size) -> Array:
        """Carries any correction over a model's labels. What is not seabed, or is ignored, becomes background."""
        labels = self.proposals.corrected(frame, resize_labels(labels, size))
        unmarked = labels == NOT_SEABED
        if self._ignored is not None:
            unmarked |= resize_labels(self._ignored, size)
        return np.where(unmarked, np.uint8(0), labels)

    def _propose(self, frame: int) -> Array:
        """Starts from the propagated labels or, failing those, segments the frame as a photo."""
        labels = self.proposals.propagated(frame)
        if labels is None:
            with self._segmenter_lock:
                mask = self._photo_masks(frame)
            labels = remap_classes(mask.frame_mask.labels(self.size), mask.classes, self.classes)
        return self._as_proposal(frame, labels, self.size)

    def preview_labels(self, frame: int, size: Size) -> Array:
        """Gives a frame's label, or else as much of its proposal as needs no model."""
        labels = self.folder.labels(frame)
        if labels is not None:
            return resize_labels(labels, size)
        labels = self.proposals.propagated(frame)
        return self._as_proposal(frame, np.zeros(size[::-1], np.uint8) if labels is None else labels, size)

    def state(self, frame: int) -> dict[str, Any]:
        """Describes the session as JSON, for a page that is on this frame."""
        latest = self.proposals.latest
        running = latest is not None and latest.running  # read first, so that an ended propagation's curve is complete
        contents = self.folder.contents()
        return {
            "video": self.video,
            "name": self.recording.paths[0].name,
            "folder": str(self.folder.path),
            "frames": self._frame_count,
            "left_out": [(first, self._frame_count if end is None else end) for first, end in self._left_out],
            "labelled": list(contents.stamps),
            "suggested": self.proposals.suggestions(),
            "running": running,
            "done": latest.frames_done if latest else 0,
            "error": latest.error if latest else "",
            "frame": frame,
            "revision": f"{contents.revision}-{self.proposals.version(frame)}",
            "curve": _curve_json(self.proposals.curve(), frame),
        }

    def close(self) -> None:
        """Ends the background threads and removes the scratch folder. A second Ctrl-C skips the wait."""
        with suppress(KeyboardInterrupt):
            self.proposals.close()
            self._segmenter.close()
