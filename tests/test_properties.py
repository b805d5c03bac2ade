"""Seeded, so that a failure can be repeated."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from helpers import attributes_for, exact_mask
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.ndimage import distance_transform_edt
from scipy.stats import hmean

from streamvos import InputError
from streamvos.classes import MaskClass
from streamvos.formats import imageclef
from streamvos.formats.mask_image import read_mask_image, write_mask
from streamvos.formats.outlines import Drawing, Region, box_ring, read_drawings, trace
from streamvos.formats.point_counts import read_coralnet, read_cpc, write_cpc
from streamvos.measure.accuracy import accuracies, accuracy
from streamvos.measure.stills import average_precision, matches
from streamvos.segment.records import _enlarged
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore
from streamvos.store.writer import MaskWriter
from streamvos.video.recording import Recording

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
SHAPES = st.tuples(st.integers(1, 24), st.integers(1, 24))
BOXES = st.tuples(*[st.integers(0, 50)] * 2, *[st.integers(51, 99)] * 2)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["label", "points", "shape_type", "mask"]), inner)
    ),
    max_leaves=10,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@settings(seeded, max_examples=12)
@given(SHAPES, st.lists(st.integers(0, 70), min_size=1, max_size=3), st.integers(0, 99))
def test_the_store_gives_back_what_it_was_given_in_any_number_of_sittings(short_video, shape, sittings, seed):
    rng = np.random.default_rng(seed)
    labels, frames = (
        rng.choice(np.array([0, 1, 2, 255], np.uint8), (sum(sittings), *shape)),
        np.cumsum(rng.integers(1, 4, sum(sittings))),
    )
    with tempfile.TemporaryDirectory() as path:
        folder = ResultsFolder(Path(path))
        attributes = attributes_for(
            Recording([short_video]), folder.path, [MaskClass(1, "a"), MaskClass(2, "b", False)]
        )
        for end in np.cumsum(sittings):
            with MaskWriter(folder, shape[::-1], attributes) as writer:
                for frame, each in zip(frames[:end].tolist(), labels, strict=False):
                    writer.append(frame / 7, exact_mask(frame, each, others=[2]))
            attributes = (store := MaskStore.open(folder.store)).attributes
        assert all(
            np.array_equal(store.labels(frame), each) for frame, each in zip(frames[::5], labels[::5], strict=True)
        )
        assert np.array_equal(store.series.time_s, frames / 7)
        assert np.array_equal(store.series.class_px[:, 2], (labels == 2).sum((1, 2)))


@seeded
@given(arrays(np.uint8, SHAPES, elements=st.sampled_from([0, 1, 2, 9, 64, 255])))
def test_class_ids_survive_a_mask_file(scratch, labels):
    write_mask(scratch / "mask.png", labels)
    assert np.array_equal(read_mask_image(scratch / "mask.png").values, labels)


@seeded
@given(arrays(bool, SHAPES), st.sampled_from(["1", "L", "RGB", "P", "I;16"]), st.sampled_from(["png", "tif"]))
def test_a_black_and_white_mask_is_the_same_in_any_mode(scratch, mask, mode, suffix):
    Image.fromarray(mask).convert("L").convert(mode).save(scratch / f"mask.{suffix}")
    assert np.array_equal(read_mask_image(scratch / f"mask.{suffix}").values, mask)


@seeded
@given(st.lists(BOXES, max_size=4), st.booleans())
def test_submissions_read_back(scratch, boxes, as_boxes):
    imageclef.write_submission(
        scratch / "run.txt", [Drawing("a b.jpg", None, [Region("c d", [box_ring(*b)], 0.5) for b in boxes])], as_boxes
    )
    (drawing,) = imageclef.read_submission(scratch / "run.txt")
    assert (drawing.name, [region.shape().bounds for region in drawing.regions]) == ("a b", boxes)


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 639), st.integers(0, 359), st.text('ab,"é', min_size=1)), min_size=1, max_size=5)
)
def test_cpce_points_read_back(scratch, rows):
    places, labels = np.array([row[:2] for row in rows]), [row[2] for row in rows]
    write_cpc(scratch / "a.cpc", Path("a, b.jpg"), (640, 360), places, labels)
    points = read_cpc(scratch / "a.cpc")
    assert (points.labels, (points.places / points.extent * (640, 360)).round().tolist()) == (labels, places.tolist())


@settings(seeded, max_examples=150)
@given(st.text('0123456789 ,;:+x.-"\n\0ac', max_size=60), JSON)
def test_annotation_readers_read_or_refuse_and_never_crash(scratch, text, shapes):
    cases = {
        imageclef.read_ground_truth: f"a 0 c_sponge 1 {text}",
        imageclef.read_submission: f"a;c {text}",
        read_cpc: text,
        read_coralnet: f"Name,Row,Column,Label\n{text}",
        read_drawings: json.dumps({"imageWidth": 9, "imageHeight": 9, "shapes": shapes}),
    }
    for reader, content in cases.items():
        (scratch / "file").write_text(content)
        try:
            assert reader(scratch / "file") is not None
        except InputError as error:
            assert str(scratch / "file") in str(error)


@seeded
@given(SHAPES.flatmap(lambda shape: st.tuples(arrays(bool, shape), arrays(bool, shape))))
def test_j_and_f_are_symmetric_bounded_and_perfect_on_a_copy(masks):
    one, other, same = accuracy(*masks), accuracy(*masks[::-1]), accuracy(masks[0], masks[0])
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
    assert accuracy(*masks).f_pct == pytest.approx(100 * hmean(shares))


@seeded
@given(arrays(np.uint8, (2, 9, 70), elements=st.sampled_from([0, 1, 2, 3, 8, 21, 130])))
def test_classes_score_together_as_they_do_alone(labels):
    ids = [1, 3, 5, 21, 130]
    assert accuracies(*labels, ids) == [accuracy(*labels == i) for i in ids]


@pytest.mark.parametrize("apart", range(9))
def test_classes_scored_together_never_reach_each_other(apart):
    """The tolerance here is 5 pixels. Class 1 ends in the last row, where class 2 would follow in a stack."""
    predicted, truth = np.zeros((2, 300, 500), np.uint8)
    predicted[100, 50:90] = truth[101 + apart, 50:90] = predicted[-1, 200:240] = 1
    truth[0, 200:240] = predicted[200, 0:40] = truth[200, 460:] = 2
    first, second = accuracies(predicted, truth, [1, 2])
    assert (first.f_pct > 0, second.f_pct) == (apart <= 5, 0)
    assert first == accuracy(predicted == 1, truth == 1)


@seeded
@given(st.lists(BOXES, min_size=1, max_size=6), st.lists(st.booleans(), min_size=1, max_size=9))
def test_average_precision_is_1_for_the_truth_and_never_rises_with_a_false_region(boxes, hits):
    shapes = [shapely.box(*box) for box in boxes]
    assert average_precision([1] * len(boxes), matches(shapes, shapes), len(boxes)) == 1
    assert sum(matches(shapes * 2, shapes)) == len(shapes)
    ranks = list(range(len(hits)))
    assert (
        0
        <= average_precision([*ranks, 3.5], [*hits, False], 9)
        <= average_precision(ranks, hits, 9)
        <= sum(hits) / 9 + 1e-9
    )


@seeded
@given(BOXES)
def test_an_outline_holds_exactly_its_pixels(box):
    mask = np.zeros((100, 100), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    assert shapely.Polygon(trace(mask)[0]).equals(shapely.box(*box))


def test_masks_are_drawn_alike_by_opencv_and_on_a_torch_device():
    scores = np.random.default_rng(0).integers(0, 256, (2, 27, 48), np.uint8)
    assert (
        np.mean(np.equal(_enlarged(scores, (320, 180), None), _enlarged(scores, (320, 180), torch.device("cpu"))))
        > 0.995
    )
