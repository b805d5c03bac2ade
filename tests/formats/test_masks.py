import cv2
import numpy as np
import pytest
from PIL import Image

from streamvos import InputError
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks
from streamvos.video.recording import Recording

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


@pytest.mark.parametrize(("white", "stray"), [(255, 1), (255, 9), (255, 128), (1, 40), (1, 200)])
def test_a_stray_grey_pixel_changes_nothing(tmp_path, white, stray):
    levels = SHAPE * np.uint8(white)
    levels[5, 5] = levels[90, 100] = stray
    Image.fromarray(levels).save(tmp_path / "a.png")
    masks = UserMasks(tmp_path / "a.png", SIZE)
    assert len(masks.classes) == 1
    assert np.array_equal(masks[0], SHAPE)


@pytest.mark.parametrize("black", [np.s_[np.r_[:20, -20:0], :], np.s_[:, np.r_[:30, -30:0]], SHAPE == 0])
def test_video_black_is_background(tmp_path, black):
    levels = SHAPE * 255
    levels[black] = 16
    Image.fromarray(levels).save(tmp_path / "a.png")
    assert np.array_equal(UserMasks(tmp_path / "a.png", SIZE)[0], SHAPE)


def test_grey_16_is_a_class_where_it_is_no_bar(tmp_path):
    labels = np.array([0, 16, 255, 2], np.uint8)[CLASSES]
    Image.fromarray(labels).save(tmp_path / "a.png")
    assert np.array_equal(UserMasks(tmp_path / "a.png", SIZE)[0], labels)


def test_each_photos_mask_may_have_that_photos_shape(tmp_path):
    for folder in ("photos", "masks"):
        (tmp_path / folder).mkdir()
    for name, mask in (("wide.png", SHAPE), ("upright.png", SHAPE.T)):
        Image.fromarray(COLOURS[mask]).save(tmp_path / "photos" / name)
        write_mask(tmp_path / "masks" / name, mask)
    assert len(UserMasks.for_recording(tmp_path / "masks", Recording([tmp_path / "photos"]))) == 2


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
    frames = [tmp_path / ".frames" / name for name in ("00006.jpg", "00007.jpg")]
    frames[0].parent.mkdir()
    Image.new("RGB", SIZE).save(frames[1])
    assert list(UserMasks(tmp_path, SIZE, frames)) == [1]


def test_ambiguous_masks_are_refused(tmp_path):
    (folder := tmp_path / "dive.masks").mkdir()
    assert find_sidecar_masks(tmp_path / "dive.MP4") == folder
    for path in (folder / "7.png", folder / "007.png", tmp_path / "dive.mask.png"):
        write_mask(path, SHAPE)
    with pytest.raises(InputError, match="same frame"):
        UserMasks(folder, SIZE)
    with pytest.raises(InputError, match="Choose one"):
        find_sidecar_masks(tmp_path / "dive.MP4")
