"""Refines the mapper's poses, points and lens by global bundle adjustment."""

import numpy as np
import pycolmap

from recon.errors import NoModelError
from streamvos.config.tuning.reconstruction import RECONSTRUCTION

_TUNING = RECONSTRUCTION.bundle_adjustment

COLMAP_CHECK_ERRORS = (ValueError, IndexError)
"""How pycolmap reports a failed check or look-up. Trouble with memory, threads or the disk raises other types."""


def refine_model(model: pycolmap.Reconstruction, refine_lens: bool) -> None:
    """Adjusts a model in place: with a Cauchy loss to find the outliers, and then without them by least squares.

    A wrong lens and a bent transect explain the pictures almost as well as the truth does. A robust loss only creeps
    along that valley, while plain least squares goes to the bottom. Raises NoModelError if COLMAP gives up.
    """
    _bundle_adjust(model, refine_lens, robust=True)
    model.update_point_3d_errors()
    errors_px = [point.error for point in model.points3D.values()]
    if not errors_px:
        return
    outlier_px = _TUNING.outlier_medians * np.median(errors_px)
    _remove_outliers(model, float(np.clip(outlier_px, _TUNING.min_outlier_error_px, _TUNING.max_error_px)))
    if model.num_points3D() > RECONSTRUCTION.mapping.min_points:
        _bundle_adjust(model, refine_lens, robust=False)
        _remove_outliers(model, _TUNING.max_error_px)


def _remove_outliers(model: pycolmap.Reconstruction, max_error_px: float) -> None:
    pycolmap.ObservationManager(model).filter_all_points3D(max_error_px, _TUNING.min_triangulation_angle_deg)


def _bundle_adjust(model: pycolmap.Reconstruction, refine_lens: bool, robust: bool) -> None:
    options = _options(refine_lens, robust)
    config = pycolmap.BundleAdjustmentConfig()
    for image_id in model.reg_image_ids():
        config.add_image(image_id)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    try:
        pycolmap.create_default_bundle_adjuster(options, config, model).solve()
    except COLMAP_CHECK_ERRORS as error:
        raise NoModelError(f"the camera's poses could not be refined ({str(error).strip()})") from error


def _options(refine_lens: bool, robust: bool) -> pycolmap.BundleAdjustmentOptions:
    options = pycolmap.BundleAdjustmentOptions(
        refine_focal_length=refine_lens, refine_extra_params=refine_lens, print_summary=False
    )
    options.ceres.loss_function_scale = _TUNING.cauchy_scale_px
    options.ceres.auto_select_solver_type = False  # COLMAP would go iterative on a long transect, and stall there
    solver = options.ceres.solver_options
    solver.linear_solver_type = type(solver.linear_solver_type).SPARSE_SCHUR
    solver.initial_trust_region_radius = _TUNING.initial_trust_region_radius
    solver.use_nonmonotonic_steps = True
    if robust:
        options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY
        solver.max_num_iterations = _TUNING.robust_iterations
        solver.function_tolerance = _TUNING.robust_tolerance
    else:
        options.ceres.loss_function_type = pycolmap.LossFunctionType.TRIVIAL
        solver.max_num_iterations = _TUNING.least_squares_iterations
        solver.function_tolerance = _TUNING.least_squares_tolerance
    return options
