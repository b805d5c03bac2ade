"""How well the camera's motion fixes a focal length that was calibrated from the video.

Only a change in where the camera points does. Under pure translation, any focal length explains the pictures equally
well, with the scene stretched along the optical axis to match.
"""

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array
from streamvos.trajectory.camera_paths import ShapeFault

_TUNING = TRAJECTORY.focal_length


def _windows(optical_axes: Array) -> list[Array]:
    return np.array_split(optical_axes, max(1, len(optical_axes) // _TUNING.window_keyframes))


def _has_curled_up(optical_axes: Array) -> bool:
    """Tells whether the camera keeps tilting, as in the false solution that a plane allows with a wrong lens."""
    pitches_deg = [np.degrees(np.arccos(axes[:, 2].clip(-1, 1))) for axes in _windows(optical_axes)]
    return bool(np.median([np.ptp(window) for window in pitches_deg]) > _TUNING.max_pitch_sweep_deg)


def pointing_spread_deg(optical_axes: Array) -> float:
    """Returns the RMS angle by which the optical axes (keyframes, 3) wobble, among keyframes that share seabed.

    A steady turn is left out, since a wrong lens makes one up where there was none.
    """
    residuals = []
    for axes in _windows(optical_axes):
        line = np.vander(np.arange(len(axes)), 2)
        residuals.append(axes - line @ np.linalg.lstsq(line, axes)[0])
    return float(np.degrees(np.sqrt(np.square(np.vstack(residuals)).sum(1).mean())))


def focal_uncertainty_pct(optical_axes: Array) -> float:
    """Returns the 95% uncertainty of a self-calibrated focal length, from the optical axes of a levelled model."""
    if _has_curled_up(optical_axes):
        return _TUNING.max_uncertainty_pct
    spread_deg = max(pointing_spread_deg(optical_axes), 1e-6)
    uncertainty_pct = np.hypot(_TUNING.min_uncertainty_pct, _TUNING.wobble_uncertainty_pct_deg / spread_deg)
    return min(float(uncertainty_pct), _TUNING.max_uncertainty_pct)


def _greatest_tilt_deg(optical_axes: Array, focal_widths: float) -> float:
    """Returns how far from straight down the camera may really look, if its focal length is open.

    Too short a one flattens the model until any view seems steep. Only the horizon's place in the picture is certain.
    """
    tangent = np.median(np.hypot(optical_axes[:, 0], optical_axes[:, 1]) / np.maximum(-optical_axes[:, 2], 1e-6))
    return float(np.degrees(np.arctan(tangent * _TUNING.longest_focal_widths / focal_widths)))


def shape_fault(optical_axes: Array, focal_widths: float) -> ShapeFault | None:
    """Says what a self-calibrated lens may have done to a levelled model. Its focal length is in picture widths."""
    if _has_curled_up(optical_axes):
        return "curled"
    if focal_uncertainty_pct(optical_axes) <= TRAJECTORY.scale.max_uncertainty_pct:
        return None
    return "stretched" if _greatest_tilt_deg(optical_axes, focal_widths) > _TUNING.max_tilt_deg else "heights stretched"
