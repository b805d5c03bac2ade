"""`streamvos audit`: random points of a survey, their pictures, and a person's answers."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamvos.core.errors import InputError
from streamvos.core.images import Picture, encode_jpeg, resize, size_of, size_within
from streamvos.core.json_records import write_record
from streamvos.core.types import Array
from streamvos.ecology.audit import MIN_POINTS, AuditFile, AuditPoint, draw_points, survey_digest
from streamvos.ecology.point_counts import odometry_over_seabed, require_coral
from streamvos.pipeline import survey_run
from streamvos.pipeline.measure_and_report import check_report_inputs
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder

_CLOSE_UP_SHARE = 0.3
"""The close view's side, over the picture's short side."""
_CLOSE_UP_PX = 640
_OVERVIEW_PIXELS = 960 * 540


def _close_up(rgb: Array, x: float, y: float) -> Array:
    """Crops and enlarges the picture, with the point exactly in its middle."""
    zoom = _CLOSE_UP_PX / (_CLOSE_UP_SHARE * min(size_of(rgb)))
    shift = (_CLOSE_UP_PX - 1) / 2 - zoom * np.array([x, y])
    warp = np.c_[zoom * np.eye(2), shift]
    return np.asarray(cv2.warpAffine(rgb, warp, (_CLOSE_UP_PX, _CLOSE_UP_PX), flags=cv2.INTER_CUBIC))


class AuditSession:
    """One person's audit of one results folder. Each answer is saved as it is given."""

    def __init__(self, path: Path, count: int) -> None:
        """Goes on from earlier answers. A larger `count` adds points.

        All that the report will need is checked first, so that nobody answers in vain.
        """
        self._folder = ResultsFolder(path)
        with survey_run.locked_store(self._folder) as store:
            odometry = odometry_over_seabed(store)
            require_coral(store)
            self._file = self._read_answers(store)
            self._recording = reopen_source(store)
            check_report_inputs(store)
        self.name = store.attributes.source.name
        self.coral_means = store.attributes.model.coral_means
        self._size = store.size
        missing = max(0, count - len(self._file.points))
        self._file.points.extend(draw_points(odometry, store.size, missing, np.random.default_rng()))
        self._saving = threading.Lock()
        self._fetching = threading.Lock()
        self._pictures: dict[int, dict[str, bytes]] = {}
        threading.Thread(target=self._render_all, daemon=True).start()

    def _read_answers(self, store: MaskStore) -> AuditFile:
        file = AuditFile.read(self._folder.audit) or AuditFile(survey=survey_digest(store))
        if file.survey != survey_digest(store):
            raise InputError(f"{self._folder.audit}: is an audit of another video or trim. Move it away to start anew.")
        return file

    def _render(self, frame: int, picture: Picture) -> None:
        rgb = picture.rgb(self._recording.square_size)
        overview = encode_jpeg(resize(rgb, size_within(size_of(rgb), _OVERVIEW_PIXELS)))
        for index, point in enumerate(self._file.points):
            if point.frame == frame:
                x = (point.x + 0.5) * rgb.shape[1] / self._size[0] - 0.5
                self._pictures[index] = {"whole": overview, "close": encode_jpeg(_close_up(rgb, x, point.y), 90)}

    def _render_all(self) -> None:
        """Takes one pass over the video, which on a long one ends well after the first answers."""
        unanswered = {point.frame for point in self._file.points if not point.answer}
        with suppress(InputError):  # `pictures` meets the same fault when it comes to that point
            for frame in self._recording.frames_at(unanswered):
                self._render(frame.index, frame.picture)

    def _point(self, index: int) -> AuditPoint:
        if not 0 <= index < len(self._file.points):
            raise InputError(f"There is no point {index}.")
        return self._file.points[index]

    def pictures(self, index: int) -> dict[str, bytes]:
        """Gives a point's "whole" and "close" views, as JPEG."""
        frame = self._point(index).frame
        with self._fetching:
            if index not in self._pictures:
                self._render(frame, self._recording.picture(frame))
        return self._pictures[index]

    def answer(self, index: int, answer: Any) -> None:
        """Saves the person's answer for a point."""
        with self._saving:
            self._file.points[index] = AuditPoint.model_validate(self._point(index).model_dump() | {"answer": answer})
            write_record(self._file, self._folder.audit)

    def state(self) -> dict[str, Any]:
        """Describes the audit for the page. Nothing in it tells the model's answer."""
        width, height = self._size
        points = [
            {"x": (point.x + 0.5) / width, "y": (point.y + 0.5) / height, "answer": point.answer}
            for point in self._file.points
        ]
        return {"name": self.name, "coral_means": self.coral_means, "min_answers": MIN_POINTS, "points": points}

    def conclude(self) -> Results:
        """Writes the report again, with the answers so far."""
        with self._saving:
            return survey_run.report(self._folder.path)
