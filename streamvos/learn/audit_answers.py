"""A data set of the answers that people gave in audits, so that one site's work serves its next dives."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from streamvos.core.errors import InputError
from streamvos.ecology.audit import Round, answered_rounds
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, ImagePoints, LabelledImage
from streamvos.formats.datasets.point_layouts import image_with_points, photo_with_points, points_on_seabed
from streamvos.formats.label_classes import LabelSource, assign_classes
from streamvos.formats.masks.mask_set import class_id_table
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


@dataclass(frozen=True)
class _AuditedSurvey:
    name: str
    store: MaskStore
    rounds: Sequence[Round]


def audited_folders(root: Path) -> list[ResultsFolder]:
    """Finds the results folders that have an audit: `root` itself, or those anywhere under it."""
    found = []
    for path, subfolders, _ in root.walk():
        folder = ResultsFolder(path)
        subfolders[:] = [] if folder.has_store else sorted(name for name in subfolders if not name.startswith("."))
        if folder.has_store and folder.audit.is_file():
            found.append(folder)
    return found


def read_audit_answers(root: Path, wanted: ClassList | None) -> Dataset:
    """Reads the answers in a results folder, or in all of a batch's, as points on their videos and photos."""
    surveys = []
    for folder in audited_folders(root):
        store = MaskStore.open(folder.store)
        name = store.attributes.source.name if folder.path == root else folder.path.relative_to(root).as_posix()
        surveys.append(_AuditedSurvey(name, store, answered_rounds(store)))
    rounds = [round_ for survey in surveys for round_ in survey.rounds]
    class_list = wanted or _shared_class_list(rounds, root)
    groups = [group for survey in surveys if survey.rounds for group in _image_groups(survey, class_list, len(surveys))]
    if not groups:
        raise InputError(f"{root}: has no answers on the seabed that fit its results. Give some in `streamvos audit`.")
    kind = "audited videos and photos"
    return Dataset(kind, class_list.classes, groups, audit_rounds=[round_.id for round_ in rounds])


def _shared_class_list(rounds: Sequence[Round], root: Path) -> ClassList:
    """Takes the classes that every round asked about or, where they differ, coral alone."""
    asked = {round_.classes for round_ in rounds}
    if len(asked) == 1:
        return ClassList.for_classes(asked.pop(), root)
    if asked:
        log.info("The audits asked about different classes, so the model learns only what is live coral.")
    return ClassList.load("coral")


def _points_by_frame(survey: _AuditedSurvey, class_list: ClassList) -> dict[int, ImagePoints]:
    """Gathers the answers of all rounds, in frame order. Those that were chosen to teach get no weight in the cover."""
    rows = defaultdict(list)
    for round_ in survey.rounds:
        asked = ClassList.for_classes(round_.classes, survey.name)
        class_ids = class_id_table(asked, assign_classes(LabelSource.of_classes(asked), class_list))
        for point in round_.points:
            if point.label is not None:
                weight = 0 if round_.kind == "teaching" else point.weight
                rows[point.frame].append((point.x, point.y, class_ids[point.label], weight))
    by_frame = {}
    for frame in sorted(rows):
        x, y, labels, weights = np.array(rows[frame], float).T
        shares = (np.column_stack([x, y]) + 0.5) / survey.store.size
        if points := points_on_seabed(shares, labels.astype(int), weights):
            by_frame[frame] = points
    return by_frame


def _image_groups(survey: _AuditedSurvey, class_list: ClassList, survey_count: int) -> list[ImageGroup]:
    """Makes a group of each photo, or one of the whole video."""
    by_frame = _points_by_frame(survey, class_list)
    recording = reopen_source(survey.store)
    if recording.photos:
        prefix = f"{survey.name}/" if survey_count > 1 else ""
        groups = [photo_with_points(recording.photos[frame], points) for frame, points in by_frame.items()]
        return [replace(group, name=prefix + group.name) for group in groups]
    read = partial(_read_frames, recording, by_frame)
    return [ImageGroup(survey.name, len(by_frame), read, points=list(by_frame.values()))] if by_frame else []


def _read_frames(
    recording: Recording, by_frame: Mapping[int, ImagePoints], indices: Sequence[int]
) -> Iterator[LabelledImage]:
    frames = list(by_frame)
    for frame in recording.frames_at([frames[index] for index in indices]) if indices else ():
        yield image_with_points(frame.picture, by_frame[frame.index])
