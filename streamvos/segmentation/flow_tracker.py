"""Follows the seabed from frame to frame by dense optical flow."""

import cv2
import numpy as np

from streamvos.config.settings import SegmentSettings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize, size_of, to_grey
from streamvos.core.optical_flow import (
    FLAT_GREY,
    DenseFlow,
    identity_map,
    in_bounds,
    local_ncc,
    normalise_local_contrast,
    remap,
    subsample,
)
from streamvos.core.types import Array, Size
from streamvos.segmentation.coarse_motion import LOST, Motion, register_coarsely
from streamvos.segmentation.fixed_regions import FixedRegionDetector
from streamvos.segmentation.flow_frame import FlowFrame, half_size
from streamvos.segmentation.keyframe_policy import KeyframePolicy

_TUNING = SEGMENTATION.flow


class FlowTracker:
    """Computes each frame's DIS flow to the one before, and keeps the fixed regions and keyframe policy up to date."""

    def __init__(self, grid: Size, settings: SegmentSettings, ignored: Array | None = None) -> None:
        """`ignored`, of any size, marks what is never seabed."""
        self.fixed_regions = FixedRegionDetector(grid, ignored)
        self.keyframe_policy = KeyframePolicy(settings)
        self._grid = grid
        self._flow = DenseFlow()
        self._previous: FlowFrame | None = None

    def restore(self, keyframe: FlowFrame, persistence: Array) -> None:
        """Takes up the state that a checkpoint saved at a keyframe."""
        self.fixed_regions.restore(persistence, keyframe.fixed)
        self.keyframe_policy.advance(keyframe)
        self.keyframe_policy.mark_keyframe(recognised=True)
        self._previous = keyframe

    def track(self, frame: int, rgb: Array, damaged: bool = False) -> FlowFrame:
        """Follows the seabed into the next frame, whose `rgb` has the motion grid's size."""
        normalised_grey = normalise_local_contrast(to_grey(rgb))
        to_previous = self._verified_flow(normalised_grey, self._previous.normalised_grey) if self._previous else None
        coarse_motion = LOST
        if to_previous is not None:
            self.fixed_regions.update(normalised_grey, to_previous)
        elif self._previous:
            coarse_motion = register_coarsely(rgb, self._previous.rgb, self.fixed_regions.mask)
        view = FlowFrame(frame, rgb, normalised_grey, to_previous, self.fixed_regions.mask, damaged, coarse_motion)
        self.keyframe_policy.advance(view)
        self._previous = view
        return view

    def _verified_flow(self, current: Array, previous: Array) -> Array | None:
        """The first candidate map that aligns the two contrast-normalised pictures, if any does."""
        fixed = self.fixed_regions.mask
        if fixed.any():
            current = np.where(fixed, np.uint8(FLAT_GREY), current)
            previous = np.where(fixed, np.uint8(FLAT_GREY), previous)
        identity = identity_map(self._grid)
        for candidate in self._flow.candidates(current, previous):
            to_previous = identity + _replace_outliers(candidate - identity)
            if _are_aligned(current, remap(previous, to_previous)):
                return to_previous
        return None


def _replace_outliers(flow: Array) -> Array:
    """Replaces flow that is unlike its local median, so that labels stay on the seabed when a fish crosses it."""
    width, height = size_of(flow)
    coarse_size = (width // _TUNING.outlier_cell_px, height // _TUNING.outlier_cell_px)
    coarse = cv2.resize(flow, coarse_size, interpolation=cv2.INTER_LINEAR)
    # Every other cell, filtered twice over, makes a window wider than a fish.
    median = np.ascontiguousarray(coarse[::2, ::2])
    median = cv2.medianBlur(median, _TUNING.outlier_median_cells)
    median = cv2.medianBlur(median, _TUNING.outlier_median_cells)
    expected = cv2.resize(median, coarse_size)
    tolerance_px = _TUNING.outlier_tolerance_px + _TUNING.outlier_tolerance_share * np.linalg.norm(expected, axis=2)
    outliers = np.linalg.norm(coarse - expected, axis=2) > tolerance_px
    dilated = cv2.dilate(outliers.astype(np.float32), np.ones((_TUNING.outlier_dilation_cells,) * 2))
    median_share = cv2.resize(dilated, (width, height))
    return cv2.blendLinear(flow, cv2.resize(median, (width, height)), 1 - median_share, median_share)


def _are_aligned(first: Array, second: Array) -> bool:
    """Whether two contrast-normalised pictures match by local NCC, or are too blank to tell."""
    size = half_size(size_of(first))
    first = resize(first, size)
    second = resize(second, size)
    contrast = np.maximum(cv2.absdiff(first, FLAT_GREY), cv2.absdiff(second, FLAT_GREY))
    textured = subsample(cv2.blur(contrast, (_TUNING.check_window_px,) * 2)) > _TUNING.textured_levels
    if textured.mean() <= _TUNING.blank_textured_share:
        return True
    matching = subsample(local_ncc(first, second, _TUNING.check_window_px)) > _TUNING.matching_ncc
    return bool(matching[textured].mean() >= _TUNING.min_matching_share)


def estimate_seabed_motion(view: FlowFrame, seabed: Array) -> Motion:
    """The median shift and rotation of the flow within the bool mask `seabed`, as `FrameMask.motion` gives them."""
    if view.to_previous is None:
        return view.coarse_motion
    # Flow means nothing on blank areas, and the picture's edge has no partner in the other frame.
    used = subsample(seabed) & subsample(in_bounds(view.to_previous, view.grid, _TUNING.motion_margin_px))
    if used.sum() < _TUNING.motion_min_points:
        return (0.0, 0.0, 0.0)
    centre = np.divide(view.grid, 2, dtype=np.float32)
    current = _as_complex(subsample(identity_map(view.grid))[used] - centre)
    previous = _as_complex(subsample(view.to_previous)[used] - centre)
    displacements = current - previous
    shift = complex(np.median(displacements.real), np.median(displacements.imag))
    # A small rotation moves a point by i * angle * its offset from the centroid.
    offsets = current - current.mean()
    offsets = np.where(abs(offsets) > _TUNING.rotation_min_radius_px, offsets, np.inf)
    rotation_rad = np.median(((displacements - shift) / offsets).imag)
    short_side_px = min(view.grid)
    return shift.real / short_side_px, shift.imag / short_side_px, float(rotation_rad)


def _as_complex(points: Array) -> Array:
    """float32 (n, 2) as x + iy."""
    return points.view(np.complex64)[:, 0]
