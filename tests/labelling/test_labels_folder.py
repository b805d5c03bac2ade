"""The editor changes no file that it did not write without keeping a copy."""

import json
import shutil

import numpy as np
import pytest
from helpers import snapshot, write_file
from PIL import Image

from streamvos import InputError
from streamvos.core.classes import CORAL
from streamvos.formats.masks.mask_image import write_mask
from streamvos.labelling.labels_folder import LabelsFolder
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


def test_frames_that_lie_among_labelme_files_are_refused_by_name(open_labels, tmp_path):
    shape = {"label": "coral", "points": [[0, 0], [90, 0], [90, 90]]}
    write_file(tmp_path / "a.masks/00000.json", json.dumps({"imageWidth": 320, "imageHeight": 180, "shapes": [shape]}))
    Image.new("RGB", (320, 180)).save(tmp_path / "a.masks/00000.png")
    with pytest.raises(InputError, match=r"00000\.png: is not a mask"):
        open_labels()
