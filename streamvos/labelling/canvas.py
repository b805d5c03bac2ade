"""One frame's labels while they are edited. Every change is saved before it is shown."""

import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from streamvos.core.clicks import Click, pixel_of
from streamvos.core.images import Picture, size_of
from streamvos.core.types import Array, Size

_MAX_UNDOS = 200


class ClickSegmenter(Protocol):
    """A model that segments an object from point prompts, such as SAM."""

    def outline(self, picture: Picture, clicks: Sequence[Click], size: Size) -> Array:
        """Gives the bool mask, at `size`, of the object that the clicks point out."""
        ...


@dataclass(frozen=True)
class _ClickedObject:
    """What the latest clicks segmented, which further clicks can still reshape."""

    clicks: Sequence[Click]
    class_id: int
    """0 if the object was erased."""
    mask: Array
    labels_before: Array


@dataclass(frozen=True)
class _UndoStep:
    compressed_labels: bytes
    saved: bool


class Canvas:
    """Applies clicks and brush strokes to one frame's uint8 labels, with an undo history.

    The labels start as the user's own if `saved`, and otherwise as a model's proposal. `save` is called with each new
    version, or with None once undo is back at the proposal, which is no one's label.
    """

    def __init__(self, picture: Picture, labels: Array, saved: bool, save: Callable[[Array | None], None]) -> None:
        self.picture = picture
        self.labels = labels
        self.saved = saved
        self._save = save
        self._history: deque[_UndoStep] = deque(maxlen=_MAX_UNDOS)
        self._last_object: _ClickedObject | None = None

    @property
    def can_undo(self) -> bool:
        """Whether there is an edit to undo."""
        return bool(self._history)

    @property
    def clicks(self) -> Sequence[Click]:
        """The clicks on the object that can still be reshaped."""
        return self._last_object.clicks if self._last_object else ()

    def _commit(self, labels: Array, clicked_object: _ClickedObject | None = None) -> None:
        self._save(labels)
        self._history.append(_UndoStep(zlib.compress(self.labels.tobytes(), level=1), self.saved))
        self.labels = labels
        self.saved = True
        self._last_object = clicked_object

    def undo(self) -> None:
        """Takes back the latest edit, if there is one."""
        if not self._history:
            return
        step = self._history[-1]
        labels = np.frombuffer(zlib.decompress(step.compressed_labels), np.uint8).reshape(self.labels.shape)
        self._save(labels if step.saved else None)
        self._history.pop()  # only now, so that a failed save loses no step
        self.labels = labels
        self.saved = step.saved
        self._last_object = None

    def accept(self) -> None:
        """Saves the proposal, unchanged, as the user's label."""
        self._commit(self.labels)

    def clear(self) -> None:
        """Sets every pixel to background."""
        self._commit(np.zeros_like(self.labels))

    def stroke(self, points: Sequence[tuple[float, float]], width: float, class_id: int) -> None:
        """Paints a brush stroke. Class 0 erases.

        Points are fractions of the picture's sides, and the brush's width is a fraction of the picture's width.
        """
        size = size_of(self.labels)
        path = [points[0], *points]  # doubled, so that a single point leaves a dot
        path_px = np.rint(np.multiply(path, size) - 0.5).astype(np.int32)
        width_px = max(1, round(width * size[0]))
        labels = self.labels.copy()
        cv2.polylines(labels, [path_px], isClosed=False, color=(class_id,), thickness=width_px)
        self._commit(labels)

    def _object_reshaped_by(self, click: Click, extend: bool) -> _ClickedObject | None:
        """Gives the last object if this click is meant to reshape it, and None if it is meant for a new one."""
        last = self._last_object
        if last is None or last.class_id == 0:
            return None
        _x, _y, positive = click
        reshapes = extend if positive else last.mask[pixel_of(click, size_of(self.labels))]
        return last if reshapes else None

    def click(self, segmenter: ClickSegmenter, click: Click, class_id: int, extend: bool) -> None:
        """Adds, reshapes or erases the object under a click.

        A positive click adds an object, or with `extend` grows the last. A negative click on the last object cuts it
        back. Anywhere else, it erases the object that is there.
        """
        x, y, positive = click
        reshaped = self._object_reshaped_by(click, extend)
        if reshaped:
            clicks = [*reshaped.clicks, click]
            class_id = reshaped.class_id
            labels_before = reshaped.labels_before
        else:
            clicks = [(x, y, True)]  # to be erased, an object has to be found first
            class_id = class_id if positive else 0
            labels_before = self.labels
        mask = segmenter.outline(self.picture, clicks, size_of(self.labels))
        labels = np.where(mask, np.uint8(class_id), labels_before)
        self._commit(labels, _ClickedObject(clicks, class_id, mask, labels_before))
