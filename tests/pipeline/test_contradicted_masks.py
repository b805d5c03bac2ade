import pickle

import numpy as np
import pytest
from helpers import encode, overlap, snapshot, write_file
from PIL import Image

import streamvos
from streamvos.config.run_options import RunOptions
from streamvos.core.classes import CORAL, MaskClass
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.live.session import LiveSession
from streamvos.pipeline.inputs import RunInputs
from streamvos.segmentation.recogniser import Recogniser
from streamvos.video.recording import Recording
from streamvos.workflows.batch.expedition import read_transects
from streamvos.workflows.batch.workers import Task, run_task

PICTURE = "mask-disagreement.png"


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """Here the model has to see the coral well."""
    settings = "[segment]\nmeaning_pixels = 115000\ndetail_pixels = 230000\nmotion_pixels = 20000\n"
    return write_file(tmp_path_factory.mktemp("settings") / "quick.toml", settings)


@pytest.fixture(scope="module")
def masks(dive):
    true = dive.mask(0)[::2, ::2].copy()
    corner = np.zeros_like(true)
    corner[:90, :100] = true[:90, :100]
    return {"true": true, "corner": corner, "inverted": 1 - true, "empty": 0 * true, "later": dive.mask(99)}


@pytest.fixture
def clip(frames, tmp_path):
    return encode(tmp_path / "a.mp4", [rgb[::2, ::2] for rgb in frames[:4]])


@pytest.fixture
def run(cli, clip, quick, tmp_path):
    return lambda *more: cli("run", clip, "--out", tmp_path / "out", "--no-3d", "--config", quick, *more)


@pytest.mark.parametrize(
    ("name", "cause"), [("inverted", "inverted"), ("empty", "marks no coral"), ("later", "its outlines do not follow")]
)
def test_a_bad_mask_stops_the_run_with_its_cause_a_picture_and_the_choice(run, masks, tmp_path, name, cause):
    write_mask(tmp_path / "a.mask.png", masks[name])
    outcome = run()
    assert outcome.exit_code == 2
    assert all(words in outcome.stderr for words in (cause, PICTURE, "--mask-is complete", "--mask-is partial"))
    assert list(snapshot(tmp_path / "out")) == [PICTURE]
    Image.open(tmp_path / "out" / PICTURE).verify()


def test_a_mask_on_water_stops_the_run_though_a_file_is_in_the_pictures_way(frames, masks, quick, tmp_path):
    video = encode(tmp_path / "a.mp4", [np.full((180, 320, 3), (20, 90, 160), np.uint8), frames[0][::2, ::2]])
    write_mask(tmp_path / "a.mask.png", masks["true"])
    mine = write_file(tmp_path / "out" / PICTURE)
    with pytest.raises(streamvos.InputError, match=r"on water.*is in the way.*--mask-is") as raised:
        streamvos.run(video, out=tmp_path / "out", config=quick)
    assert mine.read_text() == "mine"
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_the_answer_decides_the_masks_and_belongs_to_the_run(run, masks, tmp_path):
    out = tmp_path / "out"
    write_mask(tmp_path / "a.mask.png", masks["corner"])
    assert run("--mask-is", "partial").exit_code == 0
    results, before = streamvos.open(out), snapshot(out)
    assert results.summary["mask_is"] == "partial"
    assert not any("contradicts" in warning for warning in results.summary["warnings"])
    assert results.masks[0][masks["corner"] > 0].all()
    assert overlap(results.masks[0], masks["true"]) > 0.7

    assert "changed since: --mask-is" in run("--mask-is", "complete").stderr
    assert "only some of the colonies" in run("--overwrite").stderr
    assert snapshot(out) == before | {PICTURE: (out / PICTURE).read_bytes()}

    assert run("--mask-is", "complete", "--overwrite").exit_code == 0
    assert np.array_equal(streamvos.open(out).masks[0], masks["corner"])
    assert any("declared complete" in warning for warning in streamvos.open(out).summary["warnings"])
    assert not (out / PICTURE).exists()
    assert "'complete' or 'partial'" in run("--mask-is", "whole").stderr


def test_only_what_was_saved_in_the_editor_is_complete(run, clip, masks, tmp_path, monkeypatch):
    (folder := tmp_path / "a.masks").mkdir()
    for frame in (0, 2):
        write_mask(folder / f"{frame:05d}.png", masks["inverted"])
    editor = LabelsFolder(Recording([clip]), None, CORAL)
    for frame in (2, 3):
        editor.save(frame, masks["corner"])
    write_mask(folder / "00003.png", masks["empty"])
    encoded, real_encode = [], Recogniser.encode
    monkeypatch.setattr(Recogniser, "encode", lambda self, batch: encoded.extend(batch) or real_encode(self, batch))
    message = run().stderr
    assert "00000.png: the mask of frame 0" in message
    assert "Other frames whose masks do: 3." in message
    assert len(encoded) == 3
    inputs = RunInputs.prepare([clip], RunOptions.of(mask_is="partial"))
    assert [(inputs.labels(frame) == 0).any() for frame in (0, 2, 3)] == [False, True, False]


def test_sponges_contradict_nothing(run, masks, tmp_path):
    (folder := tmp_path / "a.masks").mkdir()
    write_class_list(folder, [MaskClass(1, "sponge", coral=False)])
    write_mask(folder / "00000.png", masks["inverted"])
    run()
    assert np.array_equal(streamvos.open(tmp_path / "out").masks[0], masks["inverted"])


def test_a_batchs_row_fails_with_the_message_unless_its_column_answers(clip, masks, quick, tmp_path):
    write_mask(tmp_path / "a.mask.png", masks["corner"])
    manifest = write_file(tmp_path / "trip.csv", "video,transect,Mask is\na.mp4,1,\na.mp4,2,Partial\n")
    asked, answered = (
        run_task(Task(row.videos, tmp_path / row.folder, {"config": quick, "no_3d": True}, row.options, False))
        for row in read_transects(manifest, tmp_path / "out")
    )
    assert all(words in asked.error for words in ("only some of the colonies", PICTURE, "--mask-is"))
    assert (answered.error, streamvos.open(tmp_path / "2.streamvos").summary["mask_is"]) == ("", "partial")


@pytest.mark.parametrize(("name", "mask_is", "labelled"), [("inverted", None, 0), ("corner", "partial", 1)])
def test_a_dive_ends_in_results_that_no_bad_mask_has_spoiled(clip, masks, quick, tmp_path, name, mask_is, labelled):
    write_mask(tmp_path / "a.mask.png", masks[name])
    with LiveSession(str(clip), tmp_path / "out", mask_is=mask_is, config=quick, no_3d=True) as session:
        session.analyse()
        results = session.finish()
    assert results.summary["labelled_frames"] == labelled
    assert overlap(results.masks[0], masks["true"]) > 0.7
    assert (tmp_path / "out" / PICTURE).exists() == (mask_is is None)
