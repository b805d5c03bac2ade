"""The error of a self-calibrated focal length, against the uncertainty that is stated for it.

`flat` renders a camera 1 m above a flat reef, at several slants and with more or less wobble. `clips` takes the four
transects and the real clip. Only the poses are solved.
"""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import CLIPS, DATA, REAL, TRANSECTS, clip_video, run_parts, show
from scipy.spatial.transform import Rotation

from recon.errors import NoModelError
from recon.poses import track_features
from recon.sparse.focal_length import focal_uncertainty_pct, pointing_spread_deg
from recon.sparse.keyframe_selection import MaskedFrame
from recon.sparse.posing import solve_sub_models
from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import ArrayPicture
from streamvos.video.recording import Recording
from streamvos.workflows.demo.synthetic_reef import CELL_M, make_reef

SIZE = (640, 360)
FOCAL_PX = 0.7 * SIZE[0]
MAX_RANGE_M = 5
LOOKING_DOWN = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])


def flat_frames(depression_deg, wobble_deg, texture):
    """Yields the frames of 2 m straight ahead, at 1 m above a flat reef."""
    u, v = np.meshgrid(*((np.arange(2 * side) - side + 0.5) / (2 * FOCAL_PX) for side in SIZE))
    rays = np.dstack([u, v, np.ones_like(u)]).astype(np.float32)
    for frame, along_m in enumerate(np.linspace(0, 2, 40)):
        angles_deg = wobble_deg * np.sin(along_m * np.array([4.1, 5.3, 2.7]) + np.arange(3))
        turn = Rotation.from_euler("xyz", np.add(angles_deg, (90 - depression_deg, 0, 0)), degrees=True).as_matrix()
        x, y, z = cv2.split(cv2.transform(rays, LOOKING_DOWN @ turn))
        range_m = 1 / np.maximum(-z, 1 / (2 * MAX_RANGE_M))
        columns, rows = (float(along_m) + 1 + x * range_m) / CELL_M, (0.8 + y * range_m) / CELL_M
        rgb = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        rgb[range_m > MAX_RANGE_M] = (25, 105, 125)
        labels = np.where(range_m[::2, ::2] > MAX_RANGE_M, NOT_SEABED, 0).astype(np.uint8)
        yield MaskedFrame(frame, ArrayPicture(cv2.resize(rgb, SIZE, interpolation=cv2.INTER_AREA)), labels.copy)


def show_focal_error(title, frames, size, focal_widths):
    """Solves the poses, and shows the focal length's error against its stated uncertainty."""
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder, "work"), fingerprint="")
        tracks = track_features(frames, size, workspace, ReconSettings())
        try:
            sub_model = max(solve_sub_models(tracks, workspace, None), key=lambda sub_model: len(sub_model.frames))
        except NoModelError as error:
            print(f"{title}: no model, as {error}")
            return
    sub_model.level()
    camera = sub_model.images[0].camera
    error_pct = 100 * abs(camera.params[0] / camera.width / focal_widths - 1)
    spread_deg = pointing_spread_deg(sub_model.optical_axes)
    stated_pct = focal_uncertainty_pct(sub_model.optical_axes)
    show(f"{title} (spread {spread_deg:.2f} deg): error, %", error_pct, "<=", stated_pct)


def flat():
    texture = make_reef(9, seed=1).rgb
    for depression_deg in (15, 50, 90):
        for wobble_deg in (0, 0.3, 1, 3):
            frames = flat_frames(depression_deg, wobble_deg, texture)
            show_focal_error(f"{depression_deg} deg down, wobble {wobble_deg}", frames, SIZE, FOCAL_PX / SIZE[0])


def clips():
    focal_px = {
        clip_video(clip): json.loads((TRANSECTS / f"{clip}.truth.json").read_bytes())["camera"]["params"][0]
        for clip in CLIPS
    }
    focal_px[REAL] = json.loads((DATA / "real" / "gopro_hero_10.json").read_bytes())["distorted"]["params"]["fx"]
    for video, true_px in focal_px.items():
        recording = Recording([video])
        all_seabed = partial(np.zeros, recording.size[::-1], np.uint8)
        frames = (MaskedFrame(frame.index, frame.picture, all_seabed) for frame in recording.frames())
        show_focal_error(video.stem, frames, recording.size, true_px / recording.size[0])


if __name__ == "__main__":
    run_parts(flat, clips)
