"""The labelled regions of an image, whichever file they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from streamvos.core.images import resize_labels
from streamvos.core.limits import MAX_PICTURE_PIXELS, check_pixel_count
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import ClassList

_SUBPIXEL_BITS = 4
_MAX_COORDINATE_PX = 3e4
"""Vertices are clipped to this, to stay within OpenCV's fixed-point range."""


@dataclass(frozen=True)
class Region:
    """One labelled object, given as polygons or as a bitmap."""

    label: str
    rings: Sequence[Array] = ()
    """Each (n, 2): x and y in pixels, from the image's top left corner."""
    confidence: float = 1.0
    decode_bitmap: Callable[[], Array] | None = None
    """For a region that was painted, not outlined: gives a bool mask of the full image."""

    def outline(self) -> Sequence[Array]:
        """Gives its rings, tracing them if it was painted."""
        return self.rings if self.decode_bitmap is None else trace_contours(self.decode_bitmap())

    def geometry(self) -> shapely.Geometry:
        """Builds a valid shape. People's outlines cross themselves, and some have too few vertices to hold any area."""
        polygons = (shapely.Polygon(ring) for ring in self.outline() if len(ring) > 2)
        valid = [shapely.make_valid(polygon, method="structure", keep_collapsed=False) for polygon in polygons]
        return shapely.union_all(valid)


@dataclass(frozen=True)
class Annotation:
    """The regions of one image."""

    name: str
    """The image's file name, or its stem."""
    size: Size | None
    """Of the image that they were drawn on, if the file says."""
    regions: Sequence[Region]

    def labels(self, classes: ClassList, size: Size) -> Array:
        """Rasterises the regions to class ids, largest first so that those inside them show. The rest is background."""
        labels = np.zeros(size[::-1], np.uint8)
        scale = np.divide(size, self.size or size)
        for region in sorted(self.regions, key=lambda region: -region.geometry().area):
            class_id = classes.id_of(region.label)
            if region.decode_bitmap:
                labels[resize_labels(region.decode_bitmap(), size)] = class_id
            for ring in region.rings:
                _fill_ring(labels, ring * scale, class_id)
        return labels


def _fill_ring(labels: Array, ring: Array, class_id: int) -> None:
    if len(ring) > 2:
        from_pixel_centre = (ring - 0.5).clip(-_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
        fixed_point = np.rint(from_pixel_centre * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(labels, [fixed_point], (class_id,), shift=_SUBPIXEL_BITS)


def box_ring(left: float, top: float, right: float, bottom: float) -> Array:
    """Lists a box's corners, clockwise from the top left."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def trace_contours(mask: Array) -> list[Array]:
    """Traces the outer rings of a bool mask along its pixels' edges, not through their centres."""
    padded = np.pad(mask.view(np.uint8), ((0, 1), (0, 1)))
    pixel_corners = cv2.dilate(padded, np.ones((2, 2), np.uint8), anchor=(1, 1))
    contours, _ = cv2.findContours(pixel_corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0].astype(float) for contour in contours]


def parse_ring(coordinates: Any) -> Array:
    """Turns a file's coordinates, flat or in pairs, into (n, 2) x and y. Raises ValueError unless all are finite."""
    ring = np.array(coordinates, float).reshape(-1, 2)
    if not np.isfinite(ring).all():
        raise ValueError("a corner is not a number")
    return ring


def parse_image_size(path: Path, width: Any, height: Any) -> Size:
    """Checks the image size that an annotation file states."""
    size = int(width), int(height)
    if min(size) <= 0:
        raise ValueError("a picture has no size")
    check_pixel_count(path, size, MAX_PICTURE_PIXELS)
    return size
