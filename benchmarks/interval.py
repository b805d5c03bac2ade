"""How often the 95% interval holds the true cover, on simulated transects across clustered colonies."""

import numpy as np
from common import show
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from streamvos.ecology.sampling_interval import sampling_interval

STEPS_A_VIEW = 4
REPEATS = 1000


def reef(rng, steps, level, patch_views):
    """Cover in each step: broad patches, with the lumpiness of single colonies on top."""
    sigma = patch_views * STEPS_A_VIEW
    broad = gaussian_filter1d(rng.standard_normal(steps), sigma, mode="wrap") * (2 * np.pi**0.5 * sigma) ** 0.5
    return 100 * expit(logit(level) + 0.8 * broad + 0.8 * rng.standard_normal(steps))


def main():
    rng, overall = np.random.default_rng(0), []
    for views in (5, 20, 100):
        for patch_views in (0.25, 1, 3):
            held, steps = [], views * STEPS_A_VIEW
            for level in (0.05, 0.3, 0.65):
                whole = reef(rng, REPEATS * steps, level, patch_views)
                for covers in whole.reshape(REPEATS, steps):
                    low, high = sampling_interval(covers.mean(), np.arange(steps), covers, np.ones(steps), STEPS_A_VIEW)
                    held.append(low < whole.mean() < high)
            show(f"{views} views, patches smoothed over {patch_views}: % held", 100 * np.mean(held), ">=", 90)
            overall += held
    show("All: % held", 100 * np.mean(overall), ">=", 90)


if __name__ == "__main__":
    main()
