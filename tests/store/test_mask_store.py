import tempfile
from pathlib import Path

import numpy as np
import pytest
import zarr
from helpers import attributes_for, exact_mask
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import SHAPES, seeded

import streamvos
from streamvos.core.classes import MaskClass
from streamvos.core.digests import files_digest
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import FORMAT_VERSION
from streamvos.store.writer import MaskWriter
from streamvos.video.recording import Recording

LABELS = np.random.default_rng(0).choice(np.array([0, 1, 2, 255], np.uint8), (120, 18, 32))


@pytest.fixture
def writer(tmp_path, short_video):
    attributes = attributes_for(Recording([short_video]), [MaskClass(1, "a"), MaskClass(2, "b")])
    return MaskWriter(ResultsFolder(tmp_path), (32, 18), attributes)


def test_round_trip_in_few_files(writer, tmp_path):
    with writer:
        for frame, labels in enumerate(LABELS):
            writer.append(frame / 7, exact_mask(frame, labels, doubt=(frame / 128, 0.25)))
    store = MaskStore.open(tmp_path / "masks.zarr")
    assert np.array_equal([store.labels(frame) for frame in range(120)], LABELS)
    assert np.array_equal(store.series.class_px[:, 2], (LABELS == 2).sum((1, 2)))
    assert np.array_equal(store.series.time_s, np.arange(120) / 7)
    assert np.array_equal(store.series.doubt, [(frame / 128, 0.25) for frame in range(120)])
    assert sum(path.is_file() for path in (store.path / "masks" / "c").rglob("*")) == 3


def test_an_interrupted_run_keeps_its_frames_and_says_so(writer, tmp_path, cli):
    with pytest.raises(KeyboardInterrupt), writer:
        for frame in range(70):
            writer.append(frame, exact_mask(frame, LABELS[frame]))
        raise KeyboardInterrupt
    results = streamvos.open(tmp_path)
    assert (results.complete, results.masks.shape[0]) == (False, 70)
    assert "stopped after 70 frames" in cli("report", tmp_path).stderr


def test_frames_that_were_never_written_do_not_read_as_no_coral(writer, tmp_path):
    zarr.open_array(tmp_path / "masks.zarr" / "masks").resize((50, 18, 32))
    assert (streamvos.open(tmp_path).masks[:] == 255).all()


def test_a_newer_format_is_refused(writer, tmp_path):
    zarr.open_group(tmp_path / "masks.zarr").attrs["format_version"] = FORMAT_VERSION + 1
    with pytest.raises(streamvos.InputError, match="Upgrade"):
        streamvos.open(tmp_path)


def test_one_changed_pixel_in_many_plain_masks_changes_their_digest(tmp_path):
    paths = [tmp_path / f"{frame}.bmp" for frame in range(100)]
    for path in paths:
        path.write_bytes(bytes(400_000))
    before = files_digest(paths)
    paths[7].write_bytes(bytes(90_000) + b"1" + bytes(309_999))
    assert files_digest(paths) != before


@settings(seeded, max_examples=12)
@given(SHAPES, st.lists(st.integers(0, 70), min_size=1, max_size=3), st.integers(0, 99))
def test_the_store_gives_back_what_it_was_given_in_any_number_of_sittings(short_video, shape, sittings, seed):
    rng = np.random.default_rng(seed)
    labels, frames = (
        rng.choice(np.array([0, 1, 2, 255], np.uint8), (sum(sittings), *shape)),
        np.cumsum(rng.integers(1, 4, sum(sittings))),
    )
    with tempfile.TemporaryDirectory() as path:
        folder = ResultsFolder(Path(path))
        attributes = attributes_for(Recording([short_video]), [MaskClass(1, "a"), MaskClass(2, "b", False)])
        for end in np.cumsum(sittings):
            with MaskWriter(folder, shape[::-1], attributes) as writer:
                for frame, each in zip(frames[:end].tolist(), labels, strict=False):
                    writer.append(frame / 7, exact_mask(frame, each, others=[2]))
            attributes = (store := MaskStore.open(folder.store)).attributes
        assert all(
            np.array_equal(store.labels(frame), each) for frame, each in zip(frames[::5], labels[::5], strict=True)
        )
        assert np.array_equal(store.series.time_s, frames / 7)
        assert np.array_equal(store.series.class_px[:, 2], (labels == 2).sum((1, 2)))
