"""What keeps others out of the pages."""

import http.client
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from streamvos.web.pages import add_page_files
from streamvos.web.server import PageServer


def site_with_a_button(presses, **options):
    site = PageServer(port=0, **options)

    @site.app.get("/")
    def page():
        return "<p>page</p>"

    @site.app.post("/press")
    def press():
        presses.append(1)
        return {}

    return site


def send(site, method="GET", path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(site.url).port)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse()


def test_by_default_only_this_computer_under_its_own_name():
    presses = []
    with site_with_a_button(presses) as site:
        assert urlsplit(site.url).hostname == "127.0.0.1"
        assert send(site).status == 200
        assert send(site, "POST", "/press").status == 200
        assert send(site, Host="rebound.invalid").status == 403
        assert send(site, "POST", "/press", Origin="http://other.invalid").status == 403
        assert send(site, "POST", "/press", Origin="null").status == 403
        assert send(site, "POST", "/press", Sec_Fetch_Site="same-site").status == 403
    assert len(presses) == 1


def test_any_other_address_needs_its_token():
    presses = []
    with site_with_a_button(presses, host="0.0.0.0") as site:
        assert send(site).status == 403
        assert send(site, path="/?token=wrong%C3%A9").status == 403
        assert send(site, "POST", "/press").status == 403
        cookie = send(site, path=f"/?{urlsplit(site.url).query}").getheader("Set-Cookie")
        assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
        assert send(site, "POST", "/press", Cookie=cookie.split(";")[0]).status == 200
    assert len(presses) == 1


@pytest.mark.parametrize("token", [None, "a-token-for-the-test"])
def test_another_website_in_the_same_browser_cannot_drive_or_frame_the_page(page, token):
    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<!doctype html><iframe src='{own_url}'></iframe>".encode())

    press = "url => fetch(url + 'press', {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(() => {})"
    presses = []
    with site_with_a_button(presses, token=token) as site, HTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        own_url = site.url.partition("?")[0]
        page.goto(site.url)
        page.evaluate(press, own_url)
        assert len(presses) == 1
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.evaluate(press, own_url)
        assert len(presses) == 1
        assert "<p>page</p>" not in page.frames[1].content()
        other.shutdown()


def test_a_packages_scripts_are_served_beside_the_shared_ones_and_need_the_token_too():
    site = PageServer(port=0, token="a-token-for-the-test")
    add_page_files(site.app, "labelling")
    add_page_files(site.app, "labelling")
    with site:
        for path in ("/static/common.js", "/static/labelling/editor.js"):
            assert send(site, path=path).status == 403
            assert send(site, path=f"{path}?token=a-token-for-the-test").status == 200


def test_leaving_waits_for_a_request_in_progress():
    started = threading.Event()
    finished = threading.Event()
    site = PageServer(port=0)

    @site.app.get("/")
    def slow_page():
        started.set()
        time.sleep(1.5)
        finished.set()
        return ""

    def visit():
        with suppress(ConnectionError):
            send(site)

    with site:
        threading.Thread(target=visit, daemon=True).start()
        assert started.wait(30)
    assert finished.is_set()
