import json

import numpy as np
import pycolmap
import pytest

from streamvos import InputError
from streamvos.config.intrinsics import read_intrinsics
from streamvos.config.settings import load_settings


def test_a_deepreefmap_camera_profile(shared):
    assert read_intrinsics(shared / "real" / "gopro_hero_10.json").params[0] == pytest.approx(1243.6, abs=0.1)


def read_profile(path, model, **terms):
    params = {"fx": 900, "fy": 900, "cx": 960, "cy": 540, **terms}
    profile = {"distorted": {"model": model, "params": params}, "rectified_pinhole": {"image_size": [1920, 1080]}}
    path.write_text(json.dumps(profile))
    return read_intrinsics(path)


@pytest.mark.parametrize(
    ("model", "terms", "edge_deg"),
    [("OPENCV_FISHEYE", {"k1": 0.05, "k2": 0.01, "k3": 0.002, "k4": 0}, 57.5), ("PINHOLE", {}, 46.8)],
)
def test_a_profile_keeps_its_own_kind_of_lens(tmp_path, model, terms, edge_deg):
    camera = pycolmap.Camera(**read_profile(tmp_path / "lens.json", model, **terms).model_dump())
    x, _ = camera.cam_from_img(np.array([1920.0, 540.0]))
    assert np.degrees(np.arctan(x)) == pytest.approx(edge_deg, abs=0.1)


def test_no_part_of_a_profile_is_passed_over(tmp_path):
    with pytest.raises(InputError, match="'EUCM' is not one of"):
        read_profile(tmp_path / "lens.json", "EUCM")
    with pytest.raises(InputError, match="has no k3"):
        read_profile(tmp_path / "lens.json", "RADIAL", k1=0.1, k2=0.1, k3=0.1)


@pytest.mark.parametrize("read", [read_intrinsics, lambda path: load_settings(config=path)])
def test_settings_have_a_size_limit(tmp_path, read):
    (tmp_path / "huge").write_text(" " * 2_000_000)
    with pytest.raises(InputError, match="the limit for settings"):
        read(tmp_path / "huge")
