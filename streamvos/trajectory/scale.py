"""The one decision on scale: which source gives a survey its metres."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamvos.config.survey import Survey
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.along_track import (
    WHOLE,
    AlongTrack,
    track_from_model,
    track_from_navigation,
    track_from_odometry,
)
from streamvos.trajectory.camera_paths import CameraPaths, measured_sub_models
from streamvos.trajectory.odometry import Odometry

NavigationLoader = Callable[[], Navigation | None]
"""Reads the survey's logs. It is called only if they are needed."""


@dataclass(frozen=True)
class SurveyScale:
    track: AlongTrack
    """Where each frame is along the transect."""
    model_track: AlongTrack | None
    """The same by the 3D model, which may hold only a part of the survey."""
    model_span: float
    """The share of the travel that the model's measured sub-models span."""
    source: str | None
    """What gave the metres. None if all lengths are relative."""
    uncertainty_pct: float | None


def _track_without_model(
    odometry: Odometry, time_s: Array, survey: Survey, load_navigation: NavigationLoader
) -> AlongTrack:
    navigation = None if survey.length_m else load_navigation()
    if not navigation or not len(navigation.position_m.time_s):
        return track_from_odometry(odometry, survey.length_m)
    doubt = (
        "The navigation does not follow the camera's path closely enough to give a scale, so distances are relative. "
        "Check that it is the vehicle's track, its units and --nav-offset."
    )
    return track_from_navigation(odometry, time_s, navigation) or track_from_odometry(odometry, warnings=[doubt])


def scale_survey(
    odometry: Odometry, time_s: Array, survey: Survey, load_navigation: NavigationLoader, paths: CameraPaths | None
) -> SurveyScale:
    """Places each frame along the transect: by the 3D model if it spans nearly all of it, or else by odometry."""
    model_track, span = None, 0.0
    if paths:
        span = odometry.share_held_by(np.unique(np.concatenate([s.frames for s in measured_sub_models(paths)])))
        model_track = track_from_model(paths, odometry)
    if model_track and span >= WHOLE:
        track = model_track
    else:
        track = _track_without_model(odometry, time_s, survey, load_navigation)
    scaled = track if track.scale_source or not model_track else model_track
    return SurveyScale(track, model_track, span, scaled.scale_source, scaled.uncertainty_pct)
