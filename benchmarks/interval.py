"""How often the 95% interval holds the true cover, on simulated transects across clustered colonies."""

import numpy as np
from common import show
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from streamvos.ecology.sampling_interval import sampling_interval

STEPS_PER_VIEW = 4
TRANSECTS_PER_REEF = 1000
MEDIAN_COVERS = (0.05, 0.3, 0.65)


def simulate_reef(rng, steps, median_cover, patch_views):
    """Simulates each step's cover in percent as logit-normal: smooth noise for patches, plus white for colonies."""
    sigma_steps = patch_views * STEPS_PER_VIEW
    smoothed = gaussian_filter1d(rng.standard_normal(steps), sigma_steps, mode="wrap")
    patches = smoothed * np.sqrt(2 * np.sqrt(np.pi) * sigma_steps)  # back to unit variance
    colonies = rng.standard_normal(steps)
    return 100 * expit(logit(median_cover) + 0.8 * patches + 0.8 * colonies)


def intervals_hold(reef_pct, steps):
    """Cuts a reef into transects, and yields for each that has an interval whether it holds the whole reef's cover."""
    true_pct = reef_pct.mean()
    positions = np.arange(steps)
    weights = np.ones(steps)
    for covers_pct in reef_pct.reshape(-1, steps):
        if limits_pct := sampling_interval(covers_pct.mean(), positions, covers_pct, weights, STEPS_PER_VIEW):
            yield limits_pct[0] < true_pct < limits_pct[1]


def main():
    rng = np.random.default_rng(0)
    all_held = []
    for views in (12, 20, 100):
        steps = views * STEPS_PER_VIEW
        for patch_views in (0.25, 1, 3):
            held = []
            for median_cover in MEDIAN_COVERS:
                reef_pct = simulate_reef(rng, TRANSECTS_PER_REEF * steps, median_cover, patch_views)
                held += intervals_hold(reef_pct, steps)
            title = f"{views} views, patches smoothed over {patch_views}"
            show(f"{title}: % given", 100 * len(held) / (TRANSECTS_PER_REEF * len(MEDIAN_COVERS)))
            show(f"{title}: % held", 100 * np.mean(held), ">=", 90)
            all_held += held
    show("All: % held", 100 * np.mean(all_held), ">=", 90)


if __name__ == "__main__":
    main()
