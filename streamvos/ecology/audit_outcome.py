"""What a survey's audit comes to: the corrected covers for its summary, and which answers were not used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamvos.core.classes import coral_ids
from streamvos.ecology.audit import MIN_POINTS, AuditFile, Round, teaching_answers
from streamvos.ecology.audit_estimate import Tally, estimate_classes, estimate_cover, plain_count
from streamvos.ecology.audit_population import Population
from streamvos.ecology.audit_tally import counted_area, left_out_warnings, tally_answers
from streamvos.ecology.cover import point_cover_pct
from streamvos.ecology.point_counts import ANSWERS
from streamvos.ecology.rounding import rounded_limits
from streamvos.ecology.summary import AuditSummary, CoverBasis, Interval
from streamvos.store.reader import MaskStore


@dataclass(frozen=True)
class AuditOutcome:
    """The figures if there is a usable audit, and warnings of any answers that could not be used."""

    summary: AuditSummary | None = None
    """Without the sampling error, which `with_sampling_error` adds."""
    warnings: Sequence[str] = ()


def _confusion(tally: Tally) -> dict[str, dict[str, int]]:
    sides = tally.sides(coral_ids(tally.classes))
    counts = np.zeros((len(ANSWERS), len(ANSWERS)), int)
    np.add.at(counts, (sides[tally.strata[:, 0]], sides[tally.answers]), 1)
    rows = (dict(zip(ANSWERS, row, strict=True)) for row in counts.tolist())
    return dict(zip(ANSWERS, rows, strict=True))


def _summarise(tally: Tally, basis: CoverBasis) -> AuditSummary:
    cover = estimate_cover(tally)
    classes = estimate_classes(tally, cover.best_pct)
    model_shares = np.bincount(tally.sides(coral_ids(tally.classes)), tally.shares.sum(1))
    alone_pct, alone_limits_pct = plain_count(tally)
    return AuditSummary(
        points=len(tally.answers),
        points_outside=int(np.count_nonzero(tally.weights == 0)),
        cover_pct=round(cover.best_pct, 2),
        cover_basis=basis,
        ci95_pct=rounded_limits(cover.ci95_pct),
        ci95_with_sampling_pct=None,
        class_pct={name: round(share.best_pct, 2) for name, share in classes.items()},
        class_ci95_pct={name: rounded_limits(share.ci95_pct) for name, share in classes.items()},
        model_cover_pct=round(float(point_cover_pct(model_shares)), 2),
        points_alone_cover_pct=round(alone_pct, 2),
        points_alone_ci95_pct=rounded_limits(alone_limits_pct),
        confusion=_confusion(tally) if tally.judges_masks else {},
    )


def with_sampling_error(audit: AuditSummary, sampling_pct: Interval) -> AuditSummary:
    """Adds the sampling interval around the audited cover, in quadrature, since the two errors are independent."""
    below, above = np.hypot(np.subtract(audit.ci95_pct, audit.cover_pct), np.subtract(sampling_pct, audit.cover_pct))
    limits_pct = max(0.0, audit.cover_pct - below), min(100.0, audit.cover_pct + above)
    return audit.model_copy(update={"ci95_with_sampling_pct": rounded_limits(limits_pct)})


def _count_answers(rounds: Sequence[Round]) -> int:
    return sum(len(round_.labelled_points) for round_ in rounds)


def set_aside_warnings(file: AuditFile, store: MaskStore) -> Iterator[str]:
    """Warns of answers that are kept in the file, but are of other frames or of another meaning of coral."""
    on_frames = file.on_frames_of(store)
    if elsewhere := _count_answers(file.rounds) - _count_answers(on_frames):
        yield f"{elsewhere} answers are of another video or trim, so they are kept but not used."
    other = [round_ for round_ in on_frames if round_.labelled_points and not round_.means_the_same(store)]
    if other:
        words = other[-1].meanings[0].words
        meant = "what other masks or points marked" if words == store.attributes.model.coral_means else words
        yield (
            f"{_count_answers(other)} answers were given when coral meant {meant}, so they are kept but not used. "
            "If it still means the same to you, run `streamvos audit` with --same-coral."
        )


def _unlearned_warnings(rounds: Sequence[Round], store: MaskStore) -> Iterator[str]:
    unlearned = set(teaching_answers(rounds, store.attributes.classes)) - set(store.attributes.answers)
    if unlearned:
        yield f"These masks have not learned from {len(unlearned)} teaching answers. `streamvos audit` redoes them."


def audit_outcome(store: MaskStore, audit_file: Path, basis: CoverBasis, model_folder: Path | None) -> AuditOutcome:
    """Corrects the cover on the headline's basis. If too few points lie on a 3D model's area, it does so by travel."""
    file = AuditFile.read(audit_file)
    if not file.rounds or not coral_ids(store.attributes.classes) or not store.odometry.frame_weights.any():
        return AuditOutcome()
    rounds = file.fitting(store)
    warnings = [*set_aside_warnings(file, store), *_unlearned_warnings(rounds, store)]
    if not _count_answers([round_ for round_ in rounds if round_.kind != "teaching"]):
        return AuditOutcome(warnings=warnings)

    population = Population(store, model_folder if basis == "area" else None)
    tally = tally_answers(rounds, population)
    warnings += left_out_warnings(rounds, population)
    if area := counted_area(rounds, population):
        warnings.append(
            f"The counted points fill {area.picture_share:.0%} of each picture, so the cover is of that part."
        )
    if not tally.judges_masks:
        warnings.append("The masks learned from the counted frames, so the cover is that of the points alone.")
    if tally.seabed_answers >= MIN_POINTS:
        return AuditOutcome(_summarise(tally, basis), warnings)
    if population.by_area and not tally.weights.all():
        by_travel = tally_answers(rounds, Population(store))
        if by_travel.seabed_answers >= MIN_POINTS:
            outside = (
                "Too few of the audit's points lie on the measured area, so its cover is of all the seabed in view."
            )
            return AuditOutcome(_summarise(by_travel, "travel"), [*warnings, outside])
    if len(tally.answers):
        count = tally.seabed_answers
        warnings.append(f"The audit has {count} answers on seabed, and needs {MIN_POINTS} for a figure of its own.")
    return AuditOutcome(warnings=warnings)
