"""A frame whose motion was lost weighs as much as the seabed that it brings, and no more."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import odometry_for, store_true_masks
from PIL import Image
from scipy.stats import wasserstein_distance

from streamvos.ecology.cover import cover_by_travel_pct
from streamvos.ecology.warnings import weight_warnings
from streamvos.store.reader import MaskStore
from streamvos.trajectory.odometry import integrate_motion
from streamvos.video.encoding import write_video

LOST = np.nan
FOLDER = np.nan
SIZE = (320, 180)


def steps(*runs):
    return np.concatenate([np.full(count, step, float) for count, step in runs])


def losing(motion, rows):
    lost = motion.copy()
    lost[rows] = LOST
    return lost


@pytest.mark.parametrize("frame_rate", [25, FOLDER])
@pytest.mark.parametrize(
    "rows", [np.s_[130:180], np.s_[115:195:3], np.s_[30:80], np.s_[40:42], np.s_[:30], np.s_[-30:], np.s_[230:260]]
)
def test_losses_in_a_hover_in_travel_or_in_a_fast_pass_change_no_weights(rows, frame_rate):
    true = steps((100, 0.0217), (110, 0), (65, 0.0813), (60, 0.0217))
    odometry = odometry_for(losing(true, rows), frame_rate)
    np.testing.assert_allclose(odometry.frame_weights, odometry_for(true).frame_weights, atol=1e-6)
    assert odometry.estimated[rows].all()


def test_a_glimpse_of_water_in_a_hover_brings_no_new_view_but_a_long_absence_does():
    def total(absent_frames):
        has_seabed = steps((50, 1), (absent_frames, 0), (50, 1)) > 0
        weights = odometry_for(np.zeros(len(has_seabed)), has_seabed=has_seabed).frame_weights
        assert not weights[~has_seabed].any()
        return weights.sum()

    assert (total(25), total(100)) == pytest.approx((1, 2))


def test_a_cut_brings_one_new_view():
    odometry = odometry_for(steps((100, 0.02), (1, LOST), (100, 0)))
    assert odometry.frame_weights[100:].sum() == pytest.approx(1)
    assert not odometry.estimated.any()


@pytest.mark.parametrize("frame_rate", [FOLDER, 0.3])
def test_each_unmatched_photo_is_a_view_even_beside_a_burst_of_one_spot(frame_rate):
    odometry = odometry_for(steps((6, LOST), (19, 0), (5, LOST)), frame_rate)
    np.testing.assert_allclose(odometry.frame_weights, steps((5, 1), (20, 1 / 20), (5, 1)))
    assert not odometry.estimated.any()


def test_video_that_is_never_followed_weighs_its_frames_alike_and_says_so():
    odometry = odometry_for(steps((30, LOST)))
    assert np.ptp(odometry.frame_weights) == 0
    assert odometry.estimated.all()


@pytest.mark.parametrize("seed", range(3))
def test_reversed_or_mirrored_motion_gives_the_same_weights(seed):
    down = steps((80, 0.02), (30, -0.02), (40, 0), (90, 0.03), (60, 0.01))
    motion = np.c_[0 * down, down, 0 * down] + np.random.default_rng(seed).normal(0, 0.002, (300, 3))
    motion[[0, *range(20, 35), *range(140, 160), 260]] = LOST
    has_seabed = np.arange(300) // 10 != 20

    def weights(motion, has_seabed):
        return integrate_motion(motion, SIZE, has_seabed, np.arange(300) / 25).frame_weights

    forwards = weights(motion, has_seabed)
    np.testing.assert_allclose(weights(motion * (-1, 1, -1), has_seabed), forwards, atol=1e-6)
    backwards = weights(-np.roll(motion[::-1], 1, 0), has_seabed[::-1])[::-1]
    assert backwards.sum() == pytest.approx(forwards.sum(), rel=0.005)
    assert wasserstein_distance(range(300), range(300), backwards, forwards) < 0.5  # frames


def murky(rgb, rng):
    dim = 0.25 * cv2.GaussianBlur(rgb, (0, 0), 3)
    return (dim + rng.normal(0, 7, (*rgb.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def blank_noise(rgb, rng):
    return rng.integers(0, 256, rgb.shape, np.uint8)


def filmed(dive, folder, spoil=None, spoiled=()):
    rng = np.random.default_rng(0)
    frames = ((time_s, spoil(rgb, rng) if i in spoiled else rgb) for i, (time_s, rgb) in enumerate(dive.frames()))
    folder.mkdir()
    write_video(folder / "dive.mp4", frames, SIZE, 25)
    return MaskStore.open(store_true_masks(folder / "dive.mp4", dive.mask, folder / "out") / "masks.zarr")


def cover(store):
    return cover_by_travel_pct(store.series, store.odometry.frame_weights, store.attributes.classes)


@pytest.mark.parametrize(
    ("step_m", "spoil", "warned"),
    [(0, murky, False), (0.1, murky, False), (0.03, blank_noise, True)],
    ids=["a murky hover", "a murky fast pass", "travel that cannot be seen"],
)
def test_spoiled_frames_leave_the_cover_as_it_was(dive, tmp_path, step_m, spoil, warned):
    dive = replace(dive, along_m=np.cumsum(steps((15, 0.03), (15, step_m), (15, 0.03))), size=SIZE)
    clear = filmed(dive, tmp_path / "clear")
    spoiled = filmed(dive, tmp_path / "spoiled", spoil, range(15, 30))
    assert spoiled.odometry.frame_weights.sum() == pytest.approx(clear.odometry.frame_weights.sum(), rel=0.05)
    assert cover(spoiled) == pytest.approx(cover(clear), abs=0.3)
    assert any("estimate" in text for text in weight_warnings(spoiled.series, spoiled.odometry)) == warned


def test_a_quadrat_frame_does_not_make_unrelated_photos_one_view(dive, tmp_path):
    dive = replace(dive, along_m=np.arange(5) * 0.6, size=SIZE)
    (photos := tmp_path / "photos").mkdir()
    for frame in range(5):
        Image.fromarray(cv2.rectangle(dive.rgb(frame), (20, 10), (300, 170), (255,) * 3, 3)).save(
            photos / f"{frame}.png"
        )
    store = MaskStore.open(store_true_masks(photos, dive.mask, tmp_path / "out") / "masks.zarr")
    np.testing.assert_allclose(store.odometry.frame_weights, 1)
