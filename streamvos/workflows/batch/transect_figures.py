"""A transect's covers on the basis on which its campaign is compared."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from streamvos.ecology.audit_campaign import AuditedCover
from streamvos.ecology.summary import CoverBasis, Interval, Summary
from streamvos.store.cover_interval import CoverEstimate, is_too_wide, unaudited_evidence
from streamvos.store.provenance import CoverEvidence


def reading_basis(summary: Summary) -> CoverBasis:
    """Gives the basis of the model's main reading, which no audit changes."""
    return summary.reading_basis or summary.cover_basis


@dataclass(frozen=True)
class ClassCovers:
    """Each class's share of the seabed, by its name."""

    pct: Mapping[str, float | None]
    evidence: CoverEvidence
    ci95_pct: Mapping[str, Interval] = field(default_factory=dict)
    """Empty unless an audit corrected them."""
    coral_ci95_pct: Interval | None = None
    """Without that, the limits of the model's reading of all live coral, which show how far to trust it."""

    def quoted_pct(self, name: str) -> float | None:
        """Gives a class's cover, or None if its interval is too wide for a figure."""
        limits_pct = self.ci95_pct.get(name, self.coral_ci95_pct)
        return None if limits_pct is None or is_too_wide(*limits_pct) else self.pct.get(name)


@dataclass(frozen=True)
class TransectFigures:
    """A transect's cover, the model's reading of it, and its classes' covers."""

    cover: CoverEstimate
    basis: CoverBasis
    reading_pct: float | None
    sampling_pct: Interval | None
    classes: ClassCovers

    @classmethod
    def of(cls, summary: Summary, basis: CoverBasis) -> Self | None:
        """Picks the figures by area if the campaign and the transect allow, and else by the frames' weights."""
        by_area = basis == reading_basis(summary) == "area"
        evidence = unaudited_evidence(summary.labelled_frames > 0, summary.taught_points > 0)
        limits_pct = summary.cover_by_travel_model_ci95_pct
        if by_area:
            reading_pct, sampling_pct = summary.cover_by_area_pct, summary.cover_sampling_ci95_pct
            limits_pct = limits_pct if summary.audit else summary.cover_ci95_pct
            classes = ClassCovers(summary.cover_by_class_pct, evidence, coral_ci95_pct=limits_pct)
        else:
            reading_pct, sampling_pct = summary.cover_by_travel_pct, summary.cover_by_travel_ci95_pct
            classes = ClassCovers(summary.cover_by_travel_class_pct, evidence, coral_ci95_pct=limits_pct)
            basis = "photo" if summary.layout == "photos" else "travel"

        audit = summary.audit
        if audit and (by_area or audit.cover_basis != "area"):
            if audit.class_pct:
                classes = ClassCovers(audit.class_pct, "audit", audit.class_ci95_pct)
            cover = CoverEstimate(audit.cover_pct, audit.ci95_pct, "audit")
            return cls(cover, audit.cover_basis, reading_pct, sampling_pct, classes)
        if reading_pct is None or limits_pct is None:
            return None
        return cls(CoverEstimate(reading_pct, limits_pct, evidence), basis, reading_pct, sampling_pct, classes)

    def corrected(self, audited: AuditedCover) -> Self:
        """Returns a copy with the covers that the campaign's audit gives."""
        classes = ClassCovers(audited.class_pct, "audit", audited.class_ci95_pct) if audited.class_pct else self.classes
        return replace(self, cover=CoverEstimate(audited.best_pct, audited.ci95_pct, "audit"), classes=classes)
