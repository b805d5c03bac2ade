"""An audit's teaching round: chooses the points to ask about, and redoes a results folder from the answers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.atomic_files import remove
from streamvos.core.classes import NOT_SEABED, foreground_ids
from streamvos.core.errors import InputError
from streamvos.core.points import FramePoint, LabelledPoint
from streamvos.core.progress import Progress, no_progress
from streamvos.core.sequences import evenly_spaced
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.measure_and_report import check_audit_file
from streamvos.pipeline.relabel_model import check_relabelling, relabel_model
from streamvos.pipeline.segment import segment, taught_propagator
from streamvos.pipeline.stages import finish_results
from streamvos.pipeline.stored_inputs import stored_inputs
from streamvos.pipeline.survey_run import locked_store
from streamvos.pipeline.teaching_change import TeachingChange
from streamvos.pipeline.teaching_points import positions_of
from streamvos.store.file_groups import MASKS, MODEL, REPORT, RESULTS
from streamvos.store.input_files import find_logs
from streamvos.store.missing_chunks import require_all_chunks
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import StoreAttributes

__all__ = ["Teacher", "TeachingChange", "teach"]

_TUNING = SEGMENTATION.point_choice


def choose_frames(store: MaskStore) -> list[int]:
    """Spreads the frames to ask about over the keyframes that show seabed, and that no mask has settled."""
    series = store.series
    usable = series.intact & series.keyframe
    unlabelled = usable & ~series.labelled
    return evenly_spaced(store.frames[unlabelled if unlabelled.any() else usable].tolist(), _TUNING.pictures)


def draw_candidates(store: MaskStore, frames: Sequence[int]) -> list[FramePoint]:
    """Scatters points over the frames' seabed, clear of the edges. They are the same each time."""
    size = np.array(store.size)
    border = _TUNING.border_share * size
    candidates = []
    for frame in frames:
        pixels = np.random.default_rng(frame).uniform(border, size - border, (_TUNING.candidates // len(frames), 2))
        seabed = np.asarray(store.seabed[store.row(frame)])
        candidates += [
            FramePoint(frame, x, y) for x, y in np.unique(pixels.astype(int), axis=0).tolist() if seabed[y, x]
        ]
    return candidates


class Teacher:
    """Chooses the points whose answers would teach a survey's recogniser the most."""

    def __init__(
        self,
        store: MaskStore,
        device: str = "auto",
        progress: Progress = no_progress,
        candidates: Sequence[FramePoint] | None = None,
    ) -> None:
        """Looks at the `candidates`, by default random pixels of some keyframes, as the run did before any answer."""
        from streamvos.segmentation.point_choice import PointChooser
        from streamvos.segmentation.point_features import PointFeatures

        inputs = stored_inputs(store, device)
        self._candidates = sorted(draw_candidates(store, choose_frames(store)) if candidates is None else candidates)
        if not self._candidates:
            raise InputError(f"{store.path.parent}: has no seabed to ask about. Label a frame with `streamvos label`.")
        self.frames = sorted({point.frame for point in self._candidates})
        """Those that the points lie on."""
        self._rows = {point: row for row, point in enumerate(self._candidates)}
        self._coral_ids = foreground_ids(store.attributes.classes)

        features = []
        with taught_propagator(inputs, ResultsFolder(store.path.parent), progress) as propagator:
            for done, frame in enumerate(inputs.recording.frames_at(self.frames), 1):
                points = [point for point in self._candidates if point.frame == frame.index]
                features.append(propagator.features_at(frame.picture, positions_of(points, store.size)))
                progress("Looking for points to ask about", done, len(self.frames))
            self._chooser = PointChooser(PointFeatures.concatenate([future.result() for future in features]))

    def _row(self, point: FramePoint) -> int | None:
        return self._rows.get(FramePoint(point.frame, point.x, point.y))

    def next_points(
        self, answers: Sequence[LabelledPoint], count: int = 1, passed: Collection[FramePoint] = ()
    ) -> list[FramePoint]:
        """Gives up to `count` new points, after all the `answers` so far. None of them is among the `passed`."""
        is_coral = {
            row: answer.label in self._coral_ids for answer in answers if (row := self._row(answer)) is not None
        }
        passed_rows = [row for row in map(self._row, passed) if row is not None]
        return [self._candidates[row] for row in self._chooser.choose(is_coral, count, passed_rows)]


def _check_answers(answers: Sequence[LabelledPoint], store: MaskStore) -> None:
    width, height = store.size
    labels = {0, NOT_SEABED, *(mask_class.id for mask_class in store.attributes.classes)}
    for answer in answers:
        if not (answer.frame in store and 0 <= answer.x < width and 0 <= answer.y < height and answer.label in labels):
            raise InputError(f"{store.path.parent}: {answer} does not fit these results' frames and classes.")


def _was_begun(inputs: RunInputs, folder: ResultsFolder) -> bool:
    """Says whether the folder holds intact masks, finished or not, of these same answers."""
    try:
        store = MaskStore.open(folder.store)
        require_all_chunks(store)
    except InputError:
        return False
    return (store.attributes.answers, store.attributes.provenance.masks) == (list(inputs.answers), inputs.provenance)


def _redone_attributes(store: MaskStore, redone: StoreAttributes) -> StoreAttributes:
    """Keeps all that a store said of its run, but for what the new masks were made with."""
    before = store.attributes
    if (redone.classes, redone.frames_done) != (before.classes, before.frames_done):
        raise InputError(
            f"{before.source.name}: this release does not read the same frames or classes as the one that made these "
            "results. To teach it, run the video again with --overwrite."
        )
    model = before.model.model_copy(update=redone.model.model_dump(include={"name", "method", "credit", "option"}))
    attributes = before.updated(answers=redone.answers, streamvos_version=redone.streamvos_version, model=model)
    model_provenance = before.provenance.model if store.model_folder else None  # one that is put back would be stale
    return attributes.with_provenance(masks=redone.provenance.masks, model=model_provenance)


def teach(
    path: Path, answers: Sequence[LabelledPoint], device: str = "auto", progress: Progress = no_progress
) -> TeachingChange:
    """Redoes the masks, the 3D model's labels and the report, with these answers in place of any earlier ones.

    The earlier results stay until the new ones are finished. If it is interrupted, the same call goes on from there.
    """
    home = ResultsFolder(path)
    answers = sorted(answers)
    with locked_store(home) as before:
        if answers == before.attributes.answers:
            return TeachingChange.between(before, before)
        _check_answers(answers, before)
        home.check(MASKS, REPORT, *([MODEL] if before.model_folder else []))
        check_audit_file(home)
        check_relabelling(before)
        find_logs(before)
        inputs = replace(stored_inputs(before, device), answers=answers)

        folder = home.taught
        if not _was_begun(inputs, folder):
            remove(folder.path)
        with folder.locked():
            if not (folder.has_store and MaskStore.open(folder.store).attributes.complete):
                segment(inputs, folder, progress, home=home)
            after = MaskStore.open(folder.store)
            after = after.with_attributes(_redone_attributes(before, after.attributes))
            relabel_model(before, after, progress)
            finish_results(after, home, None, progress)
            change = TeachingChange.between(before, after)
        remove(home.workspace)  # an unfinished 3D model has the old masks in it
        home.publish(folder.path, RESULTS)
        remove(folder.path)
    return change
