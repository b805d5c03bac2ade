"""Video that lost data. The recogniser finds too little coral in smeared frames, so they must stay out of the cover."""

import json

import av
import numpy as np
import pytest
from helpers import encode, odometry_for, overlap

import streamvos
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording

X264 = {"g": "10", "bf": "0", "sc_threshold": "0", "preset": "veryfast", "crf": "12"}
X265 = "log-level=0:keyint=10:min-keyint=10:open-gop=0:crf=8"
KINDS = {
    "h264": {"options": X264},
    "reordered": {"options": X264 | {"bf": "2"}},
    "hevc": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": X265}},
    "mpeg2": {"codec": "mpeg2video", "options": {"g": "10", "qmax": "2"}},
}


def with_losses(video, frames):
    """A copy of the transport stream that lacks 188 bytes in the middle of these frames."""
    with av.open(str(video)) as container:
        packets = sorted((p.pts, p.pos, p.size) for p in container.demux(video=0) if p.size)
    content = bytearray(video.read_bytes())
    for position, size in sorted((packets[frame][1:] for frame in frames), reverse=True):
        assert size > 2 * 188
        middle = position + size // 2 // 188 * 188
        del content[middle : middle + 188]
    path = video.with_stem("lossy")
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hit", [20, 23])
def test_every_frame_that_differs_is_marked_up_to_the_next_keyframe(frames, tmp_path, kind, hit):
    video = encode(tmp_path / "a.ts", frames[:50], **KINDS[kind])
    clean, lossy = (list(Recording([path]).frames()) for path in (video, with_losses(video, [hit])))
    true = {round(frame.time_s, 3): frame.picture.rgb() for frame in clean}
    differs = [not np.array_equal(frame.picture.rgb(), true[round(frame.time_s, 3)]) for frame in lossy]
    assert not any(frame.damaged for frame in clean)
    assert any(differs)
    assert all(frame.damaged for frame, changed in zip(lossy, differs, strict=True) if changed)
    assert not any(frame.damaged for frame in lossy[-20:])


def test_damage_heals_under_intra_refresh(frames, tmp_path):
    video = encode(tmp_path / "a.ts", frames[:60], options=X264 | {"x264-params": "intra-refresh=1"})
    damaged = [frame.damaged for frame in Recording([with_losses(video, [23])]).frames()]
    assert (damaged[23], damaged[-1]) == (True, False)


def test_an_undamaged_frame_stands_for_the_damaged_ones_that_show_its_seabed():
    odometry = odometry_for(np.full(200, 0.02))
    undamaged = np.ones(200, bool)
    np.testing.assert_allclose(odometry.weights_for(undamaged), odometry.frame_weights)
    undamaged[20:40] = undamaged[100:180] = False
    weights = odometry.weights_for(undamaged)
    assert not weights[~undamaged].any()
    assert weights[:60].sum() == pytest.approx(odometry.frame_weights[:60].sum())
    assert odometry.frame_weights.sum() - weights.sum() == pytest.approx(80 * 0.02 - 0.6, abs=0.1)


@pytest.fixture(scope="module")
def stream(frames, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("damage") / "a.ts", frames, options=X264)


@pytest.fixture
def run(stream, quick, dive, tmp_path):
    def go(hits, **options):
        video = with_losses(stream, hits)
        damaged = np.array([frame.damaged for frame in Recording([video]).frames()])
        results = streamvos.run(video, out=tmp_path, **{"no_3d": True, "config": quick} | options)
        return results, MaskStore.open(tmp_path / "masks.zarr").series, damaged

    return go


def test_short_damage_takes_its_masks_from_the_undamaged_frames_on_either_side(run, dive):
    results, series, damaged = run([42], config=None, preset="fast")
    assert damaged[42:50].all()
    assert not series.keyframe[damaged].any()
    assert series.keyframe[[damaged.argmax() - 1, 50]].all()
    assert results.summary["damage"] is None
    assert overlap(results.masks[46], dive.mask(46)) > overlap(results.masks[50], dive.mask(50)) - 0.1


def test_long_damage_is_left_out_of_every_figure(run):
    results, series, damaged = run([40, 50, 60, 70], no_3d=False, length_m=2.6)
    summary = results.summary
    left_out = series.damaged
    assert left_out[45:75].all()
    assert not left_out[~damaged].any()
    assert 0 < summary["damage"]["left_out_pct"] < 33
    assert results.coverage["cover_pct"].isna().tolist() == left_out.tolist()
    assert summary["cover_basis"] == "travel"
    assert summary["cover_by_travel_pct"] != summary["damage"]["cover_of_all_pct"]
    assert results.transect["cover_pct"].isna().any()
    assert summary["length_m"] == 2.6
    segments = json.loads((results.path / "model" / "model.json").read_text())["segments"]
    assert not left_out[[frame for segment in segments for frame in segment["frames"]]].any()


def test_a_transect_that_is_mostly_damaged_has_masks_but_no_cover(run):
    results, _, _ = run(range(10, 100, 10))
    summary = results.summary
    assert [name for name, value in summary.items() if name.startswith("cover_") and value is not None] == [
        "cover_basis",
        "cover_by_class_pct",
        "cover_by_travel_class_pct",
    ]
    assert summary["cover_by_class_pct"] == summary["cover_by_travel_class_pct"] == {"coral": None}
    assert results.masks[60].any()
    assert "streamvos audit" in " ".join(summary["warnings"])
    assert "too damaged" in (results.path / "report.html").read_text()
