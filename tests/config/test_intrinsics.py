import pytest

from streamvos.config.intrinsics import read_intrinsics


def test_a_deepreefmap_camera_profile(shared):
    assert read_intrinsics(shared / "real" / "gopro_hero_10.json").params[0] == pytest.approx(1243.6, abs=0.1)
