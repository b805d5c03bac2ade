import cv2
import numpy as np
import pytest
from PIL import Image

from streamvos import InputError
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks

SIZE = (320, 180)
SHAPE = cv2.circle(np.zeros(SIZE[::-1], np.uint8), (100, 90), 60, 1, -1)
CLASSES = cv2.circle(cv2.circle(SHAPE.copy(), (180, 90), 45, 2, -1), (270, 60), 30, 3, -1)
COLOURS = np.array([(0, 0, 0), (255, 0, 0), (128, 0, 0), (0, 90, 255)], np.uint8)


def soft(image):
    return cv2.GaussianBlur(image, (0, 0), 1.2)


SAVED_AS = {
    "0-1.png": Image.fromarray(SHAPE),
    "0-255.png": Image.fromarray(SHAPE * 255),
    "1-bit.png": Image.fromarray(SHAPE > 0),
    "16-bit.png": Image.fromarray(SHAPE * np.uint16(65535)),
    "16-bit-ids.png": Image.fromarray(SHAPE.astype(np.uint16)),
    "grey-palette.png": Image.fromarray(SHAPE * 255).convert("P"),
    "optimised-palette.png": Image.fromarray(COLOURS[SHAPE]).quantize(2),
    "rgb.png": Image.fromarray(COLOURS[SHAPE * 3]),
    "opaque-rgba.png": Image.fromarray(COLOURS[SHAPE]).convert("RGBA"),
    "black-in-alpha.png": Image.fromarray(np.dstack([0 * SHAPE] * 3 + [SHAPE * 255])),
    "translucent.png": Image.fromarray(np.dstack([COLOURS[np.ones_like(SHAPE)], soft(SHAPE * 100)])),
    "soft.png": Image.fromarray(soft(SHAPE * 255)),
    "lossy.jpg": Image.fromarray(SHAPE * 255),
    "lossy-colour.jpg": Image.fromarray(COLOURS[SHAPE]),
    "larger.png": Image.fromarray(SHAPE * 255).resize((960, 540), Image.Resampling.LANCZOS),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_file_format_gives_the_same_mask(tmp_path, name):
    SAVED_AS[name].save(tmp_path / name)
    masks = UserMasks(tmp_path / name, SIZE)
    assert [c.name for c in masks.classes] == ["coral"]
    assert np.mean(masks[0] != SHAPE) < 0.003


@pytest.mark.parametrize("name", ["plain.png", "soft.png", "lossy.jpg"])
def test_blends_of_colours_make_no_extra_class(tmp_path, name):
    Image.fromarray(soft(COLOURS[CLASSES]) if "soft" in name else COLOURS[CLASSES]).save(tmp_path / name)
    masks = UserMasks(tmp_path / name, SIZE)
    assert len(masks.classes) == 3
    assert np.mean(masks[0] != CLASSES) < 0.01
    assert not (masks[0][:, :90] == 2).any()  # half-way between red and black looks like the dark red class


def test_a_colour_is_the_same_class_in_every_frame(tmp_path):
    Image.fromarray(COLOURS[CLASSES]).save(tmp_path / "0.png")
    Image.fromarray(COLOURS[SHAPE * 3]).save(tmp_path / "frame_0120.png")
    assert np.array_equal(UserMasks(tmp_path, SIZE)[120], SHAPE * 3)


def test_palette_indices_are_classes_and_255_is_unlabelled(tmp_path):
    labels = np.where(CLASSES == 2, np.uint8(255), CLASSES)
    write_mask(tmp_path / "a.png", labels)
    assert np.array_equal(UserMasks(tmp_path / "a.png", SIZE)[0], labels)


@pytest.mark.parametrize("mode", ["L", "1", "RGB", "RGBA", "P"])
def test_an_empty_mask_is_valid(tmp_path, mode):
    Image.new(mode, SIZE).save(tmp_path / "a.png")
    assert not UserMasks(tmp_path / "a.png", SIZE)[0].any()


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGB"), ("a.png", "L"), ("a.png", "P")])
def test_a_photo_is_not_a_mask(tmp_path, dive, name, mode):
    Image.fromarray(dive.rgb(0)).convert(mode).save(tmp_path / name)
    with pytest.raises(InputError, match="looks like a photo"):
        UserMasks(tmp_path / name, SIZE)


def test_masks_of_a_folder_of_frames_go_by_its_numbering(tmp_path):
    write_mask(tmp_path / "00007.png", SHAPE)
    assert list(UserMasks(tmp_path, SIZE, ["00006", "00007"])) == [1]


def test_ambiguous_masks_are_refused(tmp_path):
    (folder := tmp_path / "dive.masks").mkdir()
    assert find_sidecar_masks(tmp_path / "dive.MP4") == folder
    for path in (folder / "7.png", folder / "007.png", tmp_path / "dive.mask.png"):
        write_mask(path, SHAPE)
    with pytest.raises(InputError, match="same frame"):
        UserMasks(folder, SIZE)
    with pytest.raises(InputError, match="Choose one"):
        find_sidecar_masks(tmp_path / "dive.MP4")
