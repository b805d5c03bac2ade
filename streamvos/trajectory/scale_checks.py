"""Checks the sources of scale for sense and against one another, and words what is wrong with any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation_record import ScaleCheck, ScaleSource
from streamvos.trajectory.scale_sources import CLOCK_IN_DOUBT, Candidate, Refusal, ScaleEstimate

_TUNING = TRAJECTORY.scale
_SOURCE_WORDS: dict[ScaleSource, str] = {
    "length": "--length",
    "lasers": "--lasers",
    "navigation": "the navigation's track",
    "logged altitude": "the logged altitude",
    "altitude": "--altitude",
}


@dataclass(frozen=True)
class ScaleDecision:
    """The scale chosen for a path, if any, and what each source gave."""

    estimate: ScaleEstimate | None
    checks: list[ScaleCheck]

    def accepts(self, source: ScaleSource) -> bool:
        """Tells whether a source gave the scale, or agrees with it."""
        return any(check.source == source and check.verdict in ("used", "agrees") for check in self.checks)


def decide_scale(
    candidates: Sequence[Candidate], path_length: float, usual_range: float, segment: int | None = None
) -> ScaleDecision:
    """Chooses the first estimate that most others agree with. The path's length and range are in its own unit.

    Unless those that disagree are outvoted, its uncertainty grows until it reaches theirs. Nothing says which of them
    is wrong, so if that is too much there is no scale.
    """
    candidates = [_if_plausible(candidate, usual_range) for candidate in candidates]
    estimates = [candidate for candidate in candidates if isinstance(candidate, ScaleEstimate)]
    first = max(estimates, key=lambda one: sum(agree(one, other) for other in estimates), default=None)
    dissenting = [other for other in estimates if first and not agree(first, other)]
    chosen = first
    if first and 2 * len(dissenting) >= len(estimates):
        chosen = replace(first, uncertainty_pct=max(widened_uncertainty_pct(first, other) for other in dissenting))
        if chosen.uncertainty_pct > _TUNING.max_uncertainty_pct:
            chosen = None
            dissenting = estimates

    def check(candidate: Candidate) -> ScaleCheck:
        if isinstance(candidate, Refusal):
            return ScaleCheck(source=candidate.source, segment=segment, verdict="refused", reason=candidate.reason)
        if candidate in dissenting:
            return candidate.as_check("disagrees", path_length, segment)
        return candidate.as_check("used" if candidate is first else "agrees", path_length, segment)

    return ScaleDecision(chosen, [check(candidate) for candidate in candidates])


def agree(one: ScaleEstimate, other: ScaleEstimate) -> bool:
    """Tells whether two estimates differ by no more than their uncertainties allow."""
    allowed_pct = math.hypot(one.uncertainty_pct, other.uncertainty_pct) + _TUNING.disagreement_margin_pct
    return _difference_pct(one, other) <= allowed_pct


def widened_uncertainty_pct(used: ScaleEstimate, other: ScaleEstimate) -> float:
    """Returns the uncertainty that an estimate needs to reach the near end of another's interval."""
    return max(used.uncertainty_pct, _difference_pct(used, other) - other.uncertainty_pct)


def _difference_pct(one: ScaleEstimate, other: ScaleEstimate) -> float:
    return 100 * abs(math.log(other.metres_per_unit / one.metres_per_unit))


def _if_plausible(candidate: Candidate, usual_range: float) -> Candidate:
    """Refuses a scale that puts the seabed nearer or farther than a camera can film it."""
    if isinstance(candidate, Refusal):
        return candidate
    nearest_m, farthest_m = _TUNING.plausible_range_m
    range_m = usual_range * candidate.metres_per_unit
    if nearest_m < range_m < farthest_m:
        return candidate
    causes = "its unit, and for false echoes" if candidate.source == "logged altitude" else "its figures and its unit"
    return Refusal(
        candidate.source, f"it puts the seabed {float(f'{range_m:.2g}'):g} m from the camera. Check {causes}"
    )


def scale_warnings(checks: Sequence[ScaleCheck]) -> Iterator[str]:
    """Warns once of each source that is refused, and of the first path on which sources disagree."""
    segments = {check.segment for check in checks if isinstance(check.segment, int)}
    for source, words in _SOURCE_WORDS.items():
        refusals = [c for c in checks if c.source == source and c.verdict == "refused" and c.reason != CLOCK_IN_DOUBT]
        if refusals:
            yield f"There is no scale from {words}{_where(refusals, segments)}: {refusals[0].reason}."
    disagreeing = [check for check in checks if check.verdict == "disagrees"]
    if not disagreeing:
        return
    compared = [check for check in checks if check.segment == disagreeing[0].segment and check.verdict != "refused"]
    lengths = ", ".join(f"{check.length_m:.3g} m by {_SOURCE_WORDS[check.source]}" for check in compared)
    used = next((check for check in compared if check.verdict == "used"), None)
    outcome = f"The metres are from {_SOURCE_WORDS[used.source]}" if used else "So there are no metres"
    yield (
        f"The sources of scale disagree{_where(disagreeing, segments)}: the camera's path is {lengths}. {outcome}. "
        "Correct the wrong one, or take it back with --forget."
    )


def _where(checks: Sequence[ScaleCheck], all_segments: set[int]) -> str:
    segments = {check.segment for check in checks if isinstance(check.segment, int)}
    return f" in {len(segments)} of {len(all_segments)} segments" if segments and len(all_segments) > 1 else ""
