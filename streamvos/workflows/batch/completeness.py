"""Whether a video holds enough of its transect to count as one."""

from streamvos.config.tuning.campaign import CAMPAIGN
from streamvos.ecology.damage import find_gaps_s
from streamvos.store.schema import FrameSeries, Source


def filmed_share(source: Source, series: FrameSeries, has_own_end: bool) -> float:
    """Computes the share of a transect's time that has frames, going by the header, the timestamps and the trim.

    An end that the video does not reach counts only if it is the transect's own, or on a dive's clock.
    """
    if not source.frame_rate:
        return 1.0
    trim = source.trim
    last_s = float(series.time_s[-1]) + 1 / source.frame_rate
    reached_s = trim.kept_s(last_s)
    in_gaps_s = sum(end_s - start_s for start_s, end_s in find_gaps_s(source, series) if end_s < last_s)
    wanted_s = trim.kept_s(trim.end) if trim.end and (has_own_end or source.one_clock) else reached_s
    share = (reached_s - in_gaps_s) / wanted_s if wanted_s else 1.0
    if source.expected_frames:  # a variable frame rate can give fewer frames, or less time, but not both
        frames = max(len(series.frame), reached_s * source.frame_rate)
        share = min(share, frames / source.expected_frames)
    return share


def why_incomplete(source: Source, series: FrameSeries, has_own_end: bool) -> str:
    """Says why a transect is only a fragment. Empty if it is whole enough."""
    share = filmed_share(source, series, has_own_end)
    if share >= CAMPAIGN.min_filmed_share:
        return ""
    remedy = "to count what there is, give it a start and an end within that."
    if source.one_clock:
        return f"Video arrived for only {share:.0%} of it. {remedy.capitalize()}"
    return f"The video holds only {share:.0%} of it. Copy the video again or, {remedy}"
