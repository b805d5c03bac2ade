"""Settings: a preset, then the user's TOML file over it."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streamvos.config.intrinsics import read_intrinsics
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.limits import check_settings_size
from streamvos.core.text_files import read_text

PRESETS = ("fast", "default", "accurate", "live")


class SegmentSettings(BaseModel):
    """The `[segment]` settings, which configs/default.toml explains."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    meaning_pixels: int = Field(ge=20_000, le=2_100_000)
    detail_pixels: int = Field(ge=50_000, le=8_300_000)
    motion_pixels: int = Field(ge=14_000, le=1_000_000)
    mirror: bool
    keyframe_new_share: float = Field(gt=0, le=0.8)
    keyframe_max_gap: int = Field(ge=1, le=300)


class Settings(BaseModel):
    """All that a preset or a TOML file can set."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: str
    segment: SegmentSettings
    recon: ReconSettings = ReconSettings()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        check_settings_size(path)
        return tomllib.loads(read_text(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML ({error}). Correct it.") from error


def _merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = base | overrides
    for name, table in overrides.items():
        if isinstance(table, dict) and isinstance(base.get(name), dict):
            merged[name] = base[name] | table
    return merged


def _read_preset(name: str) -> dict[str, Any]:
    return tomllib.loads((files("streamvos.configs") / f"{name}.toml").read_text())


def with_config(settings: dict[str, Any], config: Path | None) -> Settings:
    """Validates the settings with a TOML file laid over them."""
    merged = _merge(settings, _read_toml(config) if config else {})
    try:
        return Settings.model_validate(merged | {"preset": settings["preset"]})
    except ValidationError as error:
        raise InputError(f"{config}: {describe_invalid(error)}. See docs/commands.md for the settings.") from error


def with_intrinsics(settings: Settings, intrinsics: Path | None) -> Settings:
    """Adds the camera's calibration from a JSON file, if one is given."""
    if not intrinsics:
        return settings
    recon = settings.recon.model_copy(update={"intrinsics": read_intrinsics(intrinsics)})
    return settings.model_copy(update={"recon": recon})


def load_settings(preset: str = "default", config: Path | None = None) -> Settings:
    """Loads a preset, with a TOML file over it."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    return with_config(_merge(_read_preset("default"), _read_preset(preset)) | {"preset": preset}, config)
