"""campaign.json: the transects of a batch, from which its tables can be written again without the manifest."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from streamvos.core.errors import InputError
from streamvos.core.json_records import read_record

CAMPAIGN_FILE = "campaign.json"
_REMEDY = "Give the same `streamvos batch` command again, which skips what is done."


class FieldNotes(BaseModel):
    """What a database asks of a transect, and no figure depends on."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    management: str | None = None
    observers: str | None = None
    """Their email addresses."""
    depth_m: NonNegativeFloat | None = None
    quadrat_m2: PositiveFloat | None = None


class CampaignEntry(BaseModel):
    """One transect on one date."""

    model_config = ConfigDict(frozen=True)

    site: str
    transect: str
    date: str
    video: str
    """The names of its files."""
    results: Annotated[str, Field(pattern=r"^[^/\\:]+\.streamvos$")]
    """The name of its results folder, inside the batch's."""
    error: str = ""
    """Why its run failed. Whatever its folder holds is then not of this batch."""
    has_own_end: bool = False
    """Its `end` is where this transect ends, and not a limit that was put on all."""
    notes: FieldNotes = FieldNotes()


class CampaignFile(BaseModel):
    """The transects, in the order of the tables."""

    format_version: Literal[1] = 1
    transects: list[CampaignEntry]

    @classmethod
    def read(cls, batch_folder: Path) -> Self:
        """Reads a batch's list. Those that 0.2.0 made have none."""
        campaign = read_record(cls, batch_folder / CAMPAIGN_FILE, f"Remove it. {_REMEDY}")
        if campaign is None:
            raise InputError(f"{batch_folder}: has no {CAMPAIGN_FILE}. {_REMEDY}")
        return campaign


def is_batch_folder(path: Path) -> bool:
    """Tells whether a folder holds the tables of a batch, of any release."""
    return (path / CAMPAIGN_FILE).is_file() or (path / "transects.csv").is_file()
