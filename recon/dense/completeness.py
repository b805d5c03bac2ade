"""How much of the seabed that the keyframes show the model holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recon.dense.blank_seabed import BlankSeabed
from recon.dense.depth_prior import inverse_depth_prior
from recon.dense.fusion import FusedTiles
from recon.dense.posed_views import DepthView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize_labels, size_within
from streamvos.core.types import Array

_COMPLETENESS = RECONSTRUCTION.completeness


@dataclass(frozen=True)
class Completeness:
    """Shares of the nearer seabed that the keyframes show."""

    surface: float
    """It has a measured surface."""
    held: float
    """It has that, or was placed as blank seabed. The rasters hold both."""

    def warnings(self) -> list[str]:
        """Warns if much of the seabed has a class but no measured shape."""
        blank = self.held - self.surface
        if blank <= RECONSTRUCTION.blank_seabed.max_unremarked_share:
            return []
        return [
            f"{blank:.0%} of the seabed was too plain or murky to give depth. Cover and areas count it as flat. "
            "The meshes and the rugosity leave it out, so rugosity may read high."
        ]


def measure_completeness(tiles: FusedTiles, blanks: Sequence[BlankSeabed], views: Sequence[DepthView]) -> Completeness:
    """Measures how much of the seabed that the keyframes show is in the model, on a coarse grid."""
    cell_size = _COMPLETENESS.cell_voxels * tiles.voxel
    shown = [_occupied_cells(_expected_seabed(view), cell_size) for view in views[:: _COMPLETENESS.view_stride]]
    expected = np.unique(np.concatenate(shown))
    if not len(expected):
        return Completeness(0.0, 0.0)
    covered = [_occupied_cells(surface.vertices[:: _COMPLETENESS.vertex_stride], cell_size) for _, surface in tiles]
    placed = [_occupied_cells(blank.points(), cell_size) for blank in blanks]
    return Completeness(
        surface=float(np.isin(expected, np.concatenate(covered)).mean()),
        held=float(np.isin(expected, np.concatenate(covered + placed)).mean()),
    )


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
