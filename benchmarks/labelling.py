"""The labelling page in Chromium, on a transect: nine clicks on the proposal, each where the mask is most wrong."""

import shutil
import time

import cv2
import numpy as np
from browser import chromium_page
from common import CLIP_SIZE, WORK, clip_video, show, truth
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


def click_delay_ms(page, x, y, button):
    """Clicks on a pixel of the frame, and returns the time until the page shows a new mask."""
    box = page.locator("#ink").bounding_box()
    width, height = CLIP_SIZE
    start = time.perf_counter()
    layer_before = page.get_attribute("#layer", "src")
    page.mouse.click(box["x"] + x / width * box["width"], box["y"] + y / height * box["height"], button=button)
    page.wait_for_function("before => document.querySelector('#layer').src !== before", arg=layer_before, polling=5)
    return 1000 * (time.perf_counter() - start)


def main():
    shutil.rmtree(LABELS, ignore_errors=True)
    true_mask = truth(CLIP, 0)
    delays_ms = []
    start = time.perf_counter()
    with command("label", clip_video(CLIP), "--out", LABELS, "--port", 0) as process, chromium_page() as page:
        page.goto(page_url(process))
        for milestone, status in (("the proposal", "proposal"), ("being ready for clicks", "Ready")):
            expect(page.locator("#editor-status")).to_contain_text(status, timeout=60_000)
            show(f"Seconds from the command to {milestone}", time.perf_counter() - start)
        with page.expect_response("**/editor/0"):
            page.keyboard.press("k")  # keeps the proposal, which saves it
        show("IoU of the proposal", overlap(saved_mask(), true_mask))
        for _ in range(9):
            x, y, button = corrective_click(saved_mask(), true_mask)
            delays_ms.append(click_delay_ms(page, x, y, button))
        page.screenshot(path=WORK / "labelling.png")
    show("IoU after nine clicks", overlap(saved_mask(), true_mask))
    show("From a click to its mask in the page, median, ms", np.median(delays_ms))
    show("The same, slowest, ms", max(delays_ms), "<=", 300)


if __name__ == "__main__":
    main()
