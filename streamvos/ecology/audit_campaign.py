"""Corrects the covers of a campaign's transects together, when each has only a few answers.

This is a Fay-Herriot small-area model. The answers of all transects give the masks' usual error rates, and so a first
cover for each. What a transect's own answers say beyond that is its residual: a sum of normal effects of the campaign,
its site, its date, its site on that date and itself, plus sampling noise. The answers decide how large each kind is,
but a site on one date may always differ much, since one murky dive must not pass for a change of the reef.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import halfcauchy, qmc

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import coral_ids
from streamvos.core.types import Array
from streamvos.ecology.audit import MIN_POINTS, answered_rounds
from streamvos.ecology.audit_estimate import (
    Posterior,
    StratifiedCover,
    Tally,
    estimate_classes,
    estimate_cover,
    has_class_answers,
    reconcile_classes,
)
from streamvos.ecology.audit_population import Population
from streamvos.ecology.audit_tally import tally_answers
from streamvos.ecology.rounding import rounded_limits
from streamvos.ecology.summary import CoverBasis, Interval
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

_TUNING = ECOLOGY.audit_campaign
SiteAndDate = tuple[Hashable, Hashable]
_VISIT = 2
"""Among the kinds of effect, that of one site on one date."""


def _residuals_pct(covers: Sequence[StratifiedCover], same_visit: Array) -> tuple[Array, Array, Array]:
    """Computes each transect's cover under the pooled rates, its answers' residual from that, and its variance.

    A few answers say little of their own scatter, so it is what the pooled rates lead one to expect, scaled by how the
    answers of the same site and date compare with that.
    """
    judging = [cover for cover in covers if cover.tally.judges_masks] or covers
    concentrations = np.sum([cover.effective_counts for cover in judging], 0) + np.mean([c.prior for c in judging], 0)
    rates = concentrations / concentrations.sum(2, keepdims=True)
    rows = []
    for cover in covers:
        influences_pct = cover.influences_pct(rates)
        weights = cover.tally.weights / cover.tally.weights.sum()
        found_pct = influences_pct[*cover.strata, cover.answers]
        expected = np.sum(rates * influences_pct**2, 2)
        effective_count = 1 / (weights @ weights) / cover.design_effect
        scatters = weights @ found_pct**2, np.sum(cover.shares * expected)
        rows.append((cover.cover_pct(rates), weights @ found_pct, effective_count, *scatters))
    usual_pct, residuals_pct, counts, found, expected = np.array(rows).T
    prior_points = _TUNING.own_variance_points
    scales = (same_visit @ (counts * found / expected) + prior_points) / (same_visit @ counts + prior_points)
    return usual_pct, residuals_pct, scales * expected / counts


def _shared_effects(groups: Sequence[SiteAndDate]) -> Array:
    """Tells for each kind of effect which pairs of transects share it: (4, transects, transects)."""
    same_site, same_date = (np.array([[a[part] == b[part] for a in groups] for b in groups]) for part in (0, 1))
    return np.array([same_site, same_date, same_site & same_date, np.eye(len(groups))], float)


def _draw_effects_pct(residuals_pct: Array, variances: Array, shared: Array, draws: int) -> Array:
    """Draws (draws, transects) true residuals from their posterior, averaging over the sizes of the effects."""
    rng = np.random.default_rng(0)
    quantiles = qmc.Sobol(len(shared), rng=rng).random(_TUNING.size_samples)
    sizes_pct = halfcauchy.ppf(quantiles, scale=_TUNING.effect_scale_pct).clip(max=_TUNING.common_effect_pct)
    sizes_pct[:, _VISIT] = np.hypot(sizes_pct[:, _VISIT], _TUNING.min_visit_effect_pct)

    def covariance(effect_sizes_pct: Array) -> Array:
        return np.asarray(_TUNING.common_effect_pct**2 + np.tensordot(effect_sizes_pct**2, shared, 1))

    def log_likelihood(effect_sizes_pct: Array) -> float:
        total = covariance(effect_sizes_pct) + np.diag(variances)
        return float(-(np.linalg.slogdet(total)[1] + residuals_pct @ np.linalg.solve(total, residuals_pct)) / 2)

    counts = rng.multinomial(draws, softmax([log_likelihood(sizes) for sizes in sizes_pct]))
    effects_pct = []
    for sizes, count in zip(sizes_pct[counts > 0], counts[counts > 0], strict=True):
        prior = covariance(sizes)
        gain = np.linalg.solve(prior + np.diag(variances), prior).T
        effects_pct.append(rng.multivariate_normal(gain @ residuals_pct, gain * variances, count, method="eigh"))
    return np.concatenate(effects_pct)


def _pooled_posteriors(
    tallies: Sequence[Tally], class_ids: Sequence[Collection[int]], groups: Sequence[SiteAndDate], draws: int
) -> list[Posterior]:
    covers = [StratifiedCover(tally, ids) for tally, ids in zip(tallies, class_ids, strict=True)]
    shared = _shared_effects(groups)
    usual_pct, residuals_pct, variances = _residuals_pct(covers, shared[_VISIT])
    draws_pct = usual_pct + _draw_effects_pct(residuals_pct, variances, shared, draws)
    return [Posterior(float(column.mean().clip(0, 100)), column.clip(0, 100)) for column in draws_pct.T]


def _stands_alone(tally: Tally, tallies: Sequence[Tally]) -> bool:
    """Tells whether a transect has answers enough to keep the figure of its own report."""
    return len(tallies) == 1 or not tally.judges_masks or tally.seabed_answers >= _TUNING.own_figure_points


def estimate_covers(
    tallies: Sequence[Tally], groups: Sequence[SiteAndDate], draws: int = ECOLOGY.audit.posterior_draws
) -> list[Posterior]:
    """Estimates each transect's coral cover. Draws of the same index belong together. Each tally needs an answer."""
    posteriors = _pooled_posteriors(tallies, [coral_ids(tally.classes) for tally in tallies], groups, draws)
    for index, tally in enumerate(tallies):
        if _stands_alone(tally, tallies):
            own = estimate_cover(tally, draws)
            posteriors[index] = Posterior(own.best_pct, np.random.default_rng(index).permutation(own.draws_pct))
    return posteriors


def _estimate_all_classes(
    tallies: Sequence[Tally], groups: Sequence[SiteAndDate], covers: Sequence[Posterior]
) -> list[dict[str, Posterior]]:
    by_label = []
    if has_class_answers(*tallies):
        named = [tally.only(tally.named) for tally in tallies]
        labels = range(1 + len(tallies[0].classes))
        by_label = [_pooled_posteriors(named, [[label]] * len(named), groups, _TUNING.class_draws) for label in labels]
    estimates = []
    for index, (tally, cover) in enumerate(zip(tallies, covers, strict=True)):
        if _stands_alone(tally, tallies) or not by_label:
            estimates.append(estimate_classes(tally, cover.best_pct))
        else:
            estimates.append(reconcile_classes([each[index] for each in by_label], tally.classes, cover.best_pct))
    return estimates


def weighted_sum(posteriors: Sequence[Posterior], weights: Sequence[float]) -> Posterior:
    """Combines covers that were estimated together, such as into a site's mean or a change."""
    best_pct = np.dot(weights, [posterior.best_pct for posterior in posteriors])
    return Posterior(float(best_pct), np.array(weights) @ [posterior.draws_pct for posterior in posteriors])


def group_means(posteriors: Sequence[Posterior], groups: Sequence[SiteAndDate]) -> dict[SiteAndDate, Posterior]:
    """Averages the transects of each site and date."""
    means = {}
    for group in dict.fromkeys(groups):
        members = [posterior for posterior, own in zip(posteriors, groups, strict=True) if own == group]
        means[group] = weighted_sum(members, [1 / len(members)] * len(members))
    return means


@dataclass(frozen=True)
class AuditedCover:
    """One transect's corrected covers, rounded to two decimals."""

    best_pct: float
    ci95_pct: Interval
    points: int
    """Its own answers."""
    class_pct: dict[str, float]
    """Empty unless the answers name classes."""
    class_ci95_pct: dict[str, Interval]


@dataclass(frozen=True)
class CampaignEstimate:
    """The transects that a campaign's answers correct, by their results folders."""

    transects: dict[Path, AuditedCover] = field(default_factory=dict)
    posteriors: dict[Path, Posterior] = field(default_factory=dict)

    def combine(self, weights: Mapping[Path, float]) -> tuple[float, Interval]:
        """Computes a weighted sum of covers, and its 95% interval with the model error that the transects share."""
        if not weights:
            return 0.0, (0.0, 0.0)
        total = weighted_sum([self.posteriors[folder] for folder in weights], list(weights.values()))
        return total.best_pct, total.ci95_pct


def _read_tally(folder: Path, basis: CoverBasis) -> Tally | None:
    if not ResultsFolder(folder).audit.exists():
        return None
    store = MaskStore.open(ResultsFolder(folder).store)
    rounds = [round_ for round_ in answered_rounds(store) if round_.kind != "teaching"]
    if not rounds or not coral_ids(store.attributes.classes) or not store.odometry.frame_weights.any():
        return None
    return tally_answers(rounds, Population.on_basis(store, basis))


def estimate_campaign(groups: Mapping[Path, SiteAndDate], basis: CoverBasis) -> CampaignEstimate:
    """Corrects each of these results folders that has an answer on seabed, if they have enough between them."""
    by_folder = {folder: tally for folder in groups if (tally := _read_tally(folder, basis)) and tally.seabed_answers}
    tallies = list(by_folder.values())
    if sum(tally.seabed_answers for tally in tallies) < MIN_POINTS:
        return CampaignEstimate()
    own_groups = [groups[folder] for folder in by_folder]
    covers = estimate_covers(tallies, own_groups)
    class_covers = _estimate_all_classes(tallies, own_groups, covers)
    transects = {
        folder: AuditedCover(
            best_pct=round(cover.best_pct, 2),
            ci95_pct=rounded_limits(cover.ci95_pct),
            points=len(tally.answers),
            class_pct={name: round(share.best_pct, 2) for name, share in classes.items()},
            class_ci95_pct={name: rounded_limits(share.ci95_pct) for name, share in classes.items()},
        )
        for folder, tally, cover, classes in zip(by_folder, tallies, covers, class_covers, strict=True)
    }
    return CampaignEstimate(transects, dict(zip(by_folder, covers, strict=True)))
