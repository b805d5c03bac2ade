"""Chains frame-to-frame optical flow into maps that reach a keyframe. None stands for flow that was lost."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import size_of
from streamvos.core.optical_flow import DenseFlow, compose_maps, identity_map, remap
from streamvos.core.types import Array
from streamvos.segmentation.flow_frame import FlowFrame


def extend_chain(step: Array | None, chain: Array | None) -> Array | None:
    """Composes a map from A to B with one from B to C, unless either was lost."""
    if step is None or chain is None:
        return None
    return compose_maps(step, chain)


def maps_backward(views: Sequence[FlowFrame], keyframe: FlowFrame) -> list[Array | None]:
    """Maps each of the consecutive `views` to the keyframe just before them."""
    return _chain(((view, view.to_previous) for view in views), keyframe)


def maps_forward(views: Sequence[FlowFrame]) -> list[Array | None]:
    """Maps each of the consecutive `views`, but for the last, to the last."""
    steps = ((view, _inverted(following.to_previous)) for following, view in pairwise(reversed(views)))
    return _chain(steps, views[-1])[::-1]


def _inverted(positions: Array | None) -> Array | None:
    """Inverts a map by one fixed-point iteration: exact enough for the small, smooth motion between two frames."""
    if positions is None:
        return None
    identity = identity_map(size_of(positions))
    return np.asarray(identity - remap(positions - identity, 2 * identity - positions))


def _chain(steps: Iterable[tuple[FlowFrame, Array | None]], keyframe: FlowFrame) -> list[Array | None]:
    """Maps each view to the keyframe. `steps` lead away from it, each a view with its map to the one listed before."""
    flow = DenseFlow()
    chain: Array | None = identity_map(keyframe.grid)
    maps = []
    for count, (view, step) in enumerate(steps, 1):
        chain = extend_chain(step, chain)
        # Chained flow drifts under ripple light, so now and then it is pulled back onto the keyframe itself.
        if chain is not None and count % SEGMENTATION.flow.refine_every_frames == 0:
            chain = flow.refine(view.normalised_grey, keyframe.normalised_grey, chain)
        maps.append(chain)
    return maps
