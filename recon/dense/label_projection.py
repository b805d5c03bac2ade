"""Gives 3D points their classes and colours, by a weighted vote of the views that see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recon.dense.posed_views import DepthView
from recon.dense.tiles import MARGIN_VOXELS
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array

_TUNING = RECONSTRUCTION.label_projection
# Dividing depths by a usual one keeps the weights near 1, well inside float32. It favours no view.
_USUAL_DEPTH_VOXELS = 260
_MAX_COORDINATE = 0.9999  # just inside the picture, so that rounding never indexes past its edge


@dataclass(frozen=True)
class PointLabels:
    """The result of the vote, for each point."""

    colours: Array
    classes: Array
    seen: Array
    """Whether any view voted. Elsewhere the colour and class mean nothing."""


@dataclass(frozen=True)
class _Votes:
    """One view's votes, on the points that fall inside its picture."""

    point_indices: Array
    labels: Array
    colours: Array
    weights: Array


def project_labels(
    points: Array, views: Sequence[DepthView], voxel: float, class_count: int, from_above: Array | None = None
) -> PointLabels:
    """Labels and colours world points (n, 3) from the views that see them. Near and central views count most.

    `from_above` is given for points that are off the surface. It marks those whose height is too rough a guess for a
    slanted view to tell them.
    """
    class_weights = np.zeros((len(points), class_count + 1), np.float32)
    # Red, green, blue and their total weight share an array, so that each view costs one scatter.
    colour_sums = np.zeros((len(points), 4), np.float32)
    votes_of = partial(_votes_of_view, xyz=np.ascontiguousarray(points.T), voxel=voxel, from_above=from_above)
    for votes in parallel_map(votes_of, views):
        if votes is None:
            continue
        indices = votes.point_indices
        class_weights[indices, np.minimum(votes.labels, class_count)] += votes.weights  # NOT_SEABED has no weight
        colour_weights = votes.weights * votes.weights  # colours from fewer views are sharper
        weighted = np.c_[votes.colours, np.ones(len(indices), np.uint8)] * colour_weights[:, None]
        colour_sums[indices] = colour_sums.take(indices, 0) + weighted
    rgb_sums, total_weights = colour_sums[:, :3], colour_sums[:, 3]
    seen = total_weights > 0
    colours = np.rint(rgb_sums / np.where(seen, total_weights, 1)[:, None]).astype(np.uint8)
    return PointLabels(colours, class_weights.argmax(1).astype(np.uint8), seen)


def _votes_of_view(depth_view: DepthView, xyz: Array, voxel: float, from_above: Array | None) -> _Votes | None:
    """Projects world points (3, n) into one view. Returns None if it shows none of them."""
    view = depth_view.view
    depth = depth_view.depth()
    if from_above is None:
        indices = _points_near(depth_view.footprint(depth), xyz, MARGIN_VOXELS * voxel)
    else:
        indices = _points_near(depth_view.reach(), xyz, margin=0)
    nearby = xyz.take(indices, 1)

    width, height = view.pinhole.size
    projection = view.pinhole.matrix((width, height)) @ view.camera_from_world[:3]
    # Written out, since a product of matrices would start threads of its own.
    x, y, z = (a * nearby[0] + b * nearby[1] + c * nearby[2] + d for a, b, c, d in projection.tolist())
    z = np.maximum(z, 1e-6)
    u = (x / z + 0.5) / width
    v = (y / z + 0.5) / height
    in_view = (u > 0) & (u < _MAX_COORDINATE) & (v > 0) & (v < _MAX_COORDINATE)
    if from_above is not None:
        distances = np.linalg.norm(nearby - view.centre[:, None].astype(np.float32), axis=0)
        steep = view.centre[2] - nearby[2] > _TUNING.min_elevation_sine * distances
        in_view &= np.where(from_above[indices], steep, z < depth_view.max_depth)
    if not in_view.any():
        return None

    u, v, z = u[in_view], v[in_view], z[in_view]
    labels, colours = view.sample((v * height).astype(int) * width + (u * width).astype(int))
    measured_z = depth[(v * depth.shape[0]).astype(int), (u * depth.shape[1]).astype(int)]
    visibility = np.where(labels == NOT_SEABED, np.float32(0), _visibility(z, measured_z, voxel))
    centrality = _TUNING.rim_weight + 16 * u * (1 - u) * v * (1 - v)  # the product peaks at 1/16
    nearness = (_USUAL_DEPTH_VOXELS * voxel / z) ** _TUNING.distance_power
    return _Votes(indices[in_view], labels, colours, visibility * centrality * nearness)


def _points_near(footprint: Array, xyz: Array, margin: float) -> Array:
    """Returns the indices of the points (3, n) within a margin of the footprint's bounding box."""
    if not len(footprint):
        return np.empty(0, int)
    left, bottom = footprint.min(0) - margin
    right, top = footprint.max(0) + margin
    x, y, _ = xyz
    return np.flatnonzero((x > left) & (x < right) & (y > bottom) & (y < top))


def _visibility(z: Array, measured_z: Array, voxel: float) -> Array:
    """Returns 1 for points at the view's own depth, and 0 for others.

    Where the view has no depth of its own it may still see the point, but counts for little.
    """
    tolerance = _TUNING.depth_tolerance_voxels * voxel + _TUNING.depth_tolerance_share * z
    at_depth = np.abs(measured_z - z) < tolerance
    return np.where(measured_z > 0, at_depth.astype(np.float32), np.float32(_TUNING.no_depth_weight))
