import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from streamvos import InputError
from streamvos.models.weight_files import HubModel


class HangsUp(BaseHTTPRequestHandler):
    """A hub that promises a file, and sends none of it."""

    def do_GET(self):
        self.send_response(200)
        for name, value in {"Content-Length": "1000", "ETag": '"abc"', "X-Repo-Commit": "1" * 40}.items():
            self.send_header(name, value)
        self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_a_download_that_breaks_off_is_one_line(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10)
    with HTTPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        local = partial(
            huggingface_hub.hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}", cache_dir=tmp_path
        )
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", local)
        with pytest.raises(InputError, match=r"could not be downloaded whole .*RemoteProtocolError"):
            HubModel("reef/model", "main").folder()
        server.shutdown()
    assert not caplog.records
