"""Frames with random points on them, to count in CoralNet or CPCe."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.ecology.point_counts import random_points, systematic_sample, undamaged_odometry
from streamvos.formats.annotations.point_counts import write_cpc
from streamvos.formats.tables import write_table
from streamvos.store.file_groups import REPORT, FileGroup
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.export.destination import exporting

_NOT_SEABED_CODES = {"coralnet": "Off", "cpce": "TWS"}


@dataclass(frozen=True)
class Sampling:
    """How many frames and points to count."""

    frames: int = 30
    spacing_m: float | None = None
    """In place of `frames`."""
    points: int = 50
    with_labels: bool = False
    seed: int = 0


def _distances_m(store: MaskStore) -> Array:
    """Reads each frame's distance from coverage.csv, if that is as the report wrote it."""
    folder = ResultsFolder(store.path.parent)
    table = folder.path / "coverage.csv"
    if not table.exists() or folder.owns(REPORT, table.name):
        coverage = open_results(folder.path).coverage
        if np.array_equal(coverage["frame"], store.frames):  # without a list of files, an edit shows only here
            return np.asarray(coverage["distance_m"])
    raise InputError(f"{table}: has been changed since it was written. Rename it, and run `streamvos report`.")


def _spaced_frames(store: MaskStore, sampling: Sampling) -> pd.DataFrame:
    """Chooses frames at even distances, and lists them as frames.csv does."""
    odometry = undamaged_odometry(store)
    distance_m = _distances_m(store)
    if np.isfinite(distance_m).any():
        farthest_m = np.maximum.accumulate(np.nan_to_num(distance_m))
        advance = np.where(odometry.frame_weights > 0, np.diff(farthest_m, prepend=0), 0)
    elif sampling.spacing_m:
        raise InputError(
            f"{store.path.parent}: has no scale, so --spacing means nothing. Use --frames, or give a scale."
        )
    else:
        advance = np.where(odometry.frame_weights > 0, odometry.new_views, 0)
        if not advance.any():
            advance = odometry.frame_weights
    count = max(1, round(advance.sum() / sampling.spacing_m)) if sampling.spacing_m else sampling.frames
    rows = np.unique(systematic_sample(advance, min(count, len(advance))))
    prefix = re.sub(r"[^\w.-]|^-", "_", store.attributes.source.name)
    return pd.DataFrame(
        {
            "image": [f"{prefix}_{frame:06d}.jpg" for frame in store.frames[rows]],
            "frame": store.frames[rows],
            "time_s": store.series.time_s[rows],
            "distance_m": distance_m[rows],
        }
    )


def _model_labels(store: MaskStore, frame: int, points_px: Array, tool: str) -> list[str]:
    names = {0: "other", NOT_SEABED: _NOT_SEABED_CODES[tool]}
    names |= {mask_class.id: mask_class.name for mask_class in store.attributes.classes}
    return [names[label] for label in store.labels(frame)[points_px[:, 1], points_px[:, 0]]]


def export_points(
    store: MaskStore, out: Path, tool: str, sampling: Sampling, overwrite: bool, progress: Progress
) -> Path:
    """Writes the photos, frames.csv, and the points as the tool reads them. Returns `out`."""
    frames = _spaced_frames(store, sampling)
    recording = reopen_source(store)
    photos = dict(zip(frames["frame"].tolist(), map(Path, frames["image"]), strict=True))
    point_files = ["points.csv"] if tool == "coralnet" else [f"{photo.stem}.cpc" for photo in photos.values()]
    group = FileGroup.of_names("frames to count", ["frames.csv", *frames["image"], *point_files])
    rng = np.random.default_rng(sampling.seed)
    rows = []
    with exporting(store, out, group, overwrite) as staging:
        for done, frame in enumerate(recording.frames_at(list(photos)), 1):
            photo = photos[frame.index]
            Image.fromarray(frame.picture.rgb(store.size)).save(staging / photo, quality=95)
            points_px = random_points(store.size, sampling.points, rng)
            labels = (
                _model_labels(store, frame.index, points_px, tool) if sampling.with_labels else [""] * len(points_px)
            )
            if tool == "cpce":
                write_cpc(staging / photo.with_suffix(".cpc"), out / photo, store.size, points_px, labels)
            rows += [(photo.name, y, x, label) for (x, y), label in zip(points_px.tolist(), labels, strict=True)]
            progress("Writing frames", done, len(photos))
        if tool == "coralnet":
            table = pd.DataFrame(rows, columns=["Name", "Row", "Column", "Label code"])
            write_table(table if sampling.with_labels else table.drop(columns="Label code"), staging / "points.csv")
        write_table(frames, staging / "frames.csv")
    return out
