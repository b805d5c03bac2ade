"""Takes the drift out of odometry and of 3D models, with a regression spline through their errors from the fixes."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array
from streamvos.trajectory.navigation_fit import horizontal
from streamvos.trajectory.robust_regression import RobustFit, fit_irls

_ODOMETRY = TRAJECTORY.odometry_drift
_MODEL = TRAJECTORY.model_drift


class _SplineBasis:
    """B-splines on evenly spaced knots that span the abscissae `along`."""

    def __init__(self, along: Array, spacing: float, degree: Literal[1, 3], max_knots: int | None = None) -> None:
        count = 2 + int(np.ptp(along) / spacing)
        self.knots = np.linspace(along.min(), along.max(), min(count, max_knots or count))
        self._degree = degree
        self._clamped_knots = np.pad(self.knots, degree, mode="edge")

    def design_matrix(self, along: Array) -> Array:
        """Evaluates every basis function: (abscissae, coefficients)."""
        if self._degree == 1:
            return np.stack([np.interp(along, self.knots, hat) for hat in np.eye(len(self.knots))], 1)
        return BSpline.design_matrix(along, self._clamped_knots, self._degree).toarray()

    def fit(self, along: Array, errors_m: Array) -> RobustFit:
        """Fits a spline by IRLS to errors that are NaN where nothing was logged."""
        logged = np.isfinite(errors_m)
        return fit_irls(self.design_matrix(along[logged]), errors_m[logged])

    def spline(self, coefficients: Array) -> BSpline:
        """Builds the curve with these coefficients."""
        return BSpline(self._clamped_knots, coefficients, self._degree)


def estimate_odometry_drift(path_length: Array, rows: Array, errors_m: Array, side_m: float) -> Array | None:
    """Returns the shift of every frame, from the finest linear spline that the fixes support. None if there is none.

    `errors_m` is the fix less the path at each of `rows`, complex. `path_length` is in short sides of the picture,
    each `side_m` long. The knots must be far enough apart for the fixes' own scatter to average out between them.
    """
    for spacing in _ODOMETRY.knot_spacings_sides:
        basis = _SplineBasis(path_length, spacing, degree=1, max_knots=_ODOMETRY.max_knots)
        fit = basis.fit(path_length[rows], errors_m)
        precise = fit.scatter < _ODOMETRY.max_scatter_share * spacing * side_m
        max_change_m = _ODOMETRY.max_shift_share * np.diff(basis.knots)[0] * side_m
        if precise and np.abs(np.diff(fit.coefficients)).max() < max_change_m:
            return np.asarray(np.interp(path_length, basis.knots, fit.coefficients))
    return None


def _fit_bend(basis: _SplineBasis, along_m: Array, errors_m: Array, range_m: float, max_scatter_ranges: float) -> Array:
    """Returns the spline coefficients of a model's errors, or zeros unless the log shows them to be the model's."""
    design = basis.design_matrix(along_m)
    coefficient_count = design.shape[1]
    no_bend = np.zeros(coefficient_count)
    length_m = np.ptp(along_m)
    logged = np.isfinite(errors_m)
    if (
        length_m <= _MODEL.min_length_ranges * range_m
        or logged.mean() <= _MODEL.min_logged_share
        or logged.sum() <= _MODEL.min_fixes_per_coefficient * coefficient_count
    ):
        return no_bend
    fit = basis.fit(along_m, errors_m)
    bend_m = np.abs(design @ fit.coefficients).max()
    # A wrong lens bends a model by the square of its length. More than that is the log's own drift.
    max_bend_m = min(_MODEL.max_bend_share * length_m, _MODEL.max_curvature_per_range * length_m**2 / range_m)
    # A bend of a few voxels is as likely the log's error as the model's, unless the log is far finer.
    standard_error_m = fit.scatter * (coefficient_count / logged.sum()) ** 0.5
    limits_m = np.multiply(_MODEL.min_bend_limits_ranges, range_m)
    min_bend_m = max(
        _MODEL.min_bend_standard_errors * standard_error_m, np.clip(_MODEL.min_bend_scatters * fit.scatter, *limits_m)
    )
    max_scatter_m = min(max_scatter_ranges * range_m, _MODEL.max_scatter_share * length_m)
    return fit.coefficients if min_bend_m < bend_m < max_bend_m and fit.scatter < max_scatter_m else no_bend


@dataclass(frozen=True)
class ModelDriftCorrection:
    """A gentle bend of space along a 3D model's long axis. Its knots are too far apart to follow a log's jitter."""

    centroid_m: Array
    axis: Array
    """The principal axis of the camera centres. Both splines are functions of the distance along it."""
    spine_m: BSpline
    """The camera's smoothed path, before the correction."""
    shift_m: BSpline

    @classmethod
    def fit(cls, centres_m: Array, targets_m: Array, range_m: float) -> Self | None:
        """Fits a cubic spline that takes camera centres (n, 3) to their logged positions. None if it would not help.

        Positions and depths are judged apart, and a log that the spline fits poorly is not followed at all.
        """
        centroid_m = centres_m.mean(0)
        axis = np.linalg.eigh(np.cov(centres_m.T)).eigenvectors[:, -1]
        along_m = (centres_m - centroid_m) @ axis
        basis = _SplineBasis(along_m, _MODEL.knot_spacing_ranges * range_m, degree=3)
        errors_m = targets_m - centres_m
        planar = _fit_bend(basis, along_m, horizontal(errors_m), range_m, _MODEL.max_horizontal_scatter_ranges)
        vertical = _fit_bend(basis, along_m, errors_m[:, 2], range_m, _MODEL.max_vertical_scatter_ranges)
        coefficients = np.stack([planar.real, planar.imag, vertical], 1)
        spine_m = basis.spline(np.linalg.lstsq(basis.design_matrix(along_m), centres_m)[0])
        # Where the path folds back on itself, there is no one line to bend.
        folds_back = np.linalg.norm(spine_m(along_m, nu=1), axis=1).max() >= _MODEL.max_path_per_axis_length
        if folds_back or not coefficients.any():
            return None
        return cls(centroid_m, axis, spine_m, basis.spline(coefficients))

    def apply(self, points_m: Array) -> tuple[Array, Array]:
        """Returns the corrected points (n, 3), and the rotation (n, 3, 3) that space undergoes at each."""
        along_m = ((points_m - self.centroid_m) @ self.axis).clip(self.shift_m.t[0], self.shift_m.t[-1])
        spine_m = self.spine_m(along_m)
        old_tangents = self.spine_m(along_m, nu=1)
        new_tangents = old_tangents + self.shift_m(along_m, nu=1)
        old_lengths = np.linalg.norm(old_tangents, axis=1, keepdims=True)
        new_lengths = np.linalg.norm(new_tangents, axis=1, keepdims=True)
        rotations = _shortest_rotations(old_tangents / old_lengths, new_tangents / new_lengths)
        offsets_m = new_lengths / old_lengths * rotations.apply(points_m - spine_m)
        return spine_m + self.shift_m(along_m) + offsets_m, rotations.as_matrix()


def _shortest_rotations(sources: Array, targets: Array) -> Rotation:
    """Returns the least rotation that takes each unit vector (n, 3) to its target."""
    return Rotation.from_quat(np.c_[np.cross(sources, targets), 1 + (sources * targets).sum(1)])
