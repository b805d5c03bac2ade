"""What is asked of the system for a port or a camera, with stand-ins for Windows and for the camera."""

import errno
import socket

import av
import pytest

from streamvos import InputError
from streamvos.live.address import Address
from streamvos.live.ports import listen
from streamvos.live.sources import receive_packets

EXCLUSIVE = -5


@pytest.fixture
def windows(monkeypatch):
    """Sockets that bind by Microsoft's table, where the pilot has port 5600 on all addresses."""

    class WindowsSocket:
        def __init__(self, *_):
            self.options = set()

        def setsockopt(self, _level, option, _value):
            self.options.add(option)

        def bind(self, address):
            if address == ("", 5600):
                raise OSError(errno.EACCES if EXCLUSIVE in self.options else errno.EADDRINUSE, "taken")
            self.address = address

        def close(self):
            pass

    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", EXCLUSIVE, raising=False)
    monkeypatch.setattr(socket, "socket", WindowsSocket)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_the_pilots_port_is_not_taken_on_windows(windows, host):
    with pytest.raises(InputError, match="second stream"):
        listen(f"udp://{host}:5600")
    udp = listen(f"udp://{host}:5601")
    assert (udp.address, EXCLUSIVE in udp.options) == (("", 5601), True)


@pytest.mark.parametrize(
    ("url", "size", "rate", "asked"),
    [
        ("dshow:video=Cam Link", "1280X720", 29.97, {"video_size": "1280x720", "framerate": "29.97"}),
        ("/dev/video0", "640x480", None, {"video_size": "640x480", "input_format": "h264"}),
        ("avfoundation:0", None, None, {"framerate": "30"}),
    ],
)
def test_a_capture_device_is_asked_for_its_size_and_rate(monkeypatch, url, size, rate, asked):
    def refuse(*_, options):
        raise LookupError(options)

    monkeypatch.setattr(av, "open", refuse)
    with pytest.raises(LookupError) as caught:
        next(receive_packets(Address.parse(url).with_capture_mode(size, rate), events=None))
    assert caught.value.args == (asked,)


@pytest.mark.parametrize(
    ("url", "size", "rate", "named"),
    [
        ("/dev/video0", "720p", None, "like 1280x720"),
        ("/dev/video0", None, 0, "not a frame rate"),
        ("udp://127.0.0.1:5601", "1280x720", None, "no capture device"),
    ],
)
def test_a_bad_capture_mode(url, size, rate, named):
    with pytest.raises(InputError, match=named):
        Address.parse(url).with_capture_mode(size, rate)
