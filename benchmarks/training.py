"""What `streamvos train` gains: python training.py [transects] [points] [taxa]"""

import json
import shutil
import sys

import cv2
import numpy as np
import pandas as pd
import pycolmap
from common import CLIPS, TRANSECTS, WORK, j_and_f, show, streamvos, truth
from PIL import Image
from scipy.spatial import cKDTree

import streamvos as api
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.evaluation.photos import evaluate_photos
from streamvos.evaluation.videos import evaluate_videos
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.recording import Recording

TRAINED, SCORED = ("clear-a", "rough-a"), ("clear-b", "rough-b")
TAXA = ("plating Montipora", "massive Porites", "encrusting Montipora", "Pocillopora", "other branching")
FOLDER = WORK / "training"


def shared_seabed(clip):
    """For each frame, the pixels that show seabed within 3 cm of any that a scored clip shows."""
    known = json.loads((TRANSECTS / f"{clip}.truth.json").read_bytes())
    points, *others = (np.load(TRANSECTS / f"{name}.surface.npz")["points"].astype(float) for name in (clip, *SCORED))
    shared = points[cKDTree(np.concatenate(others)[::3, :2]).query(points[:, :2], distance_upper_bound=0.04)[0] < 0.03]
    camera = pycolmap.Camera(**known["camera"])

    def pixels(frame):
        pose, marked = np.array(known["camera_to_world"][frame]), np.zeros((180, 320), np.uint8)
        seen = (shared - pose[:, 3]) @ pose[:, :3]
        x, y = camera.img_from_cam(seen[np.abs(seen[:, :2]).max(1) < seen[:, 2]]).reshape(-1, 2).T / 4
        inside = (x >= 0) & (x < 320) & (y >= 0) & (y < 180)
        marked[y[inside].astype(int), x[inside].astype(int)] = 1
        return resize_labels(cv2.dilate(marked, np.ones((7, 7))), (1280, 720)) > 0

    return pixels


def train(name, data):
    seconds, _ = streamvos("train", data, "--out", model := FOLDER / f"{name}.safetensors", "--overwrite")
    return model, seconds


def transects():
    shutil.rmtree(data := FOLDER / "videos", ignore_errors=True)
    for clip in TRAINED:
        (masks := data / f"{clip}.masks").mkdir(parents=True)
        (data / f"{clip}.mp4").symlink_to(TRANSECTS / f"{clip}.mp4")
        shared = shared_seabed(clip)
        for frame in range(len(list((TRANSECTS / "masks" / clip).iterdir()))):
            write_mask(masks / f"{frame:05d}.png", np.where(shared(frame), np.uint8(UNLABELLED), truth(clip, frame)))
    model, seconds = train("videos", data)
    show("Training, seconds", seconds, "<=", 300)
    for title, given in (("From the frame-0 mask", True), ("With no mask", False)):
        before, after = (np.mean([propagated(clip, each, given) for clip in SCORED]) for each in ("coral", model))
        show(f"{title}: J&F before", before)
        show(f"{title}: J&F after", after)
        show(f"{title}: share of the error removed", (after - before) / (100 - before), ">=", 0.2)


def propagated(clip, model, given):
    mask = TRANSECTS / "masks" / clip / "00000.png" if given else None
    masks = api.run(TRANSECTS / f"{clip}.mp4", mask, FOLDER / "run", model=model, no_3d=True, overwrite=True).masks
    return j_and_f(clip, masks.__getitem__, range(5, masks.shape[0], 10))


def points():
    """Every tenth frame as a photo: with its mask, or with 50 random points in CoralNet's table."""
    rng, rows = np.random.default_rng(0), []
    for name in ("dense", "sparse", "test"):
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        for kind in ("images", "masks")[: 1 + (name != "sparse")]:
            (FOLDER / name / kind).mkdir(parents=True)
    for clip in CLIPS:
        shared = shared_seabed(clip) if clip in TRAINED else lambda _: np.zeros((720, 1280), bool)
        for frame in Recording([TRANSECTS / f"{clip}.mp4"]).frames_at(range(0, 300, 10)):
            stem, labels = (
                f"{clip}-{frame.index}",
                np.where(shared(frame.index), np.uint8(UNLABELLED), truth(clip, frame.index)),
            )
            for name in ("dense", "sparse") if clip in TRAINED else ("test",):
                Image.fromarray(frame.picture.rgb()).save(FOLDER / name / "images" / f"{stem}.jpg", quality=95)
            write_mask(FOLDER / ("dense" if clip in TRAINED else "test") / "masks" / f"{stem}.png", labels)
            places = rng.integers((720, 1280), size=(50 * (clip in TRAINED), 2))
            rows += [
                (f"{stem}.jpg", y, x, ("rock", "coral")[labels[y, x]]) for y, x in places if labels[y, x] != UNLABELLED
            ]
    pd.DataFrame(rows, columns=["Name", "Row", "Column", "Label code"]).to_csv(
        FOLDER / "sparse" / "points.csv", index=False
    )
    scores = {}
    for name in ("coral", "dense", "sparse"):
        model = name
        if name != "coral":  # naming one to keep apart spares the second fit, which is not what is compared
            streamvos(
                "train",
                FOLDER / name,
                "--out",
                model := FOLDER / f"{name}.safetensors",
                "--overwrite",
                "--val",
                "clear-a-0",
                "--views",
                480,
            )
        streamvos(
            "classify", FOLDER / "test" / "images", "--out", FOLDER / "classified", "--model", model, "--overwrite"
        )
        scores[name] = evaluate_photos(FOLDER / "classified", FOLDER / "test")["coral_IoU"]
        show(f"Coral IoU on the other two clips' photos: {name}", scores[name])
    show("With 50 points a photo, of the IoU with masks", scores["sparse"] / scores["dense"], ">=", 0.9)
    show(
        "The same, of the gain over the built-in model",
        (scores["sparse"] - scores["coral"]) / (scores["dense"] - scores["coral"]),
    )


def taxa():
    for clip in CLIPS:
        first = TRANSECTS / "taxa" / clip / "00000.png"
        api.run(TRANSECTS / f"{clip}.mp4", first, FOLDER / "run", no_3d=True, overwrite=True)
        shares = np.bincount(np.asarray(Image.open(first)).ravel(), minlength=6) / (1280 * 720)
        for class_id, scores in evaluate_videos(FOLDER / "run", first.parent)["videos"][clip]["classes"].items():
            show(f"{clip}: J of {TAXA[int(class_id) - 1]}, {shares[int(class_id)]:.1%} of frame 0", scores["J"])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["transects", "points", "taxa"]:
        globals()[part]()
