"""Divides the seabed into square tiles, so that memory does not grow with the transect.

All tiles share one lattice of voxels, and each is fused with a margin, so neighbours meet exactly.
"""

from collections.abc import Sequence

import numpy as np

from recon.dense.posed_views import DepthView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION

TILE_VOXELS = RECONSTRUCTION.fusion.tile_voxels
MARGIN_VOXELS = RECONSTRUCTION.fusion.margin_voxels

Tile = tuple[int, int]
"""A tile's index along x and y."""


def views_by_tile(views: Sequence[DepthView], voxel: float) -> dict[Tile, list[DepthView]]:
    """Lists, for each tile, the views that measured seabed in or near it."""
    corner_offsets = 2 * MARGIN_VOXELS * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])[:, None]
    tiles: dict[Tile, list[DepthView]] = {}
    for view in views:
        footprint_voxels = view.footprint(view.depth()) / voxel
        touched = ((footprint_voxels + corner_offsets) // TILE_VOXELS).astype(int).reshape(-1, 2)
        for x, y in np.unique(touched, axis=0).tolist():
            tiles.setdefault((x, y), []).append(view)
    return tiles
