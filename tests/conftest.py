import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

import streamvos
from streamvos.cli.main import app
from streamvos.demo.dive import Dive

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
SIZE = (640, 360)


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not here")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), SHARED)
    return SHARED


@pytest.fixture(scope="session")
def cli():
    return lambda *arguments: CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture(scope="session")
def dive():
    return Dive.steady(length_m=2.6, frames=100, seed=3, size=SIZE)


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
    Dive.steady(length_m=0.1, frames=6, seed=3, size=(320, 180)).write_video(path)
    return path
