"""The labelling page in Chromium, on a transect: nine clicks on the proposal, each where the mask is most wrong."""

import shutil
import time

import clips  # noqa: F401 (puts the tests' helpers on the path)
import cv2
import numpy as np
from common import TRANSECTS, WORK, show, truth
from helpers import command, overlap, page_url
from playwright.sync_api import expect, sync_playwright

from streamvos.formats.masks.mask_image import read_mask_image

CLIP = "clear-a"


def main():
    shutil.rmtree(masks := WORK / "labels", ignore_errors=True)
    start, delays_ms, true = time.perf_counter(), [], truth(CLIP, 0)
    with command("label", TRANSECTS / f"{CLIP}.mp4", "--out", masks, "--port", 0) as process, sync_playwright() as tool:
        page = tool.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_url(process))
        for title, words in (("the proposal", "proposal"), ("being ready for clicks", "Ready")):
            expect(page.locator("#editor-status")).to_contain_text(words, timeout=60_000)
            show(f"Seconds from the command to {title}", time.perf_counter() - start)
        with page.expect_response("**/editor/0"):
            page.keyboard.press("k")
        show("IoU of the proposal", overlap(read_mask_image(masks / "00000.png").values, true))
        box = page.locator("#ink").bounding_box()
        for _ in range(9):
            mask = read_mask_image(masks / "00000.png").values > 0
            depths = np.array(
                [
                    cv2.distanceTransform(np.pad(w, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
                    for w in (true & ~mask, mask & ~true)
                ]
            )
            wrong, y, x = np.unravel_index(depths.argmax(), depths.shape)
            clicked, before = time.perf_counter(), page.get_attribute("#layer", "src")
            page.mouse.click(
                box["x"] + x / 1280 * box["width"], box["y"] + y / 720 * box["height"], button=("left", "right")[wrong]
            )
            page.wait_for_function("before => document.querySelector('#layer').src !== before", arg=before, polling=5)
            delays_ms.append(1000 * (time.perf_counter() - clicked))
        page.screenshot(path=WORK / "labelling.png")
    show("IoU after nine clicks", overlap(read_mask_image(masks / "00000.png").values, true))
    show("From a click to its mask in the page, median, ms", np.median(delays_ms))
    show("The same, slowest, ms", max(delays_ms), "<=", 300)


if __name__ == "__main__":
    main()
