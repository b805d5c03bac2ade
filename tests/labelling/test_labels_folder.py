"""The editor changes no file that it did not write without keeping a copy, and no change is left half done."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import snapshot, write_file
from PIL import Image

from streamvos import InputError
from streamvos.core.classes import CORAL
from streamvos.formats.class_list import ClassList
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks
from streamvos.labelling.canvas import Canvas, StaleEditError
from streamvos.labelling.class_edits import ClassRemoval
from streamvos.labelling.history import History
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.store.output_folder import OutputFolder
from streamvos.video.recording import Recording

STRIPES = np.tile(np.arange(320, dtype=np.uint8) // 40 % 2, (180, 1))


@pytest.fixture
def open_labels(short_video, tmp_path):
    recording = Recording([shutil.copy(short_video, tmp_path / "a.mp4")])
    (tmp_path / "a.masks").mkdir()
    return lambda: LabelsFolder(recording, None, CORAL)


def test_another_tools_files_are_copied_once_and_the_editors_own_never(open_labels, tmp_path):
    folder = tmp_path / "a.masks"
    write_file(folder / "classes.json", '{"classes": [{"name": "hard coral", "includes": ["Porit"]}]}')
    Image.fromarray(STRIPES * 255).save(folder / "00000.png")
    theirs = snapshot(folder)
    for frame in (0, 1, 1):
        open_labels().save(frame, 1 - STRIPES)
    assert snapshot(folder / "originals") == theirs


def test_a_mask_that_was_retouched_elsewhere_is_kept_beside_its_first_original(open_labels, tmp_path):
    mask = tmp_path / "a.masks" / "00000.png"
    versions = []
    for labels in (STRIPES, STRIPES[:, ::-1]):
        write_mask(mask, labels)
        versions.append(mask.read_bytes())
        open_labels().save(0, None)
    assert sorted(snapshot(mask.parent / "originals").values()) == sorted(versions)


def write_labelme(folder, suffix):
    shapes = [
        {"label": "Porit", "points": [[0, 0], [90, 0], [90, 90]]},
        {"label": "sponge", "points": [[200, 0], [290, 0], [290, 90]]},
    ]
    write_file(folder / "00000.json", json.dumps({"imageWidth": 320, "imageHeight": 180, "shapes": shapes}))
    classes = [{"name": "hard coral", "includes": ["Porit"]}, "sponge"]
    write_file(folder / "classes.json", json.dumps({"classes": classes, "background": ["Sand"]}))
    for frame in (0, 1):
        noise = np.random.default_rng(frame).integers(0, 255, (180, 320, 3), np.uint8)
        Image.fromarray(noise).save(folder / f"{frame:05d}{suffix}")


def as_run_reads(path):
    OutputFolder(path).recover()
    masks = UserMasks(path, (320, 180))
    return [c.name for c in masks.classes], {frame: labels.tobytes() for frame, labels in masks.items()}


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_labelme_folder_with_its_frames_means_the_same_after_an_edit(open_labels, tmp_path, suffix):
    write_labelme(folder := tmp_path / "a.masks", suffix)
    theirs, (classes, masks) = snapshot(folder), as_run_reads(folder)
    open_labels().save(1, STRIPES)
    assert as_run_reads(folder) == (classes, masks | {1: STRIPES.tobytes()})
    assert snapshot(folder / "originals") == theirs
    assert ClassList.load(folder / "classes.json").stated_id("sand") == 0


def test_outlines_among_the_photos_are_the_start_and_stay_as_they_are(tmp_path):
    write_labelme(photos := tmp_path / "photos", ".jpg")
    theirs, (classes, masks) = snapshot(photos), as_run_reads(photos)
    LabelsFolder(Recording([photos]), None, CORAL).save(1, STRIPES)
    assert as_run_reads(tmp_path / "photos.masks") == (classes, masks | {1: STRIPES.tobytes()})
    assert snapshot(photos) == theirs


@pytest.mark.parametrize("earlier", ["a.mask.png", "a.masks/frame_0.jpg", "a.masks/00000.png"])
def test_earlier_masks_are_taken_over_and_their_originals_kept(open_labels, tmp_path, earlier):
    painted = cv2.circle(np.zeros((180, 320, 3), np.uint8), (90, 90), 50, (255, 0, 0), -1)
    Image.fromarray(cv2.circle(painted, (230, 90), 40, (0, 0, 255), -1)).save(path := tmp_path / earlier)
    original = path.read_bytes()
    before = UserMasks(path, (320, 180))
    classes, labels = [c.name for c in before.classes], before[0]
    open_labels().save(3, STRIPES)
    assert as_run_reads(find_sidecar_masks(tmp_path / "a.mp4")) == (
        classes,
        {0: labels.tobytes(), 3: STRIPES.tobytes()},
    )
    assert (tmp_path / "a.masks" / "originals" / path.name).read_bytes() == original


def test_two_sets_of_labels_are_refused_without_naming_an_option_of_run(open_labels, tmp_path):
    write_mask(tmp_path / "a.mask.png", STRIPES)
    write_mask(tmp_path / "a.masks/00001.png", STRIPES)
    with pytest.raises(InputError, match=r"both hold labels\. Move one away\.$"):
        open_labels()


def test_an_edit_is_refused_once_another_command_or_program_has_changed_the_label(open_labels, tmp_path):
    first, second = (Canvas(None, open_labels().label_file(0), lambda: STRIPES) for _ in range(2))
    first.state().history.commit(1 - STRIPES)
    seen = first.state().version
    second.state().history.commit(STRIPES)
    with pytest.raises(StaleEditError):
        first.state_at(seen)
    seen = first.state().version
    write_mask(tmp_path / "a.masks/00000.png", STRIPES * 0)
    with pytest.raises(StaleEditError):
        first.state_at(seen)
    for expected in (STRIPES, 1 - STRIPES):
        first.state().history.undo()
        assert np.array_equal(second.state().labels, expected)


def test_a_class_keeps_what_it_gathers_through_every_change(open_labels, tmp_path):
    write_labelme(folder := tmp_path / "a.masks", ".jpg")
    labels = open_labels()
    before = labels.labels(0)
    labels.set_classes(labels.class_document().renamed(1, "bleached Porites").added("Acropora", coral=True))
    assert labels.classes[0].bleached
    labels.remove_class(ClassRemoval(1, into=3), ["#111111", "#222222", "#333333"])
    assert ClassList.load(folder / "classes.json").id_of("Porit") == 2
    assert np.array_equal(labels.labels(0), np.array([0, 2, 1])[before])
    assert labels.contents().record.colours == {1: "#222222", 2: "#333333"}
    assert np.array_equal(UserMasks(folder / "originals/removed-class-1", (320, 180))[0], before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda classes: classes.added("Coral ", True), "There is a class called coral already"),
        (lambda classes: classes.renamed(1, "x" * 81), "at most 80 characters"),
        (lambda classes: classes.renamed(1, "seabed"), "the name of a column"),
        (lambda classes: classes.without(ClassRemoval(1, 0)), "The only class"),
    ],
)
def test_a_bad_change_of_classes_is_refused_in_plain_words(open_labels, change, message):
    labels = open_labels()
    with pytest.raises(InputError, match=message):
        labels.set_classes(change(labels.class_document()))
    assert labels.classes == CORAL


def test_a_later_format_is_refused(open_labels, tmp_path):
    open_labels().set_colour(1, "#112233")
    write_file(tmp_path / "a.masks/.streamvos-files/editor.json", '{"format_version": 2}')
    with pytest.raises(InputError, match="Upgrade streamvos"):
        open_labels()


def test_a_kill_between_any_two_renames_leaves_the_labels_as_they_were_before_or_after(open_labels, tmp_path):
    """A copy of the folder before each rename is what a kill there would leave."""
    write_labelme(folder := tmp_path / "a.masks", ".png")
    labels, copies, states = open_labels(), [], [as_run_reads(folder)]
    rename = Path.replace

    def copy_and_rename(source, target):
        copies.append(shutil.copytree(folder, tmp_path / f"killed-{len(copies)}"))
        return rename(source, target)

    for change in (
        lambda: History(labels.label_file(0)).commit(2 * STRIPES),
        lambda: History(labels.label_file(1)).commit(STRIPES + 1),
        lambda: labels.remove_class(ClassRemoval(1, 0), ["#111111", "#222222"]),
    ):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "replace", copy_and_rename)
            change()
        states.append(as_run_reads(folder))
    reached = [states.index(as_run_reads(copy)) for copy in copies]
    assert reached == sorted(reached)
    assert set(reached) == {0, 1, 2, 3}
    recording = Recording([tmp_path / "a.mp4"])
    for copy in (copy for copy, state in zip(copies, reached, strict=True) if state == 1):
        History((survivor := LabelsFolder(recording, copy, CORAL)).label_file(0)).undo()
        assert survivor.labels(0).tobytes() == states[0][1][0]
