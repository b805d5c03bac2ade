"""Georeferencing: levels each sub-model, applies the scale that `trajectory.scale` decides, and positions it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.spatial.transform import Rotation

from recon.sparse.focal_length import focal_uncertainty_pct, shape_fault
from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.laser_dots import measure_laser_spacings
from recon.sparse.sub_model import SubModel
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.navigation_record import ScaleCheck
from streamvos.core.types import Array
from streamvos.trajectory.camera_paths import ShapeFault
from streamvos.trajectory.drift_correction import ModelDriftCorrection
from streamvos.trajectory.navigation_fit import fit_similarity, fit_slope, fixes_along, horizontal
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.route import Route
from streamvos.trajectory.scale import scale_sub_model, summarise_scales, travel_share
from streamvos.trajectory.scale_checks import ScaleDecision
from streamvos.trajectory.scale_sources import ScaleSources, SubModelMeasurements

_TUNING = TRAJECTORY.georeferencing


@dataclass(frozen=True)
class Georeference:
    """The scale and the coordinate frame that the sub-models were put in. `CameraPaths` explains the fields."""

    scale_source: str | None
    scale_uncertainty_pct: float | None
    scale_checks: list[ScaleCheck]
    origin: tuple[float, float]
    epsg: int | None
    z_from_surface: bool
    shape_faults: list[ShapeFault | None]
    """Of each sub-model."""


def georeference(
    sub_models: Sequence[SubModel],
    sources: ScaleSources,
    odometry: Odometry,
    time_s: Array,
    keyframes: KeyframeFolder,
    lens_known: bool = False,
) -> Georeference:
    """Levels, scales and positions the sub-models, in place. `time_s` is indexed by frame number."""
    estimates = []
    checks = []
    shape_faults = []
    for segment, sub_model in enumerate(sub_models):
        sub_model.level()
        fault = None if lens_known else shape_fault(sub_model.optical_axes, _focal_widths(sub_model))
        shape_faults.append(fault)
        if fault == "curled":
            continue
        measured = _measure(sub_model, odometry, time_s, keyframes, lens_known)
        decision = scale_sub_model(measured, sources, segment)
        checks += decision.checks
        if decision.estimate is None:
            continue
        estimates.append(decision.estimate)
        sub_model.transform(scale=decision.estimate.metres_per_unit)
        sub_model.scaled = True
        if sources.navigation and not sources.navigation.clock_in_doubt:
            _align_to_navigation(sub_model, measured.time_s, sources.navigation, decision)
    _lay_out_unlocated(sub_models)

    source, uncertainty_pct = summarise_scales(estimates)
    navigation = sources.navigation if any(sub_model.located for sub_model in sub_models) else None
    return Georeference(
        scale_source=source,
        scale_uncertainty_pct=uncertainty_pct,
        scale_checks=checks,
        origin=navigation.origin if navigation else (0.0, 0.0),
        epsg=navigation.epsg if navigation else None,
        z_from_surface=any(sub_model.z_from_surface for sub_model in sub_models),
        shape_faults=shape_faults,
    )


def _focal_widths(sub_model: SubModel) -> float:
    camera = sub_model.images[0].camera
    return float(camera.mean_focal_length() / max(camera.width, camera.height))


def _measure(
    sub_model: SubModel, odometry: Odometry, time_s: Array, keyframes: KeyframeFolder, lens_known: bool
) -> SubModelMeasurements:
    """Measures a levelled sub-model for the sources of scale."""
    centres = sub_model.centres
    optical_axes = sub_model.optical_axes
    steps = np.diff(centres, axis=0)
    return SubModelMeasurements(
        centres=centres,
        time_s=time_s[sub_model.frames],
        route_length=Route.from_positions(centres, usual_range=1).length,
        travel_share=travel_share(odometry, sub_model.frames),
        altitudes=cache(sub_model.altitudes),
        laser_spacings=partial(measure_laser_spacings, sub_model, keyframes),
        focal_uncertainty_pct=0.0 if lens_known else focal_uncertainty_pct(optical_axes),
        forward_share=float(np.square(np.vecdot(steps, optical_axes[1:])).sum() / np.square(steps).sum()),
    )


def _align_to_navigation(sub_model: SubModel, time_s: Array, navigation: Navigation, decision: ScaleDecision) -> None:
    """Moves a sub-model in metres to the logged depths, and to the logged positions if they agree with its scale."""
    heights_m = -navigation.depth_m.at(time_s)
    if np.isfinite(heights_m).sum() >= _TUNING.min_logged_depths:
        _align_to_heights(sub_model, heights_m)

    path_m = horizontal(sub_model.centres)
    fixes_m = fixes_along(path_m, time_s, navigation)
    fit = fit_similarity(path_m, fixes_m)
    if fit is None or not decision.accepts("navigation"):
        return
    # The scale is already decided, so only the fit's rotation is applied, about the path's centroid.
    heading = fit.gain / fit.scale
    centroid_m = path_m.mean()
    shift_m = fit.gain * centroid_m + fit.offset_m - heading * centroid_m
    rotation = Rotation.from_euler("z", np.angle(heading)).as_matrix()
    sub_model.transform(rotation=rotation, translation=np.array([shift_m.real, shift_m.imag, 0]))
    sub_model.located = True

    # Bending a sub-model to the fixes would override a scale from any other source.
    if decision.estimate and decision.estimate.source == "navigation":
        targets_m = np.stack([fixes_m.real, fixes_m.imag, heights_m], 1)
        correction = ModelDriftCorrection.fit(sub_model.centres, targets_m, sub_model.usual_range())
        if correction:
            sub_model.warp(correction.apply)


def _align_to_heights(sub_model: SubModel, heights_m: Array) -> None:
    """Tilts and lifts a sub-model, which is level with its seabed and lies along x, to the depth gauge's heights."""
    x_m, _, z_m = sub_model.centres.T
    slope_sine = np.clip(fit_slope(x_m, heights_m - z_m), -_TUNING.max_slope_sine, _TUNING.max_slope_sine)
    sub_model.transform(rotation=Rotation.from_euler("y", -np.arcsin(slope_sine)).as_matrix())
    lift_m = np.nanmedian(heights_m - sub_model.centres[:, 2])
    sub_model.transform(translation=np.array([0, 0, lift_m]))
    sub_model.z_from_surface = True


def _lay_out_unlocated(sub_models: Sequence[SubModel]) -> None:
    """Lays the sub-models that have no position in a row along x, clear of the rest and at a like size."""
    scaled_ranges = [sub_model.usual_range() for sub_model in sub_models if sub_model.scaled]
    usual_range = float(np.median(scaled_ranges)) if scaled_ranges else 1.0
    positioned = [sub_model for sub_model in sub_models if sub_model.located]
    unlocated = [sub_model for sub_model in sub_models if not sub_model.located]
    for sub_model in unlocated:
        if not sub_model.scaled:
            sub_model.transform(scale=usual_range)
        if positioned:
            start_x = max(other.centres[:, 0].max() for other in positioned) + _TUNING.layout_gap_ranges * usual_range
            translation = positioned[0].points.mean(0) - sub_model.points.mean(0)
            translation[0] = start_x - sub_model.centres[:, 0].min()
            sub_model.transform(translation=translation)
        positioned.append(sub_model)
