import io
import shutil

import numpy as np
import pytest
from PIL import Image

import streamvos
from streamvos.report.model_views import BACKDROP


@pytest.fixture(scope="module")
def open_report(browser):
    problems = []

    def visit(results):
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith("data:") or request.url.endswith("report.html") or problems.append(request.url)
            ),
        )
        page.goto((results.path / "report.html").as_uri())
        return page

    yield visit
    assert problems == []


def test_the_report_shows_the_headline_and_all_its_pictures(open_report, results):
    page = open_report(results)
    assert "with model error, from the model and your masks" in page.inner_text("#interval")
    assert f"{results.summary['cover_by_area_pct']:.1f}%" in page.text_content("#readings")
    assert "default preset" in page.inner_text("#methods")
    assert page.locator(".moment").count() >= 3
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.uncheck("#tint")
    assert page.is_visible(".mosaic .plain") and not page.is_visible(".mosaic .tinted")


def test_the_viewer_switches_to_coral_only_and_turns(open_report, results):
    page = open_report(results)

    def drawn():
        pixels = np.asarray(Image.open(io.BytesIO(page.locator("canvas").screenshot())).convert("RGB"))
        return np.abs(pixels.astype(int) - BACKDROP).max(2) > 10

    reef = drawn()
    page.click("button[data-show=coral]")
    coral = drawn()
    assert reef.mean() > 0.1
    assert coral.sum() / reef.sum() == pytest.approx(results.summary["cover_by_area_pct"] / 100, abs=0.12)
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 700, "y": 280})
    assert np.mean(drawn() != coral) > 0.02


def test_a_file_name_stays_text(open_report, short_video, tmp_path):
    name = "<img src=x onerror=boom()> & é.mp4"
    results = streamvos.run(shutil.copy(short_video, tmp_path / name), out=tmp_path / "out", no_3d=True)
    assert name in open_report(results).inner_text("h1")
