"""`streamvos label`: a video, its labels, and the masks that they last gave."""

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
from streamvos.core.errors import describe_error
from streamvos.core.images import Picture
from streamvos.core.types import Array
from streamvos.ecology.cover import coral_amount, percent
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.models.sam import SamSegmenter
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.segment import segment
from streamvos.segmentation.photos import PhotoSegmenter
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

_MAX_CURVE_POINTS = 1500
_MAX_CANVASES = 12


class _StoppedError(Exception):
    pass


class _Propagation(threading.Thread):
    """The run's own first stage, into a scratch folder, so that no results are touched."""

    def __init__(self, job: RunInputs, folder: ResultsFolder) -> None:
        super().__init__(daemon=True)
        self._job, self.folder = job, folder
        self.done, self.error, self.stopping = 0, "", False
        self._store: MaskStore | None = None

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        self.done = done
        if self.stopping:
            raise _StoppedError

    def run(self) -> None:
        try:
            segment(self._job, self.folder, self._progress)
        except _StoppedError:
            pass
        except Exception as error:  # for the page to show
            self.error = describe_error(error)

    def store(self) -> MaskStore | None:
        """As far as it has been written."""
        if (self._store is None or not self._store.attributes.complete) and self.folder.store.exists():
            self._store = MaskStore.open(self.folder.store)
        return self._store


class LabelSession:
    def __init__(self, videos: list[Path], out: Path | None, classes: str | None, **options: Any) -> None:
        self._options, self.recording = RunOptions.of(**options), Recording(videos)
        self._frames = self.recording.expected_frames or 1
        threading.Thread(target=self._count_frames, daemon=True).start()
        self._proposer = PhotoSegmenter(self._options.model, self._options.settings().segment, self._options.device)
        wanted = ClassList.load(classes).classes if classes else self._proposer.model.card.classes
        self.folder = LabelsFolder(self.recording, out, wanted, insist=bool(classes))
        self.sam = SamSegmenter(choose_device(self._options.device))
        self._scratch = Path(tempfile.mkdtemp(prefix="streamvos-"))
        self._runs: list[_Propagation] = []
        self._canvases: dict[int, Canvas] = {}
        self._lock = threading.Lock()
        self.picture = lru_cache(4)(self.recording.picture)
        self.size = self.recording.square_size

    def _count_frames(self) -> None:
        self._frames = self.recording.last_frame().index + 1

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        return self.folder.classes

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None:
        self.folder.set_classes(classes)

    def propagated(self, frame: int) -> Array | None:
        """With UNKNOWN on what is not seabed. Frames that a newer run has not reached show the one before."""
        store = next((s for run in self._runs[::-1] if (s := run.store()) and frame in s), None)
        return store.labels(frame) if store else None

    def _proposal(self, frame: int, picture: Picture) -> Array:
        if (labels := self.propagated(frame)) is not None:
            return labels * (labels != NOT_SEABED)
        still, _, _ = next(self._proposer.segment([(picture, None)]))
        return remap_classes(still.result.labels(self.recording.size), still.classes, self.classes)

    def canvas(self, frame: int, fresh: bool = False) -> Canvas:
        """Recent ones are kept, with their undo history. `fresh` takes up a propagation that has come since."""
        with self._lock:
            canvas = self._canvases.pop(frame, None)
            if canvas is None or (fresh and not canvas.saved and self._runs):
                picture, saved = canvas.picture if canvas else self.picture(frame), self.folder.labels(frame)
                labels = self._proposal(frame, picture) if saved is None else saved
                canvas = Canvas(picture, labels, saved is not None, partial(self.folder.save, frame))
            self._canvases = dict(list(self._canvases.items())[-_MAX_CANVASES:]) | {frame: canvas}
            return canvas

    def stop(self) -> None:
        for run in self._runs:
            run.stopping = True
            run.join()

    def propagate(self) -> None:
        """From a copy of the labels, since editing goes on meanwhile."""
        self.stop()
        folder = ResultsFolder(Path(tempfile.mkdtemp(dir=self._scratch)))
        (given := folder.path / "given").mkdir()
        write_class_list(given, self.classes)
        for frame in self.folder.frames:
            if (labels := self.folder.labels(frame)) is not None:
                write_mask(given / self.folder.name_of(frame), labels)
        run = _Propagation(RunInputs.prepare(self.recording.paths, self._options.updated(mask=given)), folder)
        outdated, self._runs = self._runs[:-1], [*self._runs[-1:], run]
        for old in outdated:
            shutil.rmtree(old.folder.path, ignore_errors=True)
        run.start()

    def state(self) -> dict[str, Any]:
        run, curve = self._runs[-1] if self._runs else None, []
        running = bool(run and run.is_alive())
        if run and (store := run.store()) and len(store.frames):
            series, every = store.series, 1 + self._frames // _MAX_CURVE_POINTS
            covers = percent(coral_amount(series.class_px, store.attributes.classes), series.seabed_px)[::every].round(
                2
            )
            curve = [(int(f), None if np.isnan(c) else c) for f, c in zip(series.frame[::every], covers, strict=True)]
        return {
            "name": self.recording.paths[0].name,
            "folder": str(self.folder.path),
            "frames": self._frames,
            "labelled": sorted(self.folder.frames),
            "running": running,
            "done": run.done if run else 0,
            "error": run.error if run else "",
            "curve": curve,
        }

    def close(self) -> None:
        with suppress(KeyboardInterrupt):
            self.stop()
        shutil.rmtree(self._scratch, ignore_errors=True)
