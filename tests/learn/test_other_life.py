"""The painted examples of seabed that is not coral."""

import numpy as np
import pytest

from streamvos.learn.other_life import KINDS, draw_patch

SIZE = (97, 61)


def striped(channels):
    picture = np.full((40, 24, channels), 255, np.uint8)
    picture[::4, :, :3] = 60
    return picture


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("photographs", [0, 1])
def test_a_patch_is_a_textured_picture_over_a_tenth_of_the_view_or_more(kind, photographs):
    rng = np.random.default_rng(0)
    for _ in range(3):
        rgb, painted = draw_patch(kind, SIZE, [striped(4)] * photographs, rng, [striped(3)] * photographs)
        assert (rgb.shape, rgb.dtype) == ((61, 97, 3), np.float32)
        assert (painted.shape, painted.dtype) == ((61, 97), bool)
        assert 0 <= rgb.min() <= rgb.max() <= 1
        assert painted.mean() >= 0.1
        assert rgb[painted].std(0).max() > 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_patch(kind):
    first, again, other = (draw_patch(kind, SIZE, [], np.random.default_rng(seed))[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_an_empty_cut_out_still_gives_a_patch():
    _, painted = draw_patch("fronds", SIZE, [np.zeros((8, 8, 4), np.uint8)], np.random.default_rng(0))
    assert painted.mean() >= 0.1


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="kelp"):
        draw_patch("coral", SIZE, [], np.random.default_rng(0))
