"""Aligns odometry with a navigation log, which gives metres and a position to a survey that has no 3D model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.drift_correction import estimate_odometry_drift
from streamvos.trajectory.navigation_fit import SimilarityFit, fit_similarity, fixes_along
from streamvos.trajectory.odometry import Odometry


@dataclass(frozen=True)
class AlignedOdometry:
    """The odometry's path in the log's coordinates."""

    odometry: Odometry
    path_m: Array
    """East + i north, of every frame."""
    side_m: float
    """The seabed that the picture's short side spans."""
    sample_rows: Array
    """The frames that were fitted."""
    fixes_m: Array
    """The logged position at each of those."""
    fit: SimilarityFit
    """The latest fit to the fixes."""

    def without_drift(self) -> Self:
        """Corrects the path, which drifts and shrinks when the camera rises, as far as the fixes allow."""
        errors_m = self.fixes_m - self.path_m[self.sample_rows]
        shifts_m = estimate_odometry_drift(self.odometry.path_length, self.sample_rows, errors_m, self.side_m)
        if shifts_m is None:
            return self
        path_m = self.path_m + shifts_m
        return replace(self, path_m=path_m, fit=fit_similarity(path_m[self.sample_rows], self.fixes_m) or self.fit)


def align_odometry(odometry: Odometry, time_s: Array, navigation: Navigation) -> AlignedOdometry | None:
    """Maps the odometry's path onto the fixes by a similarity transform, less its drift if they are related.

    None if there are too few fixes.
    """
    # Samples are even in distance, so that a long hover weighs no more than a short one.
    path_length = odometry.path_length
    distances = np.arange(path_length[0], path_length[-1], TRAJECTORY.along_track.fix_spacing_sides)
    rows = np.union1d(np.searchsorted(path_length, distances), [len(time_s) - 1])
    fixes_m = fixes_along(odometry.path[rows], time_s[rows], navigation)
    fit = fit_similarity(odometry.path[rows], fixes_m)
    if fit is None:
        return None
    aligned = AlignedOdometry(odometry, fit.gain * odometry.path + fit.offset_m, fit.scale, rows, fixes_m, fit)
    # The odometry's own drift inflates the first fit's uncertainty, so any limit applies once that is taken out.
    return aligned.without_drift() if np.isfinite(fit.uncertainty_pct) else aligned


def choose_track(navigations: Sequence[Navigation], odometry: Odometry, time_s: Array) -> Navigation:
    """Chooses the first navigation whose track follows the camera's path well enough for a scale, or else the first."""
    for navigation in navigations if len(navigations) > 1 else ():
        aligned = align_odometry(odometry, time_s, navigation)
        if aligned and aligned.fit.uncertainty_pct <= TRAJECTORY.scale.max_uncertainty_pct:
            return navigation
    return navigations[0]
