"""Settings: a preset, then the user's TOML file over it."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streamvos.config.recon_settings import ReconSettings
from streamvos.core.errors import InputError, describe_invalid

PRESETS = ("fast", "default", "accurate", "live")


class SegmentSettings(BaseModel):
    """configs/default.toml explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    meaning_pixels: int = Field(ge=20_000, le=2_100_000)
    detail_pixels: int = Field(ge=50_000, le=8_300_000)
    motion_pixels: int = Field(ge=14_000, le=1_000_000)
    mirror: bool
    keyframe_new_share: float = Field(gt=0, le=0.8)
    keyframe_max_gap: int = Field(ge=1, le=300)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: str
    segment: SegmentSettings
    recon: ReconSettings = ReconSettings()


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML in UTF-8 ({error}). Correct it and save it as UTF-8.") from error


def _over(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    tables = {k: base[k] | v for k, v in top.items() if isinstance(v, dict) and isinstance(base.get(k), dict)}
    return base | top | tables


def with_config(settings: dict[str, Any], config: Path | None) -> Settings:
    try:
        return Settings.model_validate(
            _over(settings, _read(config) if config else {}) | {"preset": settings["preset"]}
        )
    except ValidationError as error:
        raise InputError(f"{config}: {describe_invalid(error)}. See docs/commands.md for the settings.") from error


def load_settings(preset: str = "default", config: Path | None = None) -> Settings:
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    base, chosen = (tomllib.loads((files("streamvos.configs") / f"{n}.toml").read_text()) for n in ("default", preset))
    return with_config(_over(base, chosen) | {"preset": preset}, config)
