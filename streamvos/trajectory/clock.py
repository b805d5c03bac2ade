"""The one decision on the clock: how far the logs are ahead of the video, and when the user has to say.

The camera's motion decides if it can. Otherwise the stated times hold as far as the user stands behind them. A camera's
own time does not, since it is often minutes off, and local time marked as UTC.
"""

from dataclasses import dataclass

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Span, StatedClock
from streamvos.core.navigation_record import ClockBasis
from streamvos.trajectory.offset_search import OffsetMatch

_TUNING = TRAJECTORY.clock
_HOUR_S = 3600
_COVERAGE_SAMPLES = 50
_MAX_LISTED_OFFSETS = 5
_ASK = "Pass --nav-offset with the seconds that the log's clock is ahead of the video's"
_WHY_NOT_FOUND = "its speed is too steady, or the log is too noisy or not the vehicle's"


@dataclass(frozen=True)
class ClockDecision:
    """The offset of the logs' clock, and what it rests on."""

    offset_s: float | None
    """None if the logs cannot be used until the user gives it."""
    basis: ClockBasis
    question: str | None = None
    """Asks for the offset, and says why."""
    in_doubt: bool = False
    """Positions at this offset may be those of another stretch."""
    uncertainty_s: float | None = None
    """Of an offset that the motion gave."""


def given_clock(clock: StatedClock, span_s: Span, offset_s: float) -> ClockDecision:
    """Takes the user's offset, if the logs then overlap this span of the video."""
    if _covered_share(clock, span_s, offset_s):
        return ClockDecision(offset_s, "given")
    return _unknown(f"{clock.description}, so with --nav-offset {offset_s:g} they do not overlap. Check it.")


def search_ranges(clock: StatedClock, span_s: Span) -> list[Span]:
    """Lists the ranges of offsets that a wrong clock or time zone could give, and in which the logs meet the video."""
    earliest_s, latest_s = clock.logged.time_s[[0, -1]] - span_s[::-1]
    if clock.source == "none":
        return [(earliest_s, latest_s)]
    zone_is_open = clock.dated and not (clock.zone_known and _covered_share(clock, span_s, 0))
    shifts_s = _zone_shifts_s(_TUNING.zone_step_s) if zone_is_open else [0]
    ranges_s = [(shift_s - _TUNING.max_clock_error_s, shift_s + _TUNING.max_clock_error_s) for shift_s in shifts_s]
    return [(low_s, high_s) for low_s, high_s in ranges_s if low_s < latest_s and high_s > earliest_s]


def decide_clock(clock: StatedClock, span_s: Span, match: OffsetMatch | None, has_track: bool) -> ClockDecision:
    """Decides the offset for a span of the video, given what the search in `search_ranges` found."""
    if match and match.is_unique:
        offset_s = 0.0 if _confirms_stated_time(match, clock) else match.offset_s
        return ClockDecision(offset_s, "motion", uncertainty_s=round(match.uncertainty_s, 1))
    not_found = f" The camera's motion does not show the offset: {_WHY_NOT_FOUND}." if has_track else ""
    if clock.source == "none":
        return _unknown(
            f"{clock.description}.{not_found} Pass --video-start, or --nav-offset with the seconds from the log's "
            "start to the video's."
        )
    covered = _covered_share(clock, span_s, 0)
    hours = _hours_that_fit(clock, span_s)
    if not covered:
        hint = f" Another time zone would make it {hours}." if hours else ""
        return _unknown(f"{clock.description}, so they do not overlap.{not_found} {_ASK}, or --video-start.{hint}")
    if match and not match.allows(0):
        return _unknown(f"The camera's motion fits the log at several times, but not at the stated one. {_ASK}.")
    if _starts_with_video(clock):
        return ClockDecision(0.0, "stated")
    if hours and not clock.zone_known:
        return _unknown(
            f"{clock.description}, but that may be local time, and shifts of whole hours fit as well.{not_found} "
            f"{_ASK}: 0, or {hours}. Or pass --video-start with its time zone."
        )
    if not has_track:
        return ClockDecision(0.0, "stated")
    in_doubt = clock.source == "camera" or covered < _TUNING.min_covered_share
    outcome = "its positions give no metres" if in_doubt else "its times are taken as they stand"
    question = (
        f"The camera's motion does not confirm the log's clock, so {outcome}: {_WHY_NOT_FOUND}. "
        f"{_ASK}, or 0 if they agree."
    )
    return ClockDecision(0.0, "stated", question, in_doubt)


def _starts_with_video(clock: StatedClock) -> bool:
    return bool(abs(clock.logged.time_s[0]) <= _TUNING.same_start_s)


def _confirms_stated_time(match: OffsetMatch, clock: StatedClock) -> bool:
    if clock.source == "none":
        return False
    stated_is_finer = match.uncertainty_s > _TUNING.vague_match_s or _starts_with_video(clock)
    return abs(match.offset_s) <= _TUNING.confirming_s or (stated_is_finer and match.allows(0))


def _unknown(question: str) -> ClockDecision:
    return ClockDecision(None, "unknown", question)


def _zone_shifts_s(step_s: float) -> list[float]:
    return np.arange(-_TUNING.max_zone_shift_s, _TUNING.max_zone_shift_s + 1, step_s).tolist()


def _covered_share(clock: StatedClock, span_s: Span, offset_s: float) -> float:
    """Returns the share of the span for which the logs have something, at this offset."""
    start_s, end_s = np.add(span_s, offset_s)
    logged_s = clock.logged.time_s
    within_s = logged_s[(logged_s > start_s) & (logged_s < end_s)]
    share = np.isfinite(clock.logged.at(np.linspace(start_s, end_s, _COVERAGE_SAMPLES))).mean()
    return float(max(share, 1 / _COVERAGE_SAMPLES if len(within_s) else 0))


def _hours_that_fit(clock: StatedClock, span_s: Span) -> str:
    """Words the offsets of whole hours, but for 0, at which the logs cover the video. Empty if there are none."""
    shifts_s = sorted(_zone_shifts_s(_HOUR_S), key=abs)[1:] if clock.dated else []
    fitting = [shift_s for shift_s in shifts_s if _covered_share(clock, span_s, shift_s) >= _TUNING.min_covered_share]
    listed = ", ".join(f"{shift_s:.0f}" for shift_s in sorted(fitting[:_MAX_LISTED_OFFSETS]))
    return listed + (" and so on" if len(fitting) > _MAX_LISTED_OFFSETS else "")
