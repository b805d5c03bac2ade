"""The `[recon]` settings: what users can choose about the 3D model."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field, field_validator

from streamvos.config.intrinsics import Intrinsics


class Masking(StrEnum):
    """Which pixels the 3D model is built from."""

    NONE = "none"
    """Water, fish and text are tracked and fused too. Masks only give the finished surface its classes."""
    FUSION = "fusion"
    """Poses come from all static seabed, and the coral is picked out of the fused surface."""


class ReconSettings(BaseModel):
    """The 3D stage's settings. The field names are the keys of `[recon]` in a TOML file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    masking: Masking = Masking.FUSION
    intrinsics: Intrinsics | None = None
    """A calibrated lens. Without one, the lens is self-calibrated."""
    keyframe_shift: float = Field(default=0.12, ge=0.02, le=0.4)
    """How far the seabed moves between keyframes, in short sides of the picture. Less is slower and sturdier."""
    tracking_pixels: int = Field(default=1280 * 720, ge=320 * 180, le=3840 * 2160)
    """The most pixels that a keyframe has for feature tracking."""
    depth_pixels: int = Field(default=640 * 360, ge=160 * 90, le=1920 * 1080)
    """The most pixels that a depth map has."""
    voxels_per_range: int = Field(default=260, ge=30, le=1000)
    """The distance to the nearer seabed in view, over the size of a voxel."""
    max_points: int = Field(default=5_000_000, ge=10_000)
    """The point cloud is coarsened to stay within about this many."""
    max_triangles: int = Field(default=2_000_000, ge=10_000)
    """The mesh is coarsened to stay within about this many."""

    @field_validator("masking", mode="before")
    @classmethod
    def _refuse_removed_masking(cls, value: object) -> object:
        if value == "features":
            raise ValueError('this choice was removed. Delete the line, or use "fusion"')
        return value
