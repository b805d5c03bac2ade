"""COCO's JSON: polygons, run-length masks or boxes, for any number of images."""

from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from streamvos.core.classes import MaskClass
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.outlines import Annotation, Region, box_ring, parse_image_size, parse_ring


def parse_coco(path: Path, document: dict[str, Any]) -> list[Annotation]:
    """Converts a COCO document to one annotation for each of its images."""
    labels = {category["id"]: str(category["name"]) for category in document["categories"]}
    sizes = {image["id"]: parse_image_size(path, image["width"], image["height"]) for image in document["images"]}
    regions: dict[Any, list[Region]] = {image_id: [] for image_id in sizes}
    for entry in document["annotations"]:
        image_id = entry["image_id"]
        regions[image_id].append(_parse_entry(entry, labels[entry["category_id"]], sizes[image_id]))
    return [
        Annotation(PureWindowsPath(image["file_name"]).name, sizes[image["id"]], regions[image["id"]])
        for image in document["images"]
    ]


def _parse_entry(entry: dict[str, Any], label: str, size: Size) -> Region:
    segmentation = entry.get("segmentation")
    confidence = float(entry.get("score", 1))
    if isinstance(segmentation, dict):
        return Region(label, confidence=confidence, decode_bitmap=_run_length_decoder(segmentation, size))
    if segmentation:
        return Region(label, [parse_ring(ring) for ring in segmentation], confidence)
    (left, top), (width, height) = parse_ring(entry["bbox"])
    return Region(label, [box_ring(left, top, left + width, top + height)], confidence)


def _run_length_decoder(rle: dict[str, Any], size: Size) -> Callable[[], Array]:
    from pycocotools import mask

    width, height = size
    if tuple(rle["size"]) != (height, width):
        raise ValueError("a run-length mask is not of its picture's size")
    compressed = mask.frPyObjects(rle, height, width) if isinstance(rle["counts"], list) else rle
    return lambda: np.ascontiguousarray(mask.decode(compressed)).view(bool)


COCO_NAME = "regions.json"


def to_coco(annotations: Sequence[Annotation], classes: Sequence[MaskClass]) -> dict[str, Any]:
    """Builds a COCO document of polygons, each with its confidence as `score`."""
    class_ids = {mask_class.name: mask_class.id for mask_class in classes}
    images = []
    entries = []
    for image_id, annotation in enumerate(annotations, 1):
        assert annotation.size
        width, height = annotation.size
        images.append({"id": image_id, "file_name": annotation.name, "width": width, "height": height})
        entries += [_coco_entry(region, image_id, class_ids[region.label]) for region in annotation.regions]
    return {
        "info": {"description": "Regions drawn by a model, through streamvos"},
        "images": images,
        "annotations": [{"id": number, **entry} for number, entry in enumerate(entries, 1)],
        "categories": [{"id": mask_class.id, "name": mask_class.name} for mask_class in classes],
    }


def _coco_entry(region: Region, image_id: int, class_id: int) -> dict[str, Any]:
    vertices = np.concatenate(region.rings).round(1)
    return {
        "image_id": image_id,
        "category_id": class_id,
        "segmentation": [ring.round(1).ravel().tolist() for ring in region.rings],
        "bbox": [*vertices.min(0).tolist(), *np.ptp(vertices, axis=0).round(1).tolist()],
        "area": round(region.geometry().area, 1),
        "iscrowd": 0,
        "score": round(region.confidence, 4),
    }
