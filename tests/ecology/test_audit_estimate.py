"""The audit's statistics, on simulated answers."""

from dataclasses import replace

import numpy as np
import pytest

from streamvos.core.classes import CORAL, MaskClass
from streamvos.ecology.audit_campaign import estimate_covers, group_means, weighted_sum
from streamvos.ecology.audit_estimate import UNCLUSTERED, Tally, estimate_classes, estimate_cover, plain_count
from streamvos.ecology.audit_population import draw_by_zone

DRAWS = 1000
ZONE_SHARES = np.array([0.5, 0.3, 0.2])


def simulated_tally(joint, count, rng, classes=CORAL):
    """`joint` has the survey's shares by the model's label and then the true one, the same in every zone."""
    joint = np.array(joint)
    candidates = rng.choice(3, 2000, p=ZONE_SHARES)
    chosen, weights = draw_by_zone(candidates, count, rng)
    labels, answers = np.divmod(rng.choice(joint.size, count, p=joint.ravel()), len(joint))
    shares = np.outer(joint.sum(1), ZONE_SHARES)
    strata = np.c_[labels, candidates[chosen]]
    return Tally(classes, shares, strata, answers, weights, np.ones(count, bool), np.full(count, UNCLUSTERED))


def held_share(posteriors, true_pct):
    low, high = np.array([posterior.ci95_pct for posterior in posteriors]).T
    return np.mean((low <= true_pct) & (true_pct <= high))


@pytest.mark.parametrize(
    "joint",
    [
        [[0.53, 0.02, 0], [0.20, 0.25, 0], [0, 0, 0]],  # takes rock for coral
        [[0.948, 0.03, 0], [0.002, 0.02, 0], [0, 0, 0]],  # a poor reef
        [[0.4, 0.03, 0.04], [0.02, 0.15, 0.01], [0.02, 0.06, 0.27]],  # takes shaded coral for water
    ],
)
def test_the_audit_corrects_a_biased_model_and_its_interval_holds(joint):
    rng = np.random.default_rng(0)
    true_pct = 100 * np.sum(joint, 0)[1] / np.sum(joint, 0)[:2].sum()
    tallies = [simulated_tally(joint, 300, rng) for _ in range(200)]
    covers = [estimate_cover(tally, DRAWS) for tally in tallies]
    assert np.mean([cover.best_pct for cover in covers]) == pytest.approx(true_pct, abs=0.7)
    assert held_share(covers, true_pct) >= 0.9
    assert np.mean([np.ptp(c.ci95_pct) for c in covers]) < np.mean([np.ptp(plain_count(t)[1]) for t in tallies])


def test_points_that_share_their_frames_error_count_for_less_unless_every_frame_was_counted():
    rng = np.random.default_rng(0)

    def counted():
        frames = np.arange(12).repeat(100)
        missed = rng.random(len(frames)) < rng.uniform(0, 0.4, 12)[frames]
        tally = simulated_tally([[1, 0, 0], [0, 0, 0], [0, 0, 0]], len(frames), rng)
        return replace(tally, answers=missed.astype(int), clusters=frames)

    tallies = [counted() for _ in range(100)]
    assert held_share([estimate_cover(tally, DRAWS) for tally in tallies], 20) >= 0.9
    assert held_share([estimate_cover(replace(tally, clustered_share=1), DRAWS) for tally in tallies], 20) < 0.7


def test_each_class_is_corrected_and_the_corals_add_up_to_the_cover():
    classes = (MaskClass(1, "massive"), MaskClass(2, "branching"), MaskClass(3, "algae", coral=False))
    joint = np.zeros((5, 5))
    joint[0, 0], joint[0, 3], joint[1, 1], joint[1, 2], joint[3, 3] = 0.4, 0.1, 0.25, 0.15, 0.1
    tally = simulated_tally(joint, 1000, np.random.default_rng(0), classes)
    cover_pct = estimate_cover(tally, DRAWS).best_pct
    found_pct = {name: posterior.best_pct for name, posterior in estimate_classes(tally, cover_pct).items()}
    assert found_pct == pytest.approx({"massive": 25, "branching": 15, "algae": 20}, abs=2.5)
    assert found_pct["massive"] + found_pct["branching"] == pytest.approx(cover_pct)
    assert estimate_classes(replace(tally, named=~tally.named), cover_pct) == {}


def test_a_campaign_does_not_take_a_murky_date_for_a_loss_of_coral():
    rng = np.random.default_rng(0)
    groups = [(site, date) for site in "ab" for date in (2024, 2025) for _ in range(3)]
    missed = {2024: 0.02, 2025: 0.14}
    changes, means = [], []
    for _ in range(25):
        joints = [[[0.55, missed[date], 0], [0.05, 0.4 - missed[date], 0], [0, 0, 0]] for _, date in groups]
        sites = group_means(estimate_covers([simulated_tally(j, 25, rng) for j in joints], groups, DRAWS), groups)
        means += sites.values()
        changes += [weighted_sum([sites[site, 2024], sites[site, 2025]], [-1, 1]) for site in "ab"]
    assert held_share(means, 40) >= 0.88
    assert held_share(changes, 0) >= 0.88
    assert np.mean([np.ptp(mean.ci95_pct) for mean in means]) < 18  # 75 plain points give 22
