"""The part of a frame that SAM is shown, so that a zoomed view gets all of its resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from streamvos.config.tuning.labelling import CLICK_WINDOW
from streamvos.core.clicks import Click
from streamvos.core.images import ArrayPicture, Picture
from streamvos.core.types import Array, Size

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture's sides."""
WHOLE_PICTURE: Box = (0, 0, 1, 1)


class ClickSegmenter(Protocol):
    """A model that segments an object from point prompts, such as SAM."""

    def prepare(self, picture: Picture) -> object:
        """Does the slow work on a picture, ahead of the first click."""
        ...

    def outline(self, picture: Picture, clicks: Sequence[Click], size: Size) -> Array:
        """Gives the bool mask, at `size`, of the object that the clicks point out."""
        ...


def _span_around(low: float, high: float, side_px: int) -> tuple[float, float]:
    """Widens a view along one axis, and keeps it inside the picture."""
    length = min(1, max((high - low) * (1 + 2 * CLICK_WINDOW.margin), CLICK_WINDOW.min_side_px / side_px))
    start = min(max((low + high - length) / 2, 0), 1 - length)
    return start, start + length


def _slices(box: Box, size: Size) -> tuple[slice, slice]:
    left, top, right, bottom = np.rint(np.multiply(box, size * 2)).astype(int)
    return slice(top, bottom), slice(left, right)


@dataclass(frozen=True)
class ClickWindow:
    """A box of one frame, in which clicks are segmented."""

    _frame: Picture
    box: Box = WHOLE_PICTURE

    @cached_property
    def picture(self) -> Picture:
        """What lies in the box. It stays the same object, by which SAM knows that it has encoded it."""
        if self.box == WHOLE_PICTURE:
            return self._frame
        return ArrayPicture(self._frame.rgb()[_slices(self.box, self._frame.size)].copy())

    def holds(self, x: float, y: float) -> bool:
        """Tells whether a point of the frame lies in the box."""
        left, top, right, bottom = self.box
        return left <= x <= right and top <= y <= bottom

    def for_view(self, view: Box) -> Self:
        """Gives a window around the view. That is this one if it will do, since encoding another takes seconds."""
        width_px, height_px = self._frame.size
        left, right = _span_around(view[0], view[2], width_px)
        top, bottom = _span_around(view[1], view[3], height_px)
        box = (left, top, right, bottom)
        is_close_enough = self.box[2] - self.box[0] <= CLICK_WINDOW.max_excess * (right - left)
        if box == self.box or (is_close_enough and self.holds(*view[:2]) and self.holds(*view[2:])):
            return self
        return type(self)(self._frame, box)

    def outline(self, segmenter: ClickSegmenter, clicks: Sequence[Click], size: Size) -> Array:
        """Segments the clicked object within the box. The clicks and the bool mask of `size` are of the whole frame."""
        mask = np.zeros(size[::-1], bool)
        rows, columns = _slices(self.box, size)
        width_px = columns.stop - columns.start
        height_px = rows.stop - rows.start
        inside = [
            (max(0, (x * size[0] - columns.start) / width_px), max(0, (y * size[1] - rows.start) / height_px), positive)
            for x, y, positive in clicks
        ]
        mask[rows, columns] = segmenter.outline(self.picture, inside, (width_px, height_px))
        return mask
