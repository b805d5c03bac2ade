"""How an audit's interval narrows as the answers come in. It gives widths only, so that the person stays blind."""

from collections.abc import Sequence

import numpy as np

from streamvos.ecology.audit import MIN_POINTS
from streamvos.ecology.audit_campaign import SiteAndDate, estimate_covers, group_means
from streamvos.ecology.audit_estimate import UNCLUSTERED, Tally

_DRAWS = 4000
_STEP = 10
_MAX_STEPS = 30


def _first_share(tally: Tally, share: float) -> Tally:
    """Keeps the first `share` of the answers that were given on the page, and all of any point count."""
    asked = tally.clusters == UNCLUSTERED
    return tally.only(~asked | (np.cumsum(asked) <= round(share * asked.sum())))


def _margin_pct(tallies: Sequence[Tally], groups: Sequence[SiteAndDate]) -> float | None:
    """Computes half the width of the interval: of one survey, or the widest of the sites and dates."""
    if sum(tally.seabed_answers for tally in tallies) < MIN_POINTS:
        return None
    answered = [index for index, tally in enumerate(tallies) if tally.seabed_answers]
    own_groups = [groups[index] for index in answered]
    covers = estimate_covers([tallies[index] for index in answered], own_groups, _DRAWS)
    return float(np.max([np.ptp(mean.ci95_pct) for mean in group_means(covers, own_groups).values()]) / 2)


class PrecisionCurve:
    """The interval's margin after every so many answers."""

    def __init__(self, groups: Sequence[SiteAndDate]) -> None:
        self._groups = groups
        self._margins_pct: dict[int, float | None] = {}

    def up_to(self, tallies: Sequence[Tally]) -> list[tuple[int, float]]:
        """Lists numbers of answers, up to the present one, with the margin that each gave."""
        count = sum(int(np.count_nonzero(tally.clusters == UNCLUSTERED)) for tally in tallies)
        step = _STEP * (1 + count // (_STEP * _MAX_STEPS))
        earlier = range(step, count, step)
        for answers in set(earlier) - set(self._margins_pct):
            self._margins_pct[answers] = _margin_pct([_first_share(t, answers / count) for t in tallies], self._groups)
        self._margins_pct[count] = _margin_pct(tallies, self._groups)
        return [(answers, round(margin, 2)) for answers in (*earlier, count) if (margin := self._margins_pct[answers])]
