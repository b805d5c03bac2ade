"""Runs the encoder beside the stream of frames."""

import threading
from collections import deque
from concurrent.futures import Future

import torch

from streamvos.core.images import Picture
from streamvos.core.threads import torch_thread_pool
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser

_GPU_BATCH = 8


class EncoderPool:
    """Pictures that are waiting go in one batch. None waits for a batch to fill, so a live stream loses no time."""

    def __init__(self, recogniser: Recogniser, device: torch.device) -> None:
        self._recogniser, self.batch = recogniser, 1 if device.type == "cpu" else _GPU_BATCH
        self._waiting: deque[tuple[Picture, Future[EncodedFrame]]] = deque()
        self._lock = threading.Lock()
        # Two keyframes at once, each on half of the cores, beat one on all: no core waits for another that is busy
        # decoding or storing.
        count = 2 if self.batch == 1 else 1
        self._pool = torch_thread_pool(count, max(1, torch.get_num_threads() // count))

    def submit(self, picture: Picture) -> Future[EncodedFrame]:
        looking: Future[EncodedFrame] = Future()
        self._waiting.append((picture, looking))
        self._pool.submit(self._work)
        return looking

    def _work(self) -> None:
        with self._lock:
            taken = [self._waiting.popleft() for _ in range(min(self.batch, len(self._waiting)))]
        try:
            looks = self._recogniser.encode([picture for picture, _ in taken])
        except Exception as error:
            for _, looking in taken:
                looking.set_exception(error)
            return
        for (_, looking), look in zip(taken, looks, strict=True):
            looking.set_result(look)
