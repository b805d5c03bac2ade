import shutil
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from editor_tab import EditorTab
from helpers import wait_for

from streamvos.config.settings import load_settings
from streamvos.labelling import label_session
from streamvos.labelling.label_routes import add_label_page
from streamvos.segmentation.photos import PhotoSegmenter
from streamvos.web.server import PageServer


class LabelCommand:
    """What `streamvos label` serves, in this process. Started again, it has the same address and nothing in memory."""

    def __init__(self, video, config):
        self.video, self.folder = video, video.with_suffix(".masks")
        self._config, self._port, self._running = config, 0, ExitStack()

    def start(self, video=None, **options):
        self.stop()
        self.session = label_session.LabelSession([video or self.video], None, None, config=self._config, **options)
        self._running.enter_context(closing(self.session))
        server = PageServer(port=self._port)
        add_label_page(server.app, self.session)
        self._running.callback(wait_for, lambda: server._socket.fileno() < 0)
        self._running.enter_context(server)
        self.url, self._port = server.url, urlsplit(server.url).port
        return self

    def stop(self):
        self._running.close()

    def open(self, page, frame=0):
        return EditorTab(page, self.url, self.session.size, frame)


@pytest.fixture(scope="session")
def lasting_segmenter(quick):
    with PhotoSegmenter("coral", load_settings("default", quick).segment, "auto") as segmenter:
        segmenter.close = lambda: None
        yield segmenter
        del segmenter.close


@pytest.fixture
def label(short_video, quick, lasting_segmenter, tmp_path, monkeypatch):
    """The command on a copy of the short video, not yet started. The model is loaded once for all of them."""
    monkeypatch.setattr(label_session, "PhotoSegmenter", lambda *_: lasting_segmenter)
    command = LabelCommand(shutil.copy(short_video, tmp_path / "a.mp4"), quick)
    yield command
    command.stop()


@pytest.fixture
def second_page(browser):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 760}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []
