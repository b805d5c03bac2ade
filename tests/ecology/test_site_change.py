import numpy as np
import pandas as pd
import pytest
from scipy import stats

from streamvos.ecology.audit_campaign import CampaignEstimate
from streamvos.ecology.audit_estimate import Posterior
from streamvos.ecology.site_change import change_table, site_table


def transects(*dates, margins_pct=(0, 0)):
    """Each date is its transects' covers, by name."""
    table = pd.DataFrame(
        {"site": "s", "date": str(date), "transect": name, "best_pct": float(cover)}
        for date, covers in enumerate(dates)
        for name, cover in covers.items()
    )
    below, above = margins_pct
    table = table.assign(layout="transect", cover_evidence="model", folder=table.index)
    return table.assign(ci95_low_pct=table["best_pct"] - below, ci95_high_pct=table["best_pct"] + above)


@pytest.mark.parametrize("later_names", ["abcd", "wxyz"])
def test_intervals_are_the_textbook_ones(later_names):
    before, after = np.array([30.0, 42, 35, 51]), np.array([25.0, 39, 33, 41])
    table = transects(dict(zip("abcd", before, strict=True)), dict(zip(later_names, after, strict=True)))
    limits = ["ci95_low_pct", "ci95_high_pct"]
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
    table = transects(before, after)
    assert list(site_table(table)["ci95_low_pct"].notna()) == site_intervals
    assert list(change_table(table)["ci95_low_pct"].notna()) == [has_change_interval]


def test_model_error_does_not_shrink_with_more_transects():
    site = site_table(transects({name: 30 + name % 2 for name in range(100)}, margins_pct=(3, 8))).iloc[0]
    assert list(site[["model_ci95_low_pct", "cover_pct", "model_ci95_high_pct"]]) == pytest.approx([27.5, 30.5, 38.5])
    assert site["ci95_low_pct"] < 27.5 < 30 < site["sampling_ci95_low_pct"]
    assert site["ci95_high_pct"] > 38.5


@pytest.mark.parametrize(("above_pct", "mean_pct"), [([2, 2, 30], 30), ([2, 2, 60], np.nan)])
def test_a_site_mean_is_of_all_its_transects_and_a_figure_only_if_its_own_interval_allows(above_pct, mean_pct):
    site = site_table(transects({"a": 20, "b": 30, "c": 40}, margins_pct=(2, above_pct))).iloc[0]
    assert site["transects"] == 3
    np.testing.assert_allclose([site["cover_pct"], site["sd_pct"]], [mean_pct, mean_pct / 3])


@pytest.mark.parametrize(
    ("change_pct", "margin_pct", "trend", "has_figure"),
    [
        (-10, 2, "decrease", True),
        (10, 2, "increase", True),
        (-10, 6, "unclear", True),
        (-10, 11, "unclear", False),
        (-40, 11, "decrease", False),
    ],
)
def test_a_difference_is_a_change_only_beyond_both_dates_model_error(change_pct, margin_pct, trend, has_figure):
    before = {"a": 55, "b": 60, "c": 65}
    after = {name: cover + change_pct + noise for (name, cover), noise in zip(before.items(), (-1, 0, 1), strict=True)}
    change = change_table(transects(before, after, margins_pct=(margin_pct, margin_pct))).iloc[0]
    assert change["sampling_ci95_low_pct"] * change["sampling_ci95_high_pct"] > 0
    assert change["trend"] == trend
    np.testing.assert_allclose(change["change_pct"], change_pct if has_figure else np.nan)


def test_one_transect_a_date_shows_no_change_of_the_site():
    assert change_table(transects({"a": 60}, {"a": 10}))["trend"][0] == "unclear"


@pytest.mark.parametrize("after", [{"a": 11, "b": 53}, {"a": 11, "b": 53, "new": 5}])
def test_a_transect_that_is_lost_or_added_is_not_taken_for_change(after):
    change = change_table(transects({"a": 10, "b": 50, "lost": 90}, after)).iloc[0]
    assert list(change[["method", "transects_from", "transects_to"]]) == ["paired", 2, 2]
    assert change["change_pct"] == pytest.approx(2)


def test_a_cameras_file_numbers_do_not_pair_transects():
    change = change_table(transects({"GX010001": 10, "GX010002": 50}, {"GX010002": 20, "GX010003": 40})).iloc[0]
    assert (change["method"], change["change_pct"]) == ("unpaired", 0)


def test_a_change_stays_within_100_points():
    limits = change_table(transects({"a": 1, "b": 99}, {"a": 98, "b": 3}, margins_pct=(1, 1))).filter(like="ci95")
    assert (limits.min(axis=None), limits.max(axis=None)) == (-100, 100)


def test_the_photos_of_a_lone_survey_are_its_sites_replicates():
    table = transects({"photos": 30}, {"photos": 20}).assign(
        layout="photos", reading_pct=[30, 20], sampling_ci95_low_pct=[27, 16], sampling_ci95_high_pct=[33, 24]
    )
    limits = ["ci95_low_pct", "ci95_high_pct"]
    np.testing.assert_allclose(site_table(table)[limits], [[27, 33], [16, 24]])
    np.testing.assert_allclose(change_table(table)[limits], [[-15, -5]])


def test_an_audits_shared_error_cancels_in_a_change_and_its_own_errors_count_as_spread():
    table = transects(dict.fromkeys("abcd", 40), dict.fromkeys("abcd", 30), margins_pct=(7, 7))
    rng = np.random.default_rng(0)
    draws_pct = table["best_pct"].to_numpy()[:, None] + rng.normal(0, 3, 20_000) + rng.normal(0, 2, (8, 20_000))
    audit = CampaignEstimate(posteriors=dict(enumerate(map(Posterior, table["best_pct"], draws_pct, strict=True))))
    site, change = site_table(table, audit).iloc[0], change_table(table, audit).iloc[0]
    assert site["model_ci95_high_pct"] - 40 == pytest.approx(1.96 * np.hypot(3, 1), rel=0.03)
    assert site["sampling_ci95_high_pct"] - 40 == pytest.approx(stats.t.ppf(0.975, 3), rel=0.03)
    assert change["model_ci95_high_pct"] + 10 == pytest.approx(1.96 * np.sqrt(2), rel=0.03)
    assert (change["trend"], change_table(table)["trend"][0]) == ("decrease", "unclear")
