"""How much of the seabed that the keyframes show the fused surface covers."""

from collections.abc import Sequence

import cv2
import numpy as np

from recon.dense.depth_prior import inverse_depth_prior
from recon.dense.fusion import FusedTiles
from recon.dense.posed_views import DepthView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize_labels, size_within
from streamvos.core.types import Array

_COMPLETENESS = RECONSTRUCTION.completeness


def surface_completeness(tiles: FusedTiles, views: Sequence[DepthView]) -> float:
    """Measures the surface's completeness: the share that it covers of the seabed that the keyframes show.

    Blank sand gives no depth, and a model without its sand would overstate the cover. This finds such gaps.
    """
    cell_size = _COMPLETENESS.cell_voxels * tiles.voxel
    shown = [_occupied_cells(_expected_seabed(view), cell_size) for view in views[:: _COMPLETENESS.view_stride]]
    expected = np.unique(np.concatenate(shown))
    if not len(expected):
        return 0.0
    covered = [_occupied_cells(surface.vertices[:: _COMPLETENESS.vertex_stride], cell_size) for _, surface in tiles]
    return float(np.isin(expected, np.concatenate(covered)).mean())


def _expected_seabed(depth_view: DepthView) -> Array:
    """Returns world points (n, 3) on the nearer seabed that a view shows, at the depth of its prior."""
    view = depth_view.view
    size = size_within(view.pinhole.size, _COMPLETENESS.view_pixels)
    depth = 1 / inverse_depth_prior(view, size)
    near = depth < _COMPLETENESS.max_depth_share * depth_view.max_depth
    near_seabed = near & (resize_labels(view.labels(), size) != NOT_SEABED)
    # The rim is left out, since a cell that it only clips may rightly be empty.
    kernel = np.ones((_COMPLETENESS.erosion_px, _COMPLETENESS.erosion_px))
    inner = cv2.erode(near_seabed.view(np.uint8), kernel, borderValue=(0,))
    return view.unproject(np.where(inner, depth, 0))


def _occupied_cells(points: Array, cell_size: float) -> Array:
    """Returns a key for each square cell of the ground that has a point over it."""
    column, row = np.floor(points[:, :2] / cell_size).astype(np.int64).T
    return np.unique((column << 32) + row)
