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


class Outliner(Protocol):
    def outline(self, picture: Picture, clicks: Sequence[Click], size: Size) -> Array: ...


@dataclass(frozen=True)
class _Object:
    """What the last clicks outlined, which further clicks can still reshape."""

    clicks: Sequence[Click]
    class_id: int
    outline: Array
    under: Array


class Canvas:
    def __init__(self, picture: Picture, labels: Array, saved: bool, save: Callable[[Array | None], None]) -> None:
        """`save` takes None once undo is back at a proposal, which is no one's label."""
        self.picture, self.labels, self.saved, self._save = picture, labels, saved, save
        self._history: deque[tuple[bytes, bool]] = deque(maxlen=_MAX_UNDOS)
        self._object: _Object | None = None

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def clicks(self) -> Sequence[Click]:
        return self._object.clicks if self._object else ()

    def _change(self, labels: Array, outlined: _Object | None = None) -> None:
        self._save(labels)
        self._history.append((zlib.compress(self.labels.tobytes(), 1), self.saved))
        self.labels, self.saved, self._object = labels, True, outlined

    def undo(self) -> None:
        if self._history:
            packed, saved = self._history[-1]
            labels = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(self.labels.shape)
            self._save(labels if saved else None)
            self._history.pop()
            self.labels, self.saved, self._object = labels, saved, None

    def accept(self) -> None:
        self._change(self.labels)

    def clear(self) -> None:
        self._change(np.zeros_like(self.labels))

    def stroke(self, places: Sequence[tuple[float, float]], width: float, class_id: int) -> None:
        """Places are shares of the picture's sides, and the width a share of its width. Class 0 erases."""
        labels, size = self.labels.copy(), size_of(self.labels)
        corners = np.rint(np.multiply([places[0], *places], size) - 0.5).astype(np.int32)
        cv2.polylines(labels, [corners], False, (class_id,), max(1, round(width * size[0])))
        self._change(labels)

    def click(self, clicker: Outliner, click: Click, class_id: int, extend: bool) -> None:
        """A positive click adds an object, or with `extend` grows the last.

        A negative click on the last object cuts it back. Anywhere else, it erases the object that is there.
        """
        (x, y, positive), size, last = click, size_of(self.labels), self._object
        on_last = last and last.class_id and last.outline[pixel_of(click, size)]
        if last and (extend and last.class_id if positive else on_last):
            clicks, class_id, under = [*last.clicks, click], last.class_id, last.under
        else:
            clicks, class_id, under = [(x, y, True)], class_id * positive, self.labels
        outline = clicker.outline(self.picture, clicks, size)
        self._change(np.where(outline, np.uint8(class_id), under), _Object(clicks, class_id, outline, under))
