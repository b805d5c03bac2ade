"""Scores a model against a clip's true poses and surface."""

import json

import numpy as np
import open3d as o3d
import pandas as pd
import pycolmap
from common import TRANSECTS
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from streamvos.ecology.rugosity import GRID_M, quad_areas


def true_poses(clip):
    return np.array(json.loads((TRANSECTS / f"{clip}.truth.json").read_bytes())["camera_to_world"])


def pose_error_mm(centres, true_centres):
    fitted = pycolmap.estimate_sim3d(centres, true_centres) * centres
    return 1000 * np.sqrt(np.square(fitted - true_centres).sum(1).mean())


def cameras(folder):
    table = pd.read_csv(folder / "model" / "cameras.csv")
    turns = Rotation.from_quat(table[["qw", "qx", "qy", "qz"]].to_numpy(), scalar_first=True)
    return table["frame"].to_numpy(), table[["x", "y", "z"]].to_numpy(), turns


def _cloud(points):
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))


def surface_scores(folder, clip):
    """A straight track leaves the roll open, so the cameras' orientations align the model, and then rigid ICP."""
    frames, centres, turns = cameras(folder)
    truth, surface = true_poses(clip)[frames], np.load(TRANSECTS / f"{clip}.surface.npz")
    turn = (Rotation.from_matrix(truth[..., :3]) * turns.inv()).mean()
    ours, theirs = turn.apply(centres - centres.mean(0)), truth[..., 3] - truth[..., 3].mean(0)
    scale, true_points = (ours * theirs).sum() / np.square(ours).sum(), surface["points"].astype(float)

    def aligned(name):
        points = np.asarray(o3d.io.read_point_cloud(str(folder / "model" / name)).points)
        return scale * turn.apply(points - centres.mean(0)) + truth[..., 3].mean(0)

    reef = aligned("reef.ply")
    rigid = o3d.pipelines.registration.registration_icp(_cloud(reef[::10]), _cloud(true_points), 0.02).transformation
    reef, coral = (points @ rigid[:3, :3].T + rigid[:3, 3] for points in (reef, aligned("coral.ply")))
    tree = cKDTree(true_points)
    precision, recall = np.mean(tree.query(reef)[0] < 0.01), np.mean(cKDTree(reef).query(true_points)[0] < 0.01)
    return {
        "pose_mm": pose_error_mm(centres, truth[..., 3]),
        "precision": precision,
        "recall": recall,
        "f_score": 2 * precision * recall / (precision + recall),
        "on_coral": np.mean(surface["taxa"][tree.query(coral)[1]] > 0),
    }


def true_rugosity(clip):
    points = np.load(TRANSECTS / f"{clip}.surface.npz")["points"].astype(float)
    low = points[:, :2].min(0)
    step = np.ptp(points[:, 0]) / (len(np.unique(points[:, 0].round(4))) - 1)
    cells = np.rint((points[:, :2] - low) / step).astype(int)
    heights = np.full(cells.max(0) + 1, np.nan)
    heights[tuple(cells.T)] = points[:, 2]
    grid = np.meshgrid(*(np.arange(0, side - 1, GRID_M / step) for side in heights.shape))
    slopes = np.linalg.lstsq(np.c_[points[:, :2], np.ones(len(points))], points[:, 2])[0][:2]
    return np.nanmean(quad_areas(map_coordinates(heights, grid, order=1), GRID_M)) / np.hypot(1, np.hypot(*slopes))
