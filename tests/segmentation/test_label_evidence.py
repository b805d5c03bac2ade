from dataclasses import replace

import numpy as np
import pytest

from streamvos import Propagator
from streamvos.config.settings import load_settings
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import ArrayPicture
from streamvos.segmentation.recogniser import Recogniser

MODEL_DOUBT = np.array([0.2, 0.4])


@pytest.fixture
def propagator(quick, monkeypatch):
    """Its recogniser has the same doubt of every picture."""
    predict = Recogniser.predict
    monkeypatch.setattr(Recogniser, "predict", lambda *given: replace(predict(*given), doubt=tuple(MODEL_DOUBT)))
    with Propagator(preset=load_settings("fast", quick).segment) as propagator:
        yield propagator


def doubt_shares(masks):
    shares = np.array([mask.doubt for mask in masks]) / MODEL_DOUBT
    np.testing.assert_allclose(shares[:, 0], shares[:, 1])
    return shares[:, 0]


def propagate(propagator, frames, first_mask=None):
    steps = [propagator.push(rgb, None if index else first_mask) for index, rgb in enumerate(frames)]
    final = [mask for step in steps for mask in step.final] + propagator.finish()
    return doubt_shares(final), doubt_shares([step.provisional for step in steps])


def test_the_models_own_agreement_from_frame_to_frame_takes_away_no_doubt(propagator, frames):
    masks = []
    for _ in range(12):
        masks += propagator.push(frames[0]).final + propagator.finish()
    np.testing.assert_allclose(doubt_shares(masks), 1, atol=1e-3)


def test_doubt_is_none_on_a_labelled_frame_and_returns_as_its_seabed_leaves_the_view(propagator, dive, frames):
    final, provisional = propagate(propagator, frames[:70], dive.mask(0))
    assert final[0] == provisional[0] == 0
    assert 0 < final[3] < 0.3
    assert 0 < provisional[3] < 0.3
    assert final[3] < final[15] < 0.9 < final[-1]


def test_a_partial_mask_leaves_the_doubt_of_the_rest(propagator, dive, frames):
    mask = dive.mask(0).astype(np.uint8)
    mask[:, mask.shape[1] // 2 :] = UNLABELLED
    final, _ = propagate(propagator, frames[:1], mask)
    assert final[0] == pytest.approx(0.5, abs=0.1)


def test_a_checkpoint_keeps_the_doubt(propagator, dive, frames):
    pictures = [ArrayPicture(rgb) for rgb in frames[:4]]
    labels = dive.mask(0).astype(np.uint8)
    propagator.add_support([(0, pictures[0], labels)])
    (first,) = propagator.feed(0, pictures[0], labels) + propagator.finish()

    def go_on():
        masks = [mask for frame in (1, 2, 3) for mask in propagator.feed(frame, pictures[frame], None)]
        return doubt_shares(masks + propagator.finish())

    unbroken = go_on()
    propagator.restore(first.checkpoint)
    np.testing.assert_allclose(go_on(), unbroken, atol=1e-3)
