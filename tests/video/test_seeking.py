"""Seeking to a frame must give just what decoding all those before it does."""

import os

import av
import numpy as np
import pytest
from helpers import encode

import streamvos
from streamvos.config.trim import Trim
from streamvos.video import file_reader
from streamvos.video.frames import Frame
from streamvos.video.recording import Recording

X265 = "log-level=0:keyint=20:min-keyint=20"
KINDS = {
    "closed": {"options": {"g": "20"}},
    "open": {"options": {"x264-params": "keyint=20:open-gop=1"}},
    "slices": {"options": {"g": "20", "bf": "0", "slices": "3"}},
    "intra-refresh": {"options": {"x264-params": "keyint=20:intra-refresh=1"}},
    "hevc": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": X265}},
    "mpeg4": {"codec": "mpeg4", "options": {"g": "20"}},
}


@pytest.fixture(scope="module")
def pictures(frames):
    return [np.ascontiguousarray(rgb[::4, ::4]) for rgb in frames + frames[::-1]]


@pytest.fixture
def decoded(monkeypatch):
    """The numbers of all the frames that are decoded, whether or not they were asked for."""
    indices = []

    def noted_frame(index, *fields, **flags):
        indices.append(index)
        return Frame(index, *fields, **flags)

    monkeypatch.setattr(file_reader, "Frame", noted_frame)
    return indices


def described(frames, pixels=True):
    return [(f.index, round(f.time_s, 6), f.picture.frame.pts, pixels and f.picture.rgb().tobytes()) for f in frames]


def assert_seeking_agrees(paths, pixels=True, after_a_run=False):
    sequential = described(Recording(paths).frames(), pixels)

    def opened(**trim):
        recording = Recording(paths, Trim(**trim))
        if after_a_run:
            recording.keep_frame_numbers(*np.array([frame[:2] for frame in sequential]).T)
        return recording

    wanted = [i for i in (57, 58, 119, 120, 181, len(sequential) - 1) if i < len(sequential)]
    recording = opened()
    assert described(recording.frames_at([*wanted, 9999]), pixels) == [sequential[i] for i in sorted(set(wanted))]
    assert described([recording.last_frame()], pixels) == sequential[-1:]
    assert [described(recording.frames_at([i]), pixels)[0] for i in wanted[::-1]] == [
        sequential[i] for i in wanted[::-1]
    ]
    trimmed = opened(start=2.3, skip=[(2.6, 5), (4.5, 6.02)], end=7)
    assert described(trimmed.frames(), pixels) == [f for f in sequential if 2.3 <= f[1] < 2.6 or 6.02 <= f[1] < 7]
    assert described(opened().frames(after=150), pixels) == sequential[151:]


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_encoding_in_two_parts(pictures, tmp_path, kind, suffix):
    parts = {"a": pictures[:110], "b": pictures[110:]}
    assert_seeking_agrees([encode(tmp_path / f"{name}.{suffix}", part, **KINDS[kind]) for name, part in parts.items()])


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
@pytest.mark.parametrize("kind", ["closed", "slices", "hevc"])
def test_damaged_files(pictures, tmp_path, kind, suffix):
    """How a decoder hides damage depends on its threads, so pixels are not compared."""
    path = encode(tmp_path / f"a.{suffix}", pictures, **KINDS[kind])
    intact = path.read_bytes()
    for seed in range(int(os.environ.get("DAMAGE_TRIALS", 4))):
        rng = np.random.default_rng(seed)
        content = bytearray(intact)
        start = int(rng.uniform(0.15, 0.7) * len(intact))
        length = int(rng.choice([40, 512, 4096]))
        content[start : start + length] = rng.bytes(length) if seed % 2 else bytes(length)
        path.write_bytes(content)
        assert_seeking_agrees([path], pixels=False, after_a_run=True)


def test_damage_that_only_decoding_finds_never_passes_for_another_frame(pictures, tmp_path):
    path = encode(tmp_path / "a.mp4", pictures, **KINDS["hevc"])
    with av.open(path) as container:
        header = [packet.pos for packet in container.demux()][45] + 6
    content = bytearray(path.read_bytes())
    content[header : header + 8] = bytes(8 * [255])
    path.write_bytes(content)
    assert len(list(Recording([path]).frames())) < 200
    assert_seeking_agrees([path], pixels=False, after_a_run=True)
    recording = Recording([path])
    recording.picture(150)  # as for a labelled frame, before the run
    with pytest.raises(streamvos.InputError, match=r"damaged just before 2\.4 s"):
        list(recording.frames())


@pytest.mark.parametrize("kind", ["closed", "hevc"])
@pytest.mark.parametrize("lost", [range(5), [40], [43], range(38, 62)])
def test_packets_that_never_came(pictures, tmp_path, kind, lost):
    with av.open(encode(tmp_path / "a.ts", pictures, **KINDS[kind])) as source, av.open(tmp_path / "b.ts", "w") as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for count, packet in enumerate(source.demux()):
            if packet.size and count not in lost:
                packet.stream = stream
                out.mux(packet)
    assert_seeking_agrees([tmp_path / "b.ts"], pixels=False)


def test_timestamps_that_start_again_in_one_file(pictures, tmp_path):
    halves = [encode(tmp_path / "a.ts", part).read_bytes() for part in (pictures[:100], pictures[100:])]
    path = tmp_path / "both.ts"
    path.write_bytes(b"".join(halves))
    assert_seeking_agrees([path])


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
@pytest.mark.parametrize("kind", ["closed", "open", "hevc"])
def test_what_is_left_out_is_not_decoded(pictures, tmp_path, decoded, kind, suffix):
    recording = Recording([encode(tmp_path / f"a.{suffix}", pictures, **KINDS[kind])], Trim(start=3, skip=[(3.2, 7.8)]))
    assert [frame.index for frame in recording.frames()] == [*range(75, 80), *range(195, 200)]
    assert len(decoded) < 60


def test_where_packets_cannot_be_counted_a_stretch_is_decoded_only_once(pictures, tmp_path, decoded):
    recording = Recording([encode(tmp_path / "a.mp4", pictures, **KINDS["mpeg4"])])
    assert recording.last_frame().index == 199
    decoded.clear()
    recording.picture(170)
    assert len(decoded) < 25
    with pytest.raises(streamvos.InputError, match="no frame 200"):
        recording.picture(200)
