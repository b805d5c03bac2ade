"""What lost video data takes from a survey: damaged frames, missing frames and gaps."""

import math
from dataclasses import replace

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.ecology.cover import cover_by_travel_pct
from streamvos.ecology.rounding import rounded
from streamvos.ecology.summary import DamageSummary, Interval
from streamvos.store.reader import MaskStore
from streamvos.store.schema import FrameSeries, Source, StoreAttributes
from streamvos.trajectory.odometry import Odometry


def without_damaged_frames(odometry: Odometry, series: FrameSeries) -> Odometry:
    """Moves each damaged frame's weight to an undamaged one that shows the same seabed, or else drops it."""
    return replace(odometry, frame_weights=odometry.weights_for(series.intact))


def assess_damage(store: MaskStore, undamaged: Odometry) -> DamageSummary | None:
    """Measures how much of the travel only damaged frames show. None if no frame of seabed is damaged."""
    series = store.series
    if not (series.damaged & (series.seabed_px > 0)).any():
        return None
    all_weights = store.odometry.frame_weights
    left_out = abs(1 - undamaged.frame_weights.sum() / all_weights.sum())
    return DamageSummary(
        frames=int(series.damaged.sum()),
        left_out_pct=round(float(100 * left_out), 1),
        cover_of_all_pct=rounded(cover_by_travel_pct(series, all_weights, store.attributes.classes)),
    )


def too_damaged(damage: DamageSummary | None) -> bool:
    """Tells whether too little is undamaged to stand for the transect."""
    return damage is not None and damage.left_out_pct > ECOLOGY.headline.max_damage_left_out_pct


def _frame_intervals_s(series: FrameSeries) -> Array:
    """Returns the time from each frame to the next, with NaN across what the user left out."""
    return np.where(np.diff(series.frame) == 1, np.diff(series.time_s), np.nan)


def _usual_interval_s(intervals_s: Array) -> float:
    return float(np.nanmedian(intervals_s)) if np.isfinite(intervals_s).any() else np.nan


def _kept_stretches_s(source: Source) -> list[Interval]:
    """Lists the start and end of each stretch that the trim keeps. The last may have no end."""
    trim = source.trim
    starts_s = sorted({trim.start or 0.0, *(end_s for _, end_s in trim.skip)})
    ends_s = (trim.end or math.inf, *(start_s for start_s, _ in trim.skip))
    return [(start_s, min(end_s for end_s in ends_s if end_s > start_s)) for start_s in starts_s if trim.keeps(start_s)]


def find_gaps_s(source: Source, series: FrameSeries) -> list[Interval]:
    """Finds the start and end of each stretch of the survey for which the video itself has no frames.

    A file may simply end before `--end`. A dive's clock runs on without video, so there that is a gap too.
    """
    usual_s = _usual_interval_s(_frame_intervals_s(series))
    longest_s = max(ECOLOGY.footage.min_gap_s, ECOLOGY.footage.min_gap_frames * usual_s)
    time_s = series.time_s[np.isfinite(series.time_s)]
    if not len(time_s):
        return []
    last_s = source.trim.end if source.one_clock and source.trim.end else time_s[-1]
    gaps_s: list[Interval] = []
    for start_s, end_s in _kept_stretches_s(source):
        inside_s = time_s[(start_s < time_s) & (time_s < end_s)]
        first_s = start_s or time_s[0]  # some of a dive's parts may be read without the earlier ones
        edges_s = np.r_[first_s, inside_s, min(end_s, last_s)].round(3).tolist()
        gaps_s += [(edges_s[row], edges_s[row + 1]) for row in np.flatnonzero(np.diff(edges_s) > longest_s)]
    return gaps_s


def frames_short_of_header(attributes: StoreAttributes, series: FrameSeries) -> int:
    """Counts how many more frames the video's header promises than were read. It can be negative."""
    return (attributes.source.expected_frames or 0) - len(series.frame)


def estimate_frames_lost(attributes: StoreAttributes, series: FrameSeries) -> int:
    """Estimates the frames in unreadable packets, from the header and timestamps. A variable frame rate is no loss."""
    if not attributes.source.damaged_packets:
        return 0
    intervals_s = _frame_intervals_s(series)
    skipped = (np.rint(intervals_s / _usual_interval_s(intervals_s)) - 1).clip(0)
    return max(frames_short_of_header(attributes, series), int(np.nansum(skipped)))
