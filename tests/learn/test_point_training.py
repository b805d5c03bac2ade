"""Training on points keeps a rare class, at its true cover."""

import json

import numpy as np
import pytest
from helpers import store_true_masks
from PIL import Image

from streamvos.core.classes import CORAL, MaskClass
from streamvos.core.json_records import write_record
from streamvos.ecology.audit import AuditFile, AuditPoint, Round
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, ImagePoints
from streamvos.learn.cover_matching import class_cover, class_offsets
from streamvos.learn.point_fine_tuning import aim_views
from streamvos.learn.train import poorly_learned
from streamvos.models.model import Model
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder


def group_of(class_ids, weights=1):
    shares = np.column_stack([class_ids, class_ids])  # so that an aim tells its class
    return ImageGroup(
        "a", 1, None, points=[ImagePoints(shares, np.array(class_ids), np.ones(len(class_ids)) * weights)]
    )


def test_a_rare_class_gets_views_out_of_proportion_to_its_points():
    groups = [group_of([0] * 99 + [1]), group_of([0] * 100)]
    aims = aim_views(Dataset("points", CORAL, groups), 200, rare_share=0.5)
    aimed_at = [share[0] for by_image in aims.values() for share in by_image[0]]
    assert (len(aimed_at), sum(aimed_at)) == (200, pytest.approx(50, abs=1))


def test_offsets_give_a_class_that_never_wins_its_share_where_it_is_likeliest():
    logits = np.random.default_rng(0).normal((3, 0, -2, 1), 0.7, (5000, 4))
    winners = (logits + class_offsets(logits, np.array([0.35, 0.1, 0.05, 0]))).argmax(1)
    assert np.bincount(winners, minlength=4) / 5000 == pytest.approx([0.7, 0.2, 0.1, 0], abs=0.01)
    assert logits[winners == 2, 2].mean() > -1.5


def test_points_count_in_the_cover_by_their_weights():
    groups = [group_of([0, 1], weights=[3, 1]), group_of([1, 1], weights=0)]
    assert class_cover(groups, 1).tolist() == [0.75, 0.25]


def test_options_that_a_forest_would_pass_over_are_refused(cli, tmp_path):
    outcome = cli("train", tmp_path, "--out", tmp_path / "model", "--method", "forest", "--steps", 5)
    assert (outcome.exit_code, "Leave them out" in outcome.stderr) == (2, True)


def test_an_audits_answers_train_a_model_with_their_cover(cli, dive, frames, tmp_path):
    """A batch's folder, with one survey of three photos."""
    (tmp_path / "photos").mkdir()
    shown = (0, 45, 90)
    for frame in shown:
        Image.fromarray(frames[frame]).save(tmp_path / "photos" / f"{frame}.png")
    truths = [(dive.forms(frame) > 0).view(np.uint8) for frame in shown]
    folder = ResultsFolder(store_true_masks(tmp_path / "photos", truths.__getitem__, tmp_path / "batch" / "T1"))
    assert "audited results" in cli("train", tmp_path / "batch", "--out", tmp_path / "model").stderr

    store = MaskStore.open(folder.store)
    chosen, drawn = (Round.begin(kind, store) for kind in ("teaching", "random"))
    chosen.points = [AuditPoint(frame=2, x=5, y=5, label=int(truths[2][5, 5]))]
    places = np.random.default_rng(0).integers((3, *store.size), size=(450, 3)).tolist()
    drawn.points = [AuditPoint(frame=frame, x=x, y=y, label=int(truths[frame][y, x])) for frame, x, y in places]
    write_record(AuditFile(rounds=[chosen, drawn]), folder.audit)
    options = ("--val", "90", "--views", 12, "--steps", 4, "--json")
    result = json.loads(cli("train", tmp_path / "batch", "--out", tmp_path / "model", *options).stdout)

    scores = result["pictures"]
    assert scores["points"] == sum(frame == 2 for frame, _, _ in places)
    assert scores["coral"]["found_pct"] == pytest.approx(scores["coral"]["true_pct"], abs=8)
    assert (scores["coral"]["recall"] > 0.5, result["poor_classes"]) == (True, [])
    assert set(Model.load(tmp_path / "model").card.audit_rounds) == {chosen.id, drawn.id}


def test_a_class_that_is_mostly_missed_or_far_overcounted_is_named():
    scores = PhotoScores([MaskClass(number, name) for number, name in enumerate(("missed", "kept", "over", "none"), 1)])
    scores.add_points(np.array([3, 3, 3, 1, 2, 2, 3]), np.array([1, 1, 1, 1, 2, 2, 3]))
    assert poorly_learned(scores.summary()) == ["missed", "over"]
