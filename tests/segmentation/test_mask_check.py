import cv2
import numpy as np
import pytest
from scipy.special import expit

from streamvos.segmentation.mask_check import Agreement, Contradiction, MaskComparison

SHAPE = (180, 320)
EVERYWHERE = np.ones(SHAPE, bool)
CORNER = np.zeros(SHAPE, bool)
CORNER[:90, :160] = True


def field(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SHAPE), (0, 0), 6)
    return (noise - noise.mean()) / noise.std()


CORAL = field(0) > 0
POOR_MODEL = field(0) + field(1)


def verdict(marked, logits=3 * POOR_MODEL, labelled=EVERYWHERE, seabed=EVERYWHERE):
    return Agreement.measure(MaskComparison(marked & labelled, labelled, expit(logits), seabed)).contradiction


@pytest.mark.parametrize(("gain", "shift"), [(1.5, 0), (10, 0), (3, 1.5), (3, -1.5)])
@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        (CORAL, None),
        (CORAL & CORNER, Contradiction.FEW_COLONIES),
        (~CORAL, Contradiction.INVERTED),
        (~EVERYWHERE, Contradiction.EMPTY),
        (EVERYWHERE, Contradiction.ALL_MARKED),
        (field(2) > -0.5, Contradiction.OTHER_FRAME),
    ],
)
def test_the_cause_is_named_however_a_poor_models_logits_are_scaled(marked, expected, gain, shift):
    assert verdict(marked, gain * POOR_MODEL + shift) is expected


def test_coral_on_water_is_a_contradiction_and_no_coral_there_is_none():
    assert verdict(CORAL, seabed=~EVERYWHERE) is Contradiction.OFF_SEABED
    assert verdict(~EVERYWHERE, seabed=~EVERYWHERE) is None


@pytest.mark.parametrize("labelled", [CORNER, CORAL, CORAL & CORNER, ~EVERYWHERE])
def test_what_is_unlabelled_contradicts_nothing(labelled):
    assert verdict(CORAL, labelled=labelled) is None


def test_an_empty_mask_passes_where_the_model_sees_only_specks_or_is_unsure():
    assert verdict(~EVERYWHERE, 5 * (field(0) - 2)) is None
    assert verdict(~EVERYWHERE, 0.3 * field(0)) is None
