"""Sites and change between dates, with transects as the replicates."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from streamvos.core.types import Array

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


def _margin(*samples: Array) -> float:
    """Of the 95% interval for one sample's mean, or for the difference of two, by Welch. NaN without replicates."""
    if min(map(len, samples)) < 2:
        return np.nan
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():
        return np.nan
    degrees = variances.sum() ** 2 / (variances**2 / [len(sample) - 1 for sample in samples]).sum()
    return float(stdtrit(degrees, 0.975) * variances.sum() ** 0.5)


def site_table(transects: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (site, date), covers in transects.dropna(subset="cover_pct").groupby(["site", "date"])["cover_pct"]:
        limits = (covers.mean() + _margin(covers.to_numpy()) * np.array([-1, 1])).clip(0, 100)
        rows.append((site, date, len(covers), covers.mean(), covers.std(), *limits))
    return pd.DataFrame(rows, columns=SITE_COLUMNS)


def change_table(transects: pd.DataFrame) -> pd.DataFrame:
    """From each date to the next. Where both have the very same transects, each is compared with itself."""
    rows = []
    for site, of_site in transects[transects["date"] != ""].dropna(subset="cover_pct").groupby("site"):
        surveys = [
            (date, rows_.set_index("transect")["cover_pct"].sort_index()) for date, rows_ in of_site.groupby("date")
        ]
        for (first, before), (second, after) in pairwise(surveys):
            paired, change = list(before.index) == list(after.index), after.mean() - before.mean()
            margin = (
                _margin(after.to_numpy() - before.to_numpy())
                if paired
                else _margin(before.to_numpy(), after.to_numpy())
            )
            method = "paired" if paired else "unpaired"
            rows.append(
                (site, first, second, method, len(before), len(after), change, change - margin, change + margin)
            )
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)
