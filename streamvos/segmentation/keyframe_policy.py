"""Decides which frames are keyframes."""

from enum import Enum, auto

import cv2
import numpy as np

from streamvos.config.settings import SegmentSettings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.optical_flow import identity_map, in_bounds, remap, subsample
from streamvos.core.types import Array
from streamvos.segmentation.flow_chains import extend_chain
from streamvos.segmentation.flow_frame import FlowFrame

_TUNING = SEGMENTATION.keyframes


class KeyframeKind(Enum):
    """Why a frame is a keyframe."""

    RECOGNISED = auto()
    """The recogniser has to score it."""
    LABELS_ONLY = auto()
    """It has the user's labels, and the last keyframe's scores will do for the rest."""


def _blurred(view: FlowFrame) -> Array:
    return cv2.blur(view.rgb, (_TUNING.blur_px,) * 2)


def _hull_area(points: Array) -> float:
    return cv2.contourArea(cv2.convexHull(points))


class KeyframePolicy:
    """Chooses keyframes by how much of the view is new, and at jumps, damage and labels.

    For each frame: ask `is_due_before`, `advance` to it, then `decide`. Call `mark_keyframe` whenever one is made.
    """

    def __init__(self, settings: SegmentSettings) -> None:
        self._settings = settings
        self._previous: FlowFrame | None = None
        self._newest: FlowFrame | None = None
        self._keyframe: FlowFrame | None = None
        self.to_keyframe: Array | None = None
        """Map from the newest frame to the last keyframe before it. None if flow was lost in between."""
        self._recognised: FlowFrame | None = None
        """The last keyframe that the recogniser scored. Labels alone say nothing of water or fish."""
        self._recognised_blurred: Array | None = None
        self._to_recognised: Array | None = None

    def is_due_before(self, frame: int, damaged: bool) -> bool:
        """Whether the newest frame must be a keyframe, as the last before a jump or damage, given the next one."""
        newest = self._newest
        if newest is None or newest is self._keyframe:
            return False
        return frame != newest.frame + 1 or (damaged and not newest.damaged)

    def advance(self, view: FlowFrame) -> None:
        """Makes `view` the newest frame, and chains its flow back to the keyframes."""
        self._previous = self._newest
        self._newest = view
        self.to_keyframe = self._extended(view, self.to_keyframe, self._keyframe)
        if self._recognised is self._keyframe:
            self._to_recognised = self.to_keyframe
        else:
            self._to_recognised = self._extended(view, self._to_recognised, self._recognised)

    def decide(self, labelled: bool = False, behind: bool = False) -> KeyframeKind | None:
        """What kind of keyframe the newest frame must be, if any.

        `behind` says that the recogniser is still at work, so that one more keyframe would only queue.
        """
        if self._needs_recogniser(behind):
            return KeyframeKind.RECOGNISED
        if not labelled:
            return None
        return KeyframeKind.RECOGNISED if self.to_keyframe is None else KeyframeKind.LABELS_ONLY

    def mark_keyframe(self, recognised: bool) -> None:
        """Records that the newest frame has become a keyframe."""
        assert self._newest
        self._keyframe = self._newest
        if recognised:
            self._recognised = self._newest
            self._recognised_blurred = _blurred(self._newest)

    def _extended(self, view: FlowFrame, chain: Array | None, target: FlowFrame | None) -> Array | None:
        """The map from `view` to `target`, given `chain`, which leads there from the frame before."""
        return view.to_previous if self._previous is target else extend_chain(view.to_previous, chain)

    def _needs_recogniser(self, behind: bool) -> bool:
        view = self._newest
        if view is None or self._previous is None or self._recognised is None:
            return True
        gap_frames = view.frame - self._recognised.frame
        after_jump = view.frame != self._previous.frame + 1
        after_damage = self._previous.damaged and not view.damaged
        if after_jump or after_damage or gap_frames >= self._settings.keyframe_max_gap:
            return True
        if self._to_recognised is None:
            # A cut needs a keyframe at once. A view that churns without going anywhere, such as bubbles, can wait.
            return self._mean_change_levels(view) > _TUNING.lost_change_levels or gap_frames >= _TUNING.retry_frames
        threshold = self._settings.keyframe_new_share
        if behind:
            threshold = max(threshold, _TUNING.behind_new_share)
        if view.damaged and not self._recognised.damaged:
            threshold = max(threshold, _TUNING.damaged_new_share)
        return self._new_share(view, self._to_recognised) >= threshold

    def _mean_change_levels(self, view: FlowFrame) -> float:
        """Mean absolute difference from the last recognised keyframe, without alignment."""
        assert self._recognised_blurred is not None
        return float(cv2.absdiff(subsample(_blurred(view)), subsample(self._recognised_blurred)).mean())

    def _new_share(self, view: FlowFrame, to_recognised: Array) -> float:
        """Share of the view that the last recognised keyframe does not show, or shows only from afar."""
        assert self._recognised_blurred is not None
        positions = subsample(to_recognised)
        colours_then = remap(self._recognised_blurred, positions[None])[0]
        changed = cv2.absdiff(subsample(_blurred(view)), colours_then).max(1) > _TUNING.new_colour_levels
        entered_share = np.mean(~in_bounds(positions, view.grid) | changed)
        # Going forward, nothing enters at the edges, but what was far and vague comes close.
        area_ratio = _hull_area(positions) / _hull_area(subsample(identity_map(view.grid)))
        return float(max(entered_share, _TUNING.zoom_weight * (1 - area_ratio)))
