"""The one web server behind every page, and what keeps other people and other websites out of it."""

import ipaddress
import logging
import secrets
import socket
import threading
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, ValidationError
from waitress.server import create_server
from waitress.wasyncore import close_all
from werkzeug.exceptions import HTTPException

from streamvos.core.errors import InputError, describe_error, describe_invalid

M = TypeVar("M", bound=BaseModel)

_USUAL_PORT = 8765
_MIN_TOKEN = 12
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def json_body(model: type[M]) -> M:
    """Only JSON is taken, which no form on another site can send."""
    return model.model_validate(request.get_json())


def jpeg_response(content: bytes) -> Response:
    return Response(content, mimetype="image/jpeg")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _bound(host: str, port: int | None) -> socket.socket:
    """Unless one was asked for, any port is better than no page."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except (OSError, OverflowError) as error:
        if port is None:
            return _bound(host, 0)
        raise InputError(f"The page cannot be served at {host}, port {port} ({error}). Choose another.") from error


def _failure(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or 400
    return jsonify(error=describe_invalid(error) if isinstance(error, ValidationError) else describe_error(error)), 400


class PageServer:
    """Add routes to `app`, then enter."""

    def __init__(self, host: str = "127.0.0.1", port: int | None = None, token: str | None = None) -> None:
        if token is not None and not (
            len(token) >= _MIN_TOKEN and token.isascii() and token.replace("-", "").replace("_", "").isalnum()
        ):
            raise InputError(
                f"A token is at least {_MIN_TOKEN} letters, digits, - and _. Leave it out to have one made."
            )
        self._token = token or (None if _is_loopback(host) else secrets.token_urlsafe(18))
        self._socket = _bound(host, port)
        port = self._socket.getsockname()[1]
        self._cookie = f"streamvos-{port}"
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/" + (f"?token={self._token}" if self._token else "")
        self.app = Flask("streamvos.web")
        self.app.config["MAX_CONTENT_LENGTH"] = 2_000_000
        self.app.before_request(self._admit)
        self.app.after_request(self._protect)
        for kind in (HTTPException, InputError, ValidationError, OSError):
            self.app.register_error_handler(kind, _failure)

    def _has_token(self, given: str | None) -> bool:
        return bool(self._token and given and secrets.compare_digest(given.encode(), self._token.encode()))

    def _admit(self) -> None:
        if self._token:
            if not (self._has_token(request.args.get("token")) or self._has_token(request.cookies.get(self._cookie))):
                abort(403, "This page needs its token. Open the whole address that the command printed.")
        elif not _is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "Open this page by its own address.")  # another site's name can be made to point here
        opens_page = request.method == "GET" and request.path == "/"
        own_origin = request.headers.get("Origin", request.host_url).rstrip("/") == request.host_url.rstrip("/")
        if not opens_page and not (
            own_origin and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        ):
            abort(403, "Other websites cannot use this page.")

    def _protect(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        if self._token and self._has_token(request.args.get("token")):
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="Strict")
        return response

    def __enter__(self) -> Self:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._server = create_server(self.app, self._channels, sockets=[self._socket], threads=8)
        threading.Thread(target=self._server.run, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.task_dispatcher.shutdown(timeout=1)
        self._server.trigger.pull_trigger(lambda: close_all(self._channels))
