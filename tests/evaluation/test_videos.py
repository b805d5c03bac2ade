import json

import numpy as np
import pytest

from streamvos import InputError
from streamvos.evaluation.videos import evaluate_videos
from streamvos.formats.masks.mask_image import write_mask


def write_video_masks(folder, widths, first=0):
    folder.mkdir(parents=True)
    for frame, width in enumerate(widths, first):
        write_mask(folder / f"{frame:05d}.png", np.tile(np.arange(100) < width, (50, 1)).view(np.uint8))


def test_matches_the_official_davis_evaluator(cli, shared):
    scores = json.loads(cli("eval", shared / "davis" / "predicted", shared / "davis" / "truth", "--json").stdout)
    expected = json.loads((shared / "davis" / "expected.json").read_bytes())
    for name, figures in expected.items():
        assert {key: scores["videos"][name][key] for key in figures} == pytest.approx(figures, abs=0.01)
    assert scores["J"] == pytest.approx(np.mean([figures["J"] for figures in expected.values()]), abs=0.01)


@pytest.mark.parametrize("layout", ["Annotations/480p", "Annotations", "masks", "."])
def test_layouts_and_the_frames_left_out(tmp_path, layout):
    write_video_masks(tmp_path / "truth" / layout / "reef", [40, 40, 40, 40], first=6)
    write_video_masks(tmp_path / "truth" / layout / "unused", [40] * 3)
    write_video_masks(tmp_path / "predicted" / "reef", [0, 20, 40, 0, 0, 0], first=6)
    scores = evaluate_videos(tmp_path / "predicted", tmp_path / "truth")
    assert (scores["J"], scores["F"], scores["cover_error_pct"], scores["cover_bias_pct"]) == (75, 50, 10, -10)
    assert scores["not_predicted"] == ["unused"]


def test_a_missing_prediction_is_an_error_not_a_better_score(tmp_path):
    write_video_masks(tmp_path / "truth", [40] * 6)
    write_video_masks(tmp_path / "predicted", [40] * 3)
    with pytest.raises(InputError, match="no mask for 2 frames"):
        evaluate_videos(tmp_path / "predicted", tmp_path / "truth")


def test_classes_that_are_not_coral_are_not_scored_as_coral(cli, tmp_path):
    labels = np.full((40, 60), 2, np.uint8)
    labels[10:30, 10:30] = 1
    for name, mask in (("predicted", labels), ("truth", (labels == 1).view(np.uint8))):
        (tmp_path / name).mkdir()
        for frame in range(3):
            write_mask(tmp_path / name / f"{frame}.png", mask)
    (tmp_path / "predicted" / "classes.json").write_text('["massive coral", "sand"]')
    assert json.loads(cli("eval", tmp_path / "predicted", tmp_path / "truth", "--json").stdout)["J&F"] == 100
