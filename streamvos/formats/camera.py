"""Known intrinsics, from a JSON file."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from recon.pictures import Size, same_aspect
from recon.settings import Intrinsics
from streamvos.errors import InputError, describe_invalid


def _from_deepreefmap(profile: dict[str, Any]) -> dict[str, Any]:
    params, (width, height) = profile["distorted"]["params"], profile["rectified_pinhole"]["image_size"]
    values = [params[name] for name in ("fx", "fy", "cx", "cy", "k1", "k2")]
    return {"model": "OPENCV", "width": width, "height": height, "params": [*values, 0, 0]}


def read_intrinsics(path: Path) -> Intrinsics:
    """COLMAP's model, width, height and params, alone or under "camera"; or a DeepReefMap camera profile."""
    remedy = 'Write it like {"model": "RADIAL", "width": 1920, "height": 1080, "params": [f, cx, cy, k1, k2]}.'
    try:
        found = json.loads(path.read_bytes())
        return Intrinsics.model_validate(
            _from_deepreefmap(found) if "distorted" in found else found.get("camera", found)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}. {remedy}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: cannot be read as a camera ({error}). {remedy}") from error


def check_intrinsics(intrinsics: Intrinsics | None, size: Size) -> None:
    if intrinsics and not same_aspect((intrinsics.width, intrinsics.height), size, tolerance=0.01):
        raise InputError(
            f"The intrinsics are for {intrinsics.width}x{intrinsics.height} and the video is {size[0]}x{size[1]}, "
            "a different aspect ratio. Calibrate in the mode that was filmed, or leave them out."
        )
