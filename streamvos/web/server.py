"""The one web server behind every page, and what keeps other people and other websites out of it."""

import ipaddress
import logging
import secrets
import socket
import threading
from typing import Any, Self
from urllib.parse import urlsplit

from flask import Flask, Response, abort, jsonify, request
from pydantic import ValidationError
from waitress.server import create_server
from waitress.wasyncore import close_all
from werkzeug.exceptions import HTTPException

from streamvos.core.errors import InputError, describe_error, describe_invalid

_DEFAULT_PORT = 8765
_ALL_INTERFACES = ("0.0.0.0", "::")
_MIN_TOKEN_LENGTH = 12
_MAX_REQUEST_BYTES = 2_000_000
_SHUTDOWN_WAIT_S = 60
"""For requests in progress. A thread that is still inside torch when Python exits aborts the process."""
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_ipv6(host: str) -> bool:
    return ":" in host


def _listen(host: str, port: int | None) -> socket.socket:
    """Opens the listening socket. With no port asked for, any free one will do if the default is taken."""
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        return socket.create_server((host, _DEFAULT_PORT if port is None else port), family=family)
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(host, 0)
        raise InputError(f"The page cannot be served at {host}, port {port} ({error}). Choose another.") from error


def _page_url(host: str, port: int, token: str | None) -> str:
    if host in _ALL_INTERFACES:
        host = socket.gethostname()
    elif _is_ipv6(host):
        host = f"[{host}]"
    query = f"?token={token}" if token else ""
    return f"http://{host}:{port}/{query}"


def _check_token(token: str) -> None:
    without_separators = token.replace("-", "").replace("_", "")
    if len(token) < _MIN_TOKEN_LENGTH or not token.isascii() or not without_separators.isalnum():
        raise InputError(
            f"A token is at least {_MIN_TOKEN_LENGTH} letters, digits, - and _. Leave it out to have one made."
        )


def _is_same_origin_request() -> bool:
    """Tells whether the request comes from this server's own page, or from no web page at all."""
    own_origin = request.host_url.rstrip("/")
    origin = request.headers.get("Origin", own_origin).rstrip("/")
    return origin == own_origin and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")


def _error_response(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or 400
    if isinstance(error, ValidationError):
        return jsonify(error=describe_invalid(error)), 400
    return jsonify(error=describe_error(error)), 400


class PageServer:
    """Serves a Flask app at `url`, on background threads. Add routes to `app`, then enter.

    On any address but this computer's own, requests need a token, which is made if none is given.
    """

    def __init__(self, host: str = "127.0.0.1", port: int | None = None, token: str | None = None) -> None:
        if token is not None:
            _check_token(token)
        elif not _is_loopback(host):
            token = secrets.token_urlsafe(18)
        self._token = token
        self._socket = _listen(host, port)
        bound_port = self._socket.getsockname()[1]
        self._cookie_name = f"streamvos-{bound_port}"  # browsers share cookies between the ports of a host
        self.url = _page_url(host, bound_port, token)

        self.app = Flask("streamvos.web")
        self.app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
        self.app.before_request(self._authorise)
        self.app.after_request(self._add_headers)
        for error_type in (HTTPException, InputError, ValidationError, OSError):
            self.app.register_error_handler(error_type, _error_response)

    def _is_token(self, given: str | None) -> bool:
        if not self._token or not given:
            return False
        return secrets.compare_digest(given.encode(), self._token.encode())

    def _authorise(self) -> None:
        """Refuses requests without the token, under a foreign host name (DNS rebinding), or from other sites (CSRF)."""
        if self._token:
            offered = (request.args.get("token"), request.cookies.get(self._cookie_name))
            if not any(map(self._is_token, offered)):
                abort(403, "This page needs its token. Open the whole address that the command printed.")
        elif not _is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "Open this page by its own address.")
        opens_page = request.method == "GET" and request.path == "/"
        if not opens_page and not _is_same_origin_request():
            abort(403, "Other websites cannot use this page.")

    def _add_headers(self, response: Response) -> Response:
        """Adds the security headers, and moves a token from the address into a cookie."""
        response.headers.update(_SECURITY_HEADERS)
        if self._token and self._is_token(request.args.get("token")):
            response.set_cookie(self._cookie_name, self._token, httponly=True, samesite="Strict")
        return response

    def __enter__(self) -> Self:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._server = create_server(self.app, self._channels, sockets=[self._socket], threads=8)
        threading.Thread(target=self._server.run, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.task_dispatcher.shutdown(timeout=_SHUTDOWN_WAIT_S)
        self._server.trigger.pull_trigger(lambda: close_all(self._channels))
