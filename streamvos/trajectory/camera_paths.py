"""The camera's paths as a 3D model found them. The field names are keys of model.json."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from streamvos.config.intrinsics import Intrinsics
from streamvos.core.navigation_record import ScaleCheck

Point = tuple[float, float, float]
ShapeFault = Literal["heights stretched", "stretched", "curled"]
"""What a lens that the video leaves in doubt may have done to a sub-model, from least to worst."""


class SubModelInfo(BaseModel):
    """The keyframes of one sub-model, in the model's coordinates."""

    frames: list[int]
    """The keyframes' numbers in the source, in order."""
    centres: list[Point]
    """The camera centre of each keyframe."""
    looks_at: list[Point]
    """The middle of the seabed that each keyframe sees."""
    scaled: bool
    """Its lengths are metres."""
    located: bool
    """It lies where the navigation puts it, with x east and y north."""
    lens: Intrinsics
    reprojection_error_px: float
    shape_fault: ShapeFault | None = None
    """None if it has none, and in format 1."""


class CameraPaths(BaseModel):
    """The keyframes of all sub-models, with the scale and the coordinate frame that they are in."""

    segments: list[SubModelInfo]
    """The sub-models."""
    usual_range: float
    """The median distance from the camera to the seabed in view. Without a scale, this is the unit of length."""
    scale_source: str | None
    scale_uncertainty_pct: float | None
    scale_checks: list[ScaleCheck] | None = None
    """What each source gave each sub-model. None in format 1."""
    origin: tuple[float, float]
    """Add to x and y to get the coordinates of the rasters and of the navigation."""
    epsg: int | None
    z_from_surface: bool
    """z is 0 at the sea surface, so that -z is the depth."""


def view_depression_deg(paths: CameraPaths) -> float:
    """Returns the median angle below the horizontal at which the camera sees the middle of the seabed in view."""
    sights = np.vstack([np.subtract(sub_model.looks_at, sub_model.centres) for sub_model in paths.segments])
    return float(np.degrees(np.median(np.arctan2(-sights[:, 2], np.hypot(sights[:, 0], sights[:, 1])))))


def measured_sub_models(paths: CameraPaths) -> list[SubModelInfo]:
    """Returns the sub-models whose lengths can be added up: all that are in metres, or else the largest alone.

    One that has curled up is never in metres, and is returned only if there is no other.
    """
    scaled = [sub_model for sub_model in paths.segments if sub_model.scaled]
    not_curled = [sub_model for sub_model in paths.segments if sub_model.shape_fault != "curled"]
    return scaled or [max(not_curled or paths.segments, key=lambda sub_model: len(sub_model.frames))]
