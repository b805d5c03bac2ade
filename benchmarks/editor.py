"""The editor under hard use: a long random session, a 4K frame, a small colony, a correction nearby, and Firefox.

The `firefox` part needs Firefox, geckodriver on the path, and `pip install selenium`.
"""

import json
import shutil
import socket
import time
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np
import psutil
from browser import chromium_page
from common import CLIP_SIZE, REAL, WORK, clip_video, run_parts, show, truth
from editor_tab import EditorTab, saved_labels, with_box
from helpers import command, encode, overlap, page_url, wait_for, write_file
from playwright.sync_api import expect
from random_editing import CLASSES, RandomEditing

from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import choose_device
from streamvos.labelling.click_window import ClickWindow
from streamvos.labelling.nearby import NearbyFrames
from streamvos.models.sam import SamSegmenter
from streamvos.video.recording import Recording

FOLDER = WORK / "editor"
QUICK = "[segment]\nmeaning_pixels = 30000\ndetail_pixels = 120000\nmotion_pixels = 20000\n"
REAL_SIZE = (1920, 1080)
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 844}
RANDOM_ACTIONS = 250
COLONY_CENTRE = (982, 236)
"""Of a colony about 45 pixels across, in the real clip's first frame."""
PATIENCE_MS = 300_000
ENTER, RIGHT_ARROW, DELETE = "\ue007\ue014\ue017"
"""As WebDriver spells them."""


class Command:
    """`streamvos label` on a video, with its labels in a new folder. Started again, it has the same address."""

    def __init__(self, name, video, *options):
        self.folder = FOLDER / name
        shutil.rmtree(self.folder, ignore_errors=True)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        self._arguments = ("label", video, "--out", self.folder, "--port", port, *options)
        self._running = ExitStack()

    def start(self):
        """Kills the command if it runs, starts it, and returns its address."""
        self.close()
        self.process = self._running.enter_context(command(*self._arguments))
        return page_url(self.process)

    def close(self):
        """Kills the command."""
        self._running.close()


def quick_settings():
    """Gives the options for parts in which the proposals need not be good."""
    return "--config", write_file(FOLDER / "quick.toml", QUICK)


def real_frames_at(size, count):
    """Encodes the real clip's first frames at another size, and returns the path."""
    FOLDER.mkdir(exist_ok=True)
    frames = (frame.picture.rgb(size) for frame in Recording([REAL]).frames_at(range(count)))
    return encode(FOLDER / f"{size[0]}.mp4", frames)


@contextmanager
def patient_page():
    """Yields a page of a laptop's size, which waits for as long as a slow computer needs."""
    expect.set_options(timeout=PATIENCE_MS)
    with chromium_page() as page:
        page.set_viewport_size(LAPTOP)
        page.set_default_timeout(PATIENCE_MS)
        yield page


def random_session():
    """Edits at random in two tabs, with real kills. It fails as soon as the saved labels differ from the model's."""
    size = (320, 180)
    with closing(Command("random", real_frames_at(size, 3), *quick_settings())) as label, patient_page() as page:
        write_file(label.folder / "classes.json", CLASSES)
        pages = (page, page.context.browser.new_page())
        counts = RandomEditing(pages, label.start(), size, label.folder, label.start, seed=1).run(RANDOM_ACTIONS)
    for name, count in counts.items():
        show(f"Random session, with the labels as the model has them: {name}", count)


def time_steps(name, tab, step, count=60):
    """Shows the page's CPU time, and the time that passes, for each call of `step` and the drawing that follows."""
    session = tab.page.context.new_cdp_session(tab.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_s():
        return next(
            m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration"
        )

    start_cpu_s = cpu_s()
    start = time.perf_counter()
    for index in range(count):
        step(index)
        tab.page.evaluate("new Promise(requestAnimationFrame)")
    show(f"4K, {name}: the page's CPU time a step, ms", 1000 * (cpu_s() - start_cpu_s) / count, "<=", 1000 / 30)
    show(f"4K, {name}: from step to step, with the driver, ms", 1000 * (time.perf_counter() - start) / count)
    session.detach()


def smoothness():
    """Zooms, pans and brushes on a 4K frame, in a browser that draws without a GPU."""
    size = (3840, 2160)
    with closing(Command("4k", real_frames_at(size, 1), *quick_settings())) as label, patient_page() as page:
        tab = EditorTab(page, label.start(), size)
        page.mouse.move(500, 300)
        time_steps("zooming", tab, lambda index: page.mouse.wheel(0, -60 if index % 30 < 18 else 60))
        page.mouse.down(button="middle")
        time_steps("panning", tab, lambda index: page.mouse.move(500 + 5 * index, 300 + 2 * index))
        page.mouse.up(button="middle")
        page.mouse.down()
        time_steps("brushing", tab, lambda index: page.mouse.move(100 + 12 * index, 250 + 100 * np.sin(index / 5)))
        page.mouse.up()
        tab.settle()
        server = psutil.Process(label.process.pid)
        start_cpu_s = sum(server.cpu_times()[:2])
        start = time.perf_counter()
        for index in range(5):
            page.mouse.click(100 + 50 * index, 450)
            tab.settle()
        show("4K: from a stroke until it is saved, ms", 1000 * (time.perf_counter() - start) / 5)
        show("4K: the command's CPU time for that, ms", 1000 * (sum(server.cpu_times()[:2]) - start_cpu_s) / 5)


def small_colony():
    """Marks the lit part of the colony by a threshold, which gives a ragged outline to follow."""
    x, y = COLONY_CENTRE
    around = np.s_[y - 28 : y + 28, x - 28 : x + 28]
    green = cv2.GaussianBlur(Recording([REAL]).picture(0).rgb()[..., 1][around], (3, 3), 0)
    bright = np.zeros(REAL_SIZE[::-1], np.uint8)
    bright[around] = cv2.threshold(green, 0, 1, cv2.THRESH_OTSU)[1]
    outline = max(cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    return outline[:, 0], cv2.drawContours(np.zeros_like(bright), [outline], 0, 1, cv2.FILLED)


def colony():
    """Outlines a small colony of the real clip on a laptop's screen, and saves screenshots at two sizes."""
    outline, wanted = small_colony()
    show("The colony's width, px", np.ptp(outline[:, 0]) + 1)
    with closing(Command("colony", REAL, "--end", 2, "--preset", "fast")) as label, patient_page() as page:
        tab = EditorTab(page, label.start(), REAL_SIZE)

        def mark(gesture):
            tab.press("x")
            gesture()
            tab.settle()
            return saved_labels(label.folder)[0]

        tab.zoom_at(COLONY_CENTRE, notches=7)
        tab.press("w", "w", "c")
        mark(lambda: tab.drag(COLONY_CENTRE))
        page.screenshot(path=FOLDER / "zoomed-click.png")
        tab.press("l")
        show("A lasso along its outline: wrong pixels", (mark(lambda: tab.drag(*outline)) != wanted).sum(), "<=", 0)
        tab.press("t")
        tab.view()
        page.screenshot(path=FOLDER / "zoomed-lasso.png")
        tab.press("Delete", "t", "v", "p")
        expect(page.locator("#cover")).to_contain_text("%")
        expect(page.locator("#propagate")).to_have_text("Propagate")
        for name, viewport in (("laptop", LAPTOP), ("phone", PHONE)):
            page.set_viewport_size(viewport)
            page.wait_for_timeout(2000)
            page.screenshot(path=FOLDER / f"chromium-{name}.png")


def clicks():
    """Clicks once on each small colony of a transect's first frames, on the whole frame and zoomed in eight times."""
    sam = SamSegmenter(choose_device("auto"))
    scores = {"on the whole frame": [], "zoomed in": []}
    for clip in ("clear-a", "clear-b"):
        whole = ClickWindow(Recording([clip_video(clip)]).picture(0))
        _, colonies, stats, _ = cv2.connectedComponentsWithStats(truth(clip, 0).view(np.uint8))
        sides_px = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
        masks = [colonies == number for number in np.flatnonzero((sides_px >= 20) & (sides_px <= 70))[:4]]
        for name, half_view in zip(scores, (1, 1 / 16), strict=True):
            for mask in masks:
                depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
                x, y = (np.array(np.unravel_index(depth.argmax(), mask.shape))[::-1] + 0.5) / CLIP_SIZE
                view = np.clip([x - half_view, y - half_view, x + half_view, y + half_view], 0, 1)
                scores[name].append(overlap(whole.for_view(view).outline(sam, [(x, y, True)], CLIP_SIZE), mask))
    for name, ious in scores.items():
        show(f"One click on each of {len(ious)} small colonies, {name}: mean IoU", np.mean(ious))


def nearby():
    """Carries a true mask of two transects to the frames around it, and scores it where it reaches."""
    source = 100
    for clip in ("clear-a", "rough-a"):
        start_cpu_s = time.process_time()
        with closing(NearbyFrames(Recording([clip_video(clip)]))) as carrier:
            carrier.follow(source).result()
            show(f"{clip}: CPU seconds to carry a correction", time.process_time() - start_cpu_s)
            frames = sorted(carrier.reach()[source])
            scores = []
            for frame in frames[::5]:
                carried = carrier.carry(truth(clip, source).view(np.uint8), source, frame)
                scores.append(overlap(carried == 1, truth(clip, frame) & (carried != UNLABELLED)))
        show(f"{clip}: frames that it reaches", len(frames) - 1)
        show(f"{clip}: its mean IoU in what they share with the corrected frame", np.mean(scores))


class FirefoxTab:
    """The labelling page in Firefox, which Playwright drives only in a build of its own."""

    def __init__(self, driver, size):
        from selenium.webdriver import ActionChains

        self.driver = driver
        self.actions = lambda: ActionChains(driver, duration=0)
        self._size = size

    def find(self, selector):
        """Finds an element."""
        return self.driver.find_element("css selector", selector)

    def wait_for_text(self, selector, text):
        """Waits until an element holds a text."""
        wait_for(lambda: text in self.find(selector).text, PATIENCE_MS / 1000)

    def resize(self, viewport):
        """Sets the size of the page."""
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)

    def press(self, keys):
        """Types keys into whatever has the focus."""
        self.actions().send_keys(keys).perform()

    def zoom(self, notches):
        """Turns the wheel over the middle of the stage."""
        actions = self.actions()
        for _ in range(notches):
            actions.w3c_actions.wheel_action.scroll(delta_y=-120, origin=self.find("#stage"))
        actions.perform()

    def drag(self, *pixels):
        """Drags the mouse through the middles of the video's pixels."""
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        stage = self.find("#stage")
        view = json.loads(stage.get_attribute("data-view"))
        corner = np.array([stage.rect["x"] + view["x"], stage.rect["y"] + view["y"]])
        points = corner + (np.array(pixels) + 0.5) / self._size * (view["width"], view["height"])
        first, *others = points.round().astype(int).tolist()
        actions = self.actions()
        pointer = actions.w3c_actions.pointer_action.move_to_location(*first).pointer_down()
        for point in others:
            pointer.move_to_location(*point)
        pointer.pointer_up()
        actions.perform()


@contextmanager
def firefox_tab(size):
    """Starts a headless Firefox, and yields its tab."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = shutil.which("firefox") or shutil.which("firefox-esr")
    options.enable_bidi = True
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        yield FirefoxTab(driver, size)


def firefox():
    """Goes through the page's main paths in Firefox, and saves screenshots at two sizes."""
    size = (640, 360)
    with closing(Command("firefox", real_frames_at(size, 12), *quick_settings())) as label, firefox_tab(size) as tab:
        errors = []
        tab.driver.script.add_javascript_error_handler(errors.append)
        tab.resize(LAPTOP)
        tab.driver.get(label.start())
        tab.press("l")
        tab.wait_for_text("#editor-status", "proposal")
        tab.find("#new-class input").send_keys("Xestospongia" + ENTER)
        tab.find("#is-coral [value=no]").click()
        wait_for(lambda: len(tab.driver.find_elements("css selector", "#classes li")) == 2)
        show("Firefox: labels that typing saved", len(saved_labels(label.folder)), "<=", 0)

        tab.zoom(notches=4)
        tab.press(RIGHT_ARROW + "x")
        tab.drag((300, 160), (330, 160), (330, 190), (300, 190))
        tab.press("b[[[[[[[")
        tab.drag((340, 175))
        tab.press("zy")
        tab.wait_for_text("#editor-status", "Frame 1: your label")
        wanted = with_box(with_box(np.zeros(size[::-1], np.uint8), (300, 160, 330, 190), 2), (340, 175, 340, 175), 2)
        show("Firefox: zoom after four notches of the wheel, %", float(tab.find("#zoom").text.rstrip("%")), ">=", 400)
        show("Firefox: wrong pixels after a lasso and a dab", (saved_labels(label.folder)[1] != wanted).sum(), "<=", 0)

        tab.driver.refresh()
        tab.press("b")
        tab.wait_for_text("#editor-status", "Frame 1: your label")
        tab.press(DELETE + "p")
        tab.wait_for_text("#cover", "%")
        show("Firefox: labels left after removing the one", len(saved_labels(label.folder)), "<=", 0)
        for name, viewport in (("laptop", LAPTOP), ("phone", PHONE)):
            tab.resize(viewport)
            time.sleep(2)
            tab.driver.save_screenshot(FOLDER / f"firefox-{name}.png")
        show("Firefox: errors in scripts", len(errors), "<=", 0)


if __name__ == "__main__":
    run_parts(random_session, smoothness, colony, clicks, nearby, firefox)
