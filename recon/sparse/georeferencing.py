"""Gives each segment its scale and its place."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from recon.sparse.keyframe_selection import KeyframeFolder
from recon.sparse.laser_dots import dot_spacings
from recon.sparse.sub_model import SubModel
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.navigation_fit import (
    MAX_UNCERTAINTY_PCT,
    PLAUSIBLE_RANGE_M,
    DriftCorrection,
    fit_track,
    fixes_for,
    rise,
)
from streamvos.trajectory.route import Route


@dataclass(frozen=True)
class ScaleHints:
    """Tried in this order."""

    length_m: float | None = None
    """From the first keyframe to the last, so only of use if one segment holds the whole transect."""
    laser_spacing_m: float | None = None
    navigation: Navigation | None = None
    altitude_m: float | None = None


@dataclass
class Placement:
    source: str | None = None
    uncertainty_pct: float | None = None
    z_from_surface: bool = False
    warnings: list[str] = field(default_factory=list)


def _median_and_uncertainty(values: Array) -> tuple[float, float]:
    """Neighbouring keyframes see the same seabed, so about eight count as one measurement."""
    middle = float(np.median(values))
    spread = 1.48 * float(np.median(np.abs(values - middle)))
    return middle, 100 * 1.96 * 1.25 * spread / middle / max(1, len(values) / 8) ** 0.5


def _flat(centres: Array) -> Array:
    return np.asarray(centres[:, 0] + 1j * centres[:, 1])


def _tilt_to_depths(segment: SubModel, heights_m: Array) -> None:
    """The segment is level with its seabed and lies along x. The depth gauge says how that really slopes."""
    x, _, z = segment.centres.T
    slope = rise(x, heights_m - z)
    segment.move(rotation=Rotation.from_euler("y", -np.arcsin(np.clip(slope, -0.9, 0.9))).as_matrix())


class _Placer:
    def __init__(self, hints: ScaleHints, time_s: Array, folder: KeyframeFolder) -> None:
        self.placement = Placement()
        self._hints, self._time_s, self._folder = hints, time_s, folder

    def _warn(self, message: str) -> None:
        if message not in self.placement.warnings:
            self.placement.warnings.append(message)

    def _by_lasers(self, segment: SubModel, spacing_m: float) -> tuple[str, float, float | None] | None:
        spacings = dot_spacings(segment, self._folder)
        if len(spacings) >= max(3, 0.2 * min(len(segment.images), 80)):
            spacing, uncertainty = _median_and_uncertainty(spacings)
            if uncertainty < MAX_UNCERTAINTY_PCT:
                return "lasers", spacing_m / spacing, uncertainty
        self._warn("No steady pair of red or green laser dots was found, so they give no scale.")
        return None

    def _by_navigation(self, segment: SubModel, navigation: Navigation) -> tuple[str, float, float | None] | None:
        time_s = self._time_s[segment.frames]
        path = _flat(segment.centres)
        fit = fit_track(path, fixes_for(path, time_s, navigation))
        if (
            fit
            and fit.uncertainty_pct <= MAX_UNCERTAINTY_PCT
            and PLAUSIBLE_RANGE_M[0] < abs(fit.gain) < PLAUSIBLE_RANGE_M[1]
        ):
            # The fixes give the run, and the depth gauge the rise.
            x, _, z = segment.centres.T * abs(fit.gain)
            return (
                "navigation",
                abs(fit.gain) * float(np.hypot(1, rise(x, -navigation.depth_m.at(time_s) - z))),
                fit.uncertainty_pct,
            )
        if fit:
            self._warn(
                f"The navigation scatters by {fit.scatter_m:.1f} m about the camera's path, too much for its length, "
                "so its positions give no scale. Check that it is the vehicle's track, its units and --nav-offset."
            )
        logged, seen = navigation.altitude_m.at(time_s), segment.altitudes()
        if len(logged) == len(seen) and np.isfinite(logged).sum() >= 3:
            scale, uncertainty = _median_and_uncertainty((logged / seen)[np.isfinite(logged)])
            if scale > 0 and uncertainty < MAX_UNCERTAINTY_PCT:
                return "altitude", scale, uncertainty
        return None

    def _scale(self, segment: SubModel) -> tuple[str, float, float | None] | None:
        hints = self._hints
        if hints.length_m:
            return "length", hints.length_m / Route.of(segment.centres, 1).length, None
        if hints.laser_spacing_m and (found := self._by_lasers(segment, hints.laser_spacing_m)):
            return found
        if hints.navigation and (found := self._by_navigation(segment, hints.navigation)):
            return found
        if hints.altitude_m and (altitude := float(np.median(segment.altitudes()))) > 0:
            return "altitude", hints.altitude_m / altitude, None
        return None

    def _locate(self, segment: SubModel, navigation: Navigation, follow_scale: bool) -> bool:
        time_s = self._time_s[segment.frames]
        heights = -navigation.depth_m.at(time_s)
        if np.isfinite(heights).sum() >= 3:
            _tilt_to_depths(segment, heights)
            segment.move(shift=np.array([0, 0, np.nanmedian(heights - segment.centres[:, 2])]))
            self.placement.z_from_surface = True
        path = _flat(segment.centres)
        fixes = fixes_for(path, time_s, navigation)
        fit = fit_track(path, fixes)
        if not fit or fit.uncertainty_pct > MAX_UNCERTAINTY_PCT:
            return False
        if not follow_scale and abs(abs(fit.gain) - 1) > 0.05 + fit.uncertainty_pct / 100:
            self._warn(
                f"The navigation makes the transect {abs(fit.gain):.2f} times as long as the scale used. Check both."
            )
        turn, middle = fit.gain / abs(fit.gain), path.mean()
        shift = fit.gain * middle + fit.offset - turn * middle
        segment.move(
            rotation=Rotation.from_euler("z", np.angle(turn)).as_matrix(), shift=np.array([shift.real, shift.imag, 0])
        )
        if follow_scale:
            targets = np.stack([fixes.real, fixes.imag, heights], 1)
            straightening = DriftCorrection(segment.centres, targets, segment.usual_range())
            if straightening.helps:
                segment.bend(straightening)
        return True

    def place(self, segment: SubModel) -> None:
        segment.level()
        found = self._scale(segment)
        if found is None:
            return
        source, scale, uncertainty = found
        segment.move(scale)
        segment.scaled = True
        self.placement.source = self.placement.source or source
        if uncertainty is not None:
            self.placement.uncertainty_pct = max(self.placement.uncertainty_pct or 0, uncertainty)
        navigation = self._hints.navigation
        segment.located = navigation is not None and self._locate(
            segment, navigation, follow_scale=source == "navigation"
        )


def georeference(segments: Sequence[SubModel], hints: ScaleHints, time_s: Array, folder: KeyframeFolder) -> Placement:
    """Segments with no position of their own are laid out in a row, clear of the rest."""
    placer = _Placer(hints, time_s, folder)
    for segment in segments:
        placer.place(segment)
    usual_range = float(np.median([s.usual_range() for s in segments if s.scaled] or [1]))
    placed = [segment for segment in segments if segment.located]
    for segment in (segment for segment in segments if not segment.located):
        if not segment.scaled:
            segment.move(usual_range)
        if placed:
            edge = max(other.centres[:, 0].max() for other in placed) + 6 * usual_range
            segment.move(
                shift=np.array(
                    [edge - segment.centres[:, 0].min(), *placed[0].points.mean(0)[1:] - segment.points.mean(0)[1:]]
                )
            )
        placed.append(segment)
    return placer.placement
