"""`streamvos label` itself, with SAM and the model, through to a run."""

import shutil
import signal

import cv2
import numpy as np
from editor_tab import EditorTab, saved_labels
from helpers import SIZE, command, overlap, page_url
from playwright.sync_api import expect

import streamvos


def colony_centres(mask, most):
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    depth = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    for piece in sorted(range(1, count), key=lambda piece: -stats[piece, cv2.CC_STAT_AREA])[:most]:
        yield np.unravel_index(np.argmax(depth * (pieces == piece)), mask.shape)[::-1]


def test_click_propagate_correct_and_survive_a_kill(page, video, dive, tmp_path):
    copy, masks = shutil.copy(video, tmp_path / "<b>récif 1.mp4"), tmp_path / "<b>récif 1.masks"
    with command("label", copy, "--port", 0, "--preset", "fast", "--end", 1.4) as process:
        tab = EditorTab(page, page_url(process), SIZE)
        tab.press("c")
        expect(tab.status).to_contain_text("Ready for clicks")
        expect(page.locator("h1")).to_have_text("<b>récif 1.mp4")
        assert not masks.exists()
        tab.press("k")
        tab.settle()
        assert overlap(saved_labels(masks)[0], dive.mask(0)) > 0.5
        tab.press("x")
        for centre in colony_centres(dive.mask(0), 8):
            tab.drag(centre)
        tab.settle()
        assert overlap(clicked := saved_labels(masks)[0], dive.mask(0)) > 0.8
        tab.drag(next(colony_centres(dive.mask(0), 1)), button="right")
        tab.settle()
        assert saved_labels(masks)[0].sum() < 0.9 * clicked.sum()

        tab.press("Control+z", "p")
        expect(page.locator("#cover")).to_contain_text("%")
        expect(page.locator("#propagate")).to_have_text("Propagate")
        expect(page.locator("#scrub")).to_have_attribute("max", "34")
        page.fill("#scrub", "30")
        tab.settle(30)
        page.fill("#new-class input", "sponge")
        tab.press("Enter")
        page.click("#is-coral [value=no]")
        expect(page.locator("#classes .use").nth(1)).to_have_attribute("aria-pressed", "true")
        tab.lasso((200, 100, 440, 200))
        tab.press("u")
        tab.drag((0, 300), (639, 300))
        tab.settle()
        page.shoot("label")
        assert overlap(saved_labels(masks)[30][210:280], dive.mask(30)[210:280]) > 0.75
        process.send_signal(signal.SIGKILL)
        expect(tab.problem).to_contain_text("does not answer")
    results = streamvos.run(copy, out=tmp_path / "out", no_3d=True, preset="fast", end=1.4)
    assert np.array_equal(results.masks[0], clicked)
    assert overlap(results.masks[30][296:305], dive.mask(30)[296:305]) > 0.6  # where it was not sure
    assert (results.masks[33] == 2).mean() > 0.08
    assert results.summary["labelled_frames"] == 2
    assert results.summary["coral_means"] == "the class coral"
