"""Runs the stages that a results folder lacks: segment, reconstruct, then measure and report.

Earlier results are replaced only by finished ones. Each stage imports its own heavy libraries.
"""

import logging
from dataclasses import dataclass, replace

from streamvos.core.atomic_files import remove
from streamvos.core.errors import InputError, NotReplacedError
from streamvos.core.progress import Progress
from streamvos.core.release import RELEASE
from streamvos.pipeline.contradicted_masks import ContradictedMaskError, show_disagreement
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.mask_source import PROPAGATE_ALL, MaskSource
from streamvos.pipeline.measure_and_report import check_audit_file, write_report
from streamvos.pipeline.reconstruct import ModelOutcome, reconstruct_model
from streamvos.pipeline.segment import segment
from streamvos.store.file_groups import MASK_DISAGREEMENT, MASKS, MODEL, REPORT, RESULTS
from streamvos.store.input_files import find_logs, find_videos
from streamvos.store.missing_chunks import require_all_chunks
from streamvos.store.provenance import figures_provenance
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.writer import save_attributes, stage_attributes
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
_DEFINE_THE_ANSWERS = ("video", "masks", "points", "model")
"""The inputs that say what a teaching answer's pixel and class are."""


@dataclass(frozen=True)
class ModelRequest:
    """What the 3D stage needs besides the store."""

    recording: Recording
    device: str


def _keep_earlier_model(outcome: ModelOutcome, store: MaskStore, home: ResultsFolder) -> None:
    """Refuses to replace a model with none, unless new masks have made it stale and the footage is the cause."""
    reason = outcome.attributes.no_model_reason
    if reason and (store.model_folder or (home.has_model and outcome.computer_failed)):
        raise NotReplacedError(f"{home.path}: there is no new 3D model: {reason}. The earlier results are kept.")


def finish_results(store: MaskStore, home: ResultsFolder, request: ModelRequest | None, progress: Progress) -> None:
    """Makes the 3D model if one is requested, then the report, and publishes them with the store's attributes.

    `home` is the user's folder. The store lies either there, or in the replacement that is being made for it.
    """
    folder = ResultsFolder(store.path.parent)
    folder.check(REPORT, *([MODEL] if request else []), inputs=store.attributes.survey.nav)
    check_audit_file(home)
    with folder.staging("report") as path:
        staging = ResultsFolder(path)
        attributes = store.attributes
        if request:
            outcome = reconstruct_model(store, request.recording, staging, request.device, progress)
            _keep_earlier_model(outcome, store, home)
            attributes = outcome.attributes
        model_folder = staging.model if staging.has_model else store.model_folder
        store = store.with_attributes(attributes.with_provenance(figures=figures_provenance()))
        write_report(store, model_folder, home.audit, staging.path, progress)
        stage_attributes(store, staging)
        groups = [MODEL, REPORT] if staging.has_model else [REPORT]
        folder.publish(staging.path, groups, updating=[MASKS])
    if MODEL in groups:
        remove(folder.workspace)


def _changes_since(inputs: RunInputs, folder: ResultsFolder) -> list[str] | None:
    """Names what differs from the run in the folder. None if that cannot be told."""
    attributes = MaskStore.open(folder.store).attributes
    return inputs.differences(attributes) if "video" in attributes.inputs else None


def _holds_same_run(inputs: RunInputs, folder: ResultsFolder) -> bool:
    """Says whether the folder's masks are intact, and those that this release would make anew."""
    try:
        store = MaskStore.open(folder.store)
        require_all_chunks(store)
        return _changes_since(inputs, folder) == [] and store.attributes.provenance.masks == inputs.provenance
    except InputError:
        return False


def _working_folder(inputs: RunInputs, home: ResultsFolder, overwrite: bool) -> ResultsFolder:
    """Chooses where the stages work: in the user's folder, or in a hidden one if that holds results to replace.

    A run that was cut short goes on in either, even with `overwrite`.
    """
    if not home.holds(*RESULTS):
        home.check(MASKS, inputs=inputs.files)
        return home
    if overwrite:
        if not home.summary.exists() and _holds_same_run(inputs, home):
            return home
        home.check_inputs(*RESULTS, inputs=inputs.files)
        home.check(MASKS)
        if not _holds_same_run(inputs, home.replacement):
            remove(home.replacement.path)
        return home.replacement
    changed = _changes_since(inputs, home) if home.has_store else None
    if changed == []:
        return home
    detail = f", and these have changed since: {', '.join(changed)}" if changed else ""
    raise InputError(f"{home.path}: already holds results{detail}. Choose another --out, or pass --overwrite.")


def _remember_paths(inputs: RunInputs, store: MaskStore) -> None:
    """Saves where the video and the logs are now, if the store could not find them by itself."""
    try:
        find_videos(store)
        find_logs(store)
    except InputError:
        save_attributes(store.with_attributes(inputs.with_current_paths(store.attributes)))


def _with_earlier_answers(inputs: RunInputs, folder: ResultsFolder, home: ResultsFolder) -> RunInputs:
    """Adds the teaching answers of an unfinished run, or of the results that are replaced, if they still apply."""
    if folder.has_store:
        return replace(inputs, answers=MaskStore.open(folder.store).attributes.answers)
    try:
        earlier = MaskStore.open(home.store).attributes
    except InputError:
        return inputs
    if not earlier.answers:
        return inputs
    changed = [name for name in inputs.differences(earlier) if name in _DEFINE_THE_ANSWERS]
    if changed:
        log.warning(
            "The teaching answers are not used, since these have changed: %s. `streamvos audit` still has them.",
            ", ".join(changed),
        )
        return inputs
    return replace(inputs, answers=earlier.answers)


def _make_masks(
    inputs: RunInputs, folder: ResultsFolder, home: ResultsFolder, progress: Progress, source: MaskSource
) -> None:
    try:
        segment(_with_earlier_answers(inputs, folder, home), folder, progress, source, home)
    except InputError as error:
        if not (home.has_store or folder.has_store):
            remove(home.tokens)
        if isinstance(error, ContradictedMaskError):
            picture_note = show_disagreement(error.disagreements[0], inputs, home)
            raise ContradictedMaskError(error.disagreements, picture_note) from None
        raise


def run_stages(
    inputs: RunInputs, home: ResultsFolder, overwrite: bool, progress: Progress, source: MaskSource = PROPAGATE_ALL
) -> Results:
    """Does the stages that the folder lacks. The caller holds its lock."""
    folder = _working_folder(inputs, home, overwrite)
    store = MaskStore.open(folder.store) if folder.has_store else None
    if store:
        require_all_chunks(store)
    separate_photos = store.attributes.source.separate_photos if store else inputs.separate_photos
    needs_model = not inputs.options.no_3d and not separate_photos and not (store and store.model_folder)
    needs_report = needs_model or not folder.has_report
    if needs_report:
        home.check(REPORT, *([MODEL] if needs_model else []), inputs=inputs.files)
        check_audit_file(home)

    if store and store.attributes.complete and overwrite:
        log.info("Going on from the masks that this run had made before it stopped.")
    elif store and store.attributes.complete:
        release = store.attributes.streamvos_version
        made_by = "" if release == RELEASE else f", from streamvos {release}"
        log.info("%s has its masks already%s. Pass --overwrite to make them again.", home.path, made_by)
    else:
        _make_masks(inputs, folder, home, progress, source)
        store = MaskStore.open(folder.store)

    if needs_report:
        request = ModelRequest(inputs.recording, inputs.options.device) if needs_model else None
        finish_results(store.with_attributes(inputs.with_current_paths(store.attributes)), home, request, progress)
    else:
        _remember_paths(inputs, store)

    if folder != home:
        remove(home.taught.path)
        home.publish(folder.path, RESULTS)
        remove(folder.path)
        remove(home.workspace)
    if home.holds(MASK_DISAGREEMENT):
        home.discard(MASK_DISAGREEMENT)
    return open_results(home.path)
