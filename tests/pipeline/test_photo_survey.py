"""Photos that do not overlap, and views of one spot."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import store_true_masks
from PIL import ExifTags, Image, ImageOps
from scipy import stats

import streamvos
from streamvos.ecology.photo_survey import is_orbit, photo_sampling_interval
from streamvos.pipeline.separate_photos import are_separate
from streamvos.pipeline.survey_run import report
from streamvos.trajectory.camera_paths import CameraPaths, SubModelInfo
from streamvos.video.photos import list_images
from streamvos.workflows.batch.expedition import compare
from streamvos.workflows.batch.transect import Transect
from streamvos.workflows.batch.workers import Outcome
from streamvos.workflows.classify import classify

NAMES = ["Q 2.JPG", "Q 10.png", "turned.jpg", "é<i>.jpg"]


def framed(rgb):
    """Adds what every quadrat has in the same place: its frame, and text."""
    cv2.rectangle(rgb, (20, 10), (300, 170), (255,) * 3, 5)
    return cv2.putText(rgb, "REEF 2024", (30, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 0), 2)


def save_photos(folder, pictures):
    folder.mkdir()
    for number, rgb in enumerate(pictures):
        Image.fromarray(rgb).save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def photos(dive, tmp_path_factory):
    """Four quadrats. One is narrower, and one is stored on its side."""
    folder = tmp_path_factory.mktemp("survey") / "quadrats"
    folder.mkdir()
    apart = replace(dive, along_m=np.arange(4) * 0.8, size=(320, 180))
    pictures = [Image.fromarray(framed(apart.rgb(frame))) for frame in range(4)]
    pictures[1] = pictures[1].crop((0, 0, 240, 180))
    for name, picture in zip(NAMES, pictures, strict=True):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6 if name == "turned.jpg" else 1
        picture.save(folder / name, exif=exif)
    return folder


@pytest.fixture(scope="module")
def survey(cli, photos, quick):
    out = photos.parent / "batch" / "a.streamvos"
    assert cli("run", photos, "--out", out, "--config", quick).exit_code == 0
    return streamvos.open(out)


def test_separate_photos_are_replicates_with_names_and_no_track(survey, page):
    summary = survey.summary
    assert [summary[key] for key in ("layout", "cover_basis", "no_model_reason")] == ["photos", "photo", None]
    assert (list(survey.coverage["image"]), len(survey.transect)) == (NAMES, 0)
    low_pct, high_pct = summary["cover_sampling_ci95_pct"]
    assert low_pct < summary["cover_by_travel_pct"] < high_pct
    page.goto((survey.path / "report.html").as_uri())
    page.shoot("photo-survey")
    assert sorted(page.locator("#photos figcaption b").all_inner_texts()) == sorted(NAMES)
    assert not {"transect", "travel", "keyframe"} & set(page.text_content("body").replace(",", " ").split())


def test_classify_gives_the_figures_of_run(survey, photos, quick, tmp_path):
    classified = classify([photos], tmp_path, config=quick)
    np.testing.assert_allclose(classified.table["reading_pct"], survey.coverage["cover_pct"], atol=0.3)
    assert classified.table["reading_pct"][0] == pytest.approx(survey.coverage["cover_pct"][0], abs=1e-3)
    assert classified.cover.ci95_pct == pytest.approx(survey.summary["cover_ci95_pct"], abs=0.3)
    assert classified.sampling_pct == pytest.approx(survey.summary["cover_sampling_ci95_pct"], abs=0.3)


def test_a_batch_lists_the_photos_and_takes_them_as_a_lone_surveys_replicates(survey, photos):
    transect = Transect("North", "T1", "2024", [photos], folder=survey.path.name)
    expedition = compare([transect], {0: Outcome()}, survey.path.parent)
    assert (expedition.all_done, expedition.basis) == (True, "photo")
    sampling_pct = expedition.sites.loc[0, ["sampling_ci95_low_pct", "sampling_ci95_high_pct"]]
    assert list(sampling_pct) == pytest.approx(survey.summary["cover_sampling_ci95_pct"], abs=0.01)
    table = pd.read_csv(survey.path.parent / "photos.csv")
    assert (list(table["image"]), list(table["reading_pct"])) == (NAMES, list(survey.coverage["cover_pct"]))


def test_exports_keep_each_photos_name_and_shape(cli, survey, photos, tmp_path):
    for kind in ("davis", "colmap"):
        assert cli("export", survey.path, kind, "--out", tmp_path / kind).exit_code == 0
    for photo in list_images(photos):
        size = ImageOps.exif_transpose(Image.open(photo)).size
        written = (f"davis/quadrats/{photo.stem}.png", f"colmap/images/{photo.name}", f"colmap/masks/{photo.name}.png")
        assert [Image.open(tmp_path / name).size for name in written] == [size] * 3


def test_exported_points_lie_on_the_original_photos_with_the_users_codes(cli, survey, photos, tmp_path):
    options = ("--with-labels", "--points", 300, "--code", "Coral=HC", "--code", "other=TURF")
    assert cli("export", survey.path, "coralnet", "--out", tmp_path, *options).exit_code == 0
    points = pd.read_csv(tmp_path / "points.csv")
    assert {"HC", "TURF"} <= set(points["Label code"]) <= {"HC", "TURF", "Off"}
    for frame, name in enumerate(NAMES):
        assert (tmp_path / name).read_bytes() == (photos / name).read_bytes()
        as_stored = np.rot90(survey.masks[frame]) if name == "turned.jpg" else survey.masks[frame]
        mask = cv2.resize(as_stored, Image.open(photos / name).size, interpolation=cv2.INTER_NEAREST_EXACT)
        own = points[points["Name"] == name]
        assert np.mean((mask[own["Row"], own["Column"]] == 1) == (own["Label code"] == "HC")) > 0.97
    refused = cli("export", survey.path, "cpce", "--out", tmp_path / "cpce", "--code", "algae=MA")
    assert (refused.exit_code, "one of coral, other, not seabed" in refused.stderr) == (2, True)


def test_overlapping_photos_are_not_separate_despite_a_frame_and_text(dive, tmp_path):
    overlapping = replace(dive, along_m=np.arange(3) * 0.2, size=(320, 180))
    folder = save_photos(tmp_path / "a", [framed(overlapping.rgb(frame)) for frame in range(3)])
    assert not are_separate(list_images(folder))


def test_views_of_one_spot_have_no_track_and_no_sampling_interval(frames, tmp_path):
    def turned(picture, frame):
        turn = cv2.getRotationMatrix2D((320, 180), 4 * frame, 1)
        return cv2.warpAffine(picture, turn, (640, 360), flags=cv2.INTER_NEAREST)[108:252, 192:448]

    folder = save_photos(tmp_path / "orbit", [turned(frames[0], frame) for frame in range(12)])
    coral = np.tri(360, 640, 200, dtype=np.uint8)
    results = report(store_true_masks(folder, lambda frame: turned(coral, frame), tmp_path / "out"))
    assert (results.summary["layout"], results.summary["cover_sampling_ci95_pct"]) == ("views", None)
    assert results.transect.empty
    assert "Along the transect" not in (results.path / "report.html").read_text("utf-8")


ANGLES = np.linspace(0, np.pi, 12)
RING = np.c_[np.cos(ANGLES), np.sin(ANGLES), np.ones(12)]
LINE = np.c_[ANGLES, np.zeros(12), np.ones(12)]


@pytest.mark.parametrize(
    ("centres", "looks_at", "expected"),
    [
        pytest.param(RING, RING * (0.2, 0.2, 0), True, id="round a colony"),
        pytest.param(LINE, np.add(LINE, (1, 0, -1)), False, id="a straight transect"),
        pytest.param(RING, RING * (1.5, 1.5, 0), False, id="a turn"),
        pytest.param(LINE, np.tile((5.0, 0, 1), (12, 1)), False, id="towards a wall"),
    ],
)
def test_a_3d_model_tells_an_orbit_from_a_transect(centres, looks_at, expected):
    sub_model = SubModelInfo.model_construct(frames=list(range(12)), centres=centres, looks_at=looks_at)
    assert is_orbit(CameraPaths.model_construct(segments=[sub_model])) == expected


def test_the_photos_interval_is_students_and_leaves_out_those_with_no_seabed():
    covers_pct = np.array([30.0, 42, 35, 51])
    interval = photo_sampling_interval(np.r_[covers_pct, np.nan], np.array([2.0, 2, 2, 2, 0]))
    assert interval == pytest.approx(tuple(stats.ttest_1samp(covers_pct, 0).confidence_interval()))
    assert photo_sampling_interval(covers_pct[:1], np.ones(1)) is None
