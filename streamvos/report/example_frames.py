"""Chooses the frames that the report shows: the peaks and troughs of the cover along the transect."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from string import ascii_uppercase

import numpy as np

from streamvos.ecology.measurements import Measurements

_MAX_EXAMPLES = 6
_MIN_SEABED_SHARE = 0.5
"""Of that in the candidate with the most seabed."""
_NEIGHBOURHOODS_PER_TRANSECT = 12
"""An example is the most extreme candidate within one of these to either side."""
_SPACINGS_PER_TRANSECT = 15
"""Examples are more than one of these apart."""


@dataclass(frozen=True)
class ExampleFrame:
    """A frame that the report shows with its mask, and marks on the cover curve."""

    letter: str
    frame: int
    row: int
    """In the coverage table."""
    kind: str
    """Either peak or trough."""
    distance: float
    cover_pct: float


def peaks_and_troughs(figures: Measurements, candidate_rows: Sequence[int]) -> list[ExampleFrame]:
    """Picks the highest peaks and lowest troughs in turn, by non-maximum suppression, and sorts them by distance."""
    rows = np.array(candidate_rows, int)
    candidates = figures.coverage.iloc[rows]
    cover_pct = candidates["cover_pct"].to_numpy()
    seabed_pct = candidates["seabed_pct"].to_numpy()
    distances = figures.track.distance[rows]
    separations = np.abs(distances[:, None] - distances)

    available = np.isfinite(cover_pct) & np.isfinite(distances)
    available &= seabed_pct >= _MIN_SEABED_SHARE * seabed_pct.max(initial=0)
    neighbours = available & (separations <= figures.track.length / _NEIGHBOURHOODS_PER_TRANSECT)
    kinds = {}
    for kind, score in islice(cycle([("peak", cover_pct), ("trough", -cover_pct)]), _MAX_EXAMPLES):
        outdone = (neighbours & (score > score[:, None])).any(1)
        extremes = np.flatnonzero(available & ~outdone)
        if extremes.size:
            best = extremes[score[extremes].argmax()]
            kinds[best] = kind
            available &= separations[best] > figures.track.length / _SPACINGS_PER_TRANSECT

    return [
        ExampleFrame(
            letter=letter,
            frame=int(candidates["frame"].iloc[index]),
            row=int(rows[index]),
            kind=kinds[index],
            distance=float(distances[index]),
            cover_pct=float(cover_pct[index]),
        )
        for letter, index in zip(ascii_uppercase, sorted(kinds, key=lambda index: distances[index]), strict=False)
    ]
