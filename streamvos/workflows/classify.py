"""`streamvos classify`: masks, overlays, cover and regions for photos."""

import json
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from streamvos.config.settings import load_settings
from streamvos.core.atomic_files import write_text
from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, label_histogram, size_within
from streamvos.core.progress import Progress, no_progress
from streamvos.core.threads import parallel_map, prefetch
from streamvos.core.types import Doubt
from streamvos.ecology.cover import class_columns, cover_pct, percent
from streamvos.ecology.photo_survey import photo_sampling_interval
from streamvos.ecology.summary import Interval
from streamvos.ecology.tables import limit_columns
from streamvos.ecology.warnings import novelty_warnings
from streamvos.formats.annotations.coco import COCO_NAME, to_coco
from streamvos.formats.annotations.imageclef import write_submission
from streamvos.formats.annotations.outlines import Annotation
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.tables import write_table
from streamvos.models.weight_files import weight_digests
from streamvos.pipeline.separate_photos import are_separate
from streamvos.report.overlay import overlay
from streamvos.segmentation.photos import PhotoMask, PhotoSegmenter
from streamvos.store.cover_interval import CoverEstimate, is_too_wide, limits_pct
from streamvos.store.file_groups import FileGroup, classified_photos
from streamvos.store.output_folder import OutputFolder
from streamvos.store.provenance import masks_provenance
from streamvos.video.photos import PhotoPicture, list_images

log = logging.getLogger("streamvos")
_OVERLAY_PIXELS = 2_000_000


@dataclass(frozen=True)
class Classification:
    """What `classify` found."""

    table: pd.DataFrame
    """cover.csv: a row a photo."""
    failed: int
    """Photos that could not be read."""
    cover: CoverEstimate | None
    """Of all the photos together. None if they show no seabed, or no class is coral."""
    sampling_pct: Interval | None
    """With the photos as replicates, and without model error. None if they overlap."""
    warnings: list[str]


@dataclass(frozen=True)
class _PhotoResult:
    row: dict[str, str | float]
    annotation: Annotation
    doubt: Doubt
    path: Path


def _list_photos(images: Sequence[Path]) -> list[Path]:
    photos: dict[str, Path] = {}
    for given in images:
        if not given.exists():
            raise InputError(f"{given}: there is no such file. Check the path.")
        for path in list_images(given) if given.is_dir() else [given]:
            namesake = photos.setdefault(path.stem.casefold(), path)
            if namesake != path:
                raise InputError(f"{path}: its results would have the same name as those of {namesake}. Rename one.")
    if not photos:
        raise InputError(f"{images[0]}: holds no pictures. Pass photos, or folders of them.")
    return list(photos.values())


def _readable(photos: Sequence[Path], errors: dict[str, str]) -> Iterator[tuple[Picture, Path]]:
    """Decodes each photo, or notes in `errors` why it cannot be."""
    for path in photos:
        picture = PhotoPicture(path)
        try:
            picture.rgb()
        except InputError as error:
            errors[path.name] = str(error)
            log.warning("Left out: %s", error)
        else:
            yield picture, path


def _write_photo(photo_mask: PhotoMask, picture: Picture, path: Path, out: Path) -> _PhotoResult:
    frame_mask = photo_mask.frame_mask
    classes = photo_mask.classes
    mask, seabed = frame_mask.draw()
    write_mask(out / "masks" / f"{path.stem}.png", mask)
    size = size_within(picture.size, _OVERLAY_PIXELS)
    drawn = overlay(picture.rgb(size), frame_mask.labels(size))
    Image.fromarray(drawn).save(out / "overlays" / f"{path.stem}.jpg", quality=88)

    class_px = label_histogram(mask, 1 + len(classes))
    seabed_px = np.array(np.count_nonzero(seabed))
    reading_pct = cover_pct(class_px, seabed_px, classes)
    limits = limits_pct(reading_pct, frame_mask.doubt)
    figures = {
        "cover_pct": np.array(np.nan) if is_too_wide(*limits.round(2)) else reading_pct,
        **limit_columns(limits),
        "reading_pct": reading_pct,
        "frame_cover_pct": cover_pct(class_px, class_px.sum(), classes),
        "seabed_pct": percent(seabed_px, class_px.sum()),
        "confidence": np.array(frame_mask.confidence),
        "novelty": np.array(frame_mask.novelty),
        **class_columns(class_px, seabed_px, classes),
    }
    row: dict[str, str | float] = {"image": path.name, **{name: float(value) for name, value in figures.items()}}
    return _PhotoResult(row, Annotation(path.name, picture.size, photo_mask.regions()), frame_mask.doubt, path)


def _summarise(table: pd.DataFrame, failed: int, results: Sequence[_PhotoResult]) -> Classification:
    """Averages the photos as `run` does, each by the share of its picture that is seabed."""
    with_seabed = [result for result in results if result.row["seabed_pct"]]
    if not with_seabed:
        return Classification(table, failed, cover=None, sampling_pct=None, warnings=[])
    rows = pd.DataFrame([result.row for result in with_seabed])
    weights = rows["seabed_pct"].to_numpy()
    readings_pct = rows["reading_pct"].to_numpy()
    reading_pct = float(np.average(readings_pct, weights=weights))
    doubt = np.average([result.doubt for result in with_seabed], axis=0, weights=weights)
    are_replicates = are_separate([result.path for result in results])
    return Classification(
        table,
        failed,
        cover=CoverEstimate.of(reading_pct, limits_pct(reading_pct, doubt), "model"),
        sampling_pct=photo_sampling_interval(readings_pct, weights) if are_replicates else None,
        warnings=list(novelty_warnings(float(np.average(rows["novelty"], weights=weights)), has_masks=False)),
    )


def _write_regions(out: Path, annotations: Sequence[Annotation], classes: Sequence[MaskClass]) -> None:
    write_class_list(out, classes)
    write_submission(out / "boxes.txt", annotations, as_boxes=True)
    write_submission(out / "polygons.txt", annotations, as_boxes=False)
    write_text(out / COCO_NAME, json.dumps(to_coco(annotations, classes)))


def _classify_into(out: Path, photos: Sequence[Path], segmenter: PhotoSegmenter, progress: Progress) -> Classification:
    for name in ("masks", "overlays"):
        (out / name).mkdir()
    errors: dict[str, str] = {}
    results = []
    masks = segmenter.segment(prefetch(_readable(photos, errors), 1))
    with closing(parallel_map(lambda found: _write_photo(*found, out), masks, ThreadPoolExecutor(1), 1)) as written:
        for result in written:
            results.append(result)
            progress("Classifying", len(results) + len(errors), len(photos))
    _write_regions(out, [result.annotation for result in results], segmenter.model.card.classes)
    error_rows = [{"image": name, "error": error} for name, error in errors.items()]
    table = pd.DataFrame([*(result.row for result in results), *error_rows])
    write_table(table, out / "cover.csv")
    return _summarise(table, len(errors), results)


def classify(
    images: Sequence[Path],
    out: Path,
    model: str = "coral",
    preset: str = "default",
    config: Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Classification:
    """Segments each photo on its own. One that cannot be read gets a row with its error, and does not stop the rest."""
    photos = _list_photos(images)
    settings = load_settings(preset, config).segment
    folder = OutputFolder(out)
    group = classified_photos(path.stem for path in photos)
    if not folder.holds(group):  # among someone's labels, the model's masks would pass for true ones
        folder.check(FileGroup(group.name, ("masks/**/*.png",)))
    with (
        folder.replacing(group, overwrite, inputs=photos) as staging,
        PhotoSegmenter(model, settings, device) as segmenter,
    ):
        provenance = masks_provenance(weight_digests(model), settings)
        write_text(staging / "provenance.json", provenance.model_dump_json(indent=2) + "\n")
        return _classify_into(staging, photos, segmenter, progress)
