import cv2
import numpy as np
import pytest
import torch
from helpers import SIZE, on_x86, overlap

from streamvos import InputError, Propagator
from streamvos.core.images import ArrayPicture
from streamvos.workflows.demo.rendered_dive import RenderedDive
from streamvos.workflows.demo.synthetic_reef import make_reef


def propagate(frames, masks=None):
    """The final and the provisional masks of all frames."""
    final = []
    provisional = []
    with Propagator(preset="fast") as propagator:
        for index, frame in enumerate(frames):
            step = propagator.push(frame, (masks or {}).get(index))
            final += step.final
            provisional.append(step.provisional)
        return final + propagator.finish(), provisional


def test_every_frame_gets_one_final_mask_and_labels_are_kept_exactly(dive):
    speckled = np.random.default_rng(0).random(SIZE[::-1]) < 0.3
    final, provisional = propagate(map(dive.rgb, range(30)), {0: dive.mask(0), 29: speckled})
    assert [mask.frame for mask in final] == [mask.frame for mask in provisional] == list(range(30))
    assert np.array_equal(final[29].mask, speckled)
    assert np.array_equal(provisional[29].mask, speckled)
    assert overlap(provisional[3].mask, dive.mask(3)) > 0.8
    assert all(mask.seabed[mask.mask > 0].all() for mask in final)


def test_the_built_in_model_finds_coral_alone(dive):
    final, _ = propagate([dive.rgb(50)])
    assert overlap(final[0].mask, dive.mask(50)) > 0.6
    assert 0.5 < final[0].confidence <= 1


def test_several_classes_reach_new_seabed(dive):
    start = next(f for f in range(60) if min((dive.forms(f) == form).mean() for form in (1, 2)) > 0.05)
    final, _ = propagate(map(dive.rgb, range(start, start + 40)), {0: dive.forms(start) * 3})
    predicted = np.stack([mask.mask for mask in final[22:]])
    true_forms = np.stack([dive.forms(start + index) for index in range(22, 40)])
    assert set(np.unique(predicted)) == {0, 3, 6}
    assert np.mean((predicted == 3 * true_forms)[true_forms > 0]) > 0.75


def test_a_hover_needs_few_keyframes_and_a_cut_needs_one_at_once(dive):
    final, _ = propagate([dive.rgb(10)] * 70 + [dive.rgb(80)] * 3)
    assert [mask.frame for mask in final if mask.keyframe] == [0, 60, 70, 72]
    assert overlap(final[69].mask, final[0].mask) > 0.95
    assert np.isnan(final[70].motion[0])
    assert overlap(final[70].mask, dive.mask(80)) > 0.6


def test_a_labelled_frame_is_recognised_when_the_camera_returns(dive):
    # No recogniser would draw this square, so it can only come from the user's mask.
    mask = dive.mask(40).copy()
    mask[100:260, 240:400] ^= 1
    final, _ = propagate(map(dive.rgb, [*range(40, 72, 2), *range(72, 39, -2)]), {0: mask})
    assert overlap(final[-1].mask, mask) > 0.95


@pytest.mark.parametrize("scene", ["sand", "water"])
@pytest.mark.parametrize("first", ["true", "all coral"])
def test_a_first_frame_of_coral_does_not_flood_bare_seabed(dive, scene, first):
    sand = RenderedDive(make_reef(2, seed=5, colonies_per_m2=0), np.linspace(0, 0.3, 8), SIZE)
    water = np.linspace((30, 120, 190), (10, 70, 140), SIZE[1]).astype(np.uint8)[:, None].repeat(SIZE[0], 1)
    later = [sand.rgb(frame) if scene == "sand" else water for frame in range(8)]
    final, _ = propagate([dive.rgb(50), *later], {0: dive.mask(50) | (first == "all coral")})
    assert max(mask.mask.mean() for mask in final[1:]) < 0.01
    assert (final[-1].seabed.mean() > 0.9) if scene == "sand" else not final[-1].seabed.any()


def test_a_first_frame_without_coral_does_not_blank_the_dive(dive):
    sand = RenderedDive(make_reef(2, seed=5, colonies_per_m2=0), np.zeros(1), SIZE)
    final, _ = propagate([sand.rgb(0), dive.rgb(50)], {0: sand.mask(0)})
    assert overlap(final[1].mask, dive.mask(50)) > 0.6


def test_what_crosses_the_seabed_is_not_seabed_and_what_sways_is_coral(dive):
    def scene(frame):
        rows, columns = np.indices(SIZE[::-1], np.float32)
        sway = np.float32(5 * np.sin(frame / 2)) * cv2.GaussianBlur(dive.mask(50).astype(np.float32), (0, 0), 6)
        rgb = cv2.remap(dive.rgb(50), columns + sway, rows, cv2.INTER_LINEAR)
        return cv2.ellipse(rgb, (45 * frame - 130, 180), (70, 30), 0, 0, 360, (40, 60, 190), -1)

    final, _ = propagate(map(scene, range(21)), {0: dive.mask(50)})
    assert not final[10].keyframe
    assert final[10].seabed[165:195, 280:360].mean() < 0.1
    assert overlap(final[10].mask[:130], dive.mask(50)[:130]) > 0.85


def test_what_is_fixed_in_the_picture_is_not_seabed(dive):
    # A piece of seabed itself, which only its stillness gives away.
    patch = dive.rgb(0)[100:200, 200:400]
    frames = [dive.rgb(frame) for frame in range(45)]
    for frame in frames:
        frame[260:, 220:420] = patch
    final, _ = propagate(frames)
    assert final[-1].seabed[275:, 235:405].mean() < 0.25
    assert final[-1].seabed[:200].mean() > 0.97


def test_frames_can_be_pushed_after_a_checkpoint_is_restored(dive):
    with Propagator(preset="fast") as first:
        (keyframe,) = first.feed(0, ArrayPicture(dive.rgb(50)), None) + first.finish()
    with Propagator(preset="fast") as second:
        second.restore(keyframe.checkpoint)
        provisional = second.push(dive.rgb(50)).provisional
    assert provisional.frame == 1
    assert overlap(provisional.mask, keyframe.mask) > 0.95


@pytest.mark.parametrize(
    ("frame", "mask"),
    [
        (np.zeros((90, 160)), None),
        (np.zeros((90, 160, 3)), None),
        (np.zeros((90, 160, 3), np.uint8), np.zeros((9, 16), bool)),
    ],
)
def test_wrong_arrays_are_refused(frame, mask):
    with pytest.raises(InputError, match="was given"):
        Propagator(preset="fast").push(frame, mask)


@on_x86
def test_integers_give_the_same_cover_as_float32(dive, monkeypatch):
    monkeypatch.setattr("streamvos.models.encoder.fast_dtype", lambda _: torch.float32)
    masks = []
    for integers in (False, True):
        monkeypatch.setattr("streamvos.models.encoder.has_fast_int8", lambda _, answer=integers: answer)
        masks.append(np.stack([m.mask for m in propagate(map(dive.rgb, (0, 45, 90)))[0]]))
    assert 0.99 < np.mean(masks[0] == masks[1]) < 1
    assert masks[1].mean() == pytest.approx(masks[0].mean(), abs=0.005)
