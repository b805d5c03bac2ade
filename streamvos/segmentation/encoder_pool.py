"""Runs the encoder on worker threads, beside the stream of frames."""

import threading
from collections import deque
from concurrent.futures import Future
from typing import Self

import torch

from streamvos.core.images import Picture
from streamvos.core.threads import torch_thread_pool
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser

_GPU_BATCH_SIZE = 8


class EncoderPool:
    """Encodes pictures in the background, with dynamic batching.

    Pictures that are waiting go in one batch. None waits for a batch to fill, so a live stream loses no time.
    """

    def __init__(self, recogniser: Recogniser, device: torch.device) -> None:
        on_cpu = device.type == "cpu"
        self.batch_size = 1 if on_cpu else _GPU_BATCH_SIZE
        self._recogniser = recogniser
        self._queue: deque[tuple[Picture, Future[EncodedFrame]]] = deque()
        self._lock = threading.Lock()
        # Two keyframes at once, each on half of the cores, beat one on all: no core waits for another that is busy
        # decoding or storing.
        workers = 2 if on_cpu else 1
        self._pool = torch_thread_pool(workers, max(1, torch.get_num_threads() // workers))

    def submit(self, picture: Picture) -> Future[EncodedFrame]:
        """Queues a picture for encoding."""
        encoding: Future[EncodedFrame] = Future()
        with self._lock:
            self._pool.submit(self._encode_batch)
            self._queue.append((picture, encoding))
        return encoding

    def close(self) -> None:
        """Cancels the queued pictures, waits for those being encoded and ends the threads. It may be called again."""
        with self._lock:
            self._pool.shutdown(wait=False, cancel_futures=True)
            for _, encoding in self._queue:
                encoding.cancel()
            self._queue.clear()
        self._pool.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _encode_batch(self) -> None:
        with self._lock:
            batch = [self._queue.popleft() for _ in range(min(self.batch_size, len(self._queue)))]
        try:
            encoded_frames = self._recogniser.encode([picture for picture, _ in batch])
        except Exception as error:
            for _, encoding in batch:
                encoding.set_exception(error)
            return
        for (_, encoding), encoded in zip(batch, encoded_frames, strict=True):
            encoding.set_result(encoded)
