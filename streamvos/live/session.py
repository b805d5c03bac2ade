"""`streamvos live`: record, analyse and show until told to stop, then finish the results."""

import itertools
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import EXPECTED_ERRORS, InputError, describe_error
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
from streamvos.pipeline.inputs import read_ignore_mask
from streamvos.store.file_groups import DIVE_MASKS, MASKS, MODEL, RECORDING, REPORT, RESULTS
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder

log = logging.getLogger("streamvos")


def _warn_of_pilots_ports(address: Address, mavlink: str | None) -> None:
    urls = {PILOT_VIDEO_PORT: address.url if address.kind == "udp" else None, PILOT_MAVLINK_PORT: mavlink}
    for port, url in urls.items():
        if url and host_and_port(url)[1] == port:
            log.warning("Port %d is the one that piloting software listens on. While this runs, it cannot.", port)


def _check_files(options: RunOptions) -> None:
    """Reads what only the results need, so that nobody dives for results that cannot be made."""
    options.settings()
    locate_model(options.model)
    read_ignore_mask(options.ignore)
    for path in options.nav:
        if not path.is_file():  # it is not read yet, since a logger may still be waiting for its first fix
            raise InputError(f"{path}: there is no such navigation file. Check the path, or start its logger first.")


class LiveSession:
    """One dive. Entering it starts the recording. `analyse` then lasts until `stop`, or the end of a file."""

    def __init__(
        self, url: str, out: Path, mavlink: str | None = None, overwrite: bool = False, **options: Any
    ) -> None:
        self.address = Address.parse(url)
        self.folder = ResultsFolder(out)
        self.options = RunOptions.of(**{"preset": "live"} | options)
        if self.address.kind == "file":
            self.options = self.options.updated(mask=self.options.mask or find_sidecar_masks(Path(url).absolute()))
        _check_files(self.options)
        self.telemetry: Telemetry | None = None
        self.problem = ""
        """Why the analysis has stopped, if it has."""
        self._mavlink = mavlink
        self._overwrite = overwrite
        self._masks = UserMasks(self.options.mask, None)
        self._stopping = threading.Event()
        self._marking = threading.Lock()

    def _check_folder(self) -> None:
        self.folder.check(RECORDING, DIVE_MASKS, MASKS, REPORT, *([] if self.options.no_3d else [MODEL]))
        if not is_unfinished(self.folder):
            self.folder.check_unused(*RESULTS, overwrite=self._overwrite)

    def _carry_on(self, earlier: DiveLog) -> None:
        """Takes up an unfinished dive, as after a power cut."""
        log.info("Carrying on the unfinished dive in %s.", self.folder.path)
        set_live_masks_aside(self.folder)
        self.folder.discard(*RESULTS)  # an attempt to finish it, which the new frames make stale
        self.dive.transects_s = earlier.transects_s
        # Its masks were for frames that have gone by, and are used when the dive is finished.
        self._masks = UserMasks(None, None)

    def _move_earlier_dive_aside(self) -> None:
        folder = self.folder
        has_recording = bool(parts_in(folder.recording))
        if not has_recording and not folder.holds(*RESULTS):
            return
        names = (folder.recording.with_name(f"recording-{number}") for number in itertools.count(1))
        kept = next(path for path in names if not path.exists())
        if has_recording:
            folder.recording.rename(kept)
        folder.move_aside(RESULTS, kept)
        log.info("What was here before is kept in %s.", kept)

    def _begin_dive(self) -> None:
        self.dive = DiveLog(source=str(self.address), options=self.options)
        earlier = DiveLog.read(self.folder) if not self._overwrite and is_unfinished(self.folder) else None
        self.folder.record(RECORDING)
        if earlier:
            self._carry_on(earlier)
        else:
            self._move_earlier_dive_aside()
        self.dive.write(self.folder)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.folder.locked())
            self._check_folder()
            if self._mavlink:
                self.telemetry = Telemetry(self._mavlink, self.folder.recording / TELEMETRY)
                stack.callback(self.telemetry.stop)
            self.feed = LiveFeed(self.address, self.folder.recording)
            stack.callback(self.feed.stop)
            self._begin_dive()
            self.feed.start_recording()
            _warn_of_pilots_ports(self.address, self._mavlink)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def stop(self) -> None:
        """Ends `analyse`. It may be called from any thread, or a signal handler."""
        self._stopping.set()

    def mark_transect(self, starting: bool) -> None:
        """Starts or ends a transect at the newest frame that has arrived."""
        with self._marking:
            self.dive.mark(starting, self.feed.time_s)
            self.dive.write(self.folder)
        if starting and self.telemetry:
            self.telemetry.reset()

    def _note_failure(self, error: Exception) -> None:
        """Whatever went wrong, the dive is still worth recording."""
        self.problem = describe_error(error)
        traceback = None if isinstance(error, EXPECTED_ERRORS) else error
        log.warning("Analysis has stopped, and recording goes on. %s", self.problem, exc_info=traceback)

    def _run_analysis(self, analysis: LiveAnalysis | None) -> None:
        try:
            if analysis:
                analysis.run()
        except Exception as error:
            self._note_failure(error)
        self.feed.discard_frames()
        self.stop()

    def _load_analysis(self, when_ready: Callable[[LiveAnalysis], None]) -> LiveAnalysis | None:
        try:
            analysis = LiveAnalysis(self.feed, self.folder, self.options, self._masks)
            when_ready(analysis)
        except Exception as error:
            if self.address.kind == "file":
                raise
            self._note_failure(error)
            return None
        return analysis

    def analyse(self, when_ready: Callable[[LiveAnalysis], None] = lambda _: None) -> None:
        """Loads the model, calls `when_ready`, and masks the frames as they come until the dive ends."""
        from streamvos.core.devices import choose_device

        choose_device(self.options.device)
        analysis = self._load_analysis(when_ready)
        self.feed.start_decoding()
        worker = threading.Thread(target=self._run_analysis, args=(analysis,), daemon=True)
        worker.start()
        while not self._stopping.wait(0.2):  # on Windows, a wait with no limit does not let Ctrl-C in
            pass
        self.feed.stop()
        worker.join()

    def finish(self, progress: Progress = no_progress) -> Results:
        """Leaves the session, and makes the results from the recording."""
        if self.telemetry:
            self.telemetry.stop()
        results = finish_masks(self.folder, progress)
        self._stack.close()
        if self.options.no_3d:
            return results
        log.info("The cover is in %s. The 3D model will be added to it.", self.folder.report)
        return survey_run.reconstruct(self.folder.path, device=self.options.device, progress=progress)
