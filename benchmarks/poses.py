"""Camera poses beside stock pycolmap: SIFT, sequential matching and incremental mapping."""

import shutil
import time
from typing import NamedTuple

import numpy as np
import pycolmap
from common import REAL, WORK, clip_video, show, streamvos
from PIL import Image
from truth import pose_error_mm, true_poses

from recon.model_info import ModelInfo
from recon.sparse.sub_model import SubModel
from streamvos.video.recording import Recording

TRACKING_SIZE = (1280, 720)
REAL_FOCAL_PX = 1243.6 * TRACKING_SIZE[0] / 1920
"""The real clip's calibrated focal length, at the size that both methods work at."""
VIDEOS = {"clear-a": clip_video("clear-a"), "rough-a": clip_video("rough-a"), "real": REAL}


class Solution(NamedTuple):
    """What structure from motion found. The last three are of one sub-model."""

    seconds: float
    sub_models: int
    frames: list[int]
    centres: np.ndarray
    focal_px: float


def write_frames(video, folder, stride):
    """Writes every `stride`th frame as a JPEG that is named by its number."""
    folder.mkdir(parents=True)
    for frame in Recording([video]).frames():
        if frame.index % stride == 0:
            Image.fromarray(frame.picture.rgb(TRACKING_SIZE)).save(folder / f"{frame.index:06d}.jpg", quality=95)


def solve_with_stock_colmap(name, video):
    """Solves the poses with pycolmap's defaults. Writing the frames out is not timed, though our own decoding is."""
    folder = WORK / "stock"
    images = folder / "images"
    database = folder / "database.db"
    shutil.rmtree(folder, ignore_errors=True)
    write_frames(video, images, stride=6 if name == "real" else 8)
    pycolmap.logging.minloglevel = 3
    start = time.perf_counter()
    pycolmap.extract_features(database, images, camera_mode=pycolmap.CameraMode.SINGLE)
    pycolmap.match_sequential(database)
    models = pycolmap.incremental_mapping(database, images, folder)
    seconds = time.perf_counter() - start
    largest = SubModel(max(models.values(), key=lambda model: model.num_reg_images()))
    focal_px = largest.images[0].camera.params[0]
    return Solution(seconds, len(models), largest.frames.tolist(), largest.centres, focal_px)


def solve_with_streamvos(name, video):
    """Solves the poses in a default run, of which only that step is timed."""
    out = WORK / f"poses-{name}"
    streamvos("run", video, "--out", out, "--overwrite")
    info = ModelInfo.read(out / "model")
    first = info.segments[0]
    focal_px = first.lens.params[0]
    return Solution(info.timings_s["poses"], len(info.segments), first.frames, np.array(first.centres), focal_px)


def show_solution(name, method, solution):
    """Shows a solution's time and its error. Only ours has targets."""
    title = f"{name}, {method}"
    at_most = "<=" if method == "ours" else None
    show(f"{title}: seconds", solution.seconds)
    show(f"{title}: segments", solution.sub_models, at_most, 1)
    if name == "real":
        show(f"{title}: focal length error, %", abs(100 * solution.focal_px / REAL_FOCAL_PX - 100), at_most, 5)
    else:
        true_centres_m = true_poses(name)[solution.frames, :, 3]
        show(f"{title}: pose error, mm", pose_error_mm(solution.centres, true_centres_m), at_most, 3)


def main():
    solvers = {"stock": solve_with_stock_colmap, "ours": solve_with_streamvos}
    total_s = dict.fromkeys(solvers, 0.0)
    for name, video in VIDEOS.items():
        for method, solve in solvers.items():
            solution = solve(name, video)
            show_solution(name, method, solution)
            total_s[method] += solution.seconds
    show("Times faster than stock", total_s["stock"] / total_s["ours"], ">=", 10)


if __name__ == "__main__":
    main()
