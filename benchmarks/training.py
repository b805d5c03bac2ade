"""What `streamvos train` gains: python training.py [transects] [points] [taxa] [rare] [classes]"""

import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pycolmap
from common import (
    CLIP_SIZE,
    CLIPS,
    DATA,
    TRANSECTS,
    WORK,
    clip_video,
    j_and_f,
    run_parts,
    show,
    streamvos,
    true_mask_path,
    truth,
)
from PIL import Image
from scipy.spatial import cKDTree
from truth import read_truth, true_poses, true_surface

import streamvos as api
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.evaluation.photos import evaluate_photos
from streamvos.evaluation.points import evaluate_points
from streamvos.evaluation.videos import evaluate_videos
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.recording import Recording

TRAINING_CLIPS = ("clear-a", "rough-a")
TEST_CLIPS = ("clear-b", "rough-b")
TAXA = ("plating Montipora", "massive Porites", "encrusting Montipora", "Pocillopora", "other branching")
FOLDER = WORK / "training"
LEAKAGE_MARGIN_M = 0.03
"""Seabed this near to any that a test clip shows is not trained on."""
PHOTO_FRAMES = range(0, 300, 10)
POINTS_PER_PHOTO = 50


def points_shared_with_test_clips(clip):
    """Finds the points of a clip's true surface that lie within LEAKAGE_MARGIN_M of a test clip's, in plan."""
    points, _ = true_surface(clip)
    test_points = np.concatenate([true_surface(test_clip)[0] for test_clip in TEST_CLIPS])
    distances_m, _ = cKDTree(test_points[::3, :2]).query(points[:, :2], distance_upper_bound=LEAKAGE_MARGIN_M)
    return points[distances_m < LEAKAGE_MARGIN_M]


def footprint(points, pose, camera):
    """Projects world points into a frame at a quarter of its size, and dilates them into a full-size bool mask."""
    in_camera = (points - pose[:, 3]) @ pose[:, :3]
    near_axis = np.abs(in_camera[:, :2]).max(1) < in_camera[:, 2]  # further out, the distortion folds back
    x, y = camera.img_from_cam(in_camera[near_axis]).reshape(-1, 2).T / 4
    width, height = (side // 4 for side in CLIP_SIZE)
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    marked = np.zeros((height, width), np.uint8)
    marked[y[inside].astype(int), x[inside].astype(int)] = 1
    return resize_labels(cv2.dilate(marked, np.ones((7, 7))), CLIP_SIZE) > 0


def training_labels(clip):
    """Makes a function that gives a frame's true mask, UNLABELLED on the seabed that a test clip shows too."""
    shared_points = points_shared_with_test_clips(clip)
    camera = pycolmap.Camera(**read_truth(clip)["camera"])
    poses = true_poses(clip)

    def labels_of(frame):
        shared = footprint(shared_points, poses[frame], camera)
        return np.where(shared, np.uint8(UNLABELLED), truth(clip, frame))

    return labels_of


def empty_folder(path):
    """Makes a folder, in place of any that is there, and returns its path."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def train(dataset, *options):
    """Trains a model on a data set's folder. Returns the model's path and the seconds taken."""
    model = dataset.with_suffix(".safetensors")
    seconds, _ = streamvos("train", dataset, "--out", model, "--overwrite", *options)
    return model, seconds


def write_video_dataset():
    """Writes the training clips with a mask for every frame, and returns their folder."""
    dataset = empty_folder(FOLDER / "videos")
    for clip in TRAINING_CLIPS:
        (dataset / f"{clip}.mp4").symlink_to(clip_video(clip))
        masks = empty_folder(dataset / f"{clip}.masks")
        labels_of = training_labels(clip)
        for frame in range(len(true_poses(clip))):
            write_mask(masks / f"{frame:05d}.png", labels_of(frame))
    return dataset


def score_on_test_clips(model, from_first_mask):
    """Segments the test clips with a model, and returns their mean J&F on every tenth frame."""
    scores = []
    for clip in TEST_CLIPS:
        mask = true_mask_path(clip, 0) if from_first_mask else None
        masks = api.run(clip_video(clip), mask, FOLDER / "run", model=model, no_3d=True, overwrite=True).masks
        scores.append(j_and_f(clip, masks.__getitem__, range(5, masks.shape[0], 10)))
    return np.mean(scores)


def transects():
    """Trains on two transects, and shows the gain in J&F on the other two."""
    model, seconds = train(write_video_dataset())
    show("Training, seconds", seconds, "<=", 300)
    for title, from_first_mask in (("From the frame-0 mask", True), ("With no mask", False)):
        before = score_on_test_clips("coral", from_first_mask)
        after = score_on_test_clips(model, from_first_mask)
        show(f"{title}: J&F before", before)
        show(f"{title}: J&F after", after)
        show(f"{title}: share of the error removed", (after - before) / (100 - before), ">=", 0.2)


def labelled_photos(clips):
    """Yields a name, the RGB and the labels for each of the clips' PHOTO_FRAMES."""
    for clip in clips:
        labels_of = training_labels(clip) if clip in TRAINING_CLIPS else None
        for frame in Recording([clip_video(clip)]).frames_at(PHOTO_FRAMES):
            labels = labels_of(frame.index) if labels_of else truth(clip, frame.index).view(np.uint8)
            yield f"{clip}-{frame.index}", frame.picture.rgb(), labels


def write_mask_dataset(dataset, photos):
    """Writes photos with their masks, and returns their folder."""
    images = empty_folder(dataset / "images")
    masks = empty_folder(dataset / "masks")
    for name, rgb, labels in photos:
        Image.fromarray(rgb).save(images / f"{name}.jpg", quality=95)
        write_mask(masks / f"{name}.png", labels)
    return dataset


def write_point_dataset(dataset, photos):
    """Writes photos with the labels of random points, in CoralNet's table, and returns their folder."""
    rng = np.random.default_rng(0)
    images = empty_folder(dataset / "images")
    table = []
    for name, rgb, labels in photos:
        Image.fromarray(rgb).save(images / f"{name}.jpg", quality=95)
        for row, column in rng.integers(labels.shape, size=(POINTS_PER_PHOTO, 2)):
            if labels[row, column] != UNLABELLED:
                code = "coral" if labels[row, column] else "rock"
                table.append({"Name": f"{name}.jpg", "Row": row, "Column": column, "Label code": code})
    pd.DataFrame(table).to_csv(dataset / "points.csv", index=False)
    return dataset


def coral_iou(model, dataset):
    """Classifies a data set's photos with a model, and scores them against its masks."""
    classified = FOLDER / "classified"
    streamvos("classify", dataset / "images", "--out", classified, "--model", model, "--overwrite")
    return evaluate_photos(classified, dataset)["coral_IoU"]


def points():
    """Trains on photos with masks and with random points, and compares their coral IoU on the test clips' photos."""
    photos = list(labelled_photos(TRAINING_CLIPS))
    dense = write_mask_dataset(FOLDER / "dense", photos)
    sparse = write_point_dataset(FOLDER / "sparse", photos)
    test = write_mask_dataset(FOLDER / "test", labelled_photos(TEST_CLIPS))
    # Naming a photo to validate on spares the second fit, which is not what is compared.
    options = ("--val", "clear-a-0", "--views", 480)
    dense_model, _ = train(dense, *options)
    sparse_model, _ = train(sparse, *options)
    ious = {}
    for name, model in (("coral", "coral"), ("dense", dense_model), ("sparse", sparse_model)):
        ious[name] = coral_iou(model, test)
        show(f"Coral IoU on the other two clips' photos: {name}", ious[name])
    share_of_gain = (ious["sparse"] - ious["coral"]) / (ious["dense"] - ious["coral"])
    show(f"With {POINTS_PER_PHOTO} points a photo, of the IoU with masks", ious["sparse"] / ious["dense"], ">=", 0.9)
    show("The same, of the gain over the built-in model", share_of_gain)


def taxa():
    """Propagates a five-class mask from frame 0, and shows each taxon's J."""
    for clip in CLIPS:
        true_masks = TRANSECTS / "taxa" / clip
        first_mask = true_masks / "00000.png"
        api.run(clip_video(clip), first_mask, FOLDER / "run", no_3d=True, overwrite=True)
        first_labels = np.asarray(Image.open(first_mask))
        scores_by_class = evaluate_videos(FOLDER / "run", true_masks)["videos"][clip]["classes"]
        for key, scores in scores_by_class.items():
            class_id = int(key)
            share = np.mean(first_labels == class_id)
            show(f"{clip}: J of {TAXA[class_id - 1]}, {share:.1%} of frame 0", scores["J"])


def write_half_of_site(site, parity):
    """Copies every second photo of a site, with its points and a class list from its `Coral` column."""
    table = pd.read_csv(DATA / "sites" / site / "points.csv").assign(Annotator="survey")
    names = sorted(set(table["Name"]))[parity::2]
    table = table[table["Name"].isin(names)]
    dataset = empty_folder(FOLDER / f"{site}-{parity}")
    for name in names:
        shutil.copy(DATA / "sites" / site / "images" / name, dataset)
    table.to_csv(dataset / "points.csv", index=False)
    is_coral = table.groupby("Label")["Coral"].first()
    classes = [{"name": label, "coral": bool(coral)} for label, coral in is_coral.items()]
    (dataset / "classes.json").write_text(json.dumps({"classes": classes}))
    return dataset


def score_on_other_half(site, parity, *options):
    """Trains on one half of a site's photos, and scores the model on the points of the other."""
    test = write_half_of_site(site, 1 - parity)
    model, _ = train(write_half_of_site(site, parity), *options)
    classified = FOLDER / "classified"
    streamvos("classify", test, "--out", classified, "--model", model, "--overwrite")
    return evaluate_points(classified, test)


def rare():
    """Trains on each half of pulley, where 1% of the points are coral, and looks for those of the other half."""
    for parity, half in enumerate(("even", "odd")):
        coral = score_on_other_half("pulley", parity, "--classes", "coral")["coral"]
        title = f"pulley, from its {half} photos"
        show(f"{title}: share found of {coral['true_count']} coral points", coral["recall"], ">=", 1 / 3)
        show(
            f"{title}: cover error, for {coral['true_pct']:.1f}%", abs(coral["found_pct"] - coral["true_pct"]), "<=", 1
        )


def classes():
    """Trains on half of moorea with the survey's own labels, and shows each class on the other half."""
    for name, row in score_on_other_half("moorea", 0)["classes"].items():
        show(f"moorea: cover of {name}, for a true {row['true_pct']:.1f}%", row["found_pct"])
        show(f"moorea: recall of {name}", row["recall"])


if __name__ == "__main__":
    run_parts(transects, points, taxa, rare, classes)
