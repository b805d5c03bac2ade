"""Connected patches of each class, as outlines. Blocks are traced apart and their outlines joined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import rasterio
import shapely
from rasterio.features import shapes
from shapely.affinity import affine_transform
from shapely.geometry import shape

from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.ecology.ortho_rasters import Block, inner

# A gap in the model smaller than this many cells is a shadow or an overhang, not the survey's edge.
_SMALL_GAP_CELLS = 2500


@dataclass(frozen=True)
class Patch:
    class_id: int
    outline: shapely.Polygon
    """In the model's x and y."""
    cut: bool
    """It reaches the edge of what was surveyed, so it may be larger."""
    bleached: float
    """Share of its area. NaN if it is not coral."""

    @property
    def diameter(self) -> float:
        """Its greatest width."""
        hull = shapely.get_coordinates(self.outline.convex_hull)
        return float(np.linalg.norm(hull[:, None] - hull, axis=2).max())


def _with_bleached(
    outlines: Sequence[tuple[MaskClass, shapely.Polygon]],
) -> Iterator[tuple[MaskClass, shapely.Polygon, float]]:
    """A bleached piece belongs to the live patch that it has the longest border with, or else is a patch itself."""
    hosts = [(c, outline) for c, outline in outlines if c.coral and not c.bleached]
    tree = shapely.STRtree([outline for _, outline in hosts])
    taken: list[list[shapely.Polygon]] = [[] for _ in hosts]
    for mask_class, piece in outlines:
        if not mask_class.coral:
            yield mask_class, piece, np.nan
        elif mask_class.bleached:
            borders = {i: piece.intersection(hosts[i][1]).length for i in tree.query(piece, "intersects")}
            if any(borders.values()):
                taken[max(borders, key=borders.__getitem__)].append(piece)
            else:
                yield mask_class, piece, 1.0
    for (mask_class, outline), pieces in zip(hosts, taken, strict=True):
        whole = shapely.union_all([outline, *pieces]) if pieces else outline
        yield mask_class, whole, 1 - outline.area / whole.area


class PatchFinder:
    def __init__(self) -> None:
        self._pieces: dict[int, list[shapely.Polygon]] = {}
        self._surveyed: list[shapely.Polygon] = []

    def add(self, block: Block) -> None:
        """In whole cells, so that pieces from neighbouring blocks meet exactly."""
        classes, place = np.ascontiguousarray(inner(block.classes)), rasterio.Affine.translation(*block.corner)
        held = classes != NOT_SEABED
        for outline, value in shapes(classes, held & (classes > 0), transform=place):
            self._pieces.setdefault(int(value), []).append(shape(outline))
        self._surveyed += [shape(outline) for outline, _ in shapes(held.view(np.uint8), held, transform=place)]

    def patches(self, to_model: rasterio.Affine, least_cells: float, classes: Sequence[MaskClass]) -> Iterator[Patch]:
        parts = shapely.get_parts(shapely.disjoint_subset_union_all(self._surveyed))
        rings = [
            r
            for p in parts
            for r in (p.exterior, *(i for i in p.interiors if shapely.Polygon(i).area > _SMALL_GAP_CELLS))
        ]
        edge = shapely.MultiLineString(rings)
        shapely.prepare(edge)
        outlines = [
            (classes[class_id - 1], outline)
            for class_id, pieces in sorted(self._pieces.items())
            for outline in shapely.get_parts(shapely.disjoint_subset_union_all(pieces))
        ]
        for mask_class, outline, bleached in _with_bleached(outlines):
            if outline.area >= least_cells:
                placed = affine_transform(outline, to_model.to_shapely())
                yield Patch(mask_class.id, placed, edge.intersects(outline), bleached)
