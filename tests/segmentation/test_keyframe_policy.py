import numpy as np
import pytest

from streamvos.config.settings import load_settings
from streamvos.segmentation.flow_tracker import FlowTracker
from streamvos.segmentation.keyframe_policy import KeyframeKind


def on_grid(rgb):
    return np.ascontiguousarray(rgb[::2, ::2])


@pytest.fixture
def tracker(frames):
    """A tracker whose first frame is a keyframe."""
    tracker = FlowTracker((320, 180), load_settings("live").segment)
    tracker.track(0, on_grid(frames[0]))
    assert tracker.keyframe_policy.decide() is KeyframeKind.RECOGNISED
    tracker.keyframe_policy.mark_keyframe(recognised=True)
    return tracker


def test_keyframes_wait_while_the_recogniser_is_behind_but_not_for_ever(tracker, frames):
    due = []
    for index in range(1, 20):
        tracker.track(index, on_grid(frames[index]))
        due.append([tracker.keyframe_policy.decide(behind=behind) is not None for behind in (False, True)])
    usual, behind = 1 + np.argmax(due, 0)
    assert 1 < usual < behind / 1.5


def test_labels_make_a_keyframe_that_needs_no_recogniser(tracker, frames):
    tracker.track(1, on_grid(frames[0]))
    assert tracker.keyframe_policy.decide() is None
    assert tracker.keyframe_policy.decide(labelled=True) is KeyframeKind.LABELS_ONLY


def test_both_sides_of_a_jump_are_keyframes(tracker, frames):
    policy = tracker.keyframe_policy
    assert not policy.is_due_before(5, damaged=False)  # it is one already
    tracker.track(1, on_grid(frames[0]))
    assert not policy.is_due_before(2, damaged=False)
    assert policy.is_due_before(5, damaged=False)
    policy.mark_keyframe(recognised=True)
    tracker.track(5, on_grid(frames[0]))
    assert policy.decide() is KeyframeKind.RECOGNISED


@pytest.mark.parametrize("damaged_keyframe", [False, True])
def test_the_intact_frames_on_both_sides_of_damage_are_keyframes(tracker, frames, damaged_keyframe):
    policy = tracker.keyframe_policy
    tracker.track(1, on_grid(frames[0]))
    assert policy.is_due_before(2, damaged=True)
    policy.mark_keyframe(recognised=True)
    tracker.track(2, on_grid(frames[0]), damaged=True)
    assert policy.decide() is None
    assert not policy.is_due_before(3, damaged=True)
    if damaged_keyframe:
        policy.mark_keyframe(recognised=True)
    tracker.track(3, on_grid(frames[0]))
    assert policy.decide() is KeyframeKind.RECOGNISED
