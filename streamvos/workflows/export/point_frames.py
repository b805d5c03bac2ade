"""Frames or photos with random points on them, to count in CoralNet or CPCe."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.core.types import Array, Size
from streamvos.ecology.photo_survey import survey_layout
from streamvos.ecology.point_counts import random_points, systematic_sample, undamaged_odometry
from streamvos.formats.annotations.point_counts import write_cpc
from streamvos.formats.points.exported import FRAMES_TABLE, labels_digest
from streamvos.formats.points.photo_points import stored_pixels
from streamvos.formats.points.recording_points import exported_prefix
from streamvos.formats.tables import write_table
from streamvos.store.file_groups import REPORT, FileGroup
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording
from streamvos.workflows.export.destination import exporting, require_distinct_stems
from streamvos.workflows.export.label_codes import class_names, given_codes

_NOT_SEABED_CODES = {"coralnet": "Off", "cpce": "TWS"}
_FRAMES_OF_VIDEO = 30
_POINTS_PER_FRAME = 50


@dataclass(frozen=True)
class Sampling:
    """How many frames and points to count, and what to call their classes."""

    frames: int | None = None
    """If None, every photo of a photo survey."""
    spacing_m: float | None = None
    """In place of `frames`."""
    points: int | None = None
    with_labels: bool = False
    seed: int = 0
    codes: Sequence[str] = ()
    """Each as CLASS=CODE."""

    @property
    def frames_of_video(self) -> int:
        """How many frames to take where they overlap."""
        return self.frames or _FRAMES_OF_VIDEO


def _distances_m(store: MaskStore) -> Array:
    """Reads each frame's distance from coverage.csv, if that is as the report wrote it."""
    folder = ResultsFolder(store.path.parent)
    table = folder.path / "coverage.csv"
    if not table.exists() or folder.owns(REPORT, table.name):
        coverage = open_results(folder.path).coverage
        if np.array_equal(coverage["frame"], store.frames):  # without a list of files, an edit shows only here
            return np.asarray(coverage["distance_m"])
    raise InputError(f"{table}: has been changed since it was written. Rename it, and run `streamvos report`.")


def _spaced_rows(store: MaskStore, distance_m: Array, sampling: Sampling) -> Array:
    """Chooses the store's rows at even distances or, of separate photos, at even steps."""
    odometry = undamaged_odometry(store)
    if np.isfinite(distance_m).any():
        farthest_m = np.maximum.accumulate(np.nan_to_num(distance_m))
        advance = np.where(odometry.frame_weights > 0, np.diff(farthest_m, prepend=0), 0)
    elif sampling.spacing_m:
        raise InputError(
            f"{store.path.parent}: has no scale, so --spacing means nothing. Use --frames, or give a scale."
        )
    elif survey_layout(store, model=None) == "photos":
        return np.unique(systematic_sample(odometry.frame_weights, sampling.frames or len(store.frames)))
    else:
        advance = np.where(odometry.frame_weights > 0, odometry.new_views, 0)
        if not advance.any():
            advance = odometry.frame_weights
    count = max(1, round(advance.sum() / sampling.spacing_m)) if sampling.spacing_m else sampling.frames_of_video
    return np.unique(systematic_sample(advance, min(count, len(advance))))


def _frames_table(store: MaskStore, recording: Recording, sampling: Sampling) -> pd.DataFrame:
    """Lists the chosen frames as frames.csv does. A photo keeps its own name."""
    distance_m = _distances_m(store)
    rows = _spaced_rows(store, distance_m, sampling)
    frames = store.frames[rows]
    prefix = exported_prefix(store.attributes.source.name)
    images = [recording.photos[frame].name if recording.photos else f"{prefix}_{frame:06d}.jpg" for frame in frames]
    require_distinct_stems([Path(image).stem for image in images], store)
    return pd.DataFrame(
        {"image": images, "frame": frames, "time_s": store.series.time_s[rows], "distance_m": distance_m[rows]}
    )


def _label_codes(store: MaskStore, tool: str, given: Sequence[str]) -> dict[int, str]:
    """Finds each label's code: the one given, or else that in the user's own points, or else the class's name."""
    names = class_names(store.attributes.classes)
    return names | {NOT_SEABED: _NOT_SEABED_CODES[tool]} | store.attributes.model.codes | given_codes(given, names)


def _copy_photo(photo: Path, destination: Path, points_px: Array, size: Size) -> tuple[Size, Array]:
    """Copies a photo as it is. Returns its size as stored, and where points on masks of `size` lie there."""
    shutil.copyfile(photo, destination)
    return stored_pixels(photo, (points_px + 0.5) / size)


def export_points(
    store: MaskStore, out: Path, tool: str, sampling: Sampling, overwrite: bool, progress: Progress
) -> Path:
    """Writes the photos, frames.csv, and the points as the tool reads them. Returns `out`."""
    codes = _label_codes(store, tool, sampling.codes)
    recording = reopen_source(store)
    frames = _frames_table(store, recording, sampling)
    photos = dict(zip(frames["frame"].tolist(), map(Path, frames["image"]), strict=True))
    point_files = ["points.csv"] if tool == "coralnet" else [f"{photo.stem}.cpc" for photo in photos.values()]
    group = FileGroup.of_names("frames to count", [FRAMES_TABLE, *frames["image"], *point_files])
    rng = np.random.default_rng(sampling.seed)
    rows = []
    digests = []
    with exporting(store, out, group, overwrite) as staging:
        for done, frame in enumerate(recording.frames_at(list(photos)), 1):
            photo = photos[frame.index]
            size = store.size
            points_px = random_points(size, sampling.points or _POINTS_PER_FRAME, rng)
            labels = [""] * len(points_px)
            if sampling.with_labels:
                labels = [codes[label] for label in store.labels(frame.index)[points_px[:, 1], points_px[:, 0]]]
                digests.append(labels_digest(labels))
            if recording.photos:
                size, points_px = _copy_photo(recording.photos[frame.index], staging / photo, points_px, size)
            else:
                Image.fromarray(frame.picture.rgb(size)).save(staging / photo, quality=95)
            if tool == "cpce":
                write_cpc(staging / photo.with_suffix(".cpc"), out / photo, size, points_px, labels)
            rows += [(photo.name, y, x, label) for (x, y), label in zip(points_px.tolist(), labels, strict=True)]
            progress("Writing frames", done, len(photos))
        if tool == "coralnet":
            table = pd.DataFrame(rows, columns=["Name", "Row", "Column", "Label code"])
            write_table(table if sampling.with_labels else table.drop(columns="Label code"), staging / "points.csv")
        write_table(frames.assign(model_labels=digests) if digests else frames, staging / FRAMES_TABLE)
    return out
