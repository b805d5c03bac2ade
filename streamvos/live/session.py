"""`streamvos live`: record, analyse and show until told to stop, then finish the results."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import EXPECTED_ERRORS, InputError, describe_error
from streamvos.core.progress import Progress, no_progress
from streamvos.formats.masks.user_masks import UserMasks, find_sidecar_masks
from streamvos.live.address import PILOT_MAVLINK_PORT, PILOT_VIDEO_PORT, Address, host_and_port
from streamvos.live.analysis import LiveAnalysis
from streamvos.live.dive_folder import (
    check_dive_folder,
    discard_attempt_to_finish,
    is_unfinished,
    move_earlier_dive_aside,
)
from streamvos.live.feed import LiveFeed
from streamvos.live.finish import DiveResults, finish_masks, update_results
from streamvos.live.recording_parts import first_free_time_s
from streamvos.live.telemetry import Telemetry
from streamvos.models.weight_files import locate_model
from streamvos.pipeline import survey_run
from streamvos.pipeline.inputs import read_ignore_mask
from streamvos.report.wording import command_line
from streamvos.store.dive_log import TELEMETRY, DiveLog
from streamvos.store.file_groups import RECORDING
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.dive_parts import started_at

log = logging.getLogger("streamvos")
_MAX_RESUME_S = 20 * 3600
"""MPEG-TS timestamps wrap after 26.5 hours, so a dive's clock cannot run on for much longer."""


@dataclass(frozen=True)
class Ending:
    """How far the results of a dive that has ended are."""

    stage: Literal["masks", "model", "done", "failed"]
    problem: str = ""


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
        self,
        url: str,
        out: Path,
        mavlink: str | None = None,
        overwrite: bool = False,
        capture_size: str | None = None,
        capture_rate_hz: float | None = None,
        **options: Any,
    ) -> None:
        self.address = Address.parse(url).with_capture_mode(capture_size, capture_rate_hz)
        self.folder = ResultsFolder(out)
        self.options = RunOptions.of(**{"preset": "live"} | options)
        if self.address.kind == "file":
            self.options = self.options.updated(mask=self.options.mask or find_sidecar_masks(Path(url).absolute()))
        _check_files(self.options)
        self.dive = DiveLog(source=str(self.address), options=self.options)
        self.telemetry: Telemetry | None = None
        self.problem = ""
        """Why the analysis has stopped, if it has."""
        self.ending: Ending | None = None
        """None until the dive is told to stop."""
        self._mavlink = mavlink
        self._overwrite = overwrite
        self._masks = UserMasks(self.options.mask, None)
        self._is_carried_on = False
        self._stopping = threading.Event()
        self._marking = threading.Lock()

    def _resume_clock(self, earlier: DiveLog) -> tuple[float, float]:
        """Finds the time on the dive's clock, which ran on during the outage, and how far the computer's is behind."""
        started = started_at(self.folder.recording)
        elapsed_s = (datetime.now(UTC) - started).total_seconds() if started else 0.0
        if elapsed_s > _MAX_RESUME_S and self.options.nav:
            raise InputError(
                f"{self.folder.path}: this dive is too old to carry on by the clock of its --nav. Finish it with "
                f"`{command_line('reconstruct', self.folder.path)}`, and choose another --out."
            )
        # A power cut can set the computer's clock back.
        now_s = max([first_free_time_s(self.folder.recording), *earlier.marks_s])
        if elapsed_s > _MAX_RESUME_S:
            log.warning("It began %.0f hours ago. Its clock leaves the break out.", elapsed_s / 3600)
        else:
            now_s = max(now_s, elapsed_s)
        return now_s, now_s - elapsed_s

    def _begin_dive(self) -> None:
        """Starts a new dive, or takes up an unfinished one, as after a power cut."""
        folder = self.folder
        earlier = DiveLog.read(folder.recording) if not self._overwrite and is_unfinished(folder) else None
        folder.record(RECORDING)
        now_s = None
        clock_error_s = 0.0
        if earlier:
            log.info("Carrying on the unfinished dive in %s.", folder.path)
            now_s, clock_error_s = self._resume_clock(earlier)
            discard_attempt_to_finish(folder)
            self.dive.transects = earlier.transects
            self._is_carried_on = True
        else:
            move_earlier_dive_aside(folder)
        self.dive.write(folder.recording)
        self.feed.start_recording(now_s)
        if self.telemetry:
            self.telemetry.start(clock_error_s)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.folder.locked())
            check_dive_folder(self.folder, not self.options.no_3d, self._overwrite)
            if self._mavlink:
                self.telemetry = Telemetry(self._mavlink, self.folder.recording / TELEMETRY, self.options.nav_system)
                stack.callback(self.telemetry.stop)
            self.feed = LiveFeed(self.address, self.folder.recording)
            stack.callback(self.feed.stop)
            self._begin_dive()
            _warn_of_pilots_ports(self.address, self._mavlink)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def stop(self) -> None:
        """Ends `analyse`. It may be called from any thread, or a signal handler."""
        self.ending = self.ending or Ending("masks")
        self._stopping.set()

    def require_diving(self) -> None:
        """Refuses a change that comes too late for the results."""
        if self.ending:
            raise InputError("The dive has ended.")

    @contextmanager
    def marking(self) -> Iterator[DiveLog]:
        """Gives the dive's log to change its transects in, and then saves it."""
        with self._marking:
            self.require_diving()
            yield self.dive
            self.dive.write(self.folder.recording)

    def mark_transect(self, starting: bool) -> None:
        """Starts or ends a transect now, whether or not video is arriving."""
        with self.marking() as dive:
            if not starting and self.feed.now_s == 0:
                raise InputError(
                    "No video has arrived yet, so the transect has not begun. Take back its Start instead."
                )
            mark = dive.start_transect if starting else dive.end_transect
            mark(round(self.feed.now_s, 3))

    def _end_open_transect(self) -> None:
        """Ends it with the dive, so that an outage up to then is known. A file has none, and may be long over."""
        with self._marking, suppress(OSError):  # it then stays open, and runs to the last frame
            if self.address.kind != "file":
                self.dive.end_transect(round(self.feed.now_s, 3))
            self.dive.write(self.folder.recording)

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
        finally:
            self.feed.discard_frames()
            self.stop()

    def _load_analysis(self) -> LiveAnalysis | None:
        try:
            return LiveAnalysis(self.feed, self.folder, self.options, self._masks, self._is_carried_on)
        except Exception as error:
            if self.address.kind == "file":
                raise
            self._note_failure(error)
            return None

    def analyse(self, when_ready: Callable[[LiveAnalysis | None], None] = lambda _: None) -> None:
        """Loads the model, calls `when_ready`, and masks the frames as they come until the dive ends.

        If the model does not load, `when_ready` is given None, and the dive is only recorded.
        """
        from streamvos.core.devices import choose_device

        choose_device(self.options.device)
        analysis = self._load_analysis()
        when_ready(analysis)
        self.feed.start_decoding()
        worker = threading.Thread(target=self._run_analysis, args=(analysis,), daemon=True)
        worker.start()
        while not self._stopping.wait(0.2):  # on Windows, a wait with no limit does not let Ctrl-C in
            pass
        self._end_open_transect()
        self.feed.stop()
        worker.join()

    def _make_results(self, progress: Progress) -> DiveResults:
        if self.telemetry:
            self.telemetry.stop()
        results = finish_masks(self.folder, progress)
        self._stack.close()
        if self.options.no_3d:
            return results
        self.ending = Ending("model")
        log.info("The cover is in %s. The 3D model will be added to it.", self.folder.report)
        reconstruct = partial(survey_run.reconstruct, device=self.options.device, progress=progress)
        return update_results(self.folder.path, reconstruct, progress)

    def finish(self, progress: Progress = no_progress) -> DiveResults:
        """Leaves the session, and makes the results from the recording."""
        try:
            results = self._make_results(progress)
        except Exception as error:
            self.ending = Ending("failed", describe_error(error))
            raise
        self.ending = Ending("done")
        return results
