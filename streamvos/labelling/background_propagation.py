"""Propagates labels through a video while they go on being edited."""

import logging
import threading

from streamvos.core.errors import EXPECTED_ERRORS, describe_error
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.segment import segment
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

log = logging.getLogger("streamvos")


class _CancelledError(Exception):
    """Unwinds the segmentation stage from inside its progress callback."""


class BackgroundPropagation:
    """Runs the pipeline's segmentation stage on a thread, into a scratch folder so that no results are touched."""

    def __init__(self, inputs: RunInputs, folder: ResultsFolder) -> None:
        self.folder = folder
        self.frames_done = 0
        self.error = ""
        """Why it failed, for the page to show. Empty if it has not."""
        self._inputs = inputs
        self._store: MaskStore | None = None
        self._store_is_final = False
        self._store_lock = threading.Lock()
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def running(self) -> bool:
        """Whether it has started, and not yet ended."""
        return self._thread.is_alive()

    def start(self) -> None:
        """Starts the thread."""
        self._thread.start()

    def stop(self) -> None:
        """Cancels the propagation at its next frame, and waits for it. The masks so far stay readable."""
        self._cancelled.set()
        self._thread.join()

    def store(self) -> MaskStore | None:
        """Opens the masks as far as they have been written. None before there is a store."""
        with self._store_lock:
            if not self._store_is_final:
                has_ended = not self.running  # read first, so that the last masks are not missed
                self._store = MaskStore.open(self.folder.store) if self.folder.has_store else None
                self._store_is_final = has_ended
            return self._store

    def _on_progress(self, stage: str, done: int, total: int | None) -> None:
        self.frames_done = done
        if self._cancelled.is_set():
            raise _CancelledError

    def _run(self) -> None:
        try:
            segment(self._inputs, self.folder, self._on_progress)
        except _CancelledError:
            pass
        except Exception as error:
            self.error = describe_error(error)
            if not isinstance(error, EXPECTED_ERRORS):
                log.exception("Propagation failed.")
