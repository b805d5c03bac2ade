"""Training, the benthic model, Hugging Face models, and photos."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import overlap
from PIL import Image
from pycocotools.coco import COCO
from transformers import SegformerConfig, SegformerForSemanticSegmentation, SegformerModel

import streamvos
from streamvos.formats.annotations.imageclef import read_submission
from streamvos.formats.datasets.reader import read_dataset
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.learn.leakage import was_trained_on
from streamvos.models.card import Role
from streamvos.models.model import Model


@pytest.fixture(scope="module")
def data(frames, dive, tmp_path_factory):
    """Three short videos, laid out as CoralVOS is. Only one of the two growth forms counts as coral."""
    root = tmp_path_factory.mktemp("data")
    for name, start in (("one", 0), ("two", 35), ("three", 70)):
        for kind in ("images", "masks"):
            (root / kind / name).mkdir(parents=True)
        for frame in range(start, start + 28, 4):
            Image.fromarray(frames[frame]).save(root / "images" / name / f"{frame:05d}.jpg", quality=92)
            write_mask(root / "masks" / name / f"{frame:05d}.png", dive.forms(frame))
    (root / "classes.json").write_text(json.dumps([{"name": "=boulder", "coral": True}, "soft coral"]))
    return root


@pytest.fixture(scope="module")
def trained(cli, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ours.safetensors"
    outcome = cli("train", data, "--out", path, "--val", "three", "--propagate", "--views", 30, "--steps", 50, "--json")
    return path, json.loads(outcome.stdout)


def test_training_learns_new_classes_and_scores_the_validation_videos(cli, data, trained):
    path, scores = trained
    assert (scores["validation"], scores["refitted"]) == (["three"], False)
    assert min(row["IoU"] for row in scores["pictures"]["classes"].values()) > 0.6
    assert scores["videos"]["J&F"] > 75
    assert "is there from before" in cli("train", data, "--out", path).stderr


def test_what_the_starting_model_was_trained_on_is_never_scored(cli, data, trained, tmp_path):
    """Even under another name, at another size, and two models later."""
    copy = shutil.copytree(data, tmp_path / "data")
    for kind in ("images", "masks"):
        (copy / kind / "one").rename(copy / kind / "renamed")
    for path in (copy / "images" / "renamed").iterdir():
        Image.open(path).resize((480, 270)).save(path, quality=60)

    def scored(start, name, *options):
        quick = ("--views", 12, "--steps", 2, "--json")
        outcome = cli("train", copy, "--from", start, "--out", tmp_path / name, *quick, *options)
        return json.loads(outcome.stdout)["validation"], "learned from already" in outcome.stderr

    assert scored(trained[0], "second", "--val", "renamed", "--val", "three") == (["three"], True)
    assert scored(tmp_path / "second", "third") == (["three"], False)
    assert scored(tmp_path / "third", "fourth") == ([], True)


def test_the_built_in_models_are_not_scored_on_their_own_data(shared):
    dataset = read_dataset(shared / "coralscapes")
    assert all(was_trained_on(Model.load(name).card, dataset, dataset.groups[0]) for name in ("coral", "benthic"))


def test_a_trained_model_still_excludes_water_and_counts_only_its_coral(trained, frames, dive):
    propagator = streamvos.Propagator(trained[0], "fast")
    reef = propagator.push(frames[90]).final[0]
    assert overlap(reef.mask == 2, dive.forms(90) == 2) > 0.6
    propagator.push(np.linspace((30, 120, 190), (10, 70, 140), 360).astype(np.uint8)[:, None].repeat(640, 1))
    assert not propagator.finish()[-1].seabed.any()


def test_photos_get_masks_cover_and_regions_that_eval_scores(cli, data, trained, dive, tmp_path):
    photos, out = shutil.copytree(data / "images" / "three", tmp_path / "photos"), tmp_path / "out"
    Image.open(photos / "00070.jpg").resize((4032, 2268)).save(photos / "00070.jpg")
    (photos / "bad.jpg").write_text("no picture")
    assert cli("classify", photos, "--out", out, "--model", trained[0], "--preset", "fast").exit_code == 3
    table = pd.read_csv(out / "cover.csv").set_index("image")
    assert "cannot be read" in table["error"]["bad.jpg"]
    assert table["reading_pct"]["00070.jpg"] == table["'=boulder_pct"]["00070.jpg"]
    assert table["reading_pct"]["00070.jpg"] == pytest.approx(100 * (dive.forms(70) == 1).mean(), abs=4)
    assert read_mask_image(out / "masks" / "00070.png").values.shape == (2268, 4032)
    regions = COCO(out / "regions.json")
    drawn = sum(regions.annToMask(each) for each in regions.imgToAnns[1])
    assert overlap(drawn, read_mask_image(out / "masks" / "00070.png").values) > 0.93
    assert sum(len(d.regions) for d in read_submission(out / "boxes.txt")) == len(regions.anns)
    scores = json.loads(cli("eval", out, data / "masks" / "three", "--json").stdout)
    assert min(scores["mIoU"], scores["mAP_boxes"], scores["mAP_polygons"]) > 0.5
    assert json.loads(cli("eval", out / "polygons.txt", out / "regions.json", "--json").stdout)["mAP_polygons"] == 1
    assert cli("classify", photos, "--out", out).exit_code == 2
    assert "did not write" in cli("classify", photos, "--out", data, "--overwrite").stderr


def test_the_forest_runs_through_the_same_commands(cli, data, short_video, tmp_path):
    outcome = cli(
        "train", data, "--out", model := tmp_path / "forest", "--method", "forest", "--classes", "coral", "--json"
    )
    assert json.loads(outcome.stdout)["pictures"]["coral_IoU"] > 0.5
    results = streamvos.run(short_video, out=tmp_path / "out", model=model, no_3d=True, preset="fast")
    assert 5 < results.summary["cover_by_travel_pct"] < 45
    assert "random forest" in (results.path / "report.html").read_text("utf-8")


def test_the_benthic_model_names_the_seabed_in_real_footage(shared, tmp_path):
    results = streamvos.run(shared / "real" / "reef_clip.mp4", out=tmp_path, model="benthic", preset="fast", end=4)
    by_class, patches = results.summary["cover_by_class_pct"], pd.read_csv(tmp_path / "patches.csv")
    assert max(by_class, key=by_class.get) == "sand"
    assert results.summary[f"cover_by_{results.summary['reading_basis']}_pct"] == pytest.approx(
        sum(list(by_class.values())[:5]), abs=0.05
    )
    assert 0 <= results.summary["bleached_share_pct"] < 30
    assert patches["bleached_pct"].isna().equals(~patches["class"].isin(list(by_class)[:5]))
    assert results.summary["patches"] == patches["bleached_pct"].count()
    assert read_dataset(shared / "coralscapes").classes == Model.load("benthic").card.classes


def test_a_binary_mask_outlines_coral_for_a_model_with_classes(frames, dive):
    final = streamvos.Propagator("benthic", "fast").push(frames[0], dive.mask(0)).final[0]
    assert np.array_equal(np.isin(final.mask, range(1, 6)), dive.mask(0))
    assert (final.mask > 5).mean() > 0.5


def tiny_segformer(labels):
    sizes = {"hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "depths": [1] * 4, "decoder_hidden_size": 8}
    return SegformerConfig(**sizes, id2label=dict(enumerate(labels)))


@pytest.mark.parametrize(("winner", "cover_pct"), [(0, 0), (1, 100), (2, 0), (3, None)])
def test_a_hugging_face_model_is_the_recogniser(short_video, quick, tmp_path, winner, cover_pct):
    network = SegformerForSemanticSegmentation(tiny_segformer(["background", "acropora alive", "dead coral", "fish"]))
    network.decode_head.classifier.bias.data[winner] = 20
    network.save_pretrained(tmp_path / "segformer")
    results = streamvos.run(short_video, out=tmp_path / "out", model=tmp_path / "segformer", no_3d=True, config=quick)
    assert results.summary["cover_by_travel_pct"] == cover_pct
    assert results.summary["coral_means"] == "the class acropora alive"


def test_numbers_for_labels_are_coralscapes_ids_only_in_its_models(tmp_path):
    network = SegformerForSemanticSegmentation(tiny_segformer([str(number) for number in range(40)]))
    network.save_pretrained(folder := tmp_path / "segformer-b2-finetuned-coralscapes")
    card = Model.load(folder).card
    ids_of = {role: [index for index, own in enumerate(card.roles.values()) if own == role] for role in Role}
    assert ids_of[Role.CORAL] == [4, 6, 16, 17, 19, 21, 22, 25, 27, 28, 31, 33, 34, 36]
    assert ids_of[Role.NOT_SEABED] == [2, 7, 8, 9, 13, 14, 15]

    folder = folder.rename(tmp_path / "other")
    with pytest.raises(streamvos.InputError, match="Replace each null"):
        Model.load(folder)
    listed = {"classes": [{"name": "hard coral", "includes": ["4", "6"]}], "background": ["*"]}
    (folder / "classes.json").write_text(json.dumps(listed))
    assert np.flatnonzero(Model.load(folder).card.class_ids).tolist() == [4, 6]
    (folder / "classes.json").write_text('["hard coral"]')
    with pytest.raises(streamvos.InputError, match="'hard coral' matches no label"):
        Model.load(folder)


def test_models_that_cannot_be_trusted_are_refused(tmp_path):
    SegformerModel(tiny_segformer(["a", "coral"])).save_pretrained(tmp_path / "headless")
    (network := SegformerForSemanticSegmentation(tiny_segformer(["road", "car"]))).save_pretrained(tmp_path / "cars")
    network.config.save_pretrained(tmp_path / "pickled")
    torch.save(network.state_dict(), tmp_path / "pickled" / "pytorch_model.bin")
    for name, named in (("headless", "no trained"), ("cars", "live coral"), ("pickled", "safetensors")):
        with pytest.raises(streamvos.InputError, match=named):
            Model.load(tmp_path / name)
