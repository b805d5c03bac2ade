"""`eval` with point counts, and with ImageCLEF's ground truth, as its truth."""

import json

import numpy as np
import pytest
import zarr
from helpers import encode, store_true_masks
from PIL import Image
from pycocotools import mask as coco_mask

from streamvos.core.classes import NOT_SEABED
from streamvos.core.points import LabelledPoint
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

LABELS = np.zeros((180, 320), np.uint8)
LABELS[:, :100] = 1
LABELS[:, 300:] = NOT_SEABED
POINTS = [(10, "Porit"), (20, "Porit"), (200, "Porit"), (310, "Acrop"), (30, "Sand"), (210, "Sand"), (40, "Off")]


def write_points(path, names, points=POINTS):
    rows = [f"{name},5,{x},{label},ana" for name in names for x, label in points]
    path.write_text("\n".join(["Name,Row,Column,Label,Annotator", *rows]))
    return path


@pytest.fixture
def stored(tmp_path):
    encode(tmp_path / "dive.mp4", [np.zeros((180, 320, 3), np.uint8)] * 3)
    return store_true_masks(tmp_path / "dive.mp4", lambda _: LABELS, tmp_path / "results")


def test_points_give_a_confusion_matrix_and_each_classs_cover(cli, stored, tmp_path):
    truth = write_points(tmp_path / "points.csv", ["dive_000001.jpg"])
    scores = json.loads(cli("eval", stored, truth, "--json").stdout)
    assert {label: list(row.values()) for label, row in scores["confusion"].items()} == {
        "Acrop": [0, 0, 1],
        "Off": [1, 0, 0],
        "Porit": [2, 1, 0],
        "Sand": [1, 1, 0],
    }
    coral = scores["coral"]
    assert (scores["points"], scores["coral_IoU"]) == (6, 0.4)
    assert (coral["true_pct"], coral["found_pct"], coral["recall"]) == pytest.approx((400 / 6, 50, 0.5))
    assert "50.0% for a true 66.7%, and 2 of its 4 points found" in cli("eval", stored, truth).stdout


def test_pictures_that_taught_the_masks_do_not_judge_them(cli, stored, tmp_path):
    zarr.open_group(ResultsFolder(stored).store).attrs["points"] = [vars(LabelledPoint(1, 10, 5, 1))]
    assert MaskStore.open(ResultsFolder(stored).store).attributes.taught_points
    both = write_points(tmp_path / "both.csv", ["00001.jpg", "00002.jpg"])
    assert json.loads(cli("eval", stored, both, "--json").stdout)["images"] == 1
    assert "none can judge" in cli("eval", stored, write_points(tmp_path / "one.csv", ["00001.jpg"])).stderr


def test_classified_photos_are_scored_as_coral_where_the_classes_differ(cli, tmp_path):
    (tmp_path / "out" / "masks").mkdir(parents=True)
    write_mask(tmp_path / "out" / "masks" / "a.png", (LABELS == 1) * np.uint8(3))
    write_class_list(tmp_path / "out", ClassList.load("benthic").classes)
    (tmp_path / "out" / "regions.json").write_text("{}")
    Image.new("RGB", (320, 180)).save(tmp_path / "a.jpg")
    truth = write_points(tmp_path / "points.csv", ["a.jpg"])
    scores = json.loads(cli("eval", tmp_path / "out", truth, "--json").stdout)
    assert (list(scores["classes"]), scores["coral_IoU"]) == (["coral"], 0.4)
    assert scores["confusion"]["Porit"]["plating coral"] == 2


def test_plain_true_masks_are_coral_whatever_the_predictions_first_class_is(cli, tmp_path):
    (tmp_path / "truth").mkdir()
    write_mask(tmp_path / "truth" / "a.png", np.tile(LABELS[0] == 1, (240, 1)).view(np.uint8))
    (tmp_path / "run.txt").write_text("a;algae 0.9:50x50+2000+0;Porites 0.9:1260x3024+0+0")
    assert json.loads(cli("eval", tmp_path / "run.txt", tmp_path / "truth", "--json").stdout)["coral_IoU"] > 0.98


def test_imageclefs_ground_truth_scores_itself_perfectly(cli, tmp_path):
    rows = [
        "2018_0714_1.5 0 c_hard_coral_boulder 1 0 0 900 0 900 900 0 900",
        "2018_0714_1.5 1 c_sponge 1 100 100 300 100 300 300 300 300",
        "2018_0714_1.5 2 c_sponge 1 50 50 60 60",
    ]
    (tmp_path / "truth.csv").write_text("\r\n".join(rows))
    scores = json.loads(cli("eval", tmp_path / "truth.csv", tmp_path / "truth.csv", "--json").stdout)
    assert [scores[key] for key in ("mIoU", "mAP_boxes", "mAP_polygons", "coral_IoU")] == [1, 1, 1, 1]


def test_painted_regions_of_another_size_are_scaled(cli, tmp_path):
    for name, scale in (("small.json", 1), ("large.json", 3)):
        mask = np.kron(LABELS == 1, np.ones((scale, scale), np.uint8))
        runs = coco_mask.encode(np.asfortranarray(mask))
        document = {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 320 * scale, "height": 180 * scale}],
            "categories": [{"id": 1, "name": "coral"}],
            "annotations": [
                {"image_id": 1, "category_id": 1, "segmentation": runs | {"counts": runs["counts"].decode()}}
            ],
        }
        (tmp_path / name).write_text(json.dumps(document))
    assert (
        json.loads(cli("eval", tmp_path / "large.json", tmp_path / "small.json", "--json").stdout)["mAP_polygons"] == 1
    )
