import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import distance_transform_edt
from scipy.stats import hmean
from strategies import BOXES, SHAPES, seeded

from streamvos.evaluation.iou_and_map import average_precision, match_greedily
from streamvos.evaluation.j_and_f import score_classes, score_mask


@seeded
@given(SHAPES.flatmap(lambda shape: st.tuples(arrays(bool, shape), arrays(bool, shape))))
def test_j_and_f_are_symmetric_bounded_and_perfect_on_a_copy(masks):
    one, other, same = score_mask(*masks), score_mask(*masks[::-1]), score_mask(masks[0], masks[0])
    assert (one.j_pct, one.f_pct, one.cover_error_pct) == pytest.approx(
        (other.j_pct, other.f_pct, -other.cover_error_pct)
    )
    assert 0 <= one.j_pct <= 100 - abs(one.cover_error_pct) + 1e-9 and 0 <= one.f_pct <= 100
    assert (same.j_pct, same.f_pct) == (100, 100)


@pytest.mark.parametrize("shape", [(2, 3000), (700, 3), (250, 64), (360, 640), (720, 1267), (300, 9000)])
def test_f_counts_exactly_the_boundary_within_its_tolerance(shape):
    radius, rng = np.ceil(0.008 * np.hypot(*shape)), np.random.default_rng(0)
    masks = rng.random((2, *shape)) < max(0.2 / radius**2, 0.02 / min(shape))
    padded = np.pad(masks, ((0, 0), (0, 1), (0, 1)), "edge")
    edges = (masks ^ padded[:, 1:, :-1]) | (masks ^ padded[:, :-1, 1:]) | (masks ^ padded[:, 1:, 1:])
    shares = [np.mean(distance_transform_edt(~other)[edge] <= radius) for edge, other in (edges, edges[::-1])]
    assert 0 < min(shares) < 1
    assert score_mask(*masks).f_pct == pytest.approx(100 * hmean(shares))


@seeded
@given(arrays(np.uint8, (2, 9, 70), elements=st.sampled_from([0, 1, 2, 3, 8, 21, 130])))
def test_classes_score_together_as_they_do_alone(labels):
    ids = [1, 3, 5, 21, 130]
    assert score_classes(*labels, ids) == [score_mask(*labels == i) for i in ids]


@pytest.mark.parametrize("gap_px", range(9))
def test_classes_scored_together_never_reach_each_other(gap_px):
    """The tolerance here is 5 pixels. Class 1 ends in the last row, where class 2 would follow in a stack."""
    predicted, truth = np.zeros((2, 300, 500), np.uint8)
    predicted[100, 50:90] = truth[101 + gap_px, 50:90] = predicted[-1, 200:240] = 1
    truth[0, 200:240] = predicted[200, 0:40] = truth[200, 460:] = 2
    first, second = score_classes(predicted, truth, [1, 2])
    assert (first.f_pct > 0, second.f_pct) == (gap_px <= 5, 0)
    assert first == score_mask(predicted == 1, truth == 1)


@seeded
@given(st.lists(BOXES, min_size=1, max_size=6), st.lists(st.booleans(), min_size=1, max_size=9))
def test_average_precision_is_1_for_the_truth_and_never_rises_with_a_false_region(boxes, matches):
    shapes = [shapely.box(*box) for box in boxes]
    assert average_precision([1] * len(boxes), match_greedily(shapes, shapes), len(boxes)) == 1
    assert sum(match_greedily(shapes * 2, shapes)) == len(shapes)
    ranks = list(range(len(matches)))
    assert (
        0
        <= average_precision([*ranks, 3.5], [*matches, False], 9)
        <= average_precision(ranks, matches, 9)
        <= sum(matches) / 9 + 1e-9
    )


def test_average_precision_of_a_case_worked_by_hand(cli, tmp_path):
    (tmp_path / "truth.txt").write_text("".join(f"a {i} c_sponge 1 {100 * i} 0 {100 * i + 50} 50\n" for i in range(4)))
    # A hit, the same box again, a hit, and a near miss. Two of four are found, at precisions of 1 and 2/3.
    (tmp_path / "run.txt").write_text("a;c_sponge 0.9:50x50+0+0,0.8:50x50+1+0,0.7:50x50+110+0,0.6:50x50+220+0\n")
    scores = json.loads(cli("eval", tmp_path / "run.txt", tmp_path / "truth.txt", "--json").stdout)
    assert scores["mAP_boxes"] == pytest.approx((1 + 2 / 3) / 4)
    assert scores["classes"]["c_soft_coral"]["AP_boxes"] is None
