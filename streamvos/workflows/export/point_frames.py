"""Frames with random points on them, to count in CoralNet or CPCe."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.ecology.point_counts import intact_odometry
from streamvos.formats.annotations.point_counts import write_cpc
from streamvos.formats.tables import write_table
from streamvos.store.reader import MaskStore
from streamvos.store.source import reopen_source


@dataclass(frozen=True)
class Sampling:
    frames: int = 30
    spacing_m: float | None = None
    """In place of `frames`."""
    points: int = 50
    with_labels: bool = False
    seed: int = 0


def _spaced_frames(store: MaskStore, sampling: Sampling) -> tuple[Array, Array]:
    """Frames at even distances, and those distances in metres if they are known."""
    from streamvos.ecology.point_counts import spaced_rows
    from streamvos.store.results import open as open_results

    way = intact_odometry(store)
    distance_m = np.asarray(open_results(store.path.parent).coverage["distance_m"])
    onward = way.onward_views * (way.frame_weights > 0)
    onward = onward if onward.any() else way.frame_weights
    if np.isfinite(distance_m).any():
        onward = np.diff(np.maximum.accumulate(np.nan_to_num(distance_m)), prepend=0) * (way.frame_weights > 0)
    elif sampling.spacing_m:
        raise InputError(
            f"{store.path.parent}: has no scale, so --spacing means nothing. Use --frames, or give a scale."
        )
    count = max(1, round(onward.sum() / sampling.spacing_m)) if sampling.spacing_m else sampling.frames
    rows = np.unique(spaced_rows(onward, min(count, len(onward))))
    return store.frames[rows], distance_m[rows]


def export_points(store: MaskStore, out: Path, kind: str, sampling: Sampling, progress: Progress) -> None:
    """Counts are typed into these very files, so a folder that holds anything is never written to."""
    import pandas as pd

    from streamvos.ecology.point_counts import random_points

    if out.is_file() or (out.exists() and any(out.iterdir())):
        raise InputError(f"{out}: is not empty, and may hold someone's counts. Choose another --out.")
    frames, distance_m = _spaced_frames(store, sampling)
    recording, rng, rows = reopen_source(store), np.random.default_rng(sampling.seed), []
    names = {0: "other", NOT_SEABED: "Off" if kind == "coralnet" else "TWS"} | {
        c.id: c.name for c in store.attributes.classes
    }
    prefix = re.sub(r"[^\w.-]|^-", "_", store.attributes.source.name)
    out.mkdir(parents=True, exist_ok=True)
    for done, frame in enumerate(recording.frames_at(frames.tolist()), 1):
        photo, places = out / f"{prefix}_{frame.index:06d}.jpg", random_points(store.size, sampling.points, rng)
        Image.fromarray(frame.picture.rgb(store.size)).save(photo, quality=95)
        labels = [
            names[i] if sampling.with_labels else "" for i in store.labels(frame.index)[places[:, 1], places[:, 0]]
        ]
        if kind == "cpce":
            write_cpc(photo.with_suffix(".cpc"), photo, store.size, places, labels)
        rows += [(photo.name, y, x, label) for (x, y), label in zip(places.tolist(), labels, strict=True)]
        progress("Writing frames", done, len(frames))
    table = pd.DataFrame(rows, columns=["Name", "Row", "Column", "Label code"])
    if kind == "coralnet":
        write_table(table if sampling.with_labels else table.drop(columns="Label code"), out / "points.csv")
    times_s = store.series.time_s[np.searchsorted(store.frames, frames)]
    listed = {"image": table["Name"].unique(), "frame": frames, "time_s": times_s, "distance_m": distance_m}
    write_table(pd.DataFrame(listed), out / "frames.csv")
