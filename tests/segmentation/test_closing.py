import threading

import pytest
import torch

from streamvos import Propagator
from streamvos.core.images import ArrayPicture
from streamvos.segmentation.encoder_pool import EncoderPool
from streamvos.segmentation.photos import PhotoSegmenter


@pytest.fixture
def new_threads():
    """Gives the threads that are alive now and were not when the test began."""
    before = set(threading.enumerate())
    return lambda: set(threading.enumerate()) - before


class StalledRecogniser:
    """Encodes a picture as itself, once it is released."""

    def __init__(self):
        self.started = threading.Semaphore(0)
        self.released = threading.Event()

    def encode(self, pictures):
        self.started.release()
        assert self.released.wait(60)
        return pictures


def test_closing_the_encoder_pool_cancels_what_is_queued_and_completes_what_is_running(new_threads):
    recogniser = StalledRecogniser()
    with EncoderPool(recogniser, torch.device("cpu")) as pool:
        encodings = [pool.submit(number) for number in range(5)]
        for _ in range(2):
            assert recogniser.started.acquire(timeout=60)
        encodings[-1].add_done_callback(lambda _: recogniser.released.set())
    assert [encoding.result() for encoding in encodings[:2]] == [0, 1]
    assert all(encoding.cancelled() for encoding in encodings[2:])
    assert not new_threads()
    pool.close()


def test_closing_a_propagator_with_work_queued_ends_its_threads(dive, new_threads):
    pictures = [ArrayPicture(dive.rgb(frame)) for frame in (0, 30, 60, 90)]
    with Propagator(preset="fast") as propagator:
        for index, picture in enumerate(pictures):
            propagator.feed(10 * index, picture, None)
        assert new_threads()
    assert not new_threads()
    propagator.close()
    with pytest.raises(RuntimeError, match="has been closed"):
        propagator.push(pictures[0])


def test_feeding_goes_on_after_finish(dive):
    picture = ArrayPicture(dive.rgb(0))
    with Propagator(preset="fast") as propagator:
        for frame in (0, 5):
            final = propagator.feed(frame, picture, None) + propagator.finish()
            assert [mask.frame for mask in final] == [frame]


def test_closing_a_photo_segmenter_midway_ends_its_threads(dive, new_threads):
    with PhotoSegmenter("coral", "fast", "cpu") as segmenter:
        next(segmenter.segment([(ArrayPicture(dive.rgb(0)), None)] * 6))
        assert new_threads()
    assert not new_threads()
    segmenter.close()
