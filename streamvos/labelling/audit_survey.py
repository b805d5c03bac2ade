"""One results folder while it is audited: its rounds of points, which are saved as they change."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import Timeout

from streamvos.core.classes import CORAL
from streamvos.core.errors import InputError
from streamvos.core.json_records import write_record
from streamvos.ecology.audit import AuditPoint, Round, RoundKind, upgrade_audit
from streamvos.ecology.audit_population import Population
from streamvos.ecology.audit_tally import judging_points, may_judge
from streamvos.ecology.point_counts import odometry_over_seabed, require_coral
from streamvos.ecology.summary import CoverBasis
from streamvos.pipeline import survey_run
from streamvos.pipeline.measure_and_report import check_report_inputs
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder


class AuditedSurvey:
    """A survey and its audit.json. Get one from `open_survey`."""

    def __init__(self, folder: ResultsFolder, basis: CoverBasis | None) -> None:
        """Checks first all that the report will need, so that nobody answers in vain."""
        self.folder = folder
        with survey_run.locked_store(folder) as store:
            odometry_over_seabed(store)
            require_coral(store)
            self.recording = reopen_source(store)
            check_report_inputs(store)
            self.file = upgrade_audit(folder)
        self.store = store
        if basis is None:
            results = open_results(folder.path) if folder.summary.exists() else survey_run.report(folder.path)
            basis = results.summary["reading_basis"]
        self._basis = basis
        self._fitting = self.file.fitting(store)
        self._reported = False

    @cached_property
    def population(self) -> Population:
        """Gives the seabed that the points are to stand for."""
        return Population.on_basis(self.store, self._basis)

    def reopen(self) -> None:
        """Takes up masks that have been redone."""
        self.store = MaskStore.open(self.folder.store)
        self.__dict__.pop("population", None)

    def save(self) -> None:
        """Writes the rounds to disk."""
        write_record(self.file, self.folder.audit)
        self._reported = False

    def report(self) -> None:
        """Writes the report again, unless that was done since the last answer."""
        if not self._reported:
            survey_run.report(self.folder.path)
            self._reported = True

    def rounds(self, *kinds: RoundKind) -> list[Round]:
        """Lists the rounds of these kinds that fit the present results."""
        return [round_ for round_ in self._fitting if round_.kind in kinds]

    def add(self, round_: Round) -> None:
        """Adds a round that was begun on the present results."""
        self.file.rounds.append(round_)
        self._fitting.append(round_)

    @property
    def random_rounds(self) -> list[Round]:
        """Lists the random rounds that can judge the present masks."""
        return [round_ for round_ in self.rounds("random") if may_judge(round_, self.population)]

    @property
    def random_point_count(self) -> int:
        """Counts the points of those that are asked, answered or not."""
        return sum(len(self.population.not_ignored(round_.points)) for round_ in self.random_rounds)

    @property
    def has_judging_answers(self) -> bool:
        """Tells whether any answer judges the present masks."""
        return any(judging_points(round_, self.population) for round_ in self.rounds("random", "imported"))

    def draw(self, count: int) -> None:
        """Adds a round of random points."""
        if count > 0:
            self.add(self.population.draw(count, np.random.default_rng()))
            self.save()

    def declare_same_coral(self) -> None:
        """Records that what coral means now is what it meant in every earlier round on these frames."""
        for round_ in self.file.on_frames_of(self.store):
            if not round_.means_the_same(self.store):
                round_.tie_to(self.store)
                self.save()
        self._fitting = self.file.fitting(self.store)

    def import_points(self, path: Path) -> None:
        """Stores a point count of CoralNet's or CPCe's. It replaces any earlier count of the same frames."""
        from streamvos.formats.points.recording_points import read_recording_points

        found = read_recording_points(path, self.recording, self.store.attributes.classes)
        points = [point for point in found.points if point.frame in self.store]
        if not points:
            raise InputError(f"{path}: none of its points is on a frame that {self.folder.path} has.")
        classes = found.classes if found.names_classes else CORAL
        found_round = Round.begin("imported", self.store, found.classes)
        translation = found_round.translation(classes)

        frames = {point.frame for point in points}
        for earlier in self.rounds("imported"):
            earlier.points = [point for point in earlier.points if point.frame not in frames]
        round_ = next((earlier for earlier in self.rounds("imported") if earlier.classes == classes), None)
        if round_ is None:
            round_ = Round.begin("imported", self.store, classes)
            self.add(round_)
        round_.points += [AuditPoint(frame=p.frame, x=p.x, y=p.y, label=translation[p.label]) for p in points]
        self.save()


@contextmanager
def open_survey(path: Path, basis: CoverBasis | None = None, same_coral: bool = False) -> Iterator[AuditedSurvey]:
    """Opens a results folder for an audit on its headline's basis, or on the given one, and keeps other audits out."""
    folder = ResultsFolder(path)
    MaskStore.open(folder.store).require_complete()
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.locked("audit"))
        except InputError as error:
            if isinstance(error.__cause__, Timeout):
                raise InputError(f"{path}: is being audited already. Use that page, or end its command.") from error
            raise
        survey = AuditedSurvey(folder, basis)
        if same_coral:
            survey.declare_same_coral()
        yield survey
