"""Gives final masks to the frames between two keyframes, by warping both keyframes' scores to each."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.optical_flow import identity_map
from streamvos.core.types import Array, Size
from streamvos.segmentation.flow_chains import maps_forward
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.label_evidence import mean_doubt
from streamvos.segmentation.score_maps import weighted_average
from streamvos.segmentation.temporal_fusion import Keyframe
from streamvos.segmentation.warping import WarpedScores, mask_occlusions, warp

_TUNING = SEGMENTATION.interpolation


@dataclass(frozen=True)
class _Source:
    """A keyframe that a view takes its scores from."""

    keyframe: Keyframe
    to_keyframe: Array
    nearness: float
    """In time: 1 at this keyframe, and 0 at the other."""


def interpolate_masks(
    previous: Future[Keyframe] | None, views: Sequence[FlowFrame], following: Future[Keyframe], size: Size
) -> list[FrameMask]:
    """The masks of `views`, which run from just after the previous keyframe up to and including the following one.

    Calls do not depend on each other, so several may run at once.
    """
    maps_to_following = maps_forward(views)  # while the keyframe is still being fused
    keyframe = following.result()
    masks = []
    for view, to_previous, to_following in zip(views[:-1], keyframe.maps_to_previous, maps_to_following, strict=True):
        assert previous
        sources = _sources(view, previous.result(), to_previous, keyframe, to_following)
        masks.append(_interpolate(view, sources, size))
    keyframe.maps_to_previous.clear()
    mask = FrameMask.from_scores(
        keyframe.view, keyframe.scores, size, keyframe.novelty, keyframe.doubt, keyframe.labels
    )
    return [*masks, replace(mask, keyframe=keyframe.recognised, damaged=keyframe.view.damaged)]


def _sources(
    view: FlowFrame, previous: Keyframe, to_previous: Array | None, following: Keyframe, to_following: Array | None
) -> list[_Source]:
    """Those of the two keyframes that flow reaches from the view."""
    progress = (view.frame - previous.view.frame) / (following.view.frame - previous.view.frame)
    sources = []
    if to_previous is not None:
        sources.append(_Source(previous, to_previous, 1 - progress))
    if to_following is not None:
        sources.append(_Source(following, to_following, progress))
    # A view that flow lost in both directions is no keyframe only because it still resembles the previous one.
    return sources or [_Source(previous, identity_map(view.grid), 1.0)]


def _interpolate(view: FlowFrame, sources: Sequence[_Source], size: Size) -> FrameMask:
    warped = [warp(source.keyframe.scores, source.keyframe.view, view, source.to_keyframe) for source in sources]
    nearness = [source.nearness for source in sources]
    if len(warped) == 1:
        scores = warped[0].scores
    else:
        first, second = warped
        scores = weighted_average(
            first.scores, _reliability(first) * nearness[0], second.scores, _reliability(second) * nearness[1]
        )
    novelty = float(np.average([source.keyframe.novelty for source in sources], weights=nearness))
    doubt = mean_doubt([source.keyframe.doubt for source in sources], nearness)
    mask = FrameMask.from_scores(view, mask_occlusions(scores, warped), size, novelty, doubt)
    return replace(mask, damaged=any(source.keyframe.view.damaged for source in sources))


def _reliability(warped: WarpedScores) -> Array:
    """Flow confidence, with weaker signs to choose between two keyframes where neither has any."""
    return (
        warped.flow_confidence
        + _TUNING.consistency_weight * warped.photometric_consistency
        + np.float32(_TUNING.in_view_weight) * warped.in_view
    )
