import json
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
import open3d as o3d
import pandas as pd
import pycolmap
import pytest
import rasterio
import shapely
from helpers import SIZE, store_true_masks, true_cover_pct
from PIL import Image
from pyproj import Transformer

import streamvos
from recon.sparse.keyframe_selection import MaskedFrame, select_keyframes
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.images import ArrayPicture
from streamvos.pipeline import survey_run
from streamvos.store.reader import MaskStore
from streamvos.video.encoding import write_video
from streamvos.workflows.demo.rendered_dive import START_M, RenderedDive
from streamvos.workflows.demo.synthetic_reef import CELL_M, make_reef

FORMS = [MaskClass(1, "brain"), MaskClass(2, "knobbly")]


def true_results(dive, folder, labels_of=None):
    return store_true_masks(dive.write(folder), labels_of or dive.forms, folder / "out", FORMS)


@pytest.fixture(scope="module")
def coarse(tmp_path_factory):
    """Settings that give the same poses and scale for less work."""
    path = tmp_path_factory.mktemp("coarse") / "coarse.toml"
    path.write_text("[recon]\nvoxels_per_range = 80\ndepth_pixels = 57600\n")
    return path


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """A hover, a return, a tape, two tiles and a log in degrees."""
    folder = tmp_path_factory.mktemp("mapped")
    reef = make_reef(4.6, seed=7)
    taped = replace(reef, rgb=reef.rgb.copy(), forms=reef.forms.copy())
    taped.rgb[394:406] = 240
    taped.forms[394:406] = NOT_SEABED
    along = np.concatenate(
        [np.linspace(0, 1.5, 50), np.full(30, 1.5), np.linspace(1.5, 1, 17), np.linspace(1, 3.2, 73)]
    )
    dive = RenderedDive(taped, along, SIZE)
    out = true_results(dive, folder)
    lon, lat = Transformer.from_crs(32637, 4326, always_xy=True).transform(
        *(dive.centres_m[:, :2] + (400_000, 2_500_000)).T
    )
    log = {"time": np.arange(len(along)) / 25, "lat": lat, "lon": lon, "depth": 10 - dive.centres_m[:, 2]}
    pd.DataFrame(log).to_csv(folder / "gps.csv")
    return replace(dive, reef=reef), survey_run.reconstruct(out, nav=folder / "gps.csv")


def test_each_piece_of_seabed_is_counted_once(mapped):
    dive, results = mapped
    assert results.summary["segments"] == 1
    assert results.summary["cover_by_area_pct"] == pytest.approx(true_cover_pct(dive), abs=0.5)
    assert results.summary["length_m"] == pytest.approx(3.2, rel=0.01)
    np.testing.assert_allclose(results.coverage["distance_m"], dive.along_m, atol=0.065)  # one keyframe


def test_separate_colonies_are_counted_exactly_though_a_tape_crosses_them(mapped):
    dive, results = mapped
    patches = pd.read_csv(results.path / "patches.csv")
    _, pieces = cv2.connectedComponents((dive.reef.forms > 0).view(np.uint8))
    seen = dive.visible_cells()
    offset = np.subtract((400_000, 2_500_000), [results.summary["origin"][axis] for axis in "xy"])
    fully_seen = [
        c for c in dive.reef.colonies if seen[pieces == pieces[round(c.y_m / CELL_M), round(c.x_m / CELL_M)]].all()
    ]
    found = patches[~patches["cut_by_edge"]]
    assert any(abs(colony.y_m - 0.8) < 0.04 for colony in fully_seen)
    assert len(found) == len(fully_seen)
    for colony in fully_seen:
        patch = found.loc[
            np.hypot(found["x_m"] - offset[0] - colony.x_m, found["y_m"] - offset[1] - colony.y_m).idxmin()
        ]
        assert patch["area_m2"] == pytest.approx(colony.area_m2, rel=0.05)
        assert patch["class"] == FORMS[colony.form - 1].name


def test_rasters_and_outlines_are_georeferenced(mapped):
    dive, results = mapped
    colony = max((c for c in dive.reef.colonies if abs(c.y_m - 0.8) < 0.3 and 1 < c.x_m < 3.5), key=lambda c: c.area_m2)
    position = (400_000 + colony.x_m, 2_500_000 + colony.y_m)
    with rasterio.open(results.path / "model" / "classes.tif") as classes:
        assert classes.crs.to_epsg() == 32637
        assert next(classes.sample([position]))[0] == colony.form
        for name in ("ortho.tif", "height.tif"):
            with rasterio.open(results.path / "model" / name) as other:
                assert (other.transform, other.shape) == (classes.transform, classes.shape)
    outlines = shapely.from_geojson((results.path / "patches.geojson").read_text())
    assert outlines.contains(shapely.Point(Transformer.from_crs(32637, 4326, always_xy=True).transform(*position)))


def test_tiles_join_without_a_seam_or_a_second_surface(mapped):
    _, results = mapped
    mesh = o3d.io.read_triangle_mesh(str(results.path / "model" / "reef.glb"))
    tile_m = 1024 * json.loads((results.path / "model" / "model.json").read_bytes())["voxel"]
    assert mesh.get_min_bound()[0] // tile_m < mesh.get_max_bound()[0] // tile_m
    areas = np.sort(mesh.cluster_connected_triangles()[2])
    assert areas[-2:].sum() > 0.98 * areas.sum()  # either side of the tape
    assert areas.sum() == pytest.approx(results.summary["area_m2"] * results.summary["rugosity"], rel=0.08)


@pytest.mark.parametrize(("pitch_deg", "altitude_m"), [(0, 0.85), (40, 0.5)], ids=["looking down", "at a slant"])
def test_sand_that_gives_no_depth_counts_in_the_cover_by_area(tmp_path, pitch_deg, altitude_m):
    reef = make_reef(3.0, seed=5, colonies_per_m2=12)
    reef.rgb[reef.forms == 0] = 190
    dive = RenderedDive(reef, np.linspace(0, 1, 30), SIZE, altitude_m, pitch_deg)
    summary = survey_run.reconstruct(true_results(dive, tmp_path)).summary
    assert summary["cover_by_area_pct"] == pytest.approx(true_cover_pct(dive), abs=1.5)
    assert summary["reading_basis"] == "area"
    assert any("to give depth" in warning for warning in summary["warnings"])


@dataclass(frozen=True)
class LaserDive(RenderedDive):
    def rgb(self, frame):
        rgb = super().rgb(frame)
        for side in (-0.05, 0.05):
            beam = np.c_[np.full(400, side), np.zeros(400), np.linspace(0.6, 1, 400)]
            world = beam @ self.rotations[frame].T + self.centres_m[frame]
            under = self.reef.height_m[tuple(np.rint(world[:, 1::-1] / CELL_M).astype(int).T)]
            x = self.size[0] / 2 - 0.5 + self.focal_px * side / beam[np.abs(world[:, 2] - under).argmin(), 2]
            cv2.circle(rgb, (round(16 * x), 8 * self.size[1]), 48, (255, 30, 30), -1, cv2.LINE_AA, 4)
        return rgb


@pytest.fixture(scope="module")
def metre(tmp_path_factory):
    dive = LaserDive(make_reef(1 + 2 * START_M, seed=2), np.linspace(0, 1, 36), SIZE)
    folder = tmp_path_factory.mktemp("metre")
    dive.write(folder)
    return dive, folder / "survey.mp4"


def test_every_source_of_scale_agrees_within_its_uncertainty(metre, coarse, tmp_path):
    dive, video = metre
    out = store_true_masks(video, dive.forms, tmp_path / "out", FORMS)
    log = pd.read_csv(video.with_suffix(".nav.csv")).assign(altitude=0.85)
    log.to_csv(tmp_path / "log.csv")
    given = {"length_m": 1, "laser_spacing_m": 0.1, "nav": tmp_path / "log.csv", "altitude_m": 0.85}
    summary = survey_run.reconstruct(out, coarse, **given).summary
    assert (summary["scale_source"], summary["length_m"]) == ("length", 1)
    tolerances = {"length": 0.02, "lasers": 0.02, "navigation": 0.02, "logged altitude": 0.06, "altitude": 0.06}
    assert [check["source"] for check in summary["scale_checks"]] == list(tolerances)
    for check in summary["scale_checks"]:
        assert check["verdict"] in ("used", "agrees")
        assert check["length_m"] == pytest.approx(1, rel=tolerances[check["source"]])
    with pytest.raises(streamvos.InputError, match="streamvos reconstruct"):
        survey_run.report(out, forget=["length"])


class StraightDive(RenderedDive):
    """The camera never turns."""

    @property
    def rotations(self):
        return np.repeat(super().rotations[:1], len(self.along_m), 0)


def test_a_slanted_view_that_leaves_the_focal_length_open_gives_only_the_given_length(coarse, tmp_path):
    dive = StraightDive(make_reef(3.0, seed=5), np.linspace(0, 0.6, 20), SIZE, altitude_m=0.5, pitch_deg=40)
    summary = survey_run.reconstruct(true_results(dive, tmp_path), coarse, length_m=0.6, altitude_m=0.5).summary
    assert (summary["segments"], summary["length_m"], summary["reading_basis"]) == (1, 0.6, "travel")
    assert summary["area_m2"] is summary["patches_per_m2"] is summary["rugosity"] is None
    assert sum("headline" in warning for warning in summary["warnings"]) == 1
    assert any("--altitude" in warning and "--intrinsics" in warning for warning in summary["warnings"])


def test_a_log_that_cannot_support_metres_gives_none(metre, coarse, tmp_path):
    dive, video = metre
    noise = np.random.default_rng(0).normal(0, 2, (2, 36))
    pd.DataFrame({"time": np.arange(36) / 25, "east": noise[0], "north": noise[1]}).to_csv(tmp_path / "boat.csv")
    results = survey_run.reconstruct(
        store_true_masks(video, dive.forms, tmp_path / "out", FORMS), coarse, nav=tmp_path / "boat.csv"
    )
    assert results.summary["length_m"] is results.summary["area_m2"] is results.summary["rugosity"] is None
    assert any("navigation" in warning for warning in results.summary["warnings"])
    assert results.coverage["distance_m"].isna().all()
    assert set(results.transect["unit"]) == {"relative"}
    assert results.transect["logged_east_m"].notna().all()
    assert "area_relative" in pd.read_csv(results.path / "patches.csv")


def test_without_a_model_the_offset_is_asked_for_and_then_gives_metres(cli, metre, tmp_path):
    dive, video = metre
    out = store_true_masks(video, dive.forms, tmp_path / "out", FORMS)
    log = pd.read_csv(video.with_suffix(".nav.csv")).eval("time_s = time_s + 70").assign(**{"<b>note": 1})
    log.to_csv(tmp_path / "late.csv", index=False)
    asked = cli("report", out, "--nav", tmp_path / "late.csv", "--length", 1.02)
    assert ("Pass --nav-offset" in asked.stderr, streamvos.open(out).summary["scale_source"]) == (True, "length")

    answered = cli("report", out, "--nav-offset", 70, "--forget", "length")
    results = streamvos.open(out)
    assert results.summary["scale_source"] == "navigation"
    assert "Length: 1.02 m" in asked.stderr
    np.testing.assert_allclose(results.coverage["distance_m"], dive.along_m, atol=0.04)
    page = (out / "report.html").read_text("utf-8")
    for text in ("late.csv", "north_m, east_m, in m", "70 s to 71.4 s"):
        assert (text in answered.stderr, text in page) == (True, True)
    assert ("&lt;b&gt;note" in page, (out / "track.svg").exists()) == (True, True)


def test_an_interrupted_reconstruction_resumes_with_known_intrinsics(metre, tmp_path):
    dive, video = metre
    out = store_true_masks(video, dive.forms, tmp_path / "out", FORMS)
    camera = tmp_path / "camera.json"
    stages = []
    camera.write_text(json.dumps({"model": "SIMPLE_PINHOLE", "width": 1280, "height": 720, "params": [1152, 640, 360]}))

    def interrupt(stage, done, total):
        if stage == "Measuring depth" and done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        survey_run.reconstruct(out, intrinsics=camera, progress=interrupt)
    results = survey_run.reconstruct(out, intrinsics=camera, progress=lambda stage, *_: stages.append(stage))
    assert stages[0] == "Measuring depth"
    assert results.summary["cover_by_area_pct"] == pytest.approx(true_cover_pct(dive), abs=1)
    assert json.loads((out / "model" / "model.json").read_bytes())["segments"][0]["lens"]["params"][0] == 576
    assert not list(out.rglob("fingerprint.txt"))


def spliced(tmp_path, sources):
    """Stores true masks for a video of (dive, frame) pairs. A dive of None is a black frame."""
    frames = [np.zeros((*SIZE[::-1], 3), np.uint8) if dive is None else dive.rgb(frame) for dive, frame in sources]
    write_video(tmp_path / "a.mp4", ((i / 25, rgb) for i, rgb in enumerate(frames)), SIZE, 25)
    labels = [
        np.full(SIZE[::-1], NOT_SEABED, np.uint8) if dive is None else dive.forms(frame) for dive, frame in sources
    ]
    return store_true_masks(tmp_path / "a.mp4", labels.__getitem__, tmp_path / "out", FORMS)


def test_a_fast_vehicle_is_tracked_and_makes_one_sub_model(dive, coarse, tmp_path):
    results = survey_run.reconstruct(spliced(tmp_path, [(dive, frame) for frame in range(0, 100, 3)]), coarse)
    assert results.summary["segments"] == 1
    assert np.isfinite(MaskStore.open(results.path / "masks.zarr").series.motion[1:]).all()


def test_a_blackout_is_bridged_by_matching(dive, coarse, tmp_path):
    out = spliced(tmp_path, [(None if 20 <= frame < 27 else dive, frame) for frame in range(45)])
    assert survey_run.reconstruct(out, coarse).summary["segments"] == 1


def test_a_real_gap_keeps_both_sub_models_and_adds_up_only_related_scales(dive, coarse, tmp_path):
    out = spliced(tmp_path, [(dive, frame) for frame in (*range(30), *range(65, 100))])
    summary = survey_run.reconstruct(out, coarse, length_m=2.6).summary
    assert (summary["segments"], summary["cover_basis"], summary["area_m2"]) == (2, "travel", None)
    assert 40 < summary["model_share_pct"] < 65
    assert set(pd.read_csv(out / "model" / "cameras.csv")["segment"]) == {0, 1}
    summary = survey_run.reconstruct(out, altitude_m=0.85, forget="length").summary
    seen = replace(dive, along_m=dive.along_m[[*range(30), *range(65, 100)]]).visible_cells()
    assert summary["area_m2"] == pytest.approx(seen.sum() * CELL_M**2, rel=0.12)


@dataclass(frozen=True)
class Lanes(RenderedDive):
    """Out along one lane, across, and back along the next."""

    @property
    def centres_m(self):
        s = self.along_m
        x = np.interp(s, [0, 1.2, 1.7, 2.9], [0, 1.2, 1.2, 0])
        y = np.interp(s, [1.2, 1.7], [0.55, 1.05])
        return np.c_[START_M + x, y, self.altitude_m + 0.03 * np.sin(2.7 * s)]


def test_neighbouring_lanes_of_photos_make_one_surface(coarse, tmp_path):
    dive = Lanes(make_reef(2.6, seed=4), np.linspace(0, 2.9, 24), SIZE)
    photos = tmp_path / "photos"
    photos.mkdir()
    for frame in range(24):
        Image.fromarray(dive.rgb(frame)).save(photos / f"IMG_{frame + 95}.JPG", quality=95)
    results = survey_run.reconstruct(
        store_true_masks(photos, dive.forms, tmp_path / "out", FORMS), coarse, altitude_m=0.85
    )
    assert results.summary["segments"] == 1
    assert results.summary["cover_by_area_pct"] == pytest.approx(true_cover_pct(dive), abs=1.5)
    model = pycolmap.Reconstruction(results.path / "model" / "sparse")
    spans = [np.ptp([int(model.image(e.image_id).name[:6]) for e in p.track.elements]) for p in model.points3D.values()]
    assert np.greater(spans, 12).sum() > 50
    assert streamvos.open(results.path).coverage["time_s"].isna().all()


@pytest.mark.parametrize("cut", [60, 63])
def test_keyframes_of_a_slow_camera_are_evenly_spaced_and_a_cut_parts_them(dive, cut):
    slow = replace(dive, along_m=np.r_[np.arange(cut), 1000 + np.arange(40)] * 0.002, size=(320, 180))
    frames = (MaskedFrame(f, ArrayPicture(slow.rgb(f)), partial(slow.mask, f)) for f in range(len(slow.along_m)))
    keyframes = list(select_keyframes(frames, slow.size, 0.12))
    starts = [keyframe.source.frame for keyframe in keyframes if keyframe.to_previous is None]
    assert starts == [0, cut]
    steps_m = np.diff(slow.along_m[[keyframe.source.frame for keyframe in keyframes]])
    wanted_m = 0.12 * 180 / slow.focal_px * slow.altitude_m
    assert 0.6 * wanted_m < np.sort(steps_m)[-2] < 1.3 * wanted_m
    assert keyframes[-1].source.frame >= cut + 37
