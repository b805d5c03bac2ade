"""LabelMe's JSON: the shapes of one image."""

import base64
import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from streamvos.core.types import Array, Size
from streamvos.formats.annotations.outlines import Annotation, Region, box_ring, parse_image_size, parse_ring


def parse_labelme(path: Path, document: dict[str, Any]) -> Annotation:
    """Converts the shapes that have an area, so not lines or points. The file is named after its image."""
    size = parse_image_size(path, document["imageWidth"], document["imageHeight"])
    regions = (_parse_shape(shape, size) for shape in document["shapes"])
    return Annotation(path.name, size, [region for region in regions if region is not None])


def _parse_shape(shape: dict[str, Any], size: Size) -> Region | None:
    label = str(shape["label"])
    points = parse_ring(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            return Region(label, [points])
        case "rectangle":
            return Region(label, [box_ring(*points.min(0), *points.max(0))])
        case "circle":
            disc = shapely.Point(points[0]).buffer(np.linalg.norm(points[1] - points[0]))
            return Region(label, [shapely.get_coordinates(disc)])
        case "mask":
            decode = partial(_decode_bitmap, shape["mask"], points, size)
            decode()  # so that a bad one is refused now
            return Region(label, decode_bitmap=decode)
        case "line" | "linestrip" | "point" | "points":
            return None
        case unknown:
            raise ValueError(f"the shape type {unknown!r} is not known")


def _decode_bitmap(png_base64: str, box_corners: Array, size: Size) -> Array:
    patch = Image.open(io.BytesIO(base64.b64decode(png_base64)))
    left, top = box_corners[0].astype(int).tolist()
    canvas = Image.new("L", size)
    canvas.paste(patch, (left, top))
    return np.asarray(canvas) > 0
