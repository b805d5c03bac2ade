"""The labelling page in Chromium, on a transect: nine clicks on the proposal, each where the mask is most wrong."""

import shutil
import time

import cv2
import numpy as np
from browser import chromium_page
from common import CLIP_SIZE, WORK, clip_video, show, truth
from editor_tab import EditorTab
from helpers import command, overlap, page_url
from playwright.sync_api import expect

from streamvos.formats.masks.mask_image import read_mask_image

CLIP = "clear-a"
LABELS = WORK / "labels"


def saved_mask():
    """Reads the mask that the editor has saved for frame 0, as bool."""
    return read_mask_image(LABELS / "00000.png").values > 0


def distance_to_outline(region):
    """Computes how far inside a bool region each pixel is. The picture's border counts as outline."""
    padded = np.pad(region, 1).view(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 3)[1:-1, 1:-1]


def corrective_click(mask, true_mask):
    """Finds the pixel deepest inside an error. Returns its x and y, and the mouse button that corrects it."""
    errors_by_button = {"left": true_mask & ~mask, "right": mask & ~true_mask}
    distances = {button: distance_to_outline(errors) for button, errors in errors_by_button.items()}
    button = max(distances, key=lambda name: distances[name].max())
    y, x = np.unravel_index(distances[button].argmax(), mask.shape)
    return x, y, button


def click_delay_ms(tab, x, y, button):
    """Clicks on a pixel of the frame, and returns the time until the page has the new mask."""
    (point,) = tab.on_screen((x, y))
    status = tab.status.element_handle()
    start = time.perf_counter()
    tab.page.mouse.click(*point, button=button)
    tab.page.wait_for_function("status => /saved/.test(status.textContent)", arg=status, polling=5)
    return 1000 * (time.perf_counter() - start)


def main():
    shutil.rmtree(LABELS, ignore_errors=True)
    true_mask = truth(CLIP, 0)
    delays_ms = []
    start = time.perf_counter()
    with command("label", clip_video(CLIP), "--out", LABELS, "--port", 0) as process, chromium_page() as page:
        expect.set_options(timeout=60_000)
        tab = EditorTab(page, page_url(process), CLIP_SIZE)
        show("Seconds from the command to the proposal", time.perf_counter() - start)
        tab.press("c")
        expect(tab.status).to_contain_text("Ready")
        show("Seconds from the command to being ready for clicks", time.perf_counter() - start)
        tab.press("k")  # keeps the proposal, which saves it
        tab.settle()
        show("IoU of the proposal", overlap(saved_mask(), true_mask))
        for _ in range(9):
            x, y, button = corrective_click(saved_mask(), true_mask)
            delays_ms.append(click_delay_ms(tab, x, y, button))
        page.screenshot(path=WORK / "labelling.png")
    show("IoU after nine clicks", overlap(saved_mask(), true_mask))
    show("From a click to its mask in the page, median, ms", np.median(delays_ms))
    show("The same, slowest, ms", max(delays_ms), "<=", 300)


if __name__ == "__main__":
    main()
