"""How often the intervals of sites.csv and changes.csv hold the truth, after an audit of a simulated campaign.

Each repeat draws new sites, transects, model errors and answers. The model misses coral and finds false coral at rates
that vary on the logit scale, which is not the form that the estimator assumes.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from common import show
from scipy.special import expit, logit

from streamvos.core.classes import CORAL
from streamvos.ecology.audit_campaign import CampaignEstimate, estimate_covers
from streamvos.ecology.audit_estimate import UNCLUSTERED, Tally
from streamvos.ecology.site_change import change_table, site_table

ANSWERS = 300
REPEATS = 100
DRAWS = 2000
TARGET_PCT = 93
DATES = ("2024", "2025")
NOT_SEABED_SHARE = 0.1
REEF_TRANSECTS = 4000
"""Those that could have been laid at a site. Their mean is its true cover."""


@dataclass(frozen=True)
class Design:
    """A kind of campaign. The errors' sizes are standard deviations of logits."""

    name: str
    sites: int = 3
    transects: int = 4
    cover: float = 0.3
    missed: float = 0.3
    false: float = 0.08
    by_site: float = 0.2
    by_date: float = 0.2
    by_visit: float = 0.2
    by_transect: float = 0.2
    murky_visit: float = 0.0
    """Added to the logit of missed coral at the first site on the second date."""


DESIGNS = (
    Design("much the same error everywhere"),
    Design("error by site", by_site=1),
    Design("error by date", by_date=1),
    Design("error by visit and transect", by_visit=0.7, by_transect=0.7),
    Design("one murky visit", missed=0.1, murky_visit=3),
    Design("3% cover", cover=0.03, false=0.05, by_site=0.7),
    Design("60 transects", sites=6, transects=5, by_site=0.6, by_date=0.6, by_visit=0.4, by_transect=0.4),
)


def draw_reef(design, rng):
    """Draws the (sites, dates, transects) covers of every place where a permanent transect could lie."""
    site = logit(design.cover) + rng.normal(0, 0.6, (design.sites, 1, 1))
    change = rng.normal(0, 0.3, (design.sites, 1, 1)) * np.arange(len(DATES))[:, None]
    place = rng.normal(0, 0.35, (design.sites, 1, REEF_TRANSECTS))
    return expit(site + change + place + rng.normal(0, 0.12, (design.sites, len(DATES), REEF_TRANSECTS)))


def draw_rates(design, usual, rng):
    """Draws one kind of error's rate on each transect: (sites, dates, transects)."""
    sites, dates = design.sites, len(DATES)
    return expit(
        logit(usual)
        + rng.normal(0, 0.5)
        + rng.normal(0, design.by_site, (sites, 1, 1))
        + rng.normal(0, design.by_date, (1, dates, 1))
        + rng.normal(0, design.by_visit, (sites, dates, 1))
        + rng.normal(0, design.by_transect, (sites, dates, design.transects))
    )


def answer(cover, missed, false, count, rng):
    """Tallies true answers at random points of one transect. Labels are other seabed, coral and not seabed."""
    model_by_truth = np.zeros((3, 3))
    model_by_truth[:2, 0] = (1 - cover) * np.array([1 - false, false])
    model_by_truth[:2, 1] = cover * np.array([missed, 1 - missed])
    model_by_truth *= 1 - NOT_SEABED_SHARE
    model_by_truth[2, 2] = NOT_SEABED_SHARE
    labels, answers = np.divmod(rng.choice(9, count, p=model_by_truth.ravel()), 3)
    return Tally(
        classes=CORAL,
        shares=model_by_truth.sum(1, keepdims=True),
        strata=np.c_[labels, np.zeros_like(labels)],
        answers=answers,
        weights=np.ones(count),
        named=np.ones(count, bool),
        clusters=np.full(count, UNCLUSTERED),
    )


def audited_tables(design, covers, rng):
    """Audits the transects that have these covers, and returns sites.csv and changes.csv."""
    missed, false = (draw_rates(design, usual, rng) for usual in (design.missed, design.false))
    missed[0, 1] = expit(logit(missed[0, 1]) + design.murky_visit)
    places = list(product(*map(range, covers.shape)))
    counts = np.bincount(rng.permutation(len(places))[np.arange(ANSWERS) % len(places)])
    tallies = [answer(covers[at], missed[at], false[at], count, rng) for at, count in zip(places, counts, strict=True)]
    posteriors = dict(enumerate(estimate_covers(tallies, [(site, date) for site, date, _ in places], DRAWS)))
    transects = pd.DataFrame(
        [
            (site, DATES[date], f"T{number}", folder, posteriors[folder].best_pct, *posteriors[folder].ci95_pct)
            for folder, (site, date, number) in enumerate(places)
        ],
        columns=["site", "date", "transect", "folder", "best_pct", "ci95_low_pct", "ci95_high_pct"],
    ).assign(layout="transect", cover_evidence="audit")
    audit = CampaignEstimate(posteriors=posteriors)
    return site_table(transects, audit), change_table(transects, audit)


def score(table, kind, truth_pct):
    """Gives the share of a table's intervals of this kind that hold the truth, and their mean width."""
    low, high = table[f"{kind}ci95_low_pct"], table[f"{kind}ci95_high_pct"]
    return np.mean((low <= truth_pct.ravel()) & (truth_pct.ravel() <= high)), np.mean(high - low)


def repeat(design, rng):
    """Scores one campaign: against the transects that were filmed, and against the whole of each site."""
    reef = draw_reef(design, rng)
    covers = reef[..., : design.transects]
    sites, changes = audited_tables(design, covers, rng)
    filmed_pct, whole_pct = 100 * covers.mean(2), 100 * reef.mean(2)
    return {
        "site, model error": score(sites, "model_", filmed_pct),
        "site, both errors": score(sites, "", whole_pct),
        "change, model error": score(changes, "model_", np.diff(filmed_pct)),
        "change, both errors": score(changes, "", np.diff(whole_pct)),
    }


def main():
    for design in DESIGNS:
        rng = np.random.default_rng(0)
        repeats = [repeat(design, rng) for _ in range(REPEATS)]
        for name in repeats[0]:
            held, width = np.mean([scores[name] for scores in repeats], 0)
            show(f"{design.name}: {name}: % held", 100 * held, ">=", TARGET_PCT)
            show(f"{design.name}: {name}: width", width)


if __name__ == "__main__":
    main()
