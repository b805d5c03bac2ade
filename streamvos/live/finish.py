"""Turns a dive's recording into ordinary results: one folder for each marked transect, and a report over several."""

import logging
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.live.datagrams import datagram_files
from streamvos.live.dive_folder import (
    is_unfinished,
    live_stores,
    remove_live_files,
    separate_transects,
    set_live_masks_aside,
)
from streamvos.live.dive_masks import gather_masks
from streamvos.live.given_logs import copied_logs, copy_logs
from streamvos.live.mask_reuse import LiveMasks
from streamvos.pipeline.contradicted_masks import ContradictedMaskError, show_disagreement
from streamvos.pipeline.dive_inputs import with_telemetry
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.mask_source import PROPAGATE_ALL
from streamvos.pipeline.navigation import check_navigation
from streamvos.pipeline.stages import run_stages
from streamvos.report.wording import command_line
from streamvos.store.dive_log import GATHERED_MASKS, DiveLog, MarkedTransect
from streamvos.store.file_groups import DIVE_MASKS
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.dive_parts import parts_in
from streamvos.video.recording import Recording, readable_parts, recorded_until_s
from streamvos.workflows.batch.campaign import Expedition
from streamvos.workflows.batch.expedition import compare
from streamvos.workflows.batch.workers import outcome_of

log = logging.getLogger("streamvos")
DiveResults = Results | Expedition
"""The results in the dive's own folder, or the report over those of several transects."""


def _no_video_error(folder: ResultsFolder) -> InputError:
    if kept := datagram_files(folder.recording):
        names = ", ".join(path.name for path in kept)
        return InputError(f"{folder.recording}: what arrived could not be decoded. It is kept as it came, in {names}.")
    return InputError(f"{folder.path}: no video arrived, so there are no results. Check the sender and the address.")


def _end_stray_start(dive: DiveLog, recording: Path) -> None:
    """Ends a transect that was started only as the recording was cut off, so that it counts as the slip it is."""
    if dive.in_transect:
        ended = dive.model_copy(deep=True)
        ended.end_transect(recorded_until_s(parts_in(recording)) or 0)
        if ended.transects[-1].is_slip:
            dive.transects = ended.transects
            dive.write(recording)


def _announce_transects(dive: DiveLog, recorded_s: float) -> None:
    for transect in dive.transects:
        end_s = recorded_s if transect.end_s is None else transect.end_s
        if transect.is_slip:
            log.warning("%s lasts only %.1f s, and is taken for a slip.", transect.name, end_s - transect.start_s)
        else:
            log.info("%s is %.1f to %.1f s of the %.1f s recorded.", transect.name, transect.start_s, end_s, recorded_s)
    if dive.transects and not dive.counted:
        log.warning("No transect is left, so the whole dive counts.")


class _DiveRuns:
    """Runs stretches of one dive's recording, each with all of the dive's masks and its navigation."""

    def __init__(self, folder: ResultsFolder, progress: Progress, survey: dict[str, Any]) -> None:
        dive = DiveLog.read(folder.recording)
        if dive is None or not readable_parts(folder.recording):
            raise _no_video_error(folder)
        self.dive = dive
        self._folder = folder
        self._progress = progress
        self._survey = survey

    @cached_property
    def _recording(self) -> Recording:
        return Recording([self._folder.recording])

    @cached_property
    def _given(self) -> RunOptions:
        return self.dive.relocated_options(self._folder.recording)

    @cached_property
    def _options(self) -> RunOptions:
        options = self._given.updated(nav=copied_logs(self._folder.recording, self._given.nav))
        options = options.updated(no_3d=True, **self._survey)
        try:
            check_navigation(options.survey, self._recording)
        except (InputError, OSError) as error:  # a dive must end in results
            log.warning("The logs that were given are left out; `streamvos reconstruct --nav` adds them. %s", error)
            options = options.updated(forget=("nav", "nav-offset", "video-start"))
        return with_telemetry(options, self._recording) if options.nav else options  # alone, any run adds it

    def gather_inputs(self) -> None:
        """Copies the given logs, and matches the given masks and the corrections to their frames."""
        copy_logs(self._folder.recording, self._given.nav)
        gather_masks(self._folder, self._recording, self._options.mask)

    def _inputs(self, transect: MarkedTransect | None) -> RunInputs:
        gathered = self._folder.recording.absolute() / GATHERED_MASKS
        options = self._options.model_copy(update={"mask": gathered if self._folder.holds(DIVE_MASKS) else None})
        inputs = RunInputs.prepare([self._folder.recording], transect.trimmed(options) if transect else options)
        inputs.recording.share_seek_points(self._recording)
        if transect:
            try:
                inputs.recording.first_kept_index()
            except InputError:
                raise InputError(
                    f"No video arrived during {transect.name}, so it has no results. For another stretch, use "
                    f"`{command_line('run', self._folder.recording)}` with --start and --end."
                ) from None
        return inputs

    def _run_stages(self, inputs: RunInputs, out: ResultsFolder) -> Results:
        stores = live_stores(self._folder)
        is_done = out.has_report and not inputs.differences(MaskStore.open(out.store).attributes)
        return run_stages(inputs, out, not is_done, self._progress, LiveMasks(stores) if stores else PROPAGATE_ALL)

    def run(self, transect: MarkedTransect | None, out: ResultsFolder) -> Results:
        """Makes the results of a transect, or of the whole dive, without a 3D model. The caller holds `out`'s lock.

        A dive must end in results, so a given mask that contradicts the model is neither asked about nor guessed at.
        """
        try:
            return self._run_stages(self._inputs(transect), out)
        except ContradictedMaskError as error:
            disagreement = error.disagreements[0]
        gather_masks(self._folder, self._recording, given_path=None)
        inputs = self._inputs(transect)
        results = self._run_stages(inputs, out)
        log.warning(
            "%s was left out of the results, since the mask of frame %d contradicts the model. %s. %s To use it, give "
            "it to `streamvos run` on %s, with `--mask-is complete` or `--mask-is partial`.",
            self._options.mask,
            disagreement.frame,
            disagreement.cause,
            show_disagreement(disagreement, inputs, out),
            self._folder.recording,
        )
        return results

    def run_in_own_folder(self, name: str, out: Path) -> Results:
        """Makes the results of one of several transects."""
        (transect,) = (each for each in self.dive.counted if each.name == name)
        folder = ResultsFolder(out)
        with folder.locked():
            return self.run(transect, folder)


def _compare_transects(folder: ResultsFolder, make: Callable[[str, Path], Results]) -> Expedition:
    """Makes each transect's results, given its name and folder, then the report. One failure stops no other."""
    transects = separate_transects(folder)
    outcomes = {}
    for index, transect in enumerate(transects):
        outcome = outcome_of(partial(make, transect.name, folder.path / transect.folder))
        log.info("%s: %s", transect.folder, outcome.describe())
        if outcome.traceback:
            log.error("%s", outcome.traceback)
        outcomes[index] = outcome
    return compare(transects, outcomes, folder.path)


def finish_masks(folder: ResultsFolder, progress: Progress, **survey: Any) -> DiveResults:
    """Makes all of a dive's results but the 3D models. The caller holds the folder's lock."""
    runs = _DiveRuns(folder, progress, survey)
    set_live_masks_aside(folder)
    _end_stray_start(runs.dive, folder.recording)
    _announce_transects(runs.dive, recorded_until_s(parts_in(folder.recording)) or 0)
    runs.gather_inputs()
    results: DiveResults
    if separate_transects(folder):
        results = _compare_transects(folder, runs.run_in_own_folder)
    else:
        results = runs.run(next(iter(runs.dive.counted), None), folder)
    remove_live_files(folder)
    return results


def finish_dive(path: Path, progress: Progress, **survey: Any) -> None:
    """Finishes the masks of a dive that was cut off before its results were made. Any other folder is left alone."""
    folder = ResultsFolder(path)
    if is_unfinished(folder):
        with folder.locked():
            finish_masks(folder, progress, **survey)


def update_results(path: Path, update: Callable[[Path], Results], progress: Progress) -> DiveResults:
    """Applies `update` to a results folder, or to each of a dive's transects and then reports on them again."""
    folder = ResultsFolder(path)
    if is_unfinished(folder):
        raise InputError(f"{path}: this dive is not finished. Run `{command_line('reconstruct', path)}`.")
    if not separate_transects(folder):
        return update(path)

    def update_transect(name: str, out: Path) -> Results:
        if not ResultsFolder(out).has_store:  # it failed before, perhaps for a reason that has passed
            _DiveRuns(folder, progress, {}).run_in_own_folder(name, out)
        return update(out)

    with folder.locked():
        return _compare_transects(folder, update_transect)
