"""Divides the seabed into square tiles, so that memory does not grow with the transect.

All tiles share one lattice of voxels, and each is fused with a margin, so neighbours meet exactly.
"""

from collections.abc import Sequence

import numpy as np

from recon.dense.posed_views import DepthView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.types import Array

TILE_VOXELS = RECONSTRUCTION.fusion.tile_voxels
MARGIN_VOXELS = RECONSTRUCTION.fusion.margin_voxels

Tile = tuple[int, int]
"""A tile's index along x and y."""


def tiles_near(xy: Array, voxel: float) -> list[Tile]:
    """Lists the tiles that points (n, 2), in the world's x and y, lie in or near."""
    corner_offsets = 2 * MARGIN_VOXELS * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])[:, None]
    x, y = ((xy / voxel + corner_offsets) // TILE_VOXELS).reshape(-1, 2).T
    return [(int(tile.real), int(tile.imag)) for tile in np.unique(x + 1j * y)]


def views_by_tile(views: Sequence[DepthView], voxel: float) -> dict[Tile, list[DepthView]]:
    """Lists, for each tile, the views that measured seabed in or near it."""
    tiles: dict[Tile, list[DepthView]] = {}
    for view in views:
        for tile in tiles_near(view.footprint(view.depth()), voxel):
            tiles.setdefault(tile, []).append(view)
    return tiles
