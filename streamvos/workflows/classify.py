"""`streamvos classify`: masks, overlays, cover and regions for photos."""

import json
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from streamvos.config.settings import load_settings
from streamvos.core.atomic_files import atomic_write, remove, write_text
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, label_histogram, size_within
from streamvos.core.progress import Progress, no_progress
from streamvos.core.threads import parallel_map, prefetch
from streamvos.ecology.cover import class_columns, coral_amount, percent
from streamvos.formats.annotations.imageclef import write_submission
from streamvos.formats.annotations.outlines import COCO_NAME, Annotation, to_coco
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.tables import write_table
from streamvos.report.overlay import overlay
from streamvos.segmentation.photos import PhotoMask, PhotoSegmenter
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import PhotoPicture, list_images

log = logging.getLogger("streamvos")
_OVERLAY_PIXELS = 2_000_000
_TABLE = "cover.csv"


@dataclass(frozen=True)
class Classified:
    table: pd.DataFrame
    failed: int


def _photos(images: Sequence[Path], out: Path) -> list[Path]:
    photos: dict[str, Path] = {}
    for given in images:
        if not given.exists():
            raise InputError(f"{given}: there is no such file. Check the path.")
        for path in list_images(given) if given.is_dir() else [given]:
            if (other := photos.setdefault(path.stem.casefold(), path)) != path:
                raise InputError(f"{path}: its results would have the same name as those of {other}. Rename one.")
            if path.resolve().parent in ((out / "masks").resolve(), (out / "overlays").resolve()):
                raise InputError(f"{path}: lies where the results go. Choose another --out.")
    if not photos:
        raise InputError(f"{images[0]}: holds no pictures. Pass photos, or folders of them.")
    return list(photos.values())


def _check_free(out: Path, overwrite: bool) -> None:
    """A masks/ folder that no earlier call made may hold someone's labels, so it is never written to."""
    ours = (out / COCO_NAME).exists()
    if not ours and any((out / name).exists() for name in ("masks", "overlays", _TABLE, "classes.json")):
        raise InputError(f"{out}: holds files of the same names that `classify` did not write. Choose another --out.")
    if ours and not overwrite:
        raise InputError(f"{out}: already holds results. Choose another --out, or pass --overwrite.")


def _clear(out: Path) -> None:
    for image in json.loads((out / COCO_NAME).read_bytes())["images"] if (out / COCO_NAME).exists() else ():
        remove(out / "masks" / f"{Path(image['file_name']).stem}.png")
        remove(out / "overlays" / f"{Path(image['file_name']).stem}.jpg")
    for name in (_TABLE, "boxes.txt", "polygons.txt"):
        remove(out / name)


def _write(still: PhotoMask, picture: Picture, path: Path, out: Path) -> tuple[dict[str, Any], Annotation]:
    mask, seabed = still.result.draw()
    with atomic_write(out / "masks" / f"{path.stem}.png") as partial:
        write_mask(partial, mask)
    size = size_within(picture.size, _OVERLAY_PIXELS)
    drawn = overlay(picture.rgb(size), still.result.labels(size))
    Image.fromarray(drawn).save(out / "overlays" / f"{path.stem}.jpg", quality=88)
    amounts, seabed_px = label_histogram(mask, 1 + len(still.classes)), np.array(np.count_nonzero(seabed))
    figures: dict[str, Any] = {
        "cover_pct": percent(coral_amount(amounts, still.classes), seabed_px),
        "frame_cover_pct": percent(coral_amount(amounts, still.classes), amounts.sum()),
        "seabed_pct": percent(seabed_px, amounts.sum()),
        "confidence": still.result.confidence,
        "novelty": still.result.novelty,
        **class_columns(amounts, seabed_px, still.classes),
    }
    row = {"image": path.name, **{name: float(value) for name, value in figures.items()}}
    return row, Annotation(path.name, picture.size, still.regions())


def classify(
    images: Sequence[Path],
    out: Path,
    model: str = "coral",
    preset: str = "default",
    config: Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Classified:
    """A photo that cannot be read gets a row with its error, and does not stop the rest."""
    photos, errors = _photos(images, out), {}
    _check_free(out, overwrite)
    segmenter = PhotoSegmenter(model, load_settings(preset, config).segment, device)
    classes = segmenter.model.card.classes

    def readable() -> Iterator[tuple[Picture, Path]]:
        for path in photos:
            try:
                picture = PhotoPicture(path)
                picture.size  # noqa: B018 (decodes it)
                yield picture, path
            except InputError as error:
                errors[path.name] = str(error)
                log.warning("Left out: %s", error)

    with ResultsFolder(out).locked():
        _clear(out)
        write_text(out / COCO_NAME, json.dumps({"unfinished": True, "images": [{"file_name": p.name} for p in photos]}))
        for name in ("masks", "overlays"):
            (out / name).mkdir(exist_ok=True)
        rows, drawings, stills = [], [], segmenter.segment(prefetch(readable(), 1))
        with closing(parallel_map(lambda found: _write(*found, out), stills, ThreadPoolExecutor(1), 1)) as written:
            for row, drawing in written:
                rows.append(row)
                drawings.append(drawing)
                progress("Classifying", len(rows) + len(errors), len(photos))
        table = pd.DataFrame([*rows, *({"image": name, "error": error} for name, error in errors.items())])
        write_class_list(out, classes)
        write_submission(out / "boxes.txt", drawings, as_boxes=True)
        write_submission(out / "polygons.txt", drawings, as_boxes=False)
        write_text(out / COCO_NAME, json.dumps(to_coco(drawings, classes)))
        write_table(table, out / _TABLE)
    return Classified(table, len(errors))
