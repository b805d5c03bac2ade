"""Labelled regions of a picture, and the readers for LabelMe's and COCO's JSON."""

import base64
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import shapely
from PIL import Image

from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels
from streamvos.core.limits import MAX_PICTURE_PIXELS, check_pixel_count
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList

COCO_NAME = "regions.json"
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Region:
    label: str
    rings: Sequence[Array] = ()
    """Each (n, 2): x and y from the picture's top left corner."""
    confidence: float = 1.0
    pixels: Callable[[], Array] | None = None
    """For a region that was painted, not outlined: bool, of the whole picture."""

    def shape(self) -> shapely.Geometry:
        """People's outlines cross themselves, and some have too few corners to hold any area."""
        rings = self.rings if self.pixels is None else trace_contours(self.pixels())
        parts = (shapely.Polygon(ring) for ring in rings if len(ring) > 2)
        return shapely.union_all([shapely.make_valid(p, method="structure", keep_collapsed=False) for p in parts])


def box_ring(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def trace_contours(mask: Array) -> list[Array]:
    """The outer rings of a mask, along the pixels' edges."""
    corners = cv2.dilate(np.pad(mask.view(np.uint8), ((0, 1), (0, 1))), np.ones((2, 2), np.uint8), anchor=(1, 1))
    return [
        ring[:, 0].astype(float) for ring in cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]


@dataclass(frozen=True)
class Annotation:
    """The regions of one picture."""

    name: str
    """The picture's file name, or its stem."""
    size: Size | None
    """Of the picture that they were drawn on, if the file says."""
    regions: Sequence[Region]

    def labels(self, classes: ClassList, size: Size) -> Array:
        """Large regions are painted first, so that those inside them show. The rest is background."""
        labels, scale = np.zeros(size[::-1], np.uint8), np.divide(size, self.size or size)
        for region in sorted(self.regions, key=lambda region: -region.shape().area):
            class_id = classes.id_of(region.label)
            if region.pixels:
                labels[resize_labels(region.pixels(), size)] = class_id
            for ring in (ring for ring in region.rings if len(ring) > 2):
                corners = np.rint((ring * scale - 0.5).clip(-3e4, 3e4) * 2**_SUBPIXEL_BITS).astype(np.int32)
                cv2.fillPoly(labels, [corners], (class_id,), shift=_SUBPIXEL_BITS)
        return labels


def ring_of(numbers: Any) -> Array:
    ring = np.array(numbers, float).reshape(-1, 2)
    if not np.isfinite(ring).all():
        raise ValueError("a corner is not a number")
    return ring


def _labelme_region(shape: dict[str, Any], size: Size) -> Iterator[Region]:
    label, points = str(shape["label"]), ring_of(shape["points"])

    def painted() -> Array:
        canvas = Image.new("L", size)
        canvas.paste(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))), tuple(points[0].astype(int).tolist()))
        return np.asarray(canvas) > 0

    match shape.get("shape_type") or "polygon":
        case "polygon":
            yield Region(label, [points])
        case "rectangle":
            yield Region(label, [box_ring(*points.min(0), *points.max(0))])
        case "circle":
            disc = shapely.Point(points[0]).buffer(np.linalg.norm(points[1] - points[0]))
            yield Region(label, [shapely.get_coordinates(disc)])
        case "mask":
            painted()  # so that a bad one is refused now
            yield Region(label, pixels=painted)


def _coco_region(entry: dict[str, Any], label: str, size: Size) -> Region:
    outline, confidence = entry.get("segmentation"), float(entry.get("score", 1))
    if isinstance(outline, dict):
        from pycocotools import mask

        if tuple(outline["size"]) != size[::-1]:
            raise ValueError("a run-length mask is not of its picture's size")
        runs = mask.frPyObjects(outline, *size[::-1]) if isinstance(outline["counts"], list) else outline
        return Region(label, (), confidence, lambda: np.ascontiguousarray(mask.decode(runs)).view(bool))
    if outline:
        return Region(label, [ring_of(ring) for ring in outline], confidence)
    (left, top), (width, height) = ring_of(entry["bbox"])
    return Region(label, [box_ring(left, top, left + width, top + height)], confidence)


def _size(path: Path, width: Any, height: Any) -> Size:
    size = int(width), int(height)
    if min(size) <= 0:
        raise ValueError("a picture has no size")
    check_pixel_count(path, size, MAX_PICTURE_PIXELS)
    return size


def _drawings(path: Path, found: dict[str, Any]) -> list[Annotation]:
    if "shapes" in found:
        size = _size(path, found["imageWidth"], found["imageHeight"])
        return [Annotation(path.name, size, [r for shape in found["shapes"] for r in _labelme_region(shape, size)])]
    names = {category["id"]: str(category["name"]) for category in found["categories"]}
    sizes = {image["id"]: _size(path, image["width"], image["height"]) for image in found["images"]}
    regions: dict[Any, list[Region]] = {key: [] for key in sizes}
    for entry in found["annotations"]:
        regions[entry["image_id"]].append(_coco_region(entry, names[entry["category_id"]], sizes[entry["image_id"]]))
    return [Annotation(PureWindowsPath(i["file_name"]).name, sizes[i["id"]], regions[i["id"]]) for i in found["images"]]


def read_annotations(path: Path) -> list[Annotation]:
    """A LabelMe file holds one picture, and is named after it. A COCO file holds any number."""
    try:
        return _drawings(path, json.loads(path.read_bytes()))
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not LabelMe or COCO JSON ({cause}). Export it again.") from error


def to_coco(drawings: Sequence[Annotation], classes: Sequence[MaskClass]) -> dict[str, Any]:
    ids, images, annotations = {c.name: c.id for c in classes}, [], []
    for image_id, drawing in enumerate(drawings, 1):
        assert drawing.size
        images.append({"id": image_id, "file_name": drawing.name, "width": drawing.size[0], "height": drawing.size[1]})
        for region in drawing.regions:
            corners = np.concatenate(region.rings).round(1)
            annotations.append(
                {
                    "image_id": image_id,
                    "category_id": ids[region.label],
                    "segmentation": [ring.round(1).ravel().tolist() for ring in region.rings],
                    "bbox": [*corners.min(0).tolist(), *np.ptp(corners, axis=0).round(1).tolist()],
                    "area": round(region.shape().area, 1),
                    "iscrowd": 0,
                    "score": round(region.confidence, 4),
                }
            )
    return {
        "info": {"description": "Regions drawn by a model, through streamvos"},
        "images": images,
        "annotations": [{"id": number, **entry} for number, entry in enumerate(annotations, 1)],
        "categories": [{"id": c.id, "name": c.name} for c in classes],
    }


def outline_files(folder: Path) -> list[Path]:
    """The JSON files that look like either kind."""
    found = (p for p in sorted(folder.iterdir()) if p.suffix.lower() == ".json" and p.name[0] != ".")
    return [
        p for p in found if p.name != CLASS_LIST_NAME and any(k in p.read_bytes() for k in (b"shapes", b"annotations"))
    ]
