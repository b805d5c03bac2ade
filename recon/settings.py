"""What can be chosen about a reconstruction."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

NOT_SEABED = 255
"""In the labels given to recon: water, fish, gear and text. Other values are classes, with 0 for bare seabed."""

_PARAMETER_COUNTS = {
    "SIMPLE_PINHOLE": 3,
    "PINHOLE": 4,
    "SIMPLE_RADIAL": 4,
    "RADIAL": 5,
    "OPENCV": 8,
    "OPENCV_FISHEYE": 8,
    "FULL_OPENCV": 12,
}


class NoModelError(Exception):
    """The footage gives no 3D model. The message says why."""


class Masking(StrEnum):
    NONE = "none"
    """Water, fish and text are tracked and fused too. Masks only give the finished surface its classes."""
    FUSION = "fusion"
    """Poses come from all static seabed, and the coral is picked out of the fused surface."""
    FEATURES = "features"
    """As FUSION, but the poses come from corners on coral alone."""


class Intrinsics(BaseModel):
    """A calibrated camera, in COLMAP's conventions."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    params: tuple[float, ...]

    @model_validator(mode="after")
    def _check_params(self) -> Self:
        if self.model not in _PARAMETER_COUNTS:
            raise ValueError(f"the model {self.model!r} is not one of {', '.join(_PARAMETER_COUNTS)}")
        if len(self.params) != _PARAMETER_COUNTS[self.model] or self.params[0] <= 0:
            raise ValueError(
                f"{self.model} takes {_PARAMETER_COUNTS[self.model]} params, starting with the focal length"
            )
        return self


class ReconSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    masking: Masking = Masking.FUSION
    intrinsics: Intrinsics | None = None
    keyframe_shift: float = Field(default=0.12, ge=0.02, le=0.4)
    """How far the seabed moves between keyframes, in short sides of the picture. Less is slower and sturdier."""
    tracking_pixels: int = Field(default=1280 * 720, ge=320 * 180, le=3840 * 2160)
    depth_pixels: int = Field(default=640 * 360, ge=160 * 90, le=1920 * 1080)
    voxels_per_range: int = Field(default=260, ge=30, le=1000)
    """The distance to the nearer seabed in view, over the size of a voxel."""
    max_points: int = Field(default=5_000_000, ge=10_000)
    max_triangles: int = Field(default=2_000_000, ge=10_000)
