from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from streamvos.video.recording import Recording

COLOUR = (200, 90, 40)


def encode(
    path, stamps_ms=range(0, 400, 40), size=(64, 48), codec="libx264", pix_fmt="yuv420p", matrix=None, rotation=0
):
    rgb = np.full((*size[::-1], 3), COLOUR, np.uint8)
    rgb[:16, :16] = 255
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, width=size[0], height=size[1], pix_fmt=pix_fmt)
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for stamp in stamps_ms:
            frame = av.VideoFrame.from_ndarray(rgb).reformat(format=pix_fmt, dst_colorspace=matrix)
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def times(*paths):
    return [round(frame.time_s, 3) for frame in Recording(paths).frames()]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_time_comes_from_timestamps(tmp_path, suffix):
    assert times(encode(tmp_path / f"récif 1.{suffix}", [5000, 5040, 5200, 7000])) == [0, 0.04, 0.2, 2]


def test_parts_make_one_timeline(tmp_path):
    parts = [encode(tmp_path / f"{name}.mp4", [0, 40, 80]) for name in "ab"]
    assert times(*parts) == [0, 0.04, 0.08, 0.12, 0.16, 0.2]


@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"size": (1280, 720), "matrix": "ITU709"},
        {"pix_fmt": "yuvj420p"},
        {"pix_fmt": "yuv420p10le", "codec": "libx265"},
    ],
)
def test_colours_match_a_video_player(tmp_path, encoding):
    frame = next(Recording([encode(tmp_path / "a.mp4", **encoding)]).frames())
    np.testing.assert_allclose(frame.picture.rgb()[-8, -8], COLOUR, atol=5)


@pytest.mark.parametrize(
    ("rotation", "size", "corner"), [(90, (48, 64), (-1, 0)), (180, (64, 48), (-1, -1)), (-90, (48, 64), (0, -1))]
)
def test_frames_are_upright(tmp_path, rotation, size, corner):
    recording = Recording([encode(tmp_path / "a.mp4", rotation=rotation)])
    assert recording.size == size
    assert next(recording.frames()).picture.rgb((size[0] // 2, size[1] // 2))[corner].min() > 240


def test_a_cut_off_file_gives_what_can_be_decoded(tmp_path):
    path = encode(tmp_path / "a.ts", range(0, 4000, 40))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    assert 30 < len(times(path)) < 70


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 9, 100):
        Image.new("L", (64, 48), number).save(tmp_path / f"frame{number}.png")
    assert [frame.picture.rgb()[0, 0, 0] for frame in Recording([tmp_path]).frames()] == [9, 10, 100]


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.mkv")
    content = path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"L\xe9\xff\xfe"))
    assert len(times(path)) == 10
