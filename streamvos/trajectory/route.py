"""Distance along a transect: the way swum, less the sway, the hovering and what was swum twice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from streamvos.core.types import Array

# In the camera's usual range. Lanes closer than the first merge; sway narrower than the second is no detour.
_APART, _SWAY = 0.35, 0.3


@dataclass(frozen=True)
class Route:
    line: shapely.LineString
    """Seen from above, with each vertex's height as z."""

    @classmethod
    def of(cls, positions: Array, usual_range: float) -> Self:
        """`positions` are (n, 3) in order of time."""
        apart = _APART * usual_range
        kept = np.empty_like(positions)
        kept[0], count, newest = positions[0], 1, 0
        for index, position in enumerate(positions):
            if np.square(kept[:count, :2] - position[:2]).sum(1).min() > apart**2:
                kept[count], count, newest = position, count + 1, index
        # The end is the farthest that the camera got beyond the last vertex.
        rest = positions[newest:]
        beyond = (
            (rest - kept[count - 1]) @ (kept[count - 1] - kept[count - 2])
            if count > 1
            else np.square(rest - rest[0]).sum(1)
        )
        near = np.linalg.norm((rest - kept[count - 1])[:, :2], axis=1) <= apart
        vertices = np.vstack([kept[:count], rest[np.argmax(np.where(near, beyond, -np.inf))]])
        return cls(shapely.simplify(shapely.LineString(vertices), _SWAY * usual_range, preserve_topology=False))

    @property
    def vertices(self) -> Array:
        return np.asarray(shapely.get_coordinates(self.line, include_z=True))

    def extended(self, reach: float) -> "Route":
        """Carried straight on, and level, past both ends."""
        vertices = self.vertices
        outwards = (vertices[[0, -1]] - vertices[[1, -2]]) * (1, 1, 0)
        before, after = vertices[[0, -1]] + reach * outwards / (np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-12)
        return Route(shapely.LineString([before, *vertices, after]))

    def _run_and_slope(self) -> tuple[Array, Array]:
        steps = np.diff(self.vertices, axis=0, prepend=self.vertices[:1])
        return np.cumsum(np.linalg.norm(steps[:, :2], axis=1)), np.cumsum(np.linalg.norm(steps, axis=1))

    @property
    def length(self) -> float:
        """Along the slope, as a tape measures it."""
        return float(self._run_and_slope()[1][-1])

    def locate(self, positions: Array) -> Array:
        if self.length == 0:
            return np.zeros(len(positions))
        return np.asarray(
            np.interp(shapely.line_locate_point(self.line, shapely.points(positions[:, :2])), *self._run_and_slope())
        )

    def at(self, distances: Array) -> Array:
        return np.stack([np.interp(distances, self._run_and_slope()[1], axis) for axis in self.vertices.T], 1)
