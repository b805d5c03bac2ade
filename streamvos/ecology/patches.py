"""Connected patches of each class, as outlines. Blocks are traced apart and their outlines joined."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import rasterio
import shapely
from rasterio.features import shapes
from shapely.affinity import affine_transform
from shapely.geometry import shape

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.types import Array
from streamvos.ecology.ortho_rasters import RasterBlock, without_halo


@dataclass(frozen=True)
class Patch:
    """A connected area of one class, with any bleached coral that adjoins it."""

    class_id: int
    outline: shapely.Polygon
    """In the model's x and y."""
    cut_by_edge: bool
    """It reaches the edge of what was surveyed, so it may be larger."""
    bleached_share: float
    """Of its area. NaN if it is not coral."""

    @property
    def diameter(self) -> float:
        """Measures its greatest width (the Feret diameter)."""
        hull = shapely.get_coordinates(self.outline.convex_hull)
        return float(np.linalg.norm(hull[:, None] - hull, axis=2).max())


def patch_centroids(patches: Sequence[Patch]) -> Array:
    """Returns the (patches, 2) centroids, in the model's x and y."""
    return np.array([patch.outline.centroid.coords[0] for patch in patches]).reshape(-1, 2)


@dataclass(frozen=True)
class _Region:
    """A connected component, in the raster's columns and rows."""

    mask_class: MaskClass
    outline: shapely.Polygon
    bleached_share: float = np.nan


def _merge_bleached(regions: Sequence[_Region]) -> Iterator[_Region]:
    """Joins each bleached region to the unbleached coral that it has the longest border with, if it borders any."""
    hosts = [region for region in regions if region.mask_class.coral and not region.mask_class.bleached]
    host_tree = shapely.STRtree([host.outline for host in hosts])
    bleached_parts: list[list[shapely.Polygon]] = [[] for _ in hosts]
    for region in regions:
        if not region.mask_class.coral:
            yield region
        elif region.mask_class.bleached:
            neighbours = host_tree.query(region.outline, "intersects")
            borders = [region.outline.intersection(hosts[index].outline).length for index in neighbours]
            if any(borders):
                bleached_parts[neighbours[np.argmax(borders)]].append(region.outline)
            else:
                yield replace(region, bleached_share=1.0)
    for host, parts in zip(hosts, bleached_parts, strict=True):
        merged = shapely.union_all([host.outline, *parts]) if parts else host.outline
        yield _Region(host.mask_class, merged, bleached_share=1 - host.outline.area / merged.area)


def _join_pieces(pieces: Sequence[shapely.Polygon]) -> Array:
    return shapely.get_parts(shapely.disjoint_subset_union_all(pieces))


class PatchFinder:
    """Collects the outlines of blocks, and joins them into patches."""

    def __init__(self) -> None:
        self._class_pieces: dict[int, list[shapely.Polygon]] = defaultdict(list)
        self._surveyed_pieces: list[shapely.Polygon] = []

    def add(self, block: RasterBlock) -> None:
        """Traces a block's outlines in whole cells, so that pieces from neighbouring blocks meet exactly."""
        class_ids = np.ascontiguousarray(without_halo(block.class_ids))
        to_raster = rasterio.Affine.translation(*block.corner)
        surveyed = class_ids != NOT_SEABED
        for outline, class_id in shapes(class_ids, surveyed & (class_ids > 0), transform=to_raster):
            self._class_pieces[int(class_id)].append(shape(outline))
        for outline, _ in shapes(surveyed.view(np.uint8), surveyed, transform=to_raster):
            self._surveyed_pieces.append(shape(outline))

    def _survey_edge(self) -> shapely.MultiLineString:
        """Outlines what was surveyed. A small hole is a shadow or an overhang, and no edge."""
        rings = []
        for part in _join_pieces(self._surveyed_pieces):
            rings.append(part.exterior)
            rings += [hole for hole in part.interiors if shapely.Polygon(hole).area > ECOLOGY.patches.max_hole_cells]
        edge = shapely.MultiLineString(rings)
        shapely.prepare(edge)
        return edge

    def patches(
        self, cell_to_model: rasterio.Affine, min_cells: float, classes: Sequence[MaskClass]
    ) -> Iterator[Patch]:
        """Yields every patch of at least `min_cells` in the blocks so far."""
        edge = self._survey_edge()
        regions = [
            _Region(classes[class_id - 1], outline)
            for class_id, pieces in sorted(self._class_pieces.items())
            for outline in _join_pieces(pieces)
        ]
        for region in _merge_bleached(regions):
            if region.outline.area >= min_cells:
                yield Patch(
                    class_id=region.mask_class.id,
                    outline=affine_transform(region.outline, cell_to_model.to_shapely()),
                    cut_by_edge=edge.intersects(region.outline),
                    bleached_share=region.bleached_share,
                )
