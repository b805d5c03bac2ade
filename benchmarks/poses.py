"""Camera poses beside stock pycolmap: SIFT, sequential matching and incremental mapping."""

import shutil
import time

import numpy as np
import pycolmap
from common import REAL, TRANSECTS, WORK, show, streamvos
from PIL import Image
from truth import pose_error_mm, true_poses

from recon.model_info import ModelInfo
from streamvos.video.recording import Recording

REAL_FOCAL_PX = 1243.6
VIDEOS = {"clear-a": TRANSECTS / "clear-a.mp4", "rough-a": TRANSECTS / "rough-a.mp4", "real": REAL}


def stock(name, video):
    """Writing the frames out is not timed, though our own decoding is."""
    folder = WORK / "stock"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    for frame in Recording([video]).frames():
        if frame.index % (6 if name == "real" else 8) == 0:
            Image.fromarray(frame.picture.rgb((1280, 720))).save(
                folder / "images" / f"{frame.index:06d}.jpg", quality=95
            )
    pycolmap.logging.minloglevel = 3
    start, database = time.perf_counter(), folder / "database.db"
    pycolmap.extract_features(database, folder / "images", camera_mode=pycolmap.CameraMode.SINGLE)
    pycolmap.match_sequential(database)
    models = pycolmap.incremental_mapping(database, folder / "images", folder)
    seconds, model = time.perf_counter() - start, max(models.values(), key=lambda model: model.num_reg_images())
    images = [model.image(i) for i in model.reg_image_ids()]
    frames, centres = [int(image.name[:6]) for image in images], [image.projection_center() for image in images]
    return seconds, len(models), frames, np.array(centres), images[0].camera.params[0]


def ours(name, video):
    out = WORK / f"poses-{name}"
    streamvos("run", video, "--out", out, "--overwrite")
    info = ModelInfo.read(out / "model")
    segment = info.segments[0]
    return (
        info.timings_s["poses"],
        len(info.segments),
        segment.frames,
        np.array(segment.centres),
        segment.lens.params[0],
    )


def main():
    totals = {stock: 0, ours: 0}
    for name, video in VIDEOS.items():
        for method in totals:
            seconds, segments, frames, centres, focal_px = method(name, video)
            totals[method] += seconds
            title, judged = f"{name}, {method.__name__}", "<=" if method is ours else None
            show(f"{title}: seconds", seconds)
            show(f"{title}: segments", segments, judged, 1)
            if name == "real":
                show(f"{title}: focal length error, %", abs(100 * focal_px * 1.5 / REAL_FOCAL_PX - 100), judged, 5)
            else:
                show(f"{title}: pose error, mm", pose_error_mm(centres, true_poses(name)[frames, :, 3]), judged, 3)
    show("Times faster than stock", totals[stock] / totals[ours], ">=", 10)


if __name__ == "__main__":
    main()
