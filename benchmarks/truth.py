"""Scores a 3D model against a transect's true poses and surface."""

import json
from typing import NamedTuple

import numpy as np
import open3d as o3d
import pandas as pd
import pycolmap
from common import TRANSECTS
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from streamvos.ecology.rugosity import GRID_M, quad_areas

F_SCORE_DISTANCE_M = 0.01
ICP_DISTANCE_M = 0.02


class Cameras(NamedTuple):
    """The keyframes' poses in a 3D model."""

    frames: np.ndarray
    centres: np.ndarray
    rotations: Rotation
    """From camera to world."""


class SurfaceScores(NamedTuple):
    """How near a 3D model is to the truth. All but the first are shares."""

    pose_error_mm: float
    precision: float
    """Of reef.ply's points, those within F_SCORE_DISTANCE_M of the true surface."""
    recall: float
    """Of the true surface's points, those as near to reef.ply."""
    f_score: float
    on_coral: float
    """Of coral.ply's points, those whose nearest true point is coral."""


def read_truth(clip):
    """Reads a transect's true camera, poses, area and cover."""
    return json.loads((TRANSECTS / f"{clip}.truth.json").read_bytes())


def true_poses(clip):
    """Reads each frame's true camera-to-world matrix, (frames, 3, 4)."""
    return np.array(read_truth(clip)["camera_to_world"])


def true_surface(clip):
    """Reads the points (n, 3) of the seabed that a transect shows, in metres, and each one's taxon."""
    with np.load(TRANSECTS / f"{clip}.surface.npz") as surface:
        return surface["points"].astype(float), surface["taxa"]


def read_cameras(results_folder):
    """Reads the 3D model's cameras.csv."""
    table = pd.read_csv(results_folder / "model" / "cameras.csv")
    rotations = Rotation.from_quat(table[["qw", "qx", "qy", "qz"]].to_numpy(), scalar_first=True)
    return Cameras(table["frame"].to_numpy(), table[["x", "y", "z"]].to_numpy(), rotations)


def position_errors(centres, true_centres):
    """Computes each camera's distance from its true centre, after a similarity fit."""
    fitted = pycolmap.estimate_sim3d(centres, true_centres) * centres
    return np.linalg.norm(fitted - true_centres, axis=1)


def pose_error_mm(centres, true_centres_m):
    """Computes the absolute trajectory error: the root mean square of `position_errors`."""
    return 1000 * np.sqrt(np.square(position_errors(centres, true_centres_m)).mean())


def _align_by_cameras(points, cameras, poses):
    """Moves a model's points into the true world, by the similarity that takes its cameras to their true `poses`.

    A straight path leaves the roll open, so the rotation comes from the cameras' orientations.
    """
    rotation = (Rotation.from_matrix(poses[..., :3]) * cameras.rotations.inv()).mean()
    true_centres = poses[..., 3]
    centroid = cameras.centres.mean(0)
    true_centroid = true_centres.mean(0)
    offsets = rotation.apply(cameras.centres - centroid)
    scale = (offsets * (true_centres - true_centroid)).sum() / np.square(offsets).sum()
    return scale * rotation.apply(points - centroid) + true_centroid


def _read_points(path):
    return np.asarray(o3d.io.read_point_cloud(str(path)).points)


def _fit_icp(points, true_points):
    """Fits a rigid transform by point-to-point ICP. Returns its rotation matrix and its translation."""
    source = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    target = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(true_points))
    transform = o3d.pipelines.registration.registration_icp(source, target, ICP_DISTANCE_M).transformation
    return transform[:3, :3], transform[:3, 3]


def surface_scores(results_folder, clip):
    """Aligns a 3D model with the true surface, by its cameras and then rigid ICP, and scores it."""
    cameras = read_cameras(results_folder)
    poses = true_poses(clip)[cameras.frames]
    true_points, taxa = true_surface(clip)
    reef = _align_by_cameras(_read_points(results_folder / "model" / "reef.ply"), cameras, poses)
    coral = _align_by_cameras(_read_points(results_folder / "model" / "coral.ply"), cameras, poses)
    rotation, translation = _fit_icp(reef[::10], true_points)
    reef = reef @ rotation.T + translation
    coral = coral @ rotation.T + translation

    true_tree = cKDTree(true_points)
    to_truth_m, _ = true_tree.query(reef)
    to_model_m, _ = cKDTree(reef).query(true_points)
    _, nearest_to_coral = true_tree.query(coral)
    precision = np.mean(to_truth_m < F_SCORE_DISTANCE_M)
    recall = np.mean(to_model_m < F_SCORE_DISTANCE_M)
    return SurfaceScores(
        pose_error_mm=pose_error_mm(cameras.centres, poses[..., 3]),
        precision=precision,
        recall=recall,
        f_score=2 * precision * recall / (precision + recall),
        on_coral=np.mean(taxa[nearest_to_coral] > 0),
    )


def _height_map(points):
    """Puts points that lie on a regular grid back on it. Returns the heights, with NaN in gaps, and the spacing."""
    distinct_x = len(np.unique(points[:, 0].round(4)))
    spacing = np.ptp(points[:, 0]) / (distinct_x - 1)
    cells = np.rint((points[:, :2] - points[:, :2].min(0)) / spacing).astype(int)
    heights = np.full(cells.max(0) + 1, np.nan)
    heights[tuple(cells.T)] = points[:, 2]
    return heights, spacing


def true_rugosity(clip):
    """Computes the true surface's area over its area on the best-fit plane, on the product's grid."""
    points, _ = true_surface(clip)
    heights_m, spacing_m = _height_map(points)
    grid = np.meshgrid(*(np.arange(0, side - 1, GRID_M / spacing_m) for side in heights_m.shape))
    surface_ratio = np.nanmean(quad_areas(map_coordinates(heights_m, grid, order=1), GRID_M))
    regressors = np.column_stack([points[:, :2], np.ones(len(points))])
    slope_x, slope_y, _ = np.linalg.lstsq(regressors, points[:, 2])[0]
    return surface_ratio / np.sqrt(1 + slope_x**2 + slope_y**2)
