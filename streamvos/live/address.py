"""What a live source's URL means."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from streamvos.core.errors import InputError

PILOT_VIDEO_PORT, PILOT_MAVLINK_PORT = 5600, 14550
_PULLED = ("rtsp", "rtsps", "rtmp", "http", "https", "tcp")
_CAPTURE = ("v4l2", "dshow", "avfoundation")


def host_and_port(url: str) -> tuple[str, int]:
    """Of a UDP port to listen on, as udp://HOST:PORT, udpin:HOST:PORT, udp://@:PORT or just PORT."""
    match = re.fullmatch(r"(?:(?:udpin|udp|rtp):(?://)?@?)?(?:([\w.-]*):)?(\d{1,5})/?(?:\?.*)?", url, re.IGNORECASE)
    if not match or not 0 < int(match[2]) < 65536:
        raise InputError(f"{url}: is not a UDP port to listen on. Write it like udp://0.0.0.0:5601.")
    return match[1] or "0.0.0.0", int(match[2])


@dataclass(frozen=True)
class Address:
    kind: Literal["udp", "pull", "capture", "file"]
    url: str

    @classmethod
    def parse(cls, url: str) -> Self:
        scheme = url.partition(":")[0].lower()
        if scheme in ("udp", "rtp"):
            host_and_port(url)
            return cls("udp", url)
        if scheme in _PULLED:
            return cls("pull", url)
        if scheme in _CAPTURE or url.startswith("/dev/"):
            return cls("capture", url if scheme in _CAPTURE else f"v4l2:{url}")
        if Path(url).is_file():
            return cls("file", str(Path(url).resolve()))
        raise InputError(
            f"{cls('pull', url)}: is no file, and no source that can be read. "
            "Pass rtp://HOST:PORT, udp://HOST:PORT, rtsp://..., /dev/video0 or a video file."
        )

    def __str__(self) -> str:
        """Without a password or a key, since this is shown and stored."""
        if self.kind != "pull":
            return self.url
        parts = urlsplit(re.sub(r"://.*@", "://", self.url))
        return parts._replace(query="").geturl()
