import numpy as np
import pytest
from helpers import encode_hdr

from streamvos.video.recording import Recording
from streamvos.video.tone_mapping import HDR_TRANSFERS, tone_map


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_hdr_video_gives_the_colours_of_the_scene(dive, tmp_path, transfer):
    rgb = dive.rgb(50)
    picture = Recording([encode_hdr(tmp_path / "hdr.mp4", [rgb] * 2, transfer)]).picture(0)
    untouched = picture.frame.to_ndarray(format="rgb24")
    assert np.abs(untouched - rgb.astype(float)).mean() > 12
    assert np.abs(picture.rgb() - rgb.astype(float)).mean() < 4


@pytest.mark.parametrize("transfer", HDR_TRANSFERS)
def test_greys_run_from_black_to_white_in_order(transfer):
    ramp = np.linspace(0, 65535, 500).astype(np.uint16)[None, :, None].repeat(3, 2)
    greys = tone_map(ramp, transfer)[0].astype(int)
    assert (greys.min(), greys.max()) == (0, 255)
    assert np.diff(greys, axis=0).min() >= 0
    assert np.ptp(greys, axis=1).max() <= 1
