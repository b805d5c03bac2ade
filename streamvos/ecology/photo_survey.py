"""Surveys that are no transect: separate photos, which are replicates, and views that follow no track."""

import numpy as np
from scipy.special import stdtrit

from streamvos.config.tuning.photos import PHOTOS
from streamvos.core.types import Array
from streamvos.ecology.planar_area import ModelMeasures
from streamvos.ecology.summary import Interval, Layout
from streamvos.store.reader import MaskStore
from streamvos.trajectory.camera_paths import CameraPaths

_TUNING = PHOTOS.layout


def _extent(points: Array) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def is_orbit(paths: CameraPaths) -> bool:
    """Tells whether the camera goes round one spot: it looks from many sides, and the middle of its view stays put."""
    largest = max(paths.segments, key=lambda sub_model: len(sub_model.frames))
    centres, looks_at = np.array(largest.centres), np.array(largest.looks_at)
    sights = looks_at - centres
    sights /= np.linalg.norm(sights, axis=1, keepdims=True)
    swing_deg = np.degrees(np.arccos((sights @ sights.T).min().clip(-1, 1)))
    return bool(swing_deg > _TUNING.min_swing_deg and _extent(looks_at) < _TUNING.max_wander_share * _extent(centres))


def survey_layout(store: MaskStore, model: ModelMeasures | None) -> Layout:
    """Decides how a survey's pictures lie: by its 3D model if that holds most of them, and else by their motion."""
    odometry = store.odometry
    if model:
        in_model = odometry.covered_by(np.sort(np.concatenate([each.frames for each in model.info.segments])))
        if in_model.mean() > _TUNING.min_modelled_share:
            return "views" if is_orbit(model.info) else "transect"
    source = store.attributes.source
    if not source.frame_names:
        return "transect"
    mostly_breaks = odometry.stretch[-1] > len(odometry.stretch) / 2
    # Releases before format 3 did not compare the photos, so there the lost motion has to tell.
    if source.separate_photos or (mostly_breaks and not source.photo_files):
        return "photos"
    stays_put = _extent(np.c_[odometry.path.real, odometry.path.imag]) < _TUNING.max_extent_sides
    return "views" if (mostly_breaks or stays_put) and not store.attributes.survey.length_m else "transect"


def photo_sampling_interval(covers_pct: Array, weights: Array) -> Interval | None:
    """Computes Student's 95% interval for the mean of photos, each weighted by its seabed (a ratio estimator).

    None without two photos that differ.
    """
    sampled = (weights > 0) & np.isfinite(covers_pct)
    count = int(sampled.sum())
    if count < 2 or not np.ptp(covers_pct[sampled]):
        return None
    shares = weights[sampled] / weights[sampled].sum()
    mean_pct = float(shares @ covers_pct[sampled])
    residuals_pct = shares * (covers_pct[sampled] - mean_pct)
    margin_pct = float(stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1) * residuals_pct @ residuals_pct))
    return max(0.0, mean_pct - margin_pct), min(100.0, mean_pct + margin_pct)
