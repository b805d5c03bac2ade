"""The transect line: the camera's path, less the sway, the hovering and what was swum twice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array

_TUNING = TRAJECTORY.route


@dataclass(frozen=True)
class Route:
    """A polyline that distances along a transect are measured on. They follow the slope, as a tape does."""

    line: shapely.LineString
    """Seen from above, with each vertex's height as z."""

    @classmethod
    def from_positions(cls, positions: Array, usual_range: float) -> Self:
        """Builds the route of positions (n, 3) in order of time, by radial thinning and then Douglas-Peucker."""
        vertices = _thin(positions, _TUNING.vertex_spacing_ranges * usual_range)
        tolerance = _TUNING.sway_tolerance_ranges * usual_range
        return cls(shapely.simplify(shapely.LineString(vertices), tolerance, preserve_topology=False))

    @property
    def vertices(self) -> Array:
        """The line's corners, (n, 3)."""
        return np.asarray(shapely.get_coordinates(self.line, include_z=True))

    @property
    def length(self) -> float:
        """The distance from end to end."""
        return float(self._vertex_distances()[-1])

    def extended(self, reach: float) -> Route:
        """Returns the route continued straight and level past both ends, by `reach`."""
        vertices = self.vertices
        ends = vertices[[0, -1]]
        outwards = (ends - vertices[[1, -2]]) * (1, 1, 0)
        before, after = ends + reach * outwards / (np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-12)
        return Route(shapely.LineString([before, *vertices, after]))

    def locate(self, positions: Array) -> Array:
        """Returns the distance along the route of the point nearest to each position, seen from above."""
        if self.length == 0:
            return np.zeros(len(positions))
        level_distances = shapely.line_locate_point(self.line, shapely.points(positions[:, :2]))
        level_vertex_distances = _cumulative_length(self.vertices[:, :2])
        return np.asarray(np.interp(level_distances, level_vertex_distances, self._vertex_distances()))

    def at(self, distances: Array) -> Array:
        """Returns the positions (n, 3) at these distances along the route."""
        vertex_distances = self._vertex_distances()
        return np.stack([np.interp(distances, vertex_distances, axis) for axis in self.vertices.T], 1)

    def _vertex_distances(self) -> Array:
        return _cumulative_length(self.vertices)


def _cumulative_length(vertices: Array) -> Array:
    steps = np.diff(vertices, axis=0, prepend=vertices[:1])
    return np.cumsum(np.linalg.norm(steps, axis=1))


def _thin(positions: Array, spacing: float) -> Array:
    """Keeps each position that is over `spacing` from all kept before it, seen from above, and then the path's end."""
    kept = np.empty_like(positions)
    kept[0] = positions[0]
    count = 1
    last_kept_index = 0
    for index, position in enumerate(positions):
        if np.square(kept[:count, :2] - position[:2]).sum(1).min() > spacing**2:
            kept[count] = position
            count += 1
            last_kept_index = index
    # The end is the farthest that the camera got beyond the last vertex.
    tail = positions[last_kept_index:]
    offsets = tail - kept[count - 1]
    progress = offsets @ (kept[count - 1] - kept[count - 2]) if count > 1 else np.square(offsets).sum(1)
    near = np.linalg.norm(offsets[:, :2], axis=1) <= spacing
    return np.vstack([kept[:count], tail[np.argmax(np.where(near, progress, -np.inf))]])
