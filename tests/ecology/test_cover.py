import numpy as np
import pytest

from streamvos.core.classes import CORAL, MaskClass
from streamvos.ecology.cover import TransectCover, cover_pct, headline_basis, model_represents_survey, point_cover_pct


def test_cover_is_of_the_seabed_and_unknown_without_seabed_or_a_class_of_coral():
    classes = [MaskClass(1, "massive"), MaskClass(2, "sand", coral=False), MaskClass(3, "branching")]
    amounts = np.array([[60, 10, 25, 5], [100, 0, 0, 0]])
    np.testing.assert_array_equal(cover_pct(amounts, np.array([50, 0]), classes), [30, np.nan])
    assert np.isnan(cover_pct(amounts, np.array([50, 50]), classes[1:2])).all()
    assert point_cover_pct(np.array([15, 35, 50])) == 30


@pytest.mark.parametrize(
    ("area_cover_pct", "span", "held", "depression_deg", "basis"),
    [
        *[(25, 1, 0.9, 90, "area"), (25, 1, 0.89, 90, "travel"), (25, 0.89, 1, 90, "travel")],
        *[(25, 1, 0.8, 25, "area"), (25, 1, 0.6, 25, "travel"), (25, 0.89, 1, 25, "travel")],
        (np.nan, 1, 1, 90, "travel"),
    ],
)
def test_the_headline_is_by_area_only_if_the_model_has_a_cover_of_nearly_all(
    area_cover_pct, span, held, depression_deg, basis
):
    by_area = TransectCover(area_cover_pct, np.array([[3.0, 1.0]]), CORAL)
    assert headline_basis(by_area, model_represents_survey(span, held, depression_deg)) == basis
