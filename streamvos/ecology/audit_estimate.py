"""Corrects the cover with a person's labels on random points, by prediction-powered inference."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import betaincinv

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.types import Array
from streamvos.ecology.audit import MIN_POINTS, AuditFile, AuditPoint, survey_digest
from streamvos.ecology.cover import point_cover_pct
from streamvos.ecology.point_counts import ANSWERS, answer_shares
from streamvos.ecology.summary import AuditSummary, Interval
from streamvos.store.reader import MaskStore

_TUNING = ECOLOGY.audit


def _rounded_limits(limits: Interval) -> Interval:
    low, high = np.round(limits, 2).tolist()
    return low, high


@dataclass(frozen=True)
class AuditEstimate:
    """Prediction-powered inference, stratified by the model's answer.

    The model gives the share of the survey that has each of its answers, exactly. The person's labels give what each
    answer really is. Only that part is uncertain, and it is the less so the more often the two agree.
    """

    model_shares: Array
    """(3,): the share of the survey to which the model gives each of ANSWERS."""
    confusion: Array
    """(3, 3) counts, with the model's answer by row and the person's by column."""

    @property
    def cover_pct(self) -> float:
        """Computes the corrected cover."""
        counts = self.confusion + 1e-9 * np.eye(len(ANSWERS))  # an answer that no point has is taken as it stands
        return float(point_cover_pct(self.model_shares @ (counts / counts.sum(1, keepdims=True))))

    @property
    def interval_pct(self) -> Interval:
        """Computes the 95% credible interval by Monte Carlo, from a Dirichlet posterior for each stratum."""
        rng = np.random.default_rng(0)
        strata = zip(self.model_shares, self.confusion + np.array(_TUNING.prior_points), strict=True)
        true_shares = np.sum([share * rng.dirichlet(counts, _TUNING.posterior_draws) for share, counts in strata], 0)
        low, high = np.percentile(point_cover_pct(true_shares), (2.5, 97.5))
        return min(float(low), self.cover_pct), max(float(high), self.cover_pct)

    @property
    def points_alone_interval_pct(self) -> Interval:
        """Computes Jeffreys' 95% interval for the plain point count."""
        coral, other_seabed, _ = self.confusion.sum(0)
        low, high = 100 * betaincinv(coral + 0.5, other_seabed + 0.5, np.array([0.025, 0.975]))
        return float(low), float(high)

    def _with_sampling_error(self, interval_pct: Interval, sampling_pct: Interval, headline_pct: float) -> Interval:
        """Adds the margins in quadrature, since model error and sampling error are independent."""
        below, above = np.hypot(np.array(interval_pct) - self.cover_pct, np.array(sampling_pct) - headline_pct)
        return max(0.0, self.cover_pct - below), min(100.0, self.cover_pct + above)

    def summary(self, sampling_pct: Interval | None, headline_pct: float) -> AuditSummary:
        """Rounds the figures for summary.json. `sampling_pct` is the sampling interval around `headline_pct`."""
        interval_pct = self.interval_pct
        with_sampling_pct = None
        if sampling_pct:
            with_sampling_pct = _rounded_limits(self._with_sampling_error(interval_pct, sampling_pct, headline_pct))
        return AuditSummary(
            points=int(self.confusion.sum()),
            cover_pct=round(self.cover_pct, 2),
            cover_basis="travel",
            ci95_pct=_rounded_limits(interval_pct),
            ci95_with_sampling_pct=with_sampling_pct,
            model_cover_pct=round(float(point_cover_pct(self.model_shares)), 2),
            points_alone_cover_pct=round(float(point_cover_pct(self.confusion.sum(0))), 2),
            points_alone_ci95_pct=_rounded_limits(self.points_alone_interval_pct),
            confusion={
                model_answer: dict(zip(ANSWERS, counts, strict=True))
                for model_answer, counts in zip(ANSWERS, self.confusion.tolist(), strict=True)
            },
        )


@dataclass(frozen=True)
class AuditOutcome:
    """The estimate if there is a usable audit, or a warning if there is one that cannot be used."""

    estimate: AuditEstimate | None = None
    warnings: Sequence[str] = ()


def answer_indices(labels: Array, coral_class_ids: list[int]) -> Array:
    """Converts a mask's labels to indices into ANSWERS."""
    on_seabed = np.where(np.isin(labels, coral_class_ids), ANSWERS.index("coral"), ANSWERS.index("other seabed"))
    return np.where(labels == NOT_SEABED, ANSWERS.index("not seabed"), on_seabed)


def _confusion_matrix(store: MaskStore, answered: Sequence[AuditPoint]) -> Array:
    coral_class_ids = coral_ids(store.attributes.classes)
    confusion = np.zeros((len(ANSWERS), len(ANSWERS)), int)
    for point in answered:
        label = store.labels(point.frame)[point.y, point.x]
        confusion[answer_indices(label, coral_class_ids), ANSWERS.index(point.answer)] += 1
    return confusion


def estimate_from_audit(store: MaskStore, audit_file: Path) -> AuditOutcome:
    """Compares the answers in `audit_file` with the stored masks, damaged frames included."""
    audit = AuditFile.read(audit_file)
    if audit is None:
        return AuditOutcome()
    classes = store.attributes.classes
    frame_weights = store.odometry.frame_weights
    answered = [point for point in audit.points if point.answer]
    if not answered or not coral_ids(classes) or not frame_weights.any():
        return AuditOutcome()
    if audit.survey != survey_digest(store):
        return AuditOutcome(warnings=[f"{audit_file.name} is an audit of another video or trim, so it is not used."])
    if len(answered) < MIN_POINTS:
        too_few = f"The audit has {len(answered)} answers and needs {MIN_POINTS}, so it is not used yet."
        return AuditOutcome(warnings=[too_few])
    model_shares = np.average(answer_shares(store.series, classes), axis=0, weights=frame_weights)
    return AuditOutcome(AuditEstimate(model_shares, _confusion_matrix(store, answered)))
