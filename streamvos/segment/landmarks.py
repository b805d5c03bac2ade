"""Finds the user's labelled frames again, whenever the camera is over the same seabed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recon.flow import Flow, correlation, sample
from recon.pictures import Array, size_of
from recon.rematch import Description, match_homography
from streamvos.segment.belief import Belief, Carried, carry
from streamvos.segment.motion import View

_MOST_LANDMARKS = 32


@dataclass(frozen=True)
class _Landmark:
    view: View
    description: Description
    belief: Belief


def agreement(target: View, source: View, to_source: Array) -> Array:
    """From 0 to 1: how sure it is that the map joins the same pieces of seabed."""
    return np.clip((correlation(target.texture, sample(source.texture, to_source), 15) - 0.15) / 0.25, 0, 1)


class Landmarks:
    def __init__(self) -> None:
        self._landmarks: dict[int, _Landmark] = {}
        self._flow = Flow(finest_level=0)

    def add(self, view: View, belief: Belief) -> None:
        if len(self._landmarks) == _MOST_LANDMARKS:
            del self._landmarks[list(self._landmarks)[_MOST_LANDMARKS // 2]]
        self._landmarks[view.frame] = _Landmark(view, Description.of(view.texture), belief)

    def seen_from(self, view: View) -> Iterator[Carried]:
        if not self._landmarks:
            return
        description = Description.of(view.texture)
        for landmark in self._landmarks.values():
            homography = match_homography(description, landmark.description, max(size_of(view.texture)) / 60)
            if homography is not None:
                to_landmark = self._flow.along_homography(view.texture, landmark.view.texture, homography)
                carried = carry(landmark.belief, landmark.view, view, to_landmark)
                yield Carried(
                    carried.belief, carried.in_view, carried.same * agreement(view, landmark.view, to_landmark)
                )
