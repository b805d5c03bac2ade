"""Finds the user's labelled frames again, whenever the camera is over the same seabed."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from recon.flow import Flow
from recon.pictures import size_of
from recon.rematch import Description, match_homography
from streamvos.segment.belief import Belief, Carried, carry
from streamvos.segment.motion import View

_MOST_LANDMARKS = 32
_LEAST_AGREEMENT = 0.55


@dataclass(frozen=True)
class _Landmark:
    view: View
    description: Description
    belief: Belief


def _describe(view: View, belief: Belief) -> Description:
    """Text and the vehicle's frame would match in any two pictures."""
    seabed = ((belief.seabed > 0) & ~view.fixed).view(np.uint8)
    return Description.of(view.texture, cv2.erode(seabed, np.ones((9, 9))))


class Landmarks:
    def __init__(self) -> None:
        self._landmarks: dict[int, _Landmark] = {}
        self._flow = Flow()

    def add(self, view: View, belief: Belief) -> None:
        if len(self._landmarks) == _MOST_LANDMARKS:
            del self._landmarks[list(self._landmarks)[_MOST_LANDMARKS // 2]]
        self._landmarks[view.frame] = _Landmark(view, _describe(view, belief), belief)

    def seen_from(self, view: View, belief: Belief) -> Iterator[Carried]:
        if not self._landmarks:
            return
        description = _describe(view, belief)
        for landmark in self._landmarks.values():
            homography = match_homography(description, landmark.description, max(size_of(view.texture)) / 60)
            if homography is not None:
                to_landmark = self._flow.along_homography(view.texture, landmark.view.texture, homography)
                carried = carry(landmark.belief, landmark.view, view, to_landmark)
                # Flow can bend any two pictures into some likeness here and there, but not nearly everywhere.
                if carried.in_view.any() and carried.sure[carried.in_view].mean() > _LEAST_AGREEMENT:
                    yield carried
