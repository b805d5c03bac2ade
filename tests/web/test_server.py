"""What keeps others out of the pages."""

import http.client
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from streamvos.web.server import PageServer


def site_with_a_button(presses, **options):
    site = PageServer(port=0, **options)
    site.app.get("/", endpoint="page")(lambda: "<p>page</p>")
    site.app.post("/press", endpoint="press")(lambda: presses.append(1) or {})
    return site


def ask(site, method="GET", path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(site.url).port)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse()


def test_by_default_only_this_computer_under_its_own_name():
    with site_with_a_button(presses := []) as site:
        assert urlsplit(site.url).hostname == "127.0.0.1"
        assert ask(site).status == ask(site, "POST", "/press").status == 200
        assert ask(site, Host="rebound.invalid").status == 403
        assert ask(site, "POST", "/press", Origin="http://other.invalid").status == 403
        assert ask(site, "POST", "/press", Origin="null").status == 403
        assert ask(site, "POST", "/press", Sec_Fetch_Site="same-site").status == 403
    assert len(presses) == 1


def test_any_other_address_needs_its_token():
    with site_with_a_button(presses := [], host="0.0.0.0") as site:
        assert (
            ask(site).status
            == ask(site, path="/?token=wrong%C3%A9").status
            == ask(site, "POST", "/press").status
            == 403
        )
        cookie = ask(site, path=f"/?{urlsplit(site.url).query}").getheader("Set-Cookie")
        assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
        assert ask(site, "POST", "/press", Cookie=cookie.split(";")[0]).status == 200
    assert len(presses) == 1


@pytest.mark.parametrize("token", [None, "a-token-for-the-test"])
def test_another_website_in_the_same_browser_cannot_drive_or_frame_the_page(page, token):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<!doctype html><iframe src='{own}'></iframe>".encode())

    press = "url => fetch(url + 'press', {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(() => {})"
    with site_with_a_button(presses := [], token=token) as site, HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        own = site.url.partition("?")[0]
        page.goto(site.url)
        page.evaluate(press, own)
        assert len(presses) == 1
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.evaluate(press, own)
        assert len(presses) == 1
        assert "<p>page</p>" not in page.frames[1].content()
        other.shutdown()
