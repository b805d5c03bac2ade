"""Corrects a cover with a person's labels on random points, by stratified prediction-powered inference.

The masks give the share of the survey in each stratum. The person's labels give what each stratum really holds. Only
that part is uncertain, and it is the less so the more often the two agree.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import MaskClass, coral_ids
from streamvos.core.types import Array
from streamvos.ecology.cover import point_cover_pct
from streamvos.ecology.summary import Interval

_TUNING = ECOLOGY.audit
_SIDES = 3
"""What a point can be for one cover: of the classes that count in it, other seabed, or not seabed."""
_TINY = 1e-9
UNCLUSTERED = -1


@dataclass(frozen=True)
class Tally:
    """Answers beside what the masks say. Labels are class ids, with not seabed after the last class."""

    classes: Sequence[MaskClass]
    shares: Array
    """(classes + 2, zones): the share of the survey that has each label in the masks, in each zone."""
    strata: Array
    """(n, 2): each point's label in the masks, and its zone."""
    answers: Array
    """(n,): the person's labels."""
    weights: Array
    """(n,): the seabed that each point stands for. 0 if it lies outside what is measured."""
    named: Array
    """(n,): the answer is right as to its class, and not only as to whether it is coral."""
    clusters: Array
    """(n,): the frame of a point that was counted with many on one frame, and otherwise UNCLUSTERED."""
    clustered_share: float = 0.0
    """Of the survey, the share that those frames are. If they are all of it, clustering costs nothing."""
    judges_masks: bool = True
    """If the masks learned from the points, the estimate makes no use of the masks: all seabed is one stratum."""

    def only(self, chosen: Array) -> Self:
        """Returns a copy with the points that this mask selects."""
        names = ("strata", "answers", "weights", "named", "clusters")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def seabed_answers(self) -> int:
        """Counts the answers that say something of the cover: on measured seabed."""
        return int(np.count_nonzero((self.weights > 0) & (self.answers <= len(self.classes))))

    def sides(self, class_ids: Collection[int]) -> Array:
        """Gives each label's side: 0 for these classes, 1 for other seabed, 2 for not seabed."""
        return np.array([*(0 if label in class_ids else 1 for label in range(1 + len(self.classes))), 2])


@dataclass(frozen=True)
class Posterior:
    """A cover, and draws of what it may really be."""

    best_pct: float
    draws_pct: Array

    @property
    def ci95_pct(self) -> Interval:
        """Computes the 95% credible interval. It holds the estimate even where that is 0 or 100."""
        low, high = np.percentile(self.draws_pct, (2.5, 97.5))
        return min(float(low), self.best_pct), max(float(high), self.best_pct)


class StratifiedCover:
    """The cover of some classes, from a tally whose labels are merged into the three sides that matter for it."""

    def __init__(self, tally: Tally, class_ids: Collection[int]) -> None:
        self.tally = tally.only(tally.weights > 0)
        sides = tally.sides(class_ids)
        self.shares = np.eye(_SIDES)[sides].T @ tally.shares
        """(sides, zones)"""
        self.strata = sides[self.tally.strata[:, 0]], self.tally.strata[:, 1]
        self.answers = sides[self.tally.answers]
        if not tally.judges_masks:
            self.shares = np.zeros_like(self.shares)
            self.shares[0, 0] = 1
            self.strata = np.zeros_like(self.answers), np.zeros_like(self.answers)

    def _sums(self, values: Array) -> Array:
        """Sums the points' values into (sides, zones, answers)."""
        sums = np.zeros((*self.shares.shape, _SIDES))
        np.add.at(sums, (*self.strata, self.answers), values)
        return sums

    @cached_property
    def rates(self) -> Array:
        """Estimates the (sides, zones, answers) share of each stratum that has each answer.

        A zone that no point fell in takes the rates of its side, and a side that none fell on is taken as it stands.
        """
        sums = self._sums(self.tally.weights)
        sums += _TINY * (sums.sum(1, keepdims=True) + _TINY * np.eye(_SIDES)[:, None])
        return np.asarray(sums / sums.sum(2, keepdims=True))

    def cover_pct(self, rates: Array) -> Array:
        """Computes the cover that (..., sides, zones, answers) rates give."""
        return point_cover_pct(np.einsum("sz,...sza->...a", self.shares, rates))

    def influences_pct(self, rates: Array) -> Array:
        """Computes how far each answer in each stratum moves the cover from that of the rates, by the delta method."""
        seabed = max(np.einsum("sz,sza->", self.shares, rates[..., :2]), _TINY)
        cover_pct = float(self.cover_pct(rates))
        values_pct = np.array([100 - cover_pct, -cover_pct, 0]) / seabed
        return np.asarray(values_pct - (rates @ values_pct)[..., None])

    @cached_property
    def design_effect(self) -> float:
        """Estimates how much it inflates the variance that points on one frame share the masks' error there."""
        clustered = self.tally.clusters != UNCLUSTERED
        frames, clusters = np.unique(self.tally.clusters[clustered], return_inverse=True)
        residuals = self.tally.weights * self.influences_pct(self.rates)[*self.strata, self.answers]
        variance = residuals @ residuals
        if len(frames) < 2 or variance < _TINY:
            return 1.0
        independent = residuals[clustered] @ residuals[clustered]
        between = len(frames) * np.bincount(clusters, residuals[clustered]).var(ddof=1)
        few_frames = (stdtrit(len(frames) - 1, 0.975) / ndtri(0.975)) ** 2
        excess = max(between, independent) * few_frames - independent
        return float(1 + (1 - self.tally.clustered_share) * excess / variance)

    @property
    def effective_counts(self) -> Array:
        """Computes the (sides, zones, answers) counts of a plain random sample that is worth as much, after Kish."""
        sums = self._sums(self.tally.weights)
        squares = self._sums(self.tally.weights**2).sum(2, keepdims=True)
        return np.asarray(sums * sums.sum(2, keepdims=True) / np.maximum(squares, _TINY) / self.design_effect)

    @property
    def prior(self) -> Array:
        """Gives the pseudo-counts, in that shape. A side's are shared among its zones, so that those add no doubt."""
        zone_shares = self.shares / np.maximum(self.shares.sum(1, keepdims=True), _TINY)
        return np.asarray(
            np.array(_TUNING.prior_points)[:, None] * zone_shares.clip(_TUNING.min_prior_share)[..., None]
        )

    def posterior(self, draws: int = _TUNING.posterior_draws) -> Posterior:
        """Estimates the cover, with Monte Carlo draws from each stratum's Dirichlet posterior."""
        rng = np.random.default_rng(0)
        concentrations = (self.effective_counts + self.prior).reshape(-1, _SIDES)
        rates = np.stack([rng.dirichlet(counts, draws) for counts in concentrations], 1)
        return Posterior(float(self.cover_pct(self.rates)), self.cover_pct(rates.reshape(draws, *self.rates.shape)))


def estimate_cover(tally: Tally, draws: int = _TUNING.posterior_draws) -> Posterior:
    """Estimates the cover of live coral."""
    return StratifiedCover(tally, coral_ids(tally.classes)).posterior(draws)


def has_class_answers(*tallies: Tally) -> bool:
    """Tells whether there are several classes, the same in each tally, and enough answers that name them."""
    classes = tallies[0].classes
    if len(classes) < 2 or any(tally.classes != classes for tally in tallies):
        return False
    named_answers = [tally.only(tally.named).seabed_answers for tally in tallies]
    return min(named_answers) > 0 and sum(named_answers) >= _TUNING.min_points


def reconcile_classes(
    by_label: Sequence[Posterior], classes: Sequence[MaskClass], cover_pct: float
) -> dict[str, Posterior]:
    """Adjusts the covers of other seabed and of each class, so that coral's add up to `cover_pct`, and all to 100.

    Each takes a share of the difference by its variance, as in least squares. One that nobody found stays at 0.
    """
    best_pct = np.array([posterior.best_pct for posterior in by_label])
    is_coral = np.isin(np.arange(len(by_label)), coral_ids(classes))
    for side, total_pct in ((is_coral, cover_pct), (~is_coral, 100 - cover_pct)):
        variances = np.array([posterior.draws_pct.var() for posterior in by_label]) * side * (best_pct > 0)
        best_pct = (best_pct + (total_pct - best_pct[side].sum()) * variances / max(variances.sum(), _TINY)).clip(0)
        best_pct[side] *= total_pct / max(best_pct[side].sum(), _TINY)
    return {c.name: Posterior(float(best_pct[c.id]), by_label[c.id].draws_pct) for c in classes}


def estimate_classes(tally: Tally, cover_pct: float) -> dict[str, Posterior]:
    """Estimates each class's cover, by its name. Empty unless the answers name classes."""
    if not has_class_answers(tally):
        return {}
    named = tally.only(tally.named)
    by_label = [StratifiedCover(named, [label]).posterior() for label in range(1 + len(tally.classes))]
    return reconcile_classes(by_label, tally.classes, cover_pct)


def plain_count(tally: Tally) -> tuple[float, Interval]:
    """Computes the cover from the weighted answers alone, and Jeffreys' 95% interval for their effective number."""
    sides = tally.sides(coral_ids(tally.classes))[tally.answers]
    sums = np.bincount(sides, tally.weights, _SIDES)
    coral, other_seabed = sums[:2] * sums[:2].sum() / np.sum(tally.weights[sides < 2] ** 2)
    low, high = 100 * betaincinv(coral + 0.5, other_seabed + 0.5, np.array([0.025, 0.975]))
    return float(point_cover_pct(sums)), (float(low), float(high))
