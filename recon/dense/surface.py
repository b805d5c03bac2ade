"""A triangle mesh whose vertices have colours and classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from streamvos.core.types import Array


@dataclass(frozen=True)
class Surface:
    """A coloured, classed mesh or, with no triangles, a point cloud. The fields' names are the keys of its file."""

    vertices: Array
    """float32 (n, 3), in world axes."""
    triangles: Array
    """int32 (m, 3) indices of vertices."""
    colours: Array
    """uint8 (n, 3) RGB."""
    classes: Array
    """uint8 (n,)."""

    @classmethod
    def empty(cls) -> Self:
        """Returns a surface with no vertices."""
        return cls(
            np.empty((0, 3), np.float32), np.empty((0, 3), np.int32), np.empty((0, 3), np.uint8), np.empty(0, np.uint8)
        )

    def save(self, path: Path) -> None:
        """Writes the surface as an .npz file."""
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a surface that `save` wrote."""
        with np.load(path) as saved:
            return cls(**saved)

    def select(self, mask: Array) -> Surface:
        """Returns the vertices that a boolean mask marks, and the triangles that have no others."""
        new_index = np.cumsum(mask, dtype=np.int32) - 1
        triangles = new_index[self.triangles[mask[self.triangles].all(1)]]
        return Surface(self.vertices[mask], triangles, self.colours[mask], self.classes[mask])


@dataclass(frozen=True)
class Legend:
    """What the model's files need to know of the classes."""

    colours: Sequence[tuple[int, int, int]]
    """Of each label, from 0."""
    coral: Collection[int]

    @property
    def class_count(self) -> int:
        """The number of classes, without bare seabed."""
        return len(self.colours) - 1
