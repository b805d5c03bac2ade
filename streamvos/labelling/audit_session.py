"""`streamvos audit` in the browser: a teaching round, the masks redone, and then a blind round of random points."""

import logging
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.errors import EXPECTED_ERRORS, InputError, describe_error
from streamvos.ecology.audit import MIN_POINTS
from streamvos.ecology.audit_campaign import SiteAndDate
from streamvos.ecology.audit_outcome import set_aside_warnings
from streamvos.ecology.audit_tally import left_out_warnings, tally_answers
from streamvos.ecology.summary import CoverBasis, Summary
from streamvos.labelling.audit_pictures import FramePictures
from streamvos.labelling.audit_precision import PrecisionCurve
from streamvos.labelling.audit_questions import Question, choices, random_questions
from streamvos.labelling.audit_survey import AuditedSurvey, open_survey
from streamvos.labelling.audit_teaching import TeachingRound
from streamvos.report.wording import headline_text, quotable_sentence
from streamvos.store.results import open as open_results

log = logging.getLogger("streamvos")
_TUNING = ECOLOGY.audit
_Stage = Literal["working", "teaching", "changed", "random", "failed"]


@dataclass(frozen=True)
class AuditPlan:
    """What the person asked for. A count of None means the usual number for a new audit, and no more for an old one."""

    points: int | None = None
    teach: int | None = None
    same_coral: bool = False
    device: str = "auto"


@dataclass(frozen=True)
class AuditedCampaign:
    """The transects of a batch, which are audited together."""

    groups: Mapping[Path, SiteAndDate]
    """By results folder."""
    basis: CoverBasis
    refresh: Callable[[], list[str]]
    """Writes the batch's tables and report again, and words its figures."""


class _ClosedError(Exception):
    """Stops work in the background, since the command is ending."""


class AuditSession:
    """One person's audit. Each answer is saved as it is given. Get one from `open_audit`."""

    def __init__(
        self,
        name: str,
        surveys: list[AuditedSurvey],
        pictures: FramePictures,
        plan: AuditPlan,
        campaign: AuditedCampaign | None,
    ) -> None:
        self._name = name
        self._surveys = surveys
        self._pictures = pictures
        self._plan = plan
        self._campaign = campaign
        self._teaching = TeachingRound(surveys[0], plan.teach, plan.device)
        self._precision = PrecisionCurve(list(campaign.groups.values()) if campaign else [("", "")])
        self._changing = threading.RLock()
        self._measuring = threading.Lock()
        self._stage: _Stage = "working"
        self._questions: list[Question] = []
        self._notes = [note for each in surveys for note in set_aside_warnings(each.file, each.store)]
        self._work: dict[str, Any] = {}
        self._worker: threading.Thread | None = None
        self._closed = False

        if not campaign and self._teaching.is_due:
            self._in_background("Choosing the points that teach most", self._begin_teaching)
        elif not campaign and self._teaching.is_unlearned:
            self._in_background("Redoing the masks", self._learn)
        else:
            self._begin_random()

    def _in_background(self, title: str, task: Callable[[], None]) -> None:
        def work() -> None:
            try:
                with suppress(_ClosedError):
                    task()
            except Exception as error:
                self._notes.append(describe_error(error))
                self._stage = "failed"
                log.error("%s", describe_error(error), exc_info=not isinstance(error, EXPECTED_ERRORS))

        self._stage = "working"
        self._progress(title, 0, None)
        self._worker = threading.Thread(target=work, daemon=True)
        self._worker.start()

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self._closed:
            raise _ClosedError
        self._work = {"title": stage, "done": done, "total": total}

    def close(self) -> None:
        """Stops any work in the background. The same command takes it up again."""
        self._closed = True
        if self._worker:
            self._worker.join()

    def _begin_teaching(self) -> None:
        self._pictures.prefetch([(self._surveys[0].recording, frame) for frame in self._teaching.frames])
        try:
            self._teaching.begin(self._progress)
        except EXPECTED_ERRORS as error:
            self._notes.append(f"There is no teaching round. {describe_error(error)}")
            self._begin_random()
            return
        self._pictures.wait()  # any of them may come next, and seeking to one can take seconds
        self._questions = self._teaching.questions
        self._stage = "teaching"

    def _learn(self) -> None:
        try:
            if self._teaching.is_unlearned:
                self._teaching.learn(self._progress)
        except EXPECTED_ERRORS as error:
            self._notes.append(f"The masks were not redone, and your answers are kept. {describe_error(error)}")
        self._begin_random("changed" if self._teaching.change else "random")

    def _begin_random(self, stage: _Stage = "random") -> None:
        self._progress("Placing the random points", 0, None)
        wanted = self._plan.points
        count_before = sum(survey.random_point_count for survey in self._surveys)
        share, remainder = divmod(wanted or _TUNING.random_points, len(self._surveys))
        for index, survey in enumerate(self._surveys):
            self._notes += left_out_warnings(survey.rounds("random", "imported"), survey.population)
            if wanted or not (survey.random_point_count or survey.has_judging_answers):
                survey.draw(max(share + (index < remainder), _TUNING.min_transect_points) - survey.random_point_count)
        self._list_random_questions()
        if wanted and wanted != count_before and wanted > sum(question.point.done for question in self._questions):
            self._set_finished(False)
        self._stage = stage

    def _list_random_questions(self) -> None:
        self._questions = random_questions(self._surveys)
        self._pictures.prefetch([(q.survey.recording, q.point.frame) for q in self._questions if not q.point.done])

    def _set_finished(self, finished: bool) -> None:
        for survey in self._surveys:
            changed = [round_ for round_ in survey.random_rounds if round_.finished != finished]
            for round_ in changed:
                round_.finished = finished
            if changed:
                survey.save()

    def _require_stage(self, *stages: _Stage) -> None:
        if self._stage not in stages:
            raise InputError("The audit has moved on, perhaps in another tab. This is where it stands now.")

    def _question(self, point_id: str) -> Question:
        question = next((question for question in self._questions if question.id == point_id), None)
        if question is None:
            raise InputError("That point is not in this round. This is where the audit stands now.")
        return question

    def state(self) -> dict[str, Any]:
        """Describes the audit for the page. During a round, nothing in it tells the model's answer."""
        with self._changing:
            stage = self._stage
            questions = self._questions if stage in ("teaching", "random") else []
            return {
                "name": self._name,
                "is_campaign": self._campaign is not None,
                "stage": stage,
                "work": self._work,
                "notes": list(dict.fromkeys(self._notes)),
                "change": {"text": self._teaching.change, "pictures": len(self._teaching.examples)},
                "points": [question.describe() for question in questions],
                "total": max(self._teaching.wanted, len(questions)) if stage == "teaching" else len(questions),
                "finished": all(question.point.done or question.round.finished for question in questions),
                "min_answers": MIN_POINTS,
                "max_margin": ECOLOGY.headline.max_interval_width_pct / 2,
                "rounds": {
                    round_id: {"choices": choices(q.round), "coral_means": q.survey.store.attributes.model.coral_means}
                    for round_id, q in {question.round.id: question for question in questions}.items()
                },
            }

    def picture(self, point_id: str) -> bytes:
        """Gives the frame of a point, as JPEG."""
        question = self._question(point_id)
        return self._pictures.jpeg(question.survey.recording, question.point.frame)

    def change_picture(self, number: int) -> bytes:
        """Gives one of the pictures of what teaching changed, as JPEG."""
        if number >= len(self._teaching.examples):
            raise InputError(f"There is no picture {number}.")
        return self._teaching.examples[number]

    def answer(self, point_id: str, label: int | None, replacing: int | None = None) -> None:
        """Saves a point's label, or skips a teaching point. `replacing` is the label that the page showed for it."""
        with self._changing:
            self._require_stage("teaching", "random")
            question = self._question(point_id)
            if question.point.label != replacing:
                raise InputError("That point was answered in another tab, and that answer is kept.")
            if label not in question.round.labels and (label is not None or self._stage != "teaching"):
                raise InputError(f"{label} is not an answer for this point.")
            question.round.points[question.index] = question.point.model_copy(
                update={"label": label, "skipped": label is None}
            )
            if self._stage == "teaching":
                self._teaching.offer_next()
                self._questions = self._teaching.questions
            question.survey.save()

    def end_teaching(self) -> None:
        """Ends the teaching round, and starts to redo the masks."""
        with self._changing:
            self._require_stage("teaching")
            self._teaching.end()
            self._in_background("Redoing the masks", self._learn)

    def go_on(self) -> None:
        """Goes from what teaching changed to the random round."""
        with self._changing:
            self._require_stage("changed", "random")
            self._stage = "random"

    def answer_more(self) -> None:
        """Opens a finished random round again, with new points if it has none left."""
        with self._changing, self._measuring:
            self._require_stage("random")
            if all(question.point.done for question in self._questions):
                for survey in self._surveys:
                    survey.draw(math.ceil(_TUNING.further_points / len(self._surveys)))
                self._list_random_questions()
            self._set_finished(False)

    def precision(self) -> list[tuple[int, float]]:
        """Lists numbers of answers with the half width of the interval after each."""
        self._require_stage("random")
        with self._measuring:
            tallies = [tally_answers(each.rounds("random", "imported"), each.population) for each in self._surveys]
            return self._precision.up_to(tallies)

    def finish(self) -> dict[str, Any]:
        """Ends the random round, so that it reopens as finished, and words the result."""
        with self._changing:
            self._require_stage("random")
            self._set_finished(True)
            return self.conclude()

    def conclude(self) -> dict[str, Any]:
        """Writes the reports again with the answers so far, and words the figures."""
        with self._changing:
            for survey in self._surveys:
                survey.report()
            if self._campaign:
                return {"figure": "", "lines": self._campaign.refresh()}
            summary = Summary.model_validate(open_results(self._surveys[0].folder.path).summary)
        if not summary.audit:
            return {"figure": "", "lines": ["There is no audited figure yet.", *summary.warnings]}
        if summary.withheld:
            return {"figure": headline_text(summary), "lines": ["That is too wide for one figure. Answer more points."]}
        lines = [quotable_sentence(summary), "It is now in the summary and the report."]
        return {"figure": headline_text(summary), "lines": lines}


@contextmanager
def open_audit(path: Path, plan: AuditPlan, campaign: AuditedCampaign | None = None) -> Iterator[AuditSession]:
    """Opens the audit of a results folder, or of the transects of a batch's, where it was left."""
    with ExitStack() as stack:
        surveys = [
            stack.enter_context(open_survey(folder, campaign.basis if campaign else None, plan.same_coral))
            for folder in (campaign.groups if campaign else [path])
        ]
        scratch = stack.enter_context(surveys[0].folder.staging("audit pictures"))
        pictures = stack.enter_context(closing(FramePictures(scratch)))
        name = path.absolute().name if campaign else surveys[0].store.attributes.source.name
        yield stack.enter_context(closing(AuditSession(name, surveys, pictures, plan, campaign)))
