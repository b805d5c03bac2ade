"""The labelling page as a person uses it, in the video's own pixels."""

import json
import re

import numpy as np
from playwright.sync_api import expect

from streamvos.formats.masks.mask_image import read_mask_image


def saved_labels(folder):
    """The labels in a folder, by frame."""
    return {int(path.stem): read_mask_image(path).values for path in sorted(folder.glob("[0-9]*.png"))}


def with_box(labels, box, value):
    """The box's left, top, right and bottom pixels are all inside it."""
    left, top, right, bottom = box
    painted = np.array(labels)
    painted[top : bottom + 1, left : right + 1] = value
    return painted


class EditorTab:
    def __init__(self, page, url, size, frame=0):
        self.page, self.size = page, size
        self.status, self.problem = page.locator("#editor-status"), page.locator("#problem")
        self._held, self._in_flight = [], set()
        page.on("request", lambda request: self._in_flight.add(request))
        for event in ("requestfinished", "requestfailed"):
            page.on(event, lambda request: self._in_flight.discard(request))
        page.goto(url)
        self.press("b")  # before SAM is asked for
        self.settle(frame)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def settle(self, frame=r"\d+"):
        """Waits until the frame is on show and every edit is answered."""
        expect(self.status).to_have_text(re.compile(rf"^Frame {frame}: (your label|the model)"))
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false")

    def reload(self, frame):
        self.page.reload()
        self._in_flight.clear()
        self.press("b")
        self.settle(frame)

    def view(self):
        """Where the whole picture lies in the window, once it has been drawn."""
        script = """async (stage) => {
            await new Promise(requestAnimationFrame);
            return [stage.dataset.view, stage.getBoundingClientRect().toJSON()];
        }"""
        drawn, stage = self.page.locator("#stage").evaluate(script)
        view = json.loads(drawn)
        return np.array([stage["x"] + view["x"], stage["y"] + view["y"], view["width"], view["height"]])

    def on_screen(self, *pixels):
        """The window's x and y of the middle of each of the video's pixels."""
        view = self.view()
        return (view[:2] + (np.array(pixels) + 0.5) / self.size * view[2:]).tolist()

    def drag(self, *pixels, button="left", release=True):
        first, *others = self.on_screen(*pixels)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for point in others:
            self.page.mouse.move(*point)
        if release:
            self.page.mouse.up(button=button)

    def lasso(self, box, **options):
        left, top, right, bottom = box
        self.press("l")
        self.drag((left, top), (right, top), (right, bottom), (left, bottom), **options)

    def zoom_at(self, pixel, notches):
        self.page.mouse.move(*self.on_screen(pixel)[0])
        for _ in range(notches):
            self.page.mouse.wheel(0, -120)

    def sleep(self):
        """Holds back the tab's requests, so that it learns nothing of what others do."""
        self.page.route("**/*", lambda route: self._held.append(route))
        while self._in_flight - {route.request for route in self._held}:
            self.page.wait_for_timeout(10)

    def wake(self):
        self.page.unroute("**/*")  # which lets the held requests go
        self._held.clear()
