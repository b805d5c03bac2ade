"""Warps scores from one view to another, and judges how far they still hold there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize, size_of
from streamvos.core.optical_flow import in_bounds, local_ncc, remap
from streamvos.core.types import Array
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.label_map import is_binary
from streamvos.segmentation.score_maps import ScoreMaps

_TUNING = SEGMENTATION.warp


@dataclass(frozen=True)
class WarpedScores:
    """A source view's scores, on a target view's pixels."""

    scores: ScoreMaps
    in_view: Array
    """bool: the source's picture holds this pixel."""
    photometric_consistency: Array
    """From 0 to 1: it also has the same appearance there, so nothing has come between."""
    flow_confidence: Array
    """From 0 to 1: and its fine texture lines up, so the flow has not slipped."""


def warp(scores: ScoreMaps, source: FlowFrame, target: FlowFrame, to_source: Array) -> WarpedScores:
    """Backward-warps the source's scores to the target, and checks the two pictures by colour and local NCC."""
    grid = size_of(to_source)
    half_grid = size_of(target.log_colour)
    warped_grey = remap(source.normalised_grey, to_source)
    ncc = local_ncc(resize(target.normalised_grey, half_grid), resize(warped_grey, half_grid), _TUNING.ncc_window_px)

    # OpenCV warps four channels in the time of one.
    channels = cv2.merge([scores.coral, scores.seabed, scores.weight, (~source.fixed).astype(np.float32)])
    coral, seabed, weight, not_fixed = cv2.split(remap(channels, to_source))
    classes = scores.classes if is_binary(scores.classes) else remap(scores.classes, to_source, nearest=True)
    in_view = in_bounds(to_source, grid)

    # A cloud or a lamp changes the colour too, but leaves the texture as it was.
    same_texture = ((ncc - _TUNING.same_texture_ncc) * _TUNING.same_texture_slope).clip(0, 1)
    consistency = cv2.resize(np.maximum(_colour_consistency(source, target, to_source), same_texture), grid)
    consistency *= in_view & (not_fixed > 0.5)
    aligned = ((ncc - _TUNING.confident_flow_ncc) / _TUNING.confident_flow_ncc_span).clip(0, 1)
    flow_confidence = consistency * cv2.resize(aligned, grid)
    return WarpedScores(ScoreMaps(coral, seabed, weight, classes), in_view, consistency, flow_confidence)


def _colour_consistency(source: FlowFrame, target: FlowFrame, to_source: Array) -> Array:
    """At half size: from 1 where the log colour is unchanged, to 0 where it has changed a lot."""
    half_grid = size_of(target.log_colour)
    half_to_source = cv2.resize(to_source, half_grid) / 2 - 0.25  # pixel centres move when a picture is halved
    change = target.log_colour - remap(source.log_colour, half_to_source)
    # Exposure, white balance and the water's depth shift the whole picture's colour, which is no change of scene.
    in_view = in_bounds(half_to_source, half_grid)
    change = cv2.subtract(change, cv2.mean(change, in_view.view(np.uint8)))
    squared = cv2.transform(change * change, np.full((1, 3), _TUNING.occlusion_colour_change**-2, np.float32))
    return 1 / (1 + squared * squared * squared)


def mask_occlusions(scores: ScoreMaps, keyframes: Sequence[WarpedScores]) -> ScoreMaps:
    """Marks as not seabed what is inconsistent with every warped keyframe, since something is crossing it."""
    tuning = SEGMENTATION.interpolation
    inconsistent = [warped.photometric_consistency < tuning.occlusion_consistency for warped in keyframes]
    in_view = [warped.in_view for warped in keyframes]
    occluded = np.logical_and.reduce(inconsistent) & np.logical_or.reduce(in_view)
    odd_width_px = (min(occluded.shape) // tuning.occlusion_opening_divisor) | 1
    kernel = np.ones((odd_width_px, odd_width_px), np.uint8)
    occluded = cv2.morphologyEx(occluded.view(np.uint8), cv2.MORPH_OPEN, kernel).view(bool)
    return replace(scores, seabed=np.where(occluded, np.float32(-1), scores.seabed))
