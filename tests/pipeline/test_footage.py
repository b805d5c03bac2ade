"""Footage as it comes home from a trip."""

import json
import shutil
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from helpers import encode, overlap
from PIL import Image
from sklearn.datasets import load_sample_image

import streamvos
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.decoding import faster_decoder
from streamvos.video.recording import Recording
from streamvos.workflows.demo.synthetic_reef import CELL_M


@pytest.fixture(scope="module")
def small(frames):
    return [np.ascontiguousarray(rgb[::2, ::2]) for rgb in frames]


@pytest.fixture
def run(quick, tmp_path):
    return lambda video, **options: streamvos.run(
        video, out=tmp_path / "out", config=quick, **{"no_3d": True} | options
    )


def test_other_tracks_are_passed_over(small, tmp_path):
    with av.open(str(tmp_path / "GX010001.MP4"), "w", "mp4") as container:
        container.metadata["timecode"] = "10:00:00:00"
        sound, video = container.add_stream("aac", 48000), container.add_stream("libx264", 25, width=320, height=180)
        for index, rgb in enumerate(small[:12]):
            silence = av.AudioFrame.from_ndarray(np.zeros((2, 1920), np.float32), "fltp", "stereo")
            silence.sample_rate, silence.pts = 48000, 1920 * index
            container.mux([*sound.encode(silence), *video.encode(av.VideoFrame.from_ndarray(rgb))])
        container.mux([*sound.encode(), *video.encode()])
    with av.open(str(tmp_path / "GX010001.MP4")) as container:
        assert {stream.type for stream in container.streams} == {"audio", "video", "data"}
    assert len(list(Recording([tmp_path / "GX010001.MP4"]).frames())) == 12


def test_chapters_are_put_in_order_and_mixed_recordings_refused(small, tmp_path):
    first, second, other = (encode(tmp_path / f"GX0{c}000{r}.MP4", small[:3]) for c, r in ((1, 1), (2, 1), (1, 2)))
    assert Recording([second, first]).paths == (first, second)
    with pytest.raises(streamvos.InputError, match="mixed chapters of 2"):
        Recording([first, other, second])


@pytest.mark.parametrize(
    ("name", "size", "how"),
    [
        (
            "full-range-10-bit.mp4",
            (320, 180),
            {"codec": "libx265", "pix_fmt": "yuv420p10le", "color_range": 2, "colorspace": 1},
        ),
        ("bt709.MOV", (320, 180), {"colorspace": 1}),
        ("4k.mp4", (3840, 2160), {"colorspace": 1, "options": {"preset": "ultrafast"}}),
        ("odd.mkv", (321, 181), {"pix_fmt": "yuv444p"}),
        ("cockpit.webm", (320, 180), {"codec": "libvpx", "options": {"b": "4M"}}),
        ("old.avi", (320, 180), {"codec": "mjpeg", "pix_fmt": "yuvj420p", "color_range": 2, "options": {"b": "9M"}}),
        ("珊瑚 récif ü.ts", (320, 180), {}),
    ],
)
def test_every_encoding_gives_the_same_colours_and_cover(small, dive, run, tmp_path, name, size, how):
    video = encode(tmp_path / name, [cv2.resize(rgb, size) for rgb in small[50:53]], **{"options": {}} | how)
    decoded = next(Recording([video]).frames()).picture.rgb((320, 180))
    np.testing.assert_allclose(decoded.mean((0, 1)), small[50].mean((0, 1)), atol=3)
    write_mask(tmp_path / "маска.png", dive.mask(50))
    results = run(video, mask=tmp_path / "маска.png")
    assert results.masks.shape == (3, *size[::-1])
    assert results.coverage["cover_pct"][2] == pytest.approx(100 * dive.mask(52).mean(), abs=2.5)


def test_a_portrait_video_takes_a_portrait_mask(small, dive, run, tmp_path):
    write_mask(tmp_path / "a.mask.png", np.rot90(dive.mask(50)).copy())
    results = run(encode(tmp_path / "a.mp4", map(np.rot90, small[50:54])))
    assert overlap(results.masks[3], np.rot90(dive.mask(53)[::2, ::2])) > 0.8


@pytest.mark.parametrize("rate", [24, Fraction(30000, 1001), 50, 60])
def test_any_rate(small, tmp_path, rate):
    times = [frame.time_s for frame in Recording([encode(tmp_path / "a.mp4", small[:5], rate)]).frames()]
    assert times == pytest.approx(np.arange(5) / float(rate))


def test_a_stream_with_no_length_runs(small, run, tmp_path):
    with (
        av.open(str(encode(tmp_path / "a.mp4", small[:6]))) as source,
        av.open(str(tmp_path / "b.mkv"), "w", options={"live": "1"}) as out,
    ):
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            out.mux(packet)
    totals = set()
    assert run(tmp_path / "b.mkv", progress=lambda stage, done, total: totals.add(total)).summary["frames"] == 6
    assert totals == {None}


def test_an_old_recorders_interlaced_wide_pixels_give_true_geometry(frames, dive, run, tmp_path):
    fields = [cv2.resize(rgb, (448, 360), interpolation=cv2.INTER_AREA) for rgb in frames[:62]]
    woven = [
        np.where(np.arange(360)[:, None, None] % 2, odd, even)
        for even, odd in zip(fields[::2], fields[1::2], strict=True)
    ]
    options = {"flags": "+ildct+ilme", "x264-params": "tff=1", "crf": "14"}
    video = encode(tmp_path / "old.mp4", woven, options=options, sample_aspect_ratio=Fraction(10, 7))
    assert (
        np.abs(list(Recording([video]).frames())[5].picture.rgb() - fields[10].astype(int)).mean()
        < np.abs(woven[5] - fields[10].astype(int)).mean() * 0.7
    )
    write_mask(tmp_path / "old.mask.png", dive.mask(0))  # drawn on a screenshot, in the shape that a player shows
    length_m = dive.along_m[60]
    results = run(video, no_3d=False, length_m=length_m)
    seen_m2 = replace(dive, along_m=dive.along_m[:61]).visible_cells().sum() * CELL_M**2
    assert results.summary["area_m2"] == pytest.approx(seen_m2, rel=0.1)


def test_damage_in_the_middle_is_counted_and_the_rest_is_used(small, run, tmp_path):
    content = bytearray((video := encode(tmp_path / "a.ts", small[:60])).read_bytes())
    middle = len(content) // 2 // 188 * 188
    del content[middle : middle + len(content) // 8 // 188 * 188]
    video.write_bytes(content)
    summary = run(video).summary
    assert summary["damaged_packets"] > 0
    assert summary["frames"] + summary["frames_lost"] == 60 > summary["frames"] > 35
    assert "damaged" in summary["warnings"][0]


def test_photos_are_upright(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (64, 48)).save(tmp_path / "IMG_1.JPG", exif=exif)
    assert Recording([tmp_path]).size == (48, 64)


def test_what_comes_before_the_seabed_stays_out_of_the_cover(frames, tmp_path):
    shore, flower = (cv2.resize(load_sample_image(name), (640, 360)) for name in ("china.jpg", "flower.jpg"))
    before = [shore, flower, np.full_like(shore, (20, 90, 160)), np.zeros_like(shore)]
    video = encode(tmp_path / "a.mp4", [*(rgb for rgb in before for _ in range(10)), *frames[50:60]])
    whole, trimmed = (streamvos.run(video, out=tmp_path / str(s), no_3d=True, preset="fast", start=s) for s in (0, 1.6))
    assert whole.coverage["cover_pct"][:40].isna().all()
    assert whole.summary["cover_by_travel_pct"] == pytest.approx(trimmed.summary["cover_by_travel_pct"], abs=0.5)


def test_a_trimmed_run_keeps_the_sources_frame_numbers_everywhere(cli, video, dive, quick, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    for frame in range(100):
        write_mask(masks / f"{frame:05d}.png", dive.mask(frame))
    options = (
        "--start",
        "0:01",
        "--end",
        3.2,
        "--skip",
        "2-2.2",
        "--nav",
        video.with_suffix(".nav.csv"),
        "--config",
        quick,
    )
    out = tmp_path / "out"
    assert cli("run", video, "--out", out, "--mask", masks / "00030.png", *options).exit_code == 0
    results, kept = streamvos.open(out), [*range(25, 50), *range(55, 80)]
    assert list(results.frames) == list(results.coverage["frame"]) == kept
    assert list(results.coverage["time_s"]) == pytest.approx(np.divide(kept, 25))
    assert np.array_equal(results.masks[5], dive.mask(30))
    assert results.summary["length_m"] == pytest.approx(dive.along_m[79] - dive.along_m[25], rel=0.03)
    assert results.summary["warnings"] == []
    cameras = pd.read_csv(out / "model" / "cameras.csv")
    np.testing.assert_allclose(cameras[["x", "y"]], dive.centres_m[cameras["frame"], :2], atol=0.02)
    assert json.loads(cli("eval", out, masks, "--json").stdout)["J"] > 80
    assert cli("export", out, "davis", "--out", tmp_path).exit_code == 0
    assert sorted(int(path.stem) for path in (tmp_path / "survey").iterdir()) == kept


@pytest.mark.parametrize(("name", "frame"), [("drawn.png", 10), ("a.mask.png", 0), ("00012.png", 12)])
def test_the_run_says_which_frame_a_single_mask_is_for(cli, small, quick, tmp_path, name, frame):
    Image.new("L", (320, 180)).save(tmp_path / name)
    options = ("--mask", tmp_path / name, "--start", 0.4, "--no-3d", "--config", quick, "--out", tmp_path / "out")
    assert f"(frame {frame})" in cli("run", encode(tmp_path / "a.mp4", small[:14]), *options).stderr


def test_the_vehicles_frame_is_ignored_from_the_first_frame_on(small, dive, run, tmp_path):
    hidden = np.zeros((90, 160), np.uint8)
    hidden[:, 80:] = 255
    Image.fromarray(hidden).save(tmp_path / "rig.png")
    write_mask(tmp_path / "a.mask.png", dive.mask(0))
    results = run(encode(tmp_path / "a.mp4", small[:5]), ignore=tmp_path / "rig.png")
    assert not results.seabed[:, :, 160:].any()
    assert results.seabed[:, :, :150].mean() > 0.95
    assert results.coverage["cover_pct"][0] == pytest.approx(100 * dive.mask(0)[:, :320].mean(), abs=1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--start", "9"], "no frame is left"),
        (["--start", "2", "--end", "1"], "does not end after it starts"),
        (["--skip", "5"], "write a stretch like"),
        (["--end", "1m30"], "write seconds"),
        (["--mask", "huge.png"], "the limit is 80 megapixels"),
        (["--mask", "classes"], "the limit is 64"),
        (["--nav", "long.csv"], "the limit is 2,000,000"),
    ],
)
def test_refusals(cli, short_video, tmp_path, monkeypatch, options, named):
    monkeypatch.chdir(tmp_path)
    if "huge.png" in options:
        Image.new("1", (16000, 9000)).save("huge.png")
    (tmp_path / "long.csv").write_text("time,depth\n" + "1,2\n" * 2_000_001 * ("long.csv" in options))
    (tmp_path / "classes").mkdir()
    (tmp_path / "classes" / "classes.json").write_text(json.dumps([f"class {i}" for i in range(65)]))
    outcome = cli("run", short_video, *options)
    assert (outcome.exit_code, named in outcome.stderr) == (2, True)
    assert not list(tmp_path.glob("*.streamvos"))


def test_frames_over_the_limit_are_refused_before_decoding(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1\nFRAME\n")
    with pytest.raises(streamvos.InputError, match="the limit is 35 megapixels"):
        Recording([shutil.copy(tmp_path / "a.y4m", tmp_path / "b.y4m")])


@pytest.mark.parametrize("hardware", ["cuda", "no such decoder"])
def test_a_hardware_decoder_is_chosen_only_if_it_works(short_video, hardware):
    recording = Recording([short_video])
    recording.hardware_decoder = faster_decoder(short_video, hardware)
    assert len(list(recording.frames())) == 6
