"""Property tests of the readers and writers. They are seeded, so that a failure can be repeated."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from strategies import BOXES, SHAPES, seeded

from streamvos import InputError
from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.json_files import read_annotations
from streamvos.formats.annotations.outlines import Annotation, Region, box_ring, trace_contours
from streamvos.formats.annotations.point_counts import read_coralnet, read_cpc, write_cpc
from streamvos.formats.masks.mask_image import read_mask_image, write_mask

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
        scratch / "run.txt",
        [Annotation("a b.jpg", None, [Region("c d", [box_ring(*b)], 0.5) for b in boxes])],
        as_boxes,
    )
    (annotation,) = imageclef.read_submission(scratch / "run.txt")
    assert (annotation.name, [region.geometry().bounds for region in annotation.regions]) == ("a b", boxes)


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 639), st.integers(0, 359), st.text('ab,"é', min_size=1)), min_size=1, max_size=5)
)
def test_cpce_points_read_back(scratch, rows):
    positions = np.array([(x, y) for x, y, _ in rows])
    labels = [label for _, _, label in rows]
    write_cpc(scratch / "a.cpc", Path("a, b.jpg"), (640, 360), positions, labels)
    points = read_cpc(scratch / "a.cpc")
    assert points.labels == labels
    assert (points.positions / points.extent * (640, 360)).round().tolist() == positions.tolist()


@settings(seeded, max_examples=150)
@given(st.text('0123456789 ,;:+x.-"\n\0ac', max_size=60), JSON)
def test_annotation_readers_read_or_refuse_and_never_crash(scratch, text, shapes):
    cases = {
        imageclef.read_ground_truth: f"a 0 c_sponge 1 {text}",
        imageclef.read_submission: f"a;c {text}",
        read_cpc: text,
        read_coralnet: f"Name,Row,Column,Label\n{text}",
        read_annotations: json.dumps({"imageWidth": 9, "imageHeight": 9, "shapes": shapes}),
    }
    for reader, content in cases.items():
        (scratch / "file").write_text(content)
        try:
            assert reader(scratch / "file") is not None
        except InputError as error:
            assert str(scratch / "file") in str(error)


@seeded
@given(BOXES)
def test_an_outline_holds_exactly_its_pixels(box):
    mask = np.zeros((100, 100), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    assert shapely.Polygon(trace_contours(mask)[0]).equals(shapely.box(*box))
