"""Sites and change between dates, with transects as the replicates.

A transect's `best_pct` is its audited cover or else the model's reading, and its limits are those with model error.
"""

import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from streamvos.core.types import Array
from streamvos.ecology.audit_campaign import CampaignEstimate
from streamvos.ecology.summary import Interval
from streamvos.store.cover_interval import is_too_wide

_INTERVAL_COLUMNS = [
    *("ci95_low_pct", "ci95_high_pct", "model_ci95_low_pct", "model_ci95_high_pct"),
    *("sampling_ci95_low_pct", "sampling_ci95_high_pct"),
]
SITE_COLUMNS = ["site", "date", "transects", "cover_pct", "sd_pct", *_INTERVAL_COLUMNS, "cover_evidence"]
CHANGE_COLUMNS = [
    *("site", "from", "to", "method", "transects_from", "transects_to"),
    *("change_pct", "trend", *_INTERVAL_COLUMNS, "cover_evidence"),
]
_NO_INTERVAL = (np.nan, np.nan)
_NO_AUDIT = CampaignEstimate()
_CAMERA_FILE_NAME = re.compile(r"(GOPR|G[XHP]\d\d|DJI_|DSC.|IMG_|MVI_|C)\d{4}|\d{3}GOPRO", re.IGNORECASE)
_EVIDENCE_BY_STRENGTH = ("model", "points", "masks", "audit")


def _cover_draws_pct(transects: pd.DataFrame, audit: CampaignEstimate) -> Array:
    """Gives (transects, draws) covers that they may really have. One that is not audited has only its `best_pct`.

    The estimates of a joint audit lean on each other, and so differ less than the transects themselves do.
    """
    draws_pct = [
        audit.posteriors[folder].draws_pct if folder in audit.posteriors else np.array([best_pct])
        for folder, best_pct in zip(transects["folder"], transects["best_pct"], strict=True)
    ]
    return np.array(np.broadcast_arrays(*draws_pct))


def _sampling_margins(*samples_pct: Array) -> Array:
    """Computes how far the 95% interval reaches either way: Student's for one mean, or Welch's for two's difference.

    Each sample is (replicates, draws), and its variance is averaged over the draws. NaN without replicates that differ.
    """
    counts = np.array([len(sample) for sample in samples_pct])
    if counts.min() < 2 or not any(np.ptp(sample, axis=0).any() for sample in samples_pct):
        return np.array(_NO_INTERVAL)
    variances = np.array([sample.var(0, ddof=1).mean() for sample in samples_pct]) / counts
    degrees_of_freedom = variances.sum() ** 2 / np.sum(variances**2 / (counts - 1))
    return np.full(2, stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances.sum()))


def _is_one_photo_survey(transects: pd.DataFrame) -> bool:
    return list(transects["layout"]) == ["photos"]


def _mean_sampling_margins(transects: pd.DataFrame, audit: CampaignEstimate) -> Array:
    """Computes the sampling error of a site's mean, below and above. In a lone photo survey, photos are replicates."""
    if not _is_one_photo_survey(transects):
        return _sampling_margins(_cover_draws_pct(transects, audit))
    survey = transects.iloc[0]
    return np.abs(np.array([survey["sampling_ci95_low_pct"], survey["sampling_ci95_high_pct"]]) - survey["reading_pct"])


def _weighted_sum(transects: pd.DataFrame, weights: Array, audit: CampaignEstimate) -> tuple[float, Interval]:
    """Sums the transects' covers, with the limits of their model error.

    Without an audit, nothing is known of how that is shared. So none of it is taken to average away or, since other
    water or another camera can turn it round, to cancel between dates.
    """
    audited = np.array([folder in audit.posteriors for folder in transects["folder"]])
    weighted = transects[["best_pct", "ci95_low_pct", "ci95_high_pct"]].to_numpy() * weights[:, None]
    best_pct = weighted[~audited, 0].sum()
    limits_pct = np.sort(weighted[~audited, 1:]).sum(0)
    if audited.any():
        by_folder = dict(zip(transects["folder"][audited], weights[audited], strict=True))
        audited_pct, audited_limits_pct = audit.combine(by_folder)
        best_pct += audited_pct
        limits_pct += audited_limits_pct
    low_pct, high_pct = limits_pct
    return best_pct, (low_pct, high_pct)


def _equal_weights(transects: pd.DataFrame) -> Array:
    return np.full(len(transects), 1 / len(transects))


def _interval_columns(best_pct: float, model_pct: Interval, margins_pct: Array, min_pct: float) -> dict[str, float]:
    """Gives the limits with both errors, which are independent and so add in quadrature, and with each alone."""
    below, above = np.hypot(np.subtract(model_pct, best_pct), margins_pct)
    sampling_pct = best_pct + margins_pct * (-1, 1)
    limits_pct = np.clip([best_pct - below, best_pct + above, *model_pct, *sampling_pct], min_pct, 100)
    return dict(zip(_INTERVAL_COLUMNS, limits_pct, strict=True))


def _weakest_evidence(transects: pd.DataFrame) -> str:
    return str(min(transects["cover_evidence"], key=_EVIDENCE_BY_STRENGTH.index))


def site_table(transects: pd.DataFrame, audit: CampaignEstimate = _NO_AUDIT) -> pd.DataFrame:
    """Tabulates each site's mean cover on each date, with Student's t interval and model error: sites.csv.

    Each transect counts by its `best_pct`, whether or not that is a figure: leaving out the doubtful ones would bias
    the mean. The mean is a figure only if its own model error allows.
    """
    rows = []
    for (site, date), replicates in transects.groupby(["site", "date"]):
        mean_pct, model_pct = _weighted_sum(replicates, _equal_weights(replicates), audit)
        row = {"site": site, "date": date, "transects": len(replicates)}
        if not is_too_wide(*model_pct):
            row |= {"cover_pct": mean_pct, "sd_pct": replicates["best_pct"].std()}
        row |= _interval_columns(mean_pct, model_pct, _mean_sampling_margins(replicates, audit), min_pct=0)
        rows.append(row | {"cover_evidence": _weakest_evidence(replicates)})
    return pd.DataFrame(rows, columns=SITE_COLUMNS)


def _trend(low_pct: float, high_pct: float) -> str:
    if low_pct > 0:
        return "increase"
    return "decrease" if high_pct < 0 else "unclear"


def _pairing_names(transects: pd.DataFrame) -> set[str]:
    """Lists the names that say where a transect lies. A camera's file numbers come round again by chance."""
    names = transects["transect"].drop_duplicates(keep=False)
    return {name for name in names if not _CAMERA_FILE_NAME.fullmatch(name)}


def _change_columns(before: pd.DataFrame, after: pd.DataFrame, audit: CampaignEstimate) -> dict[str, Any]:
    """Compares two dates' transects, each sorted by name: those that both have, or else all of them."""
    shared_names = _pairing_names(before) & _pairing_names(after)
    paired = bool(shared_names)
    if paired:
        before, after = (of_date[of_date["transect"].isin(shared_names)] for of_date in (before, after))
    covers_before, covers_after = _cover_draws_pct(before, audit), _cover_draws_pct(after, audit)
    if _is_one_photo_survey(before) and _is_one_photo_survey(after):
        paired = False
        margins_pct = np.hypot(_mean_sampling_margins(after, audit), _mean_sampling_margins(before, audit)[::-1])
    elif paired:
        margins_pct = _sampling_margins(covers_after - covers_before)
    else:
        margins_pct = _sampling_margins(covers_before, covers_after)

    both = pd.concat([before, after])
    change_pct, model_pct = _weighted_sum(both, np.r_[-_equal_weights(before), _equal_weights(after)], audit)
    intervals = _interval_columns(change_pct, model_pct, margins_pct, min_pct=-100)
    dates_pct = (_weighted_sum(of_date, _equal_weights(of_date), audit)[1] for of_date in (before, after))
    return {
        "method": "paired" if paired else "unpaired",
        "transects_from": len(before),
        "transects_to": len(after),
        "change_pct": np.nan if any(is_too_wide(*limits_pct) for limits_pct in dates_pct) else change_pct,
        "trend": _trend(intervals["ci95_low_pct"], intervals["ci95_high_pct"]),
        **intervals,
        "cover_evidence": _weakest_evidence(both),
    }


def change_table(transects: pd.DataFrame, audit: CampaignEstimate = _NO_AUDIT) -> pd.DataFrame:
    """Tabulates each site's change from one date to the next: changes.csv.

    It is paired over the transects that both dates have, so that one that is lost or added is not taken for change.
    With none in common, the sampling interval is Welch's. There is a trend only where the interval with both errors
    leaves out zero.
    """
    dated = transects[transects["date"] != ""].sort_values("transect")
    rows = []
    for site, of_site in dated.groupby("site"):
        for (earlier, before), (later, after) in pairwise(of_site.groupby("date")):
            rows.append({"site": site, "from": earlier, "to": later, **_change_columns(before, after, audit)})
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)
