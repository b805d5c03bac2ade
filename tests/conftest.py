import gc
import hashlib
import os
import shutil
from pathlib import Path

import pytest
import torch
from helpers import SIZE, require
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import streamvos
from streamvos.cli.main import app
from streamvos.core.allocator import keep_freed_memory
from streamvos.models.backbones import DinoV2
from streamvos.workflows.demo.rendered_dive import RenderedDive

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
QUICK = "[segment]\nmeaning_pixels = 30000\ndetail_pixels = 120000\nmotion_pixels = 20000\n"


def pytest_configure():
    """Sets the process up as the command line does."""
    gc.set_threshold(50_000)
    keep_freed_memory()


@pytest.fixture(scope="session", autouse=True)
def each_picture_is_encoded_once():
    """DINOv2 is frozen, and many tests show it the same frames. Commands in processes of their own compute anew."""
    forward, computed = DinoV2.forward, {}

    def forward_once(dino, images):
        if images.device.type != "cpu":
            return forward(dino, images)
        network = repr(dino), dino.dtype, dino.taps
        key = network, images.shape, hashlib.sha256(images.contiguous().view(torch.uint8).numpy()).digest()
        if key not in computed:
            computed[key] = forward(dino, images)
        return [tokens.clone() for tokens in computed[key]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DinoV2, "forward", forward_once)
        yield


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), SHARED)
    return SHARED


@pytest.fixture(scope="session")
def cli():
    return lambda *arguments: CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture
def at_start_up(tmp_path_factory, monkeypatch):
    """Gives some code to each Python process that the test starts from then on, such as the pose solver's."""

    def add(code):
        folder = tmp_path_factory.mktemp("start-up")
        (folder / "sitecustomize.py").write_text(code)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    return add


@pytest.fixture(scope="session")
def dive():
    return RenderedDive.steady(length_m=2.6, frames=100, seed=3, size=SIZE)


@pytest.fixture(scope="session")
def video(dive, tmp_path_factory):
    return dive.write(tmp_path_factory.mktemp("dive"))


@pytest.fixture(scope="session")
def results(video, tmp_path_factory):
    """The whole pipeline, from the first frame's mask and the navigation. Tests must not change it."""
    return streamvos.run(video, out=tmp_path_factory.mktemp("run") / "results", nav=video.with_suffix(".nav.csv"))


@pytest.fixture(scope="session")
def short_video(tmp_path_factory):
    """With no mask beside it."""
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    RenderedDive.steady(length_m=0.1, frames=6, seed=3, size=(320, 180)).write_video(path)
    return path


@pytest.fixture(scope="session")
def frames(dive):
    return [dive.rgb(frame) for frame in range(len(dive.along_m))]


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """Settings for tests of the plumbing, where the masks need not be good."""
    path = tmp_path_factory.mktemp("settings") / "quick.toml"
    path.write_text(QUICK)
    return path


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    require(path, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """Fails the test on any error in a script. With SCREENSHOTS set to a folder, `page.shoot` saves pictures there."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 760}), []
    page.on("pageerror", errors.append)
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.shoot = lambda name: (folder := os.environ.get("SCREENSHOTS")) and page.screenshot(path=f"{folder}/{name}.png")
    yield page
    page.close()
    assert errors == []


@pytest.fixture(scope="session")
def small_trip(tmp_path_factory):
    """A video, its log, settings, and results with a coarse 3D model (`full`) and without (`flat`)."""
    trip = tmp_path_factory.mktemp("small") / "trip"
    video = RenderedDive.steady(length_m=1.1, frames=40, seed=3, size=(320, 180)).write(trip / "day 1")
    (trip / "logs").mkdir()
    log = video.with_suffix(".nav.csv").rename(trip / "logs" / "dive.csv")
    (trip / "quick.toml").write_text(QUICK + "[recon]\nvoxels_per_range = 50\nkeyframe_shift = 0.18\n")
    for name in ("full", "flat"):
        streamvos.run(video, out=trip / "results" / name, nav=log, config=trip / "quick.toml", no_3d=name == "flat")
    return trip


@pytest.fixture
def trip(small_trip, tmp_path, monkeypatch):
    """A copy of the small trip, as the current folder."""
    shutil.copytree(small_trip, tmp_path / "trip")
    monkeypatch.chdir(tmp_path / "trip")
    return tmp_path / "trip"
