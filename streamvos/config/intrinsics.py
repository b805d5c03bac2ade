"""Known intrinsics, from a JSON file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.text_files import read_settings_json

if TYPE_CHECKING:
    from streamvos.core.types import Size

_PARAMETER_COUNTS = {
    "SIMPLE_PINHOLE": 3,
    "PINHOLE": 4,
    "SIMPLE_RADIAL": 4,
    "RADIAL": 5,
    "OPENCV": 8,
    "OPENCV_FISHEYE": 8,
    "FULL_OPENCV": 12,
}
_PINHOLE_TERMS = ("fx", "fy", "cx", "cy")
_DEEPREEFMAP_MODELS = {
    "PINHOLE": ("PINHOLE", ()),
    "RADIAL": ("OPENCV", ("k1", "k2", "p1", "p2")),
    "OPENCV": ("OPENCV", ("k1", "k2", "p1", "p2")),
    "OPENCV_FISHEYE": ("OPENCV_FISHEYE", ("k1", "k2", "k3", "k4")),
}
"""The COLMAP model for each of a profile's, and its terms of distortion."""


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


def _from_deepreefmap(profile: dict[str, Any]) -> dict[str, Any]:
    """Converts to the COLMAP model that has two focal lengths and every term that the profile gives."""
    model = profile["distorted"].get("model", "RADIAL")
    if model not in _DEEPREEFMAP_MODELS:
        raise ValueError(f"the model {model!r} is not one of {', '.join(_DEEPREEFMAP_MODELS)}")
    colmap_model, terms = _DEEPREEFMAP_MODELS[model]
    params = profile["distorted"]["params"]
    if unread := [name for name, value in params.items() if value and name not in (*_PINHOLE_TERMS, *terms)]:
        raise ValueError(f"the model {model} has no {unread[0]}")
    width, height = profile["rectified_pinhole"]["image_size"]
    values = [*(params[name] for name in _PINHOLE_TERMS), *(params.get(name, 0) for name in terms)]
    return {"model": colmap_model, "width": width, "height": height, "params": values}


def read_intrinsics(path: Path) -> Intrinsics:
    """Reads a COLMAP camera, alone or under "camera", or a DeepReefMap camera profile."""
    remedy = 'Write it like {"model": "RADIAL", "width": 1920, "height": 1080, "params": [f, cx, cy, k1, k2]}.'
    try:
        found = read_settings_json(path)
        return Intrinsics.model_validate(
            _from_deepreefmap(found) if "distorted" in found else found.get("camera", found)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}. {remedy}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: cannot be read as a camera ({error}). {remedy}") from error


def check_intrinsics(intrinsics: Intrinsics | None, size: Size) -> None:
    """Refuses a calibration for frames of another shape."""
    from streamvos.core.images import same_aspect  # reading a summary imports this module, and must load no NumPy

    if intrinsics and not same_aspect((intrinsics.width, intrinsics.height), size, tolerance=0.01):
        raise InputError(
            f"The intrinsics are for {intrinsics.width}x{intrinsics.height} and the video is {size[0]}x{size[1]}, "
            "a different aspect ratio. Calibrate in the mode that was filmed, or leave them out."
        )
