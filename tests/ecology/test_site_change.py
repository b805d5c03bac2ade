import numpy as np
import pandas as pd
import pytest
from scipy import stats

from streamvos.ecology.site_change import change_table, site_table


@pytest.mark.parametrize("later_names", ["abcd", "wxyz"])
def test_intervals_are_the_textbook_ones(later_names):
    before, after = np.array([30.0, 42, 35, 51]), np.array([25.0, 39, 33, 41])
    rows = [
        ("s", date, name, cover)
        for date, names, covers in (("1", "abcd", before), ("2", later_names, after))
        for name, cover in zip(names, covers, strict=True)
    ]
    table, limits = (
        pd.DataFrame(rows, columns=["site", "date", "transect", "cover_pct"]),
        ["ci95_low_pct", "ci95_high_pct"],
    )
    test = stats.ttest_rel(after, before) if later_names == "abcd" else stats.ttest_ind(after, before, equal_var=False)
    assert list(change_table(table)[limits].iloc[0]) == pytest.approx(list(test.confidence_interval()))
    assert list(site_table(table)[limits].iloc[0]) == pytest.approx(
        list(stats.ttest_1samp(before, 0).confidence_interval())
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("before", "after", "site_intervals", "has_change_interval"),
    [
        ({"a": 30}, {"a": 25}, [False, False], False),
        ({"a": 30}, {"x": 25, "y": 28}, [False, True], False),
        ({"a": 30, "b": 30}, {"x": 25, "y": 25}, [False, False], False),
        ({"a": 30, "b": 40}, {"a": 25, "b": 35}, [True, True], False),
        ({"a": 30, "b": 30}, {"x": 25, "y": 28}, [False, True], True),
    ],
)
def test_there_is_no_interval_without_replicates_that_differ(before, after, site_intervals, has_change_interval):
    table = pd.DataFrame(
        {"site": "s", "date": date, "transect": name, "cover_pct": float(cover)}
        for date, covers in (("1", before), ("2", after))
        for name, cover in covers.items()
    )
    assert list(site_table(table)["ci95_low_pct"].notna()) == site_intervals
    assert list(change_table(table)["ci95_low_pct"].notna()) == [has_change_interval]
