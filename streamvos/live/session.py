"""`streamvos live`: record, analyse and show until told to stop, then finish the results."""

import itertools
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import describe_error
from streamvos.core.progress import Progress, no_progress
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks
from streamvos.live.address import PILOT_MAVLINK_PORT, PILOT_VIDEO_PORT, Address, host_and_port
from streamvos.live.analysis import LiveAnalysis
from streamvos.live.dive_log import TELEMETRY, DiveLog
from streamvos.live.feed import LiveFeed
from streamvos.live.finish import finish_masks, is_unfinished, set_live_masks_aside
from streamvos.live.recording_parts import parts_in
from streamvos.live.telemetry import Telemetry
from streamvos.models.weight_files import locate_model
from streamvos.pipeline import survey_run
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder

log = logging.getLogger("streamvos")


def _warn_of_pilots_ports(address: Address, mavlink: str | None) -> None:
    urls = {PILOT_VIDEO_PORT: address.url if address.kind == "udp" else None, PILOT_MAVLINK_PORT: mavlink}
    for port in (port for port, url in urls.items() if url and host_and_port(url)[1] == port):
        log.warning("Port %d is the one that piloting software listens on. While this runs, it cannot.", port)


class LiveSession:
    """Entering it starts the recording. `analyse` then lasts until `stop`, or the end of a file."""

    def __init__(
        self, url: str, out: Path, mavlink: str | None = None, overwrite: bool = False, **options: Any
    ) -> None:
        self.address, self.folder = Address.parse(url), ResultsFolder(out)
        self._mavlink, self._overwrite = mavlink, overwrite
        self.options = RunOptions.of(**{"preset": "live"} | options)
        if self.address.kind == "file":
            self.options = self.options.updated(mask=self.options.mask or find_sidecar_masks(Path(url).absolute()))
        self.options.settings()
        locate_model(self.options.model)
        self._masks = UserMasks(self.options.mask, None)
        self.telemetry: Telemetry | None = None
        self.problem = ""
        self._stopping, self._marking = threading.Event(), threading.Lock()

    def _make_room(self) -> DiveLog:
        """No recording is ever removed. An unfinished one is carried on, as after a power cut."""
        folder, dive = self.folder, DiveLog(source=str(self.address), options=self.options)
        if is_unfinished(folder) and not self._overwrite and (earlier := DiveLog.read(folder)):
            log.info("Carrying on the unfinished dive in %s.", folder.path)
            set_live_masks_aside(folder)
            # Its masks were for frames that have gone by, and are used when the dive is finished.
            dive.transects_s, self._masks = earlier.transects_s, UserMasks(None, None)
        else:
            folder.check_free(self._overwrite)
            if parts_in(folder.recording):
                places = (folder.recording.with_name(f"recording-{n}") for n in itertools.count(1))
                kept = folder.recording.rename(next(place for place in places if not place.exists()))
                log.info("The earlier recording is kept as %s.", kept)
        folder.clear()
        return dive

    def __enter__(self) -> "LiveSession":
        with ExitStack() as stack:
            stack.enter_context(self.folder.locked())
            if not is_unfinished(self.folder):
                self.folder.check_free(self._overwrite)
            if self._mavlink:
                self.telemetry = Telemetry(self._mavlink, self.folder.recording / TELEMETRY)
                stack.callback(self.telemetry.stop)
            self.feed = LiveFeed(self.address, self.folder.recording)
            stack.callback(self.feed.stop)
            self.dive = self._make_room()
            self.dive.write(self.folder)
            self.feed.record()
            _warn_of_pilots_ports(self.address, self._mavlink)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def stop(self) -> None:
        """From any thread, or a signal handler."""
        self._stopping.set()

    def mark_transect(self, starting: bool) -> None:
        """At the newest frame that has arrived."""
        with self._marking:
            self.dive.mark(starting, self.feed.time_s)
            self.dive.write(self.folder)
        if starting and self.telemetry:
            self.telemetry.reset()

    def _note_failure(self, error: Exception) -> None:
        """Whatever went wrong, the dive is still worth recording."""
        self.problem = describe_error(error)
        log.warning("Analysis has stopped, and recording goes on. %s", self.problem)

    def _analyse(self, analysis: LiveAnalysis | None) -> None:
        try:
            if analysis:
                analysis.run()
        except Exception as error:
            self._note_failure(error)
        self.feed.discard_frames()
        self.stop()

    def analyse(self, when_ready: Callable[[LiveAnalysis], None] = lambda _: None) -> None:
        from streamvos.core.devices import choose_device

        choose_device(self.options.device)
        analysis: LiveAnalysis | None
        try:
            when_ready(analysis := LiveAnalysis(self.feed, self.folder, self.options, self._masks))
        except Exception as error:
            if self.address.kind == "file":
                raise
            self._note_failure(error)
            analysis = None
        self.feed.start()
        (worker := threading.Thread(target=self._analyse, args=(analysis,), daemon=True)).start()
        while not self._stopping.wait(0.2):  # on Windows, a wait with no limit does not let Ctrl-C in
            pass
        self.feed.stop()
        worker.join()

    def finish(self, progress: Progress = no_progress) -> Results:
        """Leaves the session."""
        if self.telemetry:
            self.telemetry.stop()
        results = finish_masks(self.folder, progress)
        self._stack.close()
        if self.options.no_3d:
            return results
        log.info("The cover is in %s. The 3D model will be added to it.", self.folder.report)
        return survey_run.reconstruct(self.folder.path, device=self.options.device, progress=progress)
