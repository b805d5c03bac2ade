"""What made each stage of the results: the release, the weights, the settings and the tuned values."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from streamvos.config.recon_settings import ReconSettings
from streamvos.config.settings import SegmentSettings
from streamvos.config.tuning.campaign import CAMPAIGN
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.config.tuning.formats import FORMATS
from streamvos.config.tuning.models import MODELS
from streamvos.config.tuning.photos import PHOTOS
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.config.tuning.video import VIDEO
from streamvos.core.matching_tuning import LOG_INTERPOLATION, MATCHING
from streamvos.core.release import RELEASE

CoverEvidence = Literal["model", "masks", "points", "audit"]
"""What a cover and its interval rest on: the model alone, the model with the user's masks or points, or an audit."""


class StageProvenance(BaseModel):
    """What one stage was run with. What an earlier release did not record is empty."""

    model_config = ConfigDict(frozen=True)

    release: str
    weights: dict[str, str] = {}
    """The SHA-256 of each file of weights."""
    settings: dict[str, JsonValue] = {}
    """Those that users choose."""
    tuning: dict[str, JsonValue] = {}
    """Each record of tuned values that the stage uses."""


class Provenance(BaseModel):
    """Stages can be run again on their own, so each may be of another release."""

    model_config = ConfigDict(frozen=True)

    masks: StageProvenance
    model: StageProvenance | None = None
    """Of the 3D model, if there is one."""
    figures: StageProvenance | None = None


def _as_stored(**records: Any) -> dict[str, JsonValue]:
    """Goes through JSON, so that the values equal those that are read back."""
    return json.loads(json.dumps(records, default=asdict))


def masks_provenance(weights: Mapping[str, str], settings: SegmentSettings) -> StageProvenance:
    """Describes the masks that this release makes with these weights and settings."""
    tuning = _as_stored(
        video=VIDEO, formats=FORMATS, models=MODELS, matching=MATCHING, segmentation=SEGMENTATION, photos=PHOTOS
    )
    return StageProvenance(
        release=RELEASE, weights=dict(weights), settings=settings.model_dump(mode="json"), tuning=tuning
    )


def model_provenance(settings: ReconSettings) -> StageProvenance:
    """Describes the 3D model that this release makes with these settings."""
    tuning = _as_stored(
        matching=MATCHING, reconstruction=RECONSTRUCTION, log_interpolation=LOG_INTERPOLATION, trajectory=TRAJECTORY
    )
    return StageProvenance(release=RELEASE, settings=settings.model_dump(mode="json"), tuning=tuning)


def figures_provenance() -> StageProvenance:
    """Describes the figures that this release measures."""
    tuning = _as_stored(
        formats=FORMATS,
        log_interpolation=LOG_INTERPOLATION,
        trajectory=TRAJECTORY,
        ecology=ECOLOGY,
        photos=PHOTOS,
        campaign=CAMPAIGN,
    )
    return StageProvenance(release=RELEASE, tuning=tuning)
