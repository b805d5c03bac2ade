"""Parses the URL of a live source."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from streamvos.core.errors import InputError
from streamvos.core.types import Size

PILOT_VIDEO_PORT = 5600
PILOT_MAVLINK_PORT = 14550
_SERVER_SCHEMES = ("rtsp", "rtsps", "rtmp", "http", "https", "tcp")
_CAPTURE_DRIVERS = ("v4l2", "dshow", "avfoundation")
_UDP_URL = re.compile(
    r"(?:(?:udpin|udp265|udp|rtp):(?://)?@?)?(?:(?P<host>[\w.-]*):)?(?P<port>\d{1,5})/?(?:\?.*)?", re.IGNORECASE
)


def host_and_port(url: str) -> tuple[str, int]:
    """Parses a UDP port to listen on, written as udp://HOST:PORT, udpin:HOST:PORT, udp://@:PORT or just PORT."""
    match = _UDP_URL.fullmatch(url)
    if not match or not 0 < int(match["port"]) < 2**16:
        raise InputError(f"{url}: is not a UDP port to listen on. Write it like udp://0.0.0.0:5601.")
    return match["host"] or "0.0.0.0", int(match["port"])


def _without_secrets(url: str) -> str:
    """Removes a URL's user name, password and query."""
    parts = urlsplit(re.sub(r"://.*@", "://", url))
    return parts._replace(query="").geturl()


@dataclass(frozen=True)
class Address:
    """A live source: a UDP port to listen on, a server to pull from, a capture device, or a file to replay."""

    kind: Literal["udp", "pull", "capture", "file"]
    url: str
    capture_size: Size | None = None
    capture_rate_hz: float | None = None

    @classmethod
    def parse(cls, url: str) -> Self:
        """Finds the kind of source from the URL's scheme. Anything else must be a file."""
        scheme = url.partition(":")[0].lower()
        if scheme in ("udp", "udp265", "rtp"):
            host_and_port(url)  # refuses a malformed one
            return cls("udp", url)
        if scheme in _SERVER_SCHEMES:
            return cls("pull", url)
        if scheme in _CAPTURE_DRIVERS:
            return cls("capture", url)
        if url.startswith("/dev/"):
            return cls("capture", f"v4l2:{url}")
        if Path(url).is_file():
            return cls("file", str(Path(url).resolve()))
        raise InputError(
            f"{_without_secrets(url)}: is no file, and no source that can be read. "
            "Pass rtp://HOST:PORT, udp://HOST:PORT, rtsp://..., /dev/video0 or a video file."
        )

    def with_capture_mode(self, size: str | None, rate_hz: float | None) -> Self:
        """Adds the size, written like 1280x720, and the frame rate to ask a capture device for."""
        if size is None and rate_hz is None:
            return self
        if self.kind != "capture":
            raise InputError(f"{self}: is no capture device, so its size and rate are set at the sender.")
        match = re.fullmatch(
            r"([1-9]\d*) *[x*\N{MULTIPLICATION SIGN}] *([1-9]\d*)", (size or "").strip(), re.IGNORECASE
        )
        if size is not None and not match:
            raise InputError(f"--capture-size {size}: is not a size. Write it like 1280x720.")
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise InputError(f"--capture-rate {rate_hz:g}: is not a frame rate. Write it like 30.")
        return replace(self, capture_size=(int(match[1]), int(match[2])) if match else None, capture_rate_hz=rate_hz)

    def __str__(self) -> str:
        """Gives the URL without a password or a key, since this is shown and stored."""
        return _without_secrets(self.url) if self.kind == "pull" else self.url
