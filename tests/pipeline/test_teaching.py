import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
from helpers import overlap

import streamvos
from recon.dense.surface_reading import read_cloud, read_mesh
from streamvos.core.errors import InputError
from streamvos.core.points import LabelledPoint
from streamvos.models.backbones import DinoV2
from streamvos.pipeline.relabel_model import relabel_model
from streamvos.pipeline.teaching import Teacher, teach
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.demo.rendered_dive import RenderedDive

FULL = Path("results/full")
FLAT = Path("results/flat")


def open_store(folder):
    return MaskStore.open(folder / "masks.zarr")


def grid_points(labels_of, frames, step_px=40):
    pixels = [(x, y) for x in range(20, 320, step_px) for y in range(10, 180, step_px)]
    return [LabelledPoint(f, x, y, int(labels[y, x])) for f in frames for labels in [labels_of(f)] for x, y in pixels]


def write_coralnet(path, points, names=("Sand", "Porites")):
    rows = [f"{point.frame:05d}.jpg,{point.y},{point.x},{names[point.label]}" for point in points]
    path.write_text("\n".join(["Name,Row,Column,Label code", *rows]))
    return path


def raster_of(folder, name="classes.tif"):
    with rasterio.open(folder / "model" / name) as raster:
        return raster.read(1)


def test_answers_redo_the_masks_the_model_and_the_report_even_after_an_interruption(trip, monkeypatch):
    before = open_store(FULL)
    summary = streamvos.open(FULL).summary
    classes = raster_of(FULL)
    heights = raster_of(FULL, "height.tif")
    monkeypatch.setattr(DinoV2, "forward", None)  # every keyframe's tokens were kept

    teacher = Teacher(before)
    answers = []
    for _ in range(20):  # this person knows that none of it is live coral
        (point,) = teacher.next_points(answers)
        answers.append(LabelledPoint(point.frame, point.x, point.y, 0))
    assert len(set(answers)) == 20
    assert {answer.frame for answer in answers} <= set(teacher.frames)

    def interrupt(stage, *_):
        if stage == "Writing the report":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        teach(FULL, answers, progress=interrupt)
    assert streamvos.open(FULL).summary == summary

    stages = set()
    change = teach(FULL, answers, progress=lambda stage, *_: stages.add(stage))
    after = open_store(FULL)
    taught = streamvos.open(FULL).summary
    assert "Segmenting" not in stages
    assert after.attributes.answers == sorted(answers)
    assert (after.attributes.inputs, after.attributes.survey) == (before.attributes.inputs, before.attributes.survey)
    assert change.reading_before_pct == pytest.approx(summary["cover_by_travel_pct"], abs=0.01)
    assert change.reading_after_pct == pytest.approx(taught["cover_by_travel_pct"], abs=0.01)
    assert change.lost_pct - change.gained_pct == pytest.approx(
        change.reading_before_pct - change.reading_after_pct, abs=2
    )
    assert change.reading_after_pct < change.reading_before_pct / 2
    assert (change.examples[0].after == after.labels(change.examples[0].frame)).all()
    assert (raster_of(FULL) == 1).sum() < (classes == 1).sum() / 2
    assert taught["cover_by_area_pct"] < summary["cover_by_area_pct"] / 2
    np.testing.assert_array_equal(raster_of(FULL, "height.tif"), heights)
    assert not ResultsFolder(FULL).taught.path.exists()
    assert teach(FULL, answers[::-1]).examples == []


def test_the_same_masks_give_a_model_the_labels_that_it_had(trip):
    shutil.copytree(FULL, "copy")
    relabel_model(open_store(FULL), open_store(Path("copy")), lambda *_: None)
    first, second = raster_of(FULL), raster_of(Path("copy"))
    assert ((first == 255) == (second == 255)).all()
    assert overlap(first == 1, second == 1) > 0.93
    old, new = (read_cloud(folder / "model" / "reef.ply") for folder in (FULL, Path("copy")))
    np.testing.assert_array_equal(np.c_[old.vertices, old.colours], np.c_[new.vertices, new.colours])
    assert overlap(old.classes, new.classes) > 0.93
    old, new = (read_mesh(folder / "model" / "coral.glb") for folder in (FULL, Path("copy")))
    assert len(new.triangles) == pytest.approx(len(old.triangles), rel=0.07)
    assert new.vertices.mean(0) == pytest.approx(old.vertices.mean(0), abs=0.02)
    assert new.colours.mean(0) == pytest.approx(old.colours.mean(0), abs=2)


def test_answers_outlast_a_new_trim_but_not_a_new_mask(trip, caplog):
    video = next(trip.glob("day 1/*.mp4"))
    options = {"out": "short", "config": "quick.toml", "no_3d": True, "overwrite": True}
    streamvos.run(video, end="0.2", **options)
    answers = [LabelledPoint(0, 50, 50, 0)]
    teach(Path("short"), answers)
    streamvos.run(video, end="0.1", **options)
    assert open_store(Path("short")).attributes.answers == answers

    video.with_suffix(".mask.png").unlink()
    with pytest.raises(InputError, match=r"mask\.png: is gone"):
        teach(Path("short"), [])
    streamvos.run(video, end="0.1", **options)
    assert open_store(Path("short")).attributes.answers == []
    assert "teaching answers are not used" in caplog.text


@pytest.mark.parametrize("wrong", [{"frame": 40}, {"x": 320}, {"label": 2}])
def test_an_answer_that_does_not_fit_is_refused(small_trip, wrong):
    with pytest.raises(InputError, match="does not fit"):
        teach(small_trip / FLAT, [replace(LabelledPoint(0, 0, 0, 1), **wrong)])


def test_points_teach_a_run_their_own_classes(cli, short_video, quick, tmp_path):
    dive = RenderedDive.steady(length_m=0.1, frames=6, seed=3, size=(320, 180))
    points = grid_points(lambda frame: dive.mask(frame) == 0, [0], step_px=16)
    file = write_coralnet(tmp_path / "points.csv", points, ("Sponge", "Porites"))  # the opposite of what the model sees
    classes = [{"name": "Porites", "coral": True}, {"name": "Sponge", "coral": False}]
    (tmp_path / "classes.json").write_text(json.dumps({"classes": classes}))
    command = ("run", short_video, "--points", file, "--out", tmp_path / "out", "--no-3d", "--config", quick)
    assert cli(*command).exit_code == 0
    store = open_store(tmp_path / "out")
    assert [mask_class.name for mask_class in store.attributes.classes] == ["Porites", "Sponge"]
    assert len(store.attributes.points) == len(points)
    assert overlap(store.mask(5) == 1, dive.mask(5) == 0) > 0.85
    assert overlap(store.mask(5) == 2, dive.mask(5) > 0) > 0.5

    write_coralnet(file, points[1:], ("Sponge", "Porites"))
    assert "changed since: points" in " ".join(cli(*command).output.split())


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([LabelledPoint(0, 5, 5, 1), LabelledPoint(0, 9, 9, 1)], "teach that everything is"),
        ([LabelledPoint(0, 5, 5, 1), LabelledPoint(6, 9, 9, 0)], "ends before frame 6"),
    ],
)
def test_points_that_cannot_teach_leave_nothing_behind(short_video, quick, tmp_path, points, message):
    file = write_coralnet(tmp_path / "points.csv", points)
    with pytest.raises(InputError, match=message):
        streamvos.run(short_video, out=tmp_path / "out", points=file, config=quick)
    assert not (tmp_path / "out").exists()
