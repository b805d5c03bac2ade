"""Interpolates a keyframe's sparse points into a rough, dense depth map."""

import cv2
import numpy as np

from recon.dense.posed_views import PosedView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.optical_flow import identity_map
from streamvos.core.types import Array, Size

_TUNING = RECONSTRUCTION.stereo.prior


def inverse_depth_prior(view: PosedView, size: Size) -> Array:
    """Fits a plane to the sparse points' inverse depths, and adds their residuals by normalised convolution."""
    grid_width, grid_height = (side // _TUNING.cell_px for side in size)
    grid_size = (grid_width, grid_height)
    points = view.sparse_points
    homogeneous = (points / points[:, 2:]) @ view.pinhole.matrix(grid_size).T
    inverse_depths = 1 / points[:, 2]
    plane = np.linalg.lstsq(homogeneous, inverse_depths)[0]
    residuals = inverse_depths - homogeneous @ plane

    x, y = np.rint(homogeneous[:, :2]).astype(int).clip(0, np.subtract(grid_size, 1)).T
    sums = np.zeros((grid_height, grid_width, 2), np.float32)
    np.add.at(sums, (y, x), np.c_[residuals, np.ones(len(residuals))])
    residual_sum, density = cv2.split(cv2.GaussianBlur(sums, (0, 0), _TUNING.sigma_cells))

    prior = identity_map(grid_size) @ plane[:2] + plane[2] + residual_sum / (density + _TUNING.plane_weight)
    lowest = inverse_depths.min() / _TUNING.max_extrapolation
    highest = inverse_depths.max() * _TUNING.max_extrapolation
    return cv2.resize(prior.clip(lowest, highest).astype(np.float32), size)
