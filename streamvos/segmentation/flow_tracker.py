"""Follows the seabed from frame to frame, and says when the view has changed enough for a keyframe."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from streamvos.config.settings import SegmentSettings
from streamvos.core.images import resize, size_of, to_grey
from streamvos.core.optical_flow import (
    DenseFlow,
    compose_maps,
    identity_map,
    in_bounds,
    local_ncc,
    normalise_local_contrast,
    remap,
    subsample,
)
from streamvos.core.types import Array, Size

_COARSE = 8
"""The seabed's own motion is the median over five cells of this many pixels each way, twice over: wider than a fish."""
_FIXED_MEMORY = 0.8
"""How far the seabed moves, in short sides, while evidence of something fixed in the picture fades by two thirds."""
_CLIPPED = ((np.arange(256, dtype=np.float32) - 128) / 25).clip(-1, 1)
_RETRY_FRAMES = 6
"""How often to look again at a view that churns without going anywhere, such as the surface or bubbles."""
_BEHIND_NEW_SHARE = 0.45
"""A slow computer waits until this much is new. More would cost the stored masks; less, the pilot's."""
_DAMAGED_NEW_SHARE = 0.9
"""Damaged frames wait for a sound one until this much is new. Beyond that, neither would show what lies between."""


@dataclass(frozen=True)
class FlowFrame:
    """A frame on the motion grid."""

    frame: int
    rgb: Array
    texture: Array
    back: Array | None
    """Map to the frame before. None if that could not be followed."""
    fixed: Array
    """bool: stays put in the picture while the seabed moves, as text and the vehicle's own parts do."""
    damaged: bool = False

    @cached_property
    def tone(self) -> Array:
        """At half size: log red/green, log blue/green and, at less weight since ripple light changes it, brightness."""
        half = cv2.blur(resize(self.rgb, (self.rgb.shape[1] // 2, self.rgb.shape[0] // 2)), (3, 3))
        logs = cv2.LUT(half, np.log(np.arange(256, dtype=np.float32) + 80))  # deep down, red is mostly noise
        return cv2.transform(logs, np.array([[1, -1, 0], [0, -1, 1], [0.1, 0.1, 0.1]], np.float32))


def still_view(frame: int, rgb: Array) -> FlowFrame:
    return FlowFrame(frame, rgb, normalise_local_contrast(to_grey(rgb)), None, np.zeros(rgb.shape[:2], bool))


def invert(positions: Array) -> Array:
    """Exact enough for the small, smooth motion between two frames."""
    here = identity_map(size_of(positions))
    return np.asarray(here - remap(positions - here, 2 * here - positions))


def estimate_seabed_motion(view: FlowFrame, seabed: Array) -> tuple[float, float, float]:
    """See `FrameMask.motion`."""
    if view.back is None:
        return (np.nan,) * 3
    size = size_of(view.back)
    # Flow means nothing on blank areas, and the picture's edge has no partner in the other frame.
    used = subsample(seabed) & subsample(in_bounds(view.back, size, 4))
    if used.sum() < 6:
        return (0.0, 0.0, 0.0)
    centre = np.divide(size, 2, dtype=np.float32)
    now, before = ((subsample(p)[used] - centre).view(np.complex64)[:, 0] for p in (identity_map(size), view.back))
    moved, middle = now - before, now - now.mean()
    shift = complex(np.median(moved.real), np.median(moved.imag))
    turn = np.median(((moved - shift) / np.where(abs(middle) > 1, middle, np.inf)).imag)
    return shift.real / min(size), shift.imag / min(size), float(turn)


def _without_movers(flow: Array) -> Array:
    """Replaces flow that is unlike its surroundings, so that labels stay on the seabed when a fish crosses it."""
    size = size_of(flow)
    coarse = cv2.resize(flow, (size[0] // _COARSE, size[1] // _COARSE), interpolation=cv2.INTER_LINEAR)
    wide = np.ascontiguousarray(coarse[::2, ::2])
    wide = cv2.medianBlur(cv2.medianBlur(wide, 5), 5)
    around = cv2.resize(wide, size_of(coarse))
    odd = np.linalg.norm(coarse - around, axis=2) > 0.4 + 0.3 * np.linalg.norm(around, axis=2)
    share = cv2.resize(cv2.dilate(odd.astype(np.float32), np.ones((2, 2))), size)
    return cv2.blendLinear(flow, cv2.resize(wide, size), 1 - share, share)


def _softened(view: FlowFrame) -> Array:
    return cv2.blur(view.rgb, (15, 15))


class FlowTracker:
    def __init__(self, grid: Size, settings: SegmentSettings, ignored: Array | None = None) -> None:
        self._grid, self._settings = grid, settings
        self._flow = DenseFlow()
        self._last: FlowFrame | None = None
        self._keyframe: FlowFrame | None = None
        """The last one that the recogniser looked at. Labels make a keyframe too, but say nothing of water or fish."""
        self._soft_keyframe: Array = np.zeros((*grid[::-1], 3), np.uint8)
        self._to_recognised: Array | None = None
        self._marked: FlowFrame | None = None
        self.to_keyframe: Array | None = None
        """Map from the newest frame to the last keyframe. None if the way there was lost."""
        self.persistence = np.zeros(grid[::-1], np.float32)
        self._ignored = np.zeros(grid[::-1], bool) if ignored is None else resize(ignored * np.float32(1), grid) > 0
        self._fixed = self._ignored

    @classmethod
    def at_keyframe(cls, view: FlowFrame, persistence: Array, settings: SegmentSettings, ignored: Array | None) -> Self:
        tracker = cls(size_of(view.rgb), settings, ignored)
        tracker.persistence, tracker._fixed, tracker._last = persistence.copy(), view.fixed, view
        tracker.mark_keyframe(recognised=True)
        return tracker

    def _update_fixed(self, detail: Array, back: Array) -> None:
        """Moving texture averages out to nothing; what is left was fixed. Only motion counts as evidence."""
        here = identity_map(self._grid)
        overall, _ = cv2.estimateAffine2D(subsample(here), subsample(back), method=cv2.LMEDS, refineIters=0)
        moved_px = np.linalg.norm(cv2.transform(here[::_COARSE, ::_COARSE], overall - np.eye(2, 3)), axis=2)
        rate = cv2.resize(np.minimum(moved_px / min(self._grid) / _FIXED_MEMORY, 0.1), self._grid)
        # Clipped, so that a bright line of ripple light that lingers cannot outweigh being there all the time.
        self.persistence += rate * (cv2.LUT(detail, _CLIPPED) - self.persistence)
        lasting = (cv2.blur(np.abs(self.persistence), (7, 7)) > 0.5).view(np.uint8)
        lasting = cv2.morphologyEx(lasting, cv2.MORPH_OPEN, np.ones((4, 4)))
        self._fixed = cv2.morphologyEx(lasting, cv2.MORPH_CLOSE, np.ones((21, 21), np.uint8)).view(bool) | self._ignored

    def _follow(self, detail: Array, last: FlowFrame) -> Array | None:
        now, before = (
            np.where(self._fixed, np.uint8(128), t) if self._fixed.any() else t for t in (detail, last.texture)
        )
        here, half = identity_map(self._grid), (self._grid[0] // 2, self._grid[1] // 2)
        for attempt in self._flow.candidates(now, before):
            back = here + _without_movers(attempt - here)
            small, warped = resize(now, half), resize(remap(before, back), half)
            textured = subsample(cv2.blur(np.maximum(cv2.absdiff(small, 128), cv2.absdiff(warped, 128)), (9, 9))) > 10
            agrees = subsample(local_ncc(small, warped, 9)) > 0.6
            if textured.mean() <= 0.1 or agrees[textured].mean() >= 0.4:
                self._update_fixed(detail, back)
                return back
        return None

    def track(self, frame: int, rgb: Array, damaged: bool = False) -> FlowFrame:
        detail = normalise_local_contrast(to_grey(rgb))
        back = self._follow(detail, self._last) if self._last else None

        def extended(to_goal: Array | None, goal: FlowFrame | None) -> Array | None:
            if back is None or self._last is goal:
                return back
            return None if to_goal is None else compose_maps(back, to_goal)

        self.to_keyframe = extended(self.to_keyframe, self._marked)
        same_goal = self._marked is self._keyframe
        self._to_recognised = self.to_keyframe if same_goal else extended(self._to_recognised, self._keyframe)
        self._last = FlowFrame(frame, rgb, detail, back, self._fixed, damaged)
        return self._last

    def keyframe_is_due(self, behind: bool = False) -> bool:
        """`behind` says that the recogniser is still at work, so that one more would only queue."""
        view, keyframe = self._last, self._keyframe
        if view is None or keyframe is None or view.frame - keyframe.frame >= self._settings.keyframe_max_gap:
            return True
        if keyframe.damaged and not view.damaged:
            return True
        ours = subsample(_softened(view))
        if self._to_recognised is None:
            changed = cv2.absdiff(ours, subsample(self._soft_keyframe)).mean() > 4
            return bool(changed) or view.frame - keyframe.frame >= _RETRY_FRAMES
        there = subsample(self._to_recognised)
        seen = in_bounds(there, self._grid)
        theirs = remap(self._soft_keyframe, there[None])[0]
        entered = np.mean(~seen | (cv2.absdiff(ours, theirs).max(1) > 30))
        # Going forward, nothing enters at the edges, but what was far and vague comes close.
        kept = cv2.contourArea(cv2.convexHull(there)) / cv2.contourArea(
            cv2.convexHull(subsample(identity_map(self._grid)))
        )
        waits_for_sound = view.damaged and not keyframe.damaged
        due_at = max(
            self._settings.keyframe_new_share, _BEHIND_NEW_SHARE * behind, _DAMAGED_NEW_SHARE * waits_for_sound
        )
        return bool(max(entered, 1.5 * (1 - kept)) >= due_at)

    def mark_keyframe(self, recognised: bool) -> None:
        self._marked = self._last
        if recognised and self._last:
            self._keyframe, self._soft_keyframe = self._last, _softened(self._last)
