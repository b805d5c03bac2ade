"""`streamvos label`: a video, its labels, and the masks that they were last propagated to."""

import shutil
import tempfile
import threading
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.core.classes import NOT_SEABED, MaskClass, remap_classes
from streamvos.core.devices import choose_device
from streamvos.core.images import Picture
from streamvos.core.types import Array
from streamvos.ecology.cover import cover_pct
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.labelling.background_propagation import BackgroundPropagation
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.models.sam import SamSegmenter
from streamvos.pipeline.inputs import RunInputs
from streamvos.segmentation.photos import PhotoSegmenter
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

_MAX_CURVE_POINTS = 1500
_CACHED_CANVASES = 12
"""Besides the one in use."""
_CACHED_PICTURES = 4


class LabelSession:
    """The state behind the labelling page: proposes labels, saves their edits, and propagates them on request."""

    def __init__(self, videos: list[Path], out: Path | None, classes: str | None, **options: Any) -> None:
        self._options = RunOptions.of(**options)
        self.recording = Recording(videos)
        self.size = self.recording.square_size
        self.picture = lru_cache(_CACHED_PICTURES)(self.recording.picture)
        self._frame_count = self.recording.expected_frames or 1
        threading.Thread(target=self._count_frames, daemon=True).start()

        self._segmenter = PhotoSegmenter(self._options.model, self._options.settings().segment, self._options.device)
        try:
            default_classes = ClassList.load(classes).classes if classes else self._segmenter.model.card.classes
            self.folder = LabelsFolder(self.recording, out, default_classes, require_classes=bool(classes))
            self.sam = SamSegmenter(choose_device(self._options.device))
            self._scratch = Path(tempfile.mkdtemp(prefix="streamvos-"))
        except BaseException:
            self._segmenter.close()
            raise

        self._propagations: list[BackgroundPropagation] = []
        """The latest two at most, oldest first."""
        self._canvases: dict[int, Canvas] = {}
        """By frame, least recently used first."""
        self._canvas_lock = threading.Lock()

    def _count_frames(self) -> None:
        """Replaces the header's estimate with the true count."""
        self._frame_count = self.recording.last_frame().index + 1

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        """The classes that can be drawn."""
        return self.folder.classes

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None:
        """Replaces the class list, and saves it."""
        self.folder.set_classes(classes)

    def propagated_labels(self, frame: int) -> Array | None:
        """Reads a frame's labels, NOT_SEABED among them, from the latest propagation that has reached it."""
        for propagation in self._propagations[::-1]:
            store = propagation.store()
            if store is not None and frame in store:
                return store.labels(frame)
        return None

    def _propose_labels(self, frame: int, picture: Picture) -> Array:
        """Takes the propagated labels or, failing those, segments the frame as a photo."""
        labels = self.propagated_labels(frame)
        if labels is not None:
            return np.where(labels == NOT_SEABED, np.uint8(0), labels)
        mask, _, _ = next(self._segmenter.segment([(picture, None)]))
        return remap_classes(mask.frame_mask.labels(self.recording.size), mask.classes, self.classes)

    def _new_canvas(self, frame: int, picture: Picture) -> Canvas:
        saved_labels = self.folder.labels(frame)
        labels = self._propose_labels(frame, picture) if saved_labels is None else saved_labels
        return Canvas(picture, labels, saved=saved_labels is not None, save=partial(self.folder.save, frame))

    def canvas(self, frame: int, fresh: bool = False) -> Canvas:
        """Opens a frame for editing. Recent frames keep their undo history.

        With `fresh`, an unedited proposal is made again, from any propagation that has come since.
        """
        with self._canvas_lock:
            canvas = self._canvases.pop(frame, None)
            if canvas is None:
                canvas = self._new_canvas(frame, self.picture(frame))
            elif fresh and not canvas.saved and self._propagations:
                canvas = self._new_canvas(frame, canvas.picture)
            for stale_frame in list(self._canvases)[:-_CACHED_CANVASES]:
                del self._canvases[stale_frame]
            self._canvases[frame] = canvas
            return canvas

    def _copy_labels(self, destination: Path) -> None:
        destination.mkdir()
        write_class_list(destination, self.classes)
        for frame in self.folder.frames:
            labels = self.folder.labels(frame)
            if labels is not None:
                write_mask(destination / self.folder.name_of(frame), labels)

    def start_propagation(self) -> None:
        """Starts to propagate the labels through the video, from a copy of them, since editing goes on meanwhile."""
        self.stop_propagation()
        folder = ResultsFolder(Path(tempfile.mkdtemp(dir=self._scratch)))
        labels_copy = folder.path / "given"
        self._copy_labels(labels_copy)
        inputs = RunInputs.prepare(self.recording.paths, self._options.updated(mask=labels_copy, mask_is="complete"))
        propagation = BackgroundPropagation(inputs, folder)
        outdated = self._propagations[:-1]
        self._propagations = [*self._propagations[-1:], propagation]
        for old in outdated:
            shutil.rmtree(old.folder.path, ignore_errors=True)
        propagation.start()

    def stop_propagation(self) -> None:
        """Stops any propagation, and waits for it."""
        for propagation in self._propagations:
            propagation.stop()

    def _cover_curve(self, propagation: BackgroundPropagation) -> list[tuple[int, float | None]]:
        """Lists frames and their cover in percent, thinned for drawing. The cover is None where it is undefined."""
        store = propagation.store()
        if store is None or not len(store.frames):
            return []
        series = store.series
        covers_pct = cover_pct(series.class_px, series.seabed_px, store.attributes.classes)
        step = 1 + self._frame_count // _MAX_CURVE_POINTS
        points = zip(series.frame[::step], covers_pct[::step].round(2), strict=True)
        return [(int(frame), None if np.isnan(cover) else cover) for frame, cover in points]

    def state(self) -> dict[str, Any]:
        """Describes the session and its latest propagation, as JSON for the page."""
        latest = self._propagations[-1] if self._propagations else None
        running = latest is not None and latest.running  # read first, so that an ended propagation's curve is complete
        return {
            "name": self.recording.paths[0].name,
            "folder": str(self.folder.path),
            "frames": self._frame_count,
            "labelled": sorted(self.folder.frames),
            "running": running,
            "done": latest.frames_done if latest else 0,
            "error": latest.error if latest else "",
            "curve": self._cover_curve(latest) if latest else [],
        }

    def close(self) -> None:
        """Ends the background threads and removes the scratch folder. A second Ctrl-C skips the wait."""
        with suppress(KeyboardInterrupt):
            self.stop_propagation()
            self._segmenter.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
