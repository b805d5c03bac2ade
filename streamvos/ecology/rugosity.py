"""Rugosity: the surface's area over its area on the best-fit plane, on a 1 cm grid of quads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.optical_flow import remap
from streamvos.core.types import Array
from streamvos.ecology.ortho_rasters import HALO_CELLS, RasterBlock
from streamvos.ecology.steps import step_indices

GRID_M = ECOLOGY.rugosity.grid_m


def quad_areas(heights: Array, step: float) -> Array:
    """Computes each quad's surface area over its planar area, as the mean of its two triangulations."""
    slope_east = np.diff(heights, axis=1) / step
    slope_south = np.diff(heights, axis=0) / step
    triangle_ratios = (
        np.sqrt(1 + east**2 + south**2)
        for east in (slope_east[:-1], slope_east[1:])
        for south in (slope_south[:, :-1], slope_south[:, 1:])
    )
    return np.asarray(sum(triangle_ratios) / 4)


@dataclass(frozen=True)
class SurfaceSums:
    """The sufficient statistics of rugosity for groups of quads. Those of several blocks add up."""

    surface_area: Array
    """(groups,), in units of a quad's planar area."""
    moments: Array
    """(groups, 3, 4): sums of each of (1, x, y) times each of (1, x, y, height), in metres."""

    @classmethod
    def zeros(cls, groups: int) -> Self:
        """Makes the sums of no quads."""
        return cls(np.zeros(groups), np.zeros((groups, 3, 4)))

    @property
    def quads(self) -> Array:
        """Counts each group's quads."""
        return self.moments[:, 0, 0]

    def __add__(self, other: Self) -> Self:
        return type(self)(self.surface_area + other.surface_area, self.moments + other.moments)

    def __getitem__(self, groups: Array | list[int]) -> Self:
        return type(self)(self.surface_area[groups], self.moments[groups])

    def plane_slopes(self) -> Array:
        """Fits each group's plane by least squares, and returns its (groups, 2) slopes in x and y."""
        means = self.moments[:, 0, 1:] / self.quads[:, None]
        covariance = self.moments[:, 1:, 1:] / self.quads[:, None, None] - means[:, :2, None] * means[:, None]
        xy_with_xy = covariance[..., :2]
        xy_with_height = covariance[..., 2:]
        return (np.linalg.pinv(xy_with_xy) @ xy_with_height)[..., 0]


def rugosity(sums: SurfaceSums) -> float:
    """Computes the rugosity of groups together, each against its own plane. NaN if none is large enough for one."""
    sums = sums[sums.quads >= ECOLOGY.rugosity.min_quads]
    if not len(sums.quads):
        return np.nan
    plane_areas = sums.quads * np.sqrt(1 + np.square(sums.plane_slopes()).sum(1))
    return max(1.0, float(sums.surface_area.sum() / plane_areas.sum()))


def _grid_lines(first_cell: int, cells: int, cells_per_quad: float) -> Array:
    """Lists, in cells, the borders of the quads that start in a run of cells. All blocks share one grid."""
    first = np.ceil(first_cell / cells_per_quad)
    last = np.ceil((first_cell + cells) / cells_per_quad)
    return np.arange(first, last + 1) * cells_per_quad


class RugosityMeter:
    """Collects the surface of blocks, by step along the transect and by section of the track."""

    def __init__(self, cell_m: float, edges: Array, sections: int) -> None:
        self._cell_m = cell_m
        self._edges = edges
        self._by_step = SurfaceSums.zeros(len(edges) - 1)
        self._by_section = SurfaceSums.zeros(sections)

    def add(self, block: RasterBlock) -> None:
        """Resamples a block's heights on the grid, and adds each quad that has four of them."""
        first_column, first_row = block.corner
        rows, columns = (side - 2 * HALO_CELLS for side in block.heights.shape)
        cells_per_quad = GRID_M / self._cell_m
        x, y = np.meshgrid(
            _grid_lines(first_column, columns, cells_per_quad), _grid_lines(first_row, rows, cells_per_quad)
        )
        if min(x.shape) < 2:
            return
        in_block = (np.dstack([x, y]) - block.corner + HALO_CELLS).astype(np.float32)
        heights = remap(block.heights, in_block).astype(float)
        areas = quad_areas(heights, GRID_M)
        complete = np.isfinite(areas)

        def at_quads(on_grid: Array) -> Array:
            return on_grid[:-1, :-1][complete]

        regressors = [np.ones(complete.sum()), at_quads(x) * self._cell_m, at_quads(y) * self._cell_m]
        variables = [*regressors, at_quads(heights)]
        products = [regressor * variable for regressor in regressors for variable in variables]

        def sum_by(groups: Array, count: int) -> SurfaceSums:
            moments = np.stack([np.bincount(groups, product, count) for product in products], 1)
            return SurfaceSums(np.bincount(groups, areas[complete], count), moments.reshape(count, 3, 4))

        distances = at_quads(remap(block.positions.distances, in_block, nearest=True))
        sections = at_quads(remap(block.positions.sections, in_block, nearest=True))
        self._by_step += sum_by(step_indices(self._edges, distances), len(self._by_step.quads))
        self._by_section += sum_by(sections.clip(0), len(self._by_section.quads))

    def overall(self) -> float:
        """Computes the transect's rugosity, with a plane for each section."""
        return rugosity(self._by_section)

    def per_step(self) -> Array:
        """Computes each step's rugosity, against the step's own plane."""
        return np.array([rugosity(self._by_step[[step]]) for step in range(len(self._by_step.quads))])
