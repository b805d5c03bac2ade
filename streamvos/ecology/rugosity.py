"""Rugosity: the surface's area over its area on the best-fit plane, on a 1 cm grid."""

import numpy as np

from streamvos.core.optical_flow import remap
from streamvos.core.types import Array
from streamvos.ecology.ortho_rasters import HALO_CELLS, Block

GRID_M = 0.01
COARSEST_CELL_M = 0.0125
"""A coarser model does not hold the relief that a 1 cm grid measures."""


def quad_areas(heights: Array, step: float) -> Array:
    """Of each square between four heights, as the mean of its two ways to be cut into triangles, over its plan area."""
    east, south = np.diff(heights, axis=1) / step, np.diff(heights, axis=0) / step
    return np.asarray(
        sum(np.sqrt(1 + e**2 + s**2) for e in (east[:-1], east[1:]) for s in (south[:, :-1], south[:, 1:])) / 4
    )


def rugosity_sums(block: Block, cell_m: float, edges: Array, legs: int) -> tuple[Array, Array]:
    """What `rugosity` needs, for each step between `edges` and for each leg. Blocks' sums add up."""
    cells = GRID_M / cell_m
    spans = [
        (start, start + side - 2 * HALO_CELLS)
        for start, side in zip(block.corner, block.height.shape[::-1], strict=True)
    ]
    columns, rows = (np.arange(np.ceil(start / cells), np.ceil(end / cells) + 1) * cells for start, end in spans)
    x, y = np.meshgrid(columns, rows)
    places = (np.dstack([x, y]) - block.corner + HALO_CELLS).astype(np.float32)
    if min(places.shape[:2]) < 2:
        return np.zeros((len(edges) - 1, 13)), np.zeros((legs, 13))
    heights = remap(block.height, places).astype(float)
    areas = quad_areas(heights, GRID_M)
    good = np.isfinite(areas)
    along, leg = (remap(a, places, nearest=True)[:-1, :-1][good] for a in (block.along, block.leg))
    plane = [np.ones(good.sum()), x[:-1, :-1][good] * cell_m, y[:-1, :-1][good] * cell_m]
    terms = [areas[good], *(a * b for a in plane for b in (*plane, heights[:-1, :-1][good]))]
    steps = np.searchsorted(edges[1:-1], along, "right")
    by_step, by_leg = (
        np.stack([np.bincount(k, t, n) for t in terms], 1) for k, n in ((steps, len(edges) - 1), (leg.clip(0), legs))
    )
    return by_step, by_leg


def rugosity(sums: Array) -> float:
    """Of rows of sums together, each against a plane of its own. NaN if they hold under 100 square centimetres."""
    sums = sums[sums[:, 1] >= 100]
    moments = sums[:, 1:].reshape(-1, 3, 4)
    means = moments[:, 0, 1:] / moments[:, 0, :1]
    centred = moments[:, 1:, 1:] / moments[:, :1, :1] - means[:, :2, None] * means[:, None]
    slopes = np.linalg.pinv(centred[..., :2]) @ centred[..., 2:]
    planes = sums[:, 1] * np.sqrt(1 + np.square(slopes).sum((1, 2)))
    return max(1.0, float(sums[:, 0].sum() / planes.sum())) if len(sums) else np.nan
