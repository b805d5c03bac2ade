"""Sites and change between dates, with transects as the replicates."""

import warnings
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from streamvos.core.types import Array
from streamvos.ecology.summary import Interval

SITE_COLUMNS = ["site", "date", "transects", "cover_pct", "sd_pct", "ci95_low_pct", "ci95_high_pct"]
CHANGE_COLUMNS = [
    "site",
    "from",
    "to",
    "method",
    "transects_from",
    "transects_to",
    "change_pct",
    "ci95_low_pct",
    "ci95_high_pct",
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


def site_table(transects: pd.DataFrame) -> pd.DataFrame:
    """Tabulates each site's mean cover on each date, with Student's t interval over its transects: sites.csv."""
    rows = []
    for (site, date), covers_pct in transects.dropna(subset="cover_pct").groupby(["site", "date"])["cover_pct"]:
        low_pct, high_pct = np.clip(_t_interval(covers_pct.to_numpy()), 0, 100)
        rows.append(
            {
                "site": site,
                "date": date,
                "transects": len(covers_pct),
                "cover_pct": covers_pct.mean(),
                "sd_pct": covers_pct.std(),
                "ci95_low_pct": low_pct,
                "ci95_high_pct": high_pct,
            }
        )
    return pd.DataFrame(rows, columns=SITE_COLUMNS)


def _change_columns(before: pd.Series, after: pd.Series) -> dict[str, Any]:
    """Compares two dates' covers, each sorted by the transect's name."""
    paired = list(before.index) == list(after.index)
    if paired:
        low_pct, high_pct = _t_interval(after.to_numpy() - before.to_numpy())
    else:
        low_pct, high_pct = _welch_interval(before.to_numpy(), after.to_numpy())
    return {
        "method": "paired" if paired else "unpaired",
        "transects_from": len(before),
        "transects_to": len(after),
        "change_pct": after.mean() - before.mean(),
        "ci95_low_pct": low_pct,
        "ci95_high_pct": high_pct,
    }


def change_table(transects: pd.DataFrame) -> pd.DataFrame:
    """Tabulates each site's change from one date to the next: changes.csv.

    The interval is a paired t interval where both dates have the very same transects, and otherwise Welch's.
    """
    dated = transects[transects["date"] != ""].dropna(subset="cover_pct")
    rows = []
    for site, of_site in dated.groupby("site"):
        covers_pct = {
            date: of_date.set_index("transect")["cover_pct"].sort_index() for date, of_date in of_site.groupby("date")
        }
        for earlier, later in pairwise(covers_pct):
            change = _change_columns(covers_pct[earlier], covers_pct[later])
            rows.append({"site": site, "from": earlier, "to": later, **change})
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)
