"""model.json: what is known about a model besides its geometry. Importing this loads no 3D library."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from recon.settings import Intrinsics, ReconSettings

Point = tuple[float, float, float]


class SegmentInfo(BaseModel):
    frames: list[int]
    """Its keyframes."""
    centres: list[Point]
    looks_at: list[Point]
    """The middle of the seabed that each keyframe sees."""
    scaled: bool
    located: bool
    lens: Intrinsics
    reprojection_error_px: float


class ModelInfo(BaseModel):
    format_version: Literal[1] = 1
    segments: list[SegmentInfo]
    voxel: float
    usual_range: float
    """From the camera to the seabed in view. Without a scale, this is the unit of length."""
    seabed_held: float
    """Of the seabed that the keyframes show within range, the share that the surface covers."""
    scale_source: str | None
    scale_uncertainty_pct: float | None
    origin: tuple[float, float]
    """Add to x and y to get the coordinates of the rasters and of the navigation."""
    epsg: int | None
    z_from_surface: bool
    settings: ReconSettings
    warnings: list[str]
    timings_s: dict[str, float]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / "model.json"
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def write(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.model_dump_json(), "utf-8")
