import json

import pytest

from recon.model_info import ModelInfo
from streamvos.config.settings import load_settings
from streamvos.core.errors import InputError


def test_a_settings_file_that_asks_for_it_is_told_what_to_do(tmp_path):
    config = tmp_path / "old.toml"
    config.write_text('[recon]\nmasking = "features"\n')
    with pytest.raises(InputError, match=r'old\.toml: recon\.masking.*removed\. Delete the line, or use "fusion"'):
        load_settings(config=config)


def test_a_model_that_was_made_with_it_opens_and_says_so(tmp_path):
    stored = {
        "segments": [],
        "usual_range": 1.0,
        "scale_source": None,
        "scale_uncertainty_pct": None,
        "origin": [0.0, 0.0],
        "epsg": None,
        "z_from_surface": False,
        "format_version": 1,
        "voxel": 0.003,
        "seabed_held": 1.0,
        "settings": {"masking": "features", "intrinsics": None, "keyframe_shift": 0.12},
        "warnings": [],
        "timings_s": {},
    }
    (tmp_path / "model.json").write_text(json.dumps(stored))
    assert ModelInfo.read(tmp_path).model_dump(mode="json", exclude_unset=True) == stored
