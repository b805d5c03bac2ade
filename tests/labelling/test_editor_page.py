import base64
import io
import shutil
import signal

import cv2
import numpy as np
import pytest
from helpers import command, overlap, page_url
from PIL import Image
from playwright.sync_api import expect

import streamvos
from streamvos.core.classes import CORAL
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.video.recording import Recording


def colony_centres(mask, most):
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    for piece in sorted(range(1, count), key=lambda piece: -stats[piece, cv2.CC_STAT_AREA])[:most]:
        yield np.array(np.unravel_index(np.argmax(depth * (pieces == piece)), mask.shape))[::-1] / mask.shape[::-1]


def on_picture(page, place):
    box = page.locator("#ink").bounding_box()
    return box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"]


def edit(page, gesture):
    with page.expect_response(lambda response: response.request.method == "POST" and response.url[-1].isdigit()):
        gesture()


def shown_labels(page, frame):
    """What the editor would open on."""
    layer = page.request.get(f"{page.url}editor/{frame}?fresh").json()["layer"]
    with Image.open(io.BytesIO(base64.b64decode(layer.partition(",")[2]))) as image:
        return np.asarray(image) & 127


def propagate(page):
    page.keyboard.press("p")
    expect(page.locator("#propagate")).to_have_text("Stop")
    expect(page.locator("#propagate")).to_have_text("Propagate")


def test_click_propagate_correct_and_survive_a_kill(page, video, dive, tmp_path):
    copy, status = shutil.copy(video, tmp_path / "<b>récif 1.mp4"), page.locator("#editor-status")
    masks = tmp_path / "<b>récif 1.masks"
    with command("label", copy, "--port", 0, "--preset", "fast") as process:
        page.goto(page_url(process))
        expect(status).to_contain_text("Ready for clicks")
        expect(page.locator("h1")).to_have_text("<b>récif 1.mp4")
        page.shoot("label-1-proposal")
        assert overlap(shown_labels(page, 0), dive.mask(0)) > 0.5
        assert not masks.exists()
        edit(page, lambda: page.keyboard.press("x"))
        for place in colony_centres(dive.mask(0), 8):
            edit(page, lambda place=place: page.mouse.click(*on_picture(page, place)))
        page.shoot("label-2-clicks")
        assert overlap(clicked := read_mask_image(masks / "00000.png").values, dive.mask(0)) > 0.8
        edit(page, lambda: page.mouse.click(*on_picture(page, next(colony_centres(dive.mask(0), 1))), button="right"))
        assert read_mask_image(masks / "00000.png").values.sum() < 0.9 * clicked.sum()
        edit(page, lambda: page.keyboard.press("Control+z"))
        assert np.array_equal(read_mask_image(masks / "00000.png").values, clicked)

        propagate(page)
        assert overlap(before := shown_labels(page, 63), dive.mask(63)) > 0.75
        page.fill("#scrub", "60")
        expect(status).to_contain_text("Frame 60: the model's proposal")
        page.shoot("label-3-propagated")
        page.fill("#new-class input", "sponge")
        page.keyboard.press("Enter")
        expect(page.locator("#classes li")).to_have_count(2)
        for key in "b]]]]]]":
            page.keyboard.press(key)
        page.mouse.move(*on_picture(page, (0.3, 0.4)))
        page.mouse.down()
        page.mouse.move(*on_picture(page, (0.7, 0.4)), steps=4)
        edit(page, page.mouse.up)
        propagate(page)
        page.shoot("label-4-corrected")
        assert (before == 2).sum() == 0
        assert (shown_labels(page, 63) == 2).mean() > 0.08
        process.send_signal(signal.SIGKILL)
        expect(page.locator("#problem")).to_contain_text("does not answer")
    results = streamvos.run(copy, out=tmp_path / "out", no_3d=True, preset="fast", end=2.6)
    assert np.array_equal(results.masks[0], clicked)
    assert results.summary["labelled_frames"] == 2
    assert results.summary["coral_means"] == "the class coral"
    assert results.summary["cover_by_travel_pct"] == results.summary["cover_by_class_pct"]["coral"]
    assert results.summary["cover_by_class_pct"]["sponge"] > 1


@pytest.mark.parametrize("earlier", ["a.mask.png", "a.masks/frame_0.jpg", "a.masks/00000.png"])
def test_earlier_masks_are_taken_over_and_their_originals_kept(short_video, tmp_path, earlier):
    video, path = shutil.copy(short_video, tmp_path / "a.mp4"), tmp_path / earlier
    path.parent.mkdir(exist_ok=True)
    painted = cv2.circle(np.zeros((180, 320, 3), np.uint8), (90, 90), 50, (255, 0, 0), -1)
    Image.fromarray(cv2.circle(painted, (230, 90), 40, (0, 0, 255), -1)).save(path)
    original, labels = path.read_bytes(), UserMasks(find_sidecar_masks(video), (320, 180))[0]
    LabelsFolder(Recording([video]), None, CORAL).save(3, labels[::-1].copy())
    masks = UserMasks(find_sidecar_masks(video), (320, 180))
    assert np.array_equal(masks[0], labels)
    assert np.array_equal(masks[3], labels[::-1])
    assert [c.name for c in masks.classes] == [c.name for c in LabelsFolder(Recording([video]), None, CORAL).classes]
    assert (tmp_path / "a.masks" / "originals" / path.name).read_bytes() == original


def test_undoing_back_to_a_proposal_leaves_no_label():
    saves = []
    canvas = Canvas(None, np.zeros((18, 32), np.uint8), False, saves.append)
    canvas.stroke([(0.5, 0.5)], 0.2, 1)
    canvas.undo()
    canvas.undo()
    assert (saves[0][9, 16], saves[1:], canvas.saved) == (1, [None], False)
