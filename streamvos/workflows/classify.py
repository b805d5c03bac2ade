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
from streamvos.core.types import Array, Doubt
from streamvos.ecology.cover import cover_by_travel_pct, cover_pct, per_frame_cover_pct
from streamvos.ecology.photo_survey import photo_sampling_interval
from streamvos.ecology.summary import Interval
from streamvos.ecology.tables import photo_readings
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
from streamvos.store.cover_interval import CoverEstimate, is_too_wide, seabed_weights, survey_estimate
from streamvos.store.file_groups import FileGroup, classified_photos
from streamvos.store.output_folder import OutputFolder
from streamvos.store.provenance import masks_provenance
from streamvos.store.schema import FrameSeries
from streamvos.video.photos import PhotoPicture, list_images

log = logging.getLogger("streamvos")
_OVERLAY_PIXELS = 2_000_000
_FIRST_COLUMNS = (
    *("image", "cover_pct", "ci95_low_pct", "ci95_high_pct", "reading_pct"),
    *("frame_cover_pct", "seabed_pct", "confidence", "novelty"),
)


@dataclass(frozen=True)
class Classification:
    """What `classify` found."""

    table: pd.DataFrame
    """cover.csv: a row a photo."""
    failed: int
    """Photos that could not be read."""
    cover: CoverEstimate | None = None
    """Of all the photos together. None if they show no seabed, or no class is coral."""
    sampling_pct: Interval | None = None
    """With the photos as replicates, and without model error. None if they overlap."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class _PhotoResult:
    path: Path
    annotation: Annotation
    class_px: Array
    seabed_px: int
    confidence: float
    novelty: float
    doubt: Doubt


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
    mask, seabed = frame_mask.draw()
    write_mask(out / "masks" / f"{path.stem}.png", mask)
    size = size_within(picture.size, _OVERLAY_PIXELS)
    drawn = overlay(picture.rgb(size), frame_mask.labels(size))
    Image.fromarray(drawn).save(out / "overlays" / f"{path.stem}.jpg", quality=88)

    return _PhotoResult(
        path=path,
        annotation=Annotation(path.name, picture.size, photo_mask.regions()),
        class_px=label_histogram(mask, 1 + len(photo_mask.classes)),
        seabed_px=int(np.count_nonzero(seabed)),
        confidence=frame_mask.confidence,
        novelty=frame_mask.novelty,
        doubt=frame_mask.doubt,
    )


def _as_series(results: Sequence[_PhotoResult]) -> FrameSeries:
    """Lays out the photos' figures as `run` stores those of separate photos, so that they are measured alike."""
    count = len(results)
    measured = ("class_px", "seabed_px", "confidence", "novelty", "doubt")
    return FrameSeries(
        frame=np.arange(count),
        time_s=np.full(count, np.nan),
        motion=np.full((count, 3), np.nan),
        keyframe=np.ones(count, bool),
        labelled=np.zeros(count, bool),
        damaged=np.zeros(count, bool),
        **{name: np.array([getattr(result, name) for result in results]) for name in measured},
    )


def _cover_table(series: FrameSeries, classes: Sequence[MaskClass], names: Sequence[str]) -> pd.DataFrame:
    readings = photo_readings(series, classes, names)
    limits = readings[["ci95_low_pct", "ci95_high_pct"]]
    table = readings.assign(
        cover_pct=readings["reading_pct"].mask([is_too_wide(*each) for each in limits.round(2).to_numpy()]),
        frame_cover_pct=cover_pct(series.class_px, series.class_px.sum(1), classes),
        confidence=series.confidence,
        novelty=series.novelty,
    )
    return table[[*_FIRST_COLUMNS, *table.columns.drop(list(_FIRST_COLUMNS))]]


def _measure(results: Sequence[_PhotoResult], errors: dict[str, str], classes: Sequence[MaskClass]) -> Classification:
    """Tabulates the photos, and averages them, each by the share of its picture that is seabed."""
    table = pd.DataFrame([{"image": name, "error": error} for name, error in errors.items()])
    if not results:
        return Classification(table, len(errors))
    series = _as_series(results)
    table = pd.concat(
        [_cover_table(series, classes, [result.path.name for result in results]), table], ignore_index=True
    )
    photo_weights = np.ones(len(results))
    weights = seabed_weights(series, photo_weights)
    if not weights.any():
        return Classification(table, len(errors))
    reading_pct = cover_by_travel_pct(series, photo_weights, classes)
    are_replicates = are_separate([result.path for result in results])
    return Classification(
        table,
        len(errors),
        cover=survey_estimate(reading_pct, reading_pct, series, weights),
        sampling_pct=photo_sampling_interval(per_frame_cover_pct(series, classes), weights) if are_replicates else None,
        warnings=list(novelty_warnings(float(np.average(series.novelty, weights=weights)), has_masks=False)),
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
    classified = _measure(results, errors, segmenter.model.card.classes)
    write_table(classified.table, out / "cover.csv")
    return classified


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
