import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import answer_audit
from PIL import Image

import streamvos
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.labelling.audit_session import AuditPlan, open_audit
from streamvos.segmentation.recogniser import Recogniser

FLOOR = ECOLOGY.headline.margin_floor_pct


@pytest.fixture
def classify(cli, frames, quick, tmp_path, monkeypatch):
    """Classifies a wide and an upright photo, with a recogniser that calls half of each coral and has these doubts."""
    monkeypatch.chdir(tmp_path)
    Path("my photos").mkdir()
    Image.fromarray(frames[0][::2, ::2]).save("my photos/a.jpg")
    Image.fromarray(frames[90][:, :240]).save("my photos/b.jpg")
    predict = Recogniser.predict

    def run(doubts, *photos):
        doubts = iter(doubts)

        def half_coral(*given):
            prediction = predict(*given)
            scores = np.ones_like(prediction.scores)
            scores[: len(scores) // 2, :, 0] = -1
            return replace(prediction, scores=scores, doubt=next(doubts))

        with monkeypatch.context() as patch:
            patch.setattr(Recogniser, "predict", half_coral)
            lines = cli("classify", *photos, "--config", quick, "--out", "out").stdout.splitlines()
        return pd.read_csv("out/cover.csv"), lines

    return run


def test_each_photo_and_the_set_have_a_figure_only_if_their_own_interval_allows(classify):
    table, lines = classify([(0.02, 0.01), (0.1, 0.15)], "my photos/a.jpg", "my photos/b.jpg")
    np.testing.assert_allclose(table["reading_pct"], 50, atol=0.05)
    np.testing.assert_allclose(table["cover_pct"], [50, np.nan], atol=0.05)
    np.testing.assert_allclose(table["ci95_low_pct"] + FLOOR, [48, 40], atol=0.05)
    np.testing.assert_allclose(table["ci95_high_pct"] - FLOOR, [51, 65], atol=0.05)
    assert lines[0].startswith(f"Coral cover of the photos: 50.0% (95% interval {44 - FLOOR} to {58 + FLOOR}%")
    assert lines[1].endswith("no cover_pct: 1")


def test_the_commands_given_for_a_wide_range_lead_to_a_figure(classify, cli, quick):
    table, lines = classify([(0.305, 0.105)] * 2, "my photos")
    assert table["cover_pct"].isna().all()
    assert lines[0].startswith(f"Coral cover of the photos: {int(19.5 - FLOOR)} to {int(61.5 + FLOOR)}%")
    (_, *run), (_, audit, folder) = (shlex.split(line) for line in lines[2:4])
    assert (cli(*run, "--config", quick).exit_code, audit) == (0, "audit")
    with open_audit(Path(folder), AuditPlan(points=30, teach=0)) as session:
        assert all(session.picture(point["id"]) for point in session.state()["points"])
    points = answer_audit(folder, 300, lambda point: "other seabed")
    assert {point.frame for point in points} == {0, 1}
    assert cli("report", folder).exit_code == 0
    assert streamvos.open(folder).summary["cover_pct"] == pytest.approx(0, abs=1)
