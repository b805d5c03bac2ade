"""Sites and change between dates, with transects as the replicates.

A transect's `best_pct` is its audited cover or else the model's reading, and its limits are those with model error.
"""

import warnings
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from streamvos.core.types import Array
from streamvos.ecology.summary import Interval
from streamvos.store.cover_interval import is_too_wide

_INTERVAL_COLUMNS = [
    *("ci95_low_pct", "ci95_high_pct", "model_ci95_low_pct", "model_ci95_high_pct"),
    *("sampling_ci95_low_pct", "sampling_ci95_high_pct"),
]
SITE_COLUMNS = ["site", "date", "transects", "cover_pct", "sd_pct", *_INTERVAL_COLUMNS]
CHANGE_COLUMNS = [
    *("site", "from", "to", "method", "transects_from", "transects_to"),
    *("change_pct", "trend", *_INTERVAL_COLUMNS),
]
_NO_INTERVAL = (np.nan, np.nan)


def _has_spread(*samples: Array) -> bool:
    """Tells whether every sample has replicates, and any of them varies."""
    return all(len(sample) > 1 for sample in samples) and any(sample.var() > 0 for sample in samples)


def _allow_equal_covers() -> AbstractContextManager[None]:
    """Silences scipy's warning of lost precision, which transects of the same cover set off."""
    return warnings.catch_warnings(action="ignore", category=RuntimeWarning)


def _t_interval(sample: Array) -> Interval:
    """Computes Student's 95% interval for the mean. NaN without replicates that differ."""
    if not _has_spread(sample):
        return _NO_INTERVAL
    with _allow_equal_covers():
        return stats.ttest_1samp(sample, 0).confidence_interval()


def _welch_interval(before: Array, after: Array) -> Interval:
    """Computes Welch's 95% interval for the change in the mean. NaN without replicates that differ."""
    if not _has_spread(before, after):
        return _NO_INTERVAL
    with _allow_equal_covers():
        return stats.ttest_ind(after, before, equal_var=False).confidence_interval()


def _mean_estimate_pct(transects: pd.DataFrame) -> tuple[float, Interval]:
    """Averages the transects' covers and their limits. They share their model error, so it does not average away."""
    mean_pct, low_pct, high_pct = transects[["best_pct", "ci95_low_pct", "ci95_high_pct"]].mean()
    return mean_pct, (low_pct, high_pct)


def _interval_columns(best_pct: float, model_pct: Interval, sampling_pct: Interval, min_pct: float) -> dict[str, float]:
    """Gives the limits with both errors, which are independent and so add in quadrature, and with each alone."""
    below, above = np.hypot(np.subtract(model_pct, best_pct), np.subtract(sampling_pct, best_pct))
    limits_pct = np.clip([best_pct - below, best_pct + above, *model_pct, *sampling_pct], min_pct, 100)
    return dict(zip(_INTERVAL_COLUMNS, limits_pct, strict=True))


def site_table(transects: pd.DataFrame) -> pd.DataFrame:
    """Tabulates each site's mean cover on each date, with Student's t interval and model error: sites.csv.

    Each transect counts by its `best_pct`, whether or not that is a figure: leaving out the doubtful ones would bias
    the mean. The mean is a figure only if its own model error allows.
    """
    rows = []
    for (site, date), replicates in transects.dropna(subset="best_pct").groupby(["site", "date"]):
        covers_pct = replicates["best_pct"]
        mean_pct, model_pct = _mean_estimate_pct(replicates)
        row = {"site": site, "date": date, "transects": len(replicates)}
        if not is_too_wide(*model_pct):
            row |= {"cover_pct": mean_pct, "sd_pct": covers_pct.std()}
        rows.append(row | _interval_columns(mean_pct, model_pct, _t_interval(covers_pct.to_numpy()), min_pct=0))
    return pd.DataFrame(rows, columns=SITE_COLUMNS)


def _trend(low_pct: float, high_pct: float) -> str:
    if low_pct > 0:
        return "increase"
    return "decrease" if high_pct < 0 else "unclear"


def _change_columns(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, Any]:
    """Compares two dates' transects, each sorted by name."""
    paired = list(before["transect"]) == list(after["transect"])
    covers_before, covers_after = before["best_pct"].to_numpy(), after["best_pct"].to_numpy()
    sampling_pct = _t_interval(covers_after - covers_before) if paired else _welch_interval(covers_before, covers_after)
    mean_before, (low_before, high_before) = _mean_estimate_pct(before)
    mean_after, (low_after, high_after) = _mean_estimate_pct(after)
    change_pct = mean_after - mean_before
    # Other water or another camera can turn the model's error round, so none of it is taken to cancel.
    model_pct = (low_after - high_before, high_after - low_before)
    intervals = _interval_columns(change_pct, model_pct, sampling_pct, min_pct=-100)
    withheld = is_too_wide(low_before, high_before) or is_too_wide(low_after, high_after)
    return {
        "method": "paired" if paired else "unpaired",
        "transects_from": len(before),
        "transects_to": len(after),
        "change_pct": np.nan if withheld else change_pct,
        "trend": _trend(intervals["ci95_low_pct"], intervals["ci95_high_pct"]),
        **intervals,
    }


def change_table(transects: pd.DataFrame) -> pd.DataFrame:
    """Tabulates each site's change from one date to the next: changes.csv.

    The sampling interval is a paired t interval where both dates have the very same transects, and otherwise Welch's.
    There is a trend only where the interval with both errors leaves out zero.
    """
    dated = transects[transects["date"] != ""].dropna(subset="best_pct").sort_values("transect")
    rows = []
    for site, of_site in dated.groupby("site"):
        for (earlier, before), (later, after) in pairwise(of_site.groupby("date")):
            rows.append({"site": site, "from": earlier, "to": later, **_change_columns(before, after)})
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)
