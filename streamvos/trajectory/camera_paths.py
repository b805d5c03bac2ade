"""The camera's paths as a 3D model found them."""

from pydantic import BaseModel

from streamvos.config.intrinsics import Intrinsics

Point = tuple[float, float, float]


class SubModelInfo(BaseModel):
    frames: list[int]
    """Its keyframes."""
    centres: list[Point]
    looks_at: list[Point]
    """The middle of the seabed that each keyframe sees."""
    scaled: bool
    located: bool
    lens: Intrinsics
    reprojection_error_px: float


class CameraPaths(BaseModel):
    segments: list[SubModelInfo]
    usual_range: float
    """From the camera to the seabed in view. Without a scale, this is the unit of length."""
    scale_source: str | None
    scale_uncertainty_pct: float | None
    origin: tuple[float, float]
    """Add to x and y to get the coordinates of the rasters and of the navigation."""
    epsg: int | None
    z_from_surface: bool


def measured_sub_models(info: CameraPaths) -> list[SubModelInfo]:
    """Those whose lengths can be added up: all that are in metres, or else the largest alone."""
    return [s for s in info.segments if s.scaled] or [max(info.segments, key=lambda s: len(s.frames))]
