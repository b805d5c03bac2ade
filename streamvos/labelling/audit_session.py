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
from streamvos.ecology.audit import MIN_POINTS, AuditFile, AuditPoint, draw_points, survey_name
from streamvos.ecology.point_counts import odometry_over_seabed, require_coral
from streamvos.pipeline import survey_run
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.source import reopen_source

_CLOSE_SHARE = 0.3
"""The close view's side, over the picture's short side."""
_CLOSE_PX, _WHOLE_PIXELS = 640, 960 * 540


def _close_view(rgb: Array, x: float, y: float) -> Array:
    """With the point exactly in its middle."""
    zoom = _CLOSE_PX / (_CLOSE_SHARE * min(size_of(rgb)))
    warp = np.c_[zoom * np.eye(2), (_CLOSE_PX - 1) / 2 - zoom * np.array([x, y])]
    return np.asarray(cv2.warpAffine(rgb, warp, (_CLOSE_PX,) * 2, flags=cv2.INTER_CUBIC))


class AuditSession:
    def __init__(self, path: Path, count: int) -> None:
        """Goes on from earlier answers. A larger `count` adds points."""
        self._folder, self._lock = ResultsFolder(path), threading.Lock()
        store = MaskStore.open(self._folder.store)
        way, self.name, self._size = odometry_over_seabed(store), store.attributes.source.name, store.size
        require_coral(store)
        self.coral_means = store.attributes.model.coral_means
        self._file = AuditFile.read(self._folder.audit) or AuditFile(survey=survey_name(store))
        if self._file.survey != survey_name(store):
            raise InputError(f"{self._folder.audit}: is an audit of another video or trim. Move it away to start anew.")
        points = self._file.points
        points += draw_points(way, store.size, max(0, count - len(points)), np.random.default_rng())
        self._recording, self._fetching = reopen_source(store), threading.Lock()
        self._pictures: dict[int, dict[str, bytes]] = {}
        threading.Thread(target=self._draw_all, daemon=True).start()

    def _draw(self, frame: int, picture: Picture) -> None:
        rgb = picture.rgb(self._recording.square_size)
        whole = encode_jpeg(resize(rgb, size_within(size_of(rgb), _WHOLE_PIXELS)))
        for index, point in ((i, p) for i, p in enumerate(self._file.points) if p.frame == frame):
            x = (point.x + 0.5) * rgb.shape[1] / self._size[0] - 0.5
            self._pictures[index] = {"whole": whole, "close": encode_jpeg(_close_view(rgb, x, point.y), 90)}

    def _draw_all(self) -> None:
        """In one pass, which on a long video ends well after the first answers."""
        with suppress(InputError):  # `pictures` meets the same fault when it comes to that point
            for frame in self._recording.frames_at({point.frame for point in self._file.points if not point.answer}):
                self._draw(frame.index, frame.picture)

    def _point(self, index: int) -> AuditPoint:
        if not 0 <= index < len(self._file.points):
            raise InputError(f"There is no point {index}.")
        return self._file.points[index]

    def pictures(self, index: int) -> dict[str, bytes]:
        frame = self._point(index).frame
        with self._fetching:
            if index not in self._pictures:
                self._draw(frame, self._recording.picture(frame))
        return self._pictures[index]

    def answer(self, index: int, answer: Any) -> None:
        with self._lock:
            self._file.points[index] = AuditPoint.model_validate(self._point(index).model_dump() | {"answer": answer})
            write_record(self._file, self._folder.audit)

    def state(self) -> dict[str, Any]:
        """Nothing in it tells the model's answer."""
        (width, height), points = self._size, self._file.points
        places = [{"x": (p.x + 0.5) / width, "y": (p.y + 0.5) / height, "answer": p.answer} for p in points]
        return {"name": self.name, "coral_means": self.coral_means, "least": MIN_POINTS, "points": places}

    def conclude(self) -> Results:
        with self._lock:
            return survey_run.report(self._folder.path)
