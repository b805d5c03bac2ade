"""The tuned values that decide which transects stand for their site."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CampaignTuning:
    """When a transect is too little to be a replicate."""

    min_filmed_share: float = 2 / 3
    """Of its time, that must have frames. Less lets a fragment count as much as a whole transect."""
    short_share: float = 0.2
    """Of the median frames at its site and date, under which it earns a warning. More also warns of brisk swimmers."""


CAMPAIGN = CampaignTuning()
