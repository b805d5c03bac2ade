"""The teaching round of an audit: the most informative points, and the masks redone from their answers."""

from typing import TYPE_CHECKING

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.images import encode_jpeg
from streamvos.core.points import FramePoint, LabelledPoint
from streamvos.core.progress import Progress
from streamvos.ecology.audit import AuditPoint, Round, teaching_answers
from streamvos.labelling.audit_pictures import true_shape
from streamvos.labelling.audit_questions import Question
from streamvos.labelling.audit_survey import AuditedSurvey
from streamvos.report.overlay import overlay

if TYPE_CHECKING:
    from streamvos.pipeline.teaching import Teacher

_EXAMPLE_PIXELS = 800 * 450


class TeachingRound:
    """Asks about one point after another, each chosen in the light of the answers so far."""

    def __init__(self, survey: AuditedSurvey, wanted: int | None, device: str) -> None:
        """`wanted` counts the survey's earlier teaching points too. None means as many as were planned before."""
        self._survey = survey
        self._device = device
        self._teacher: Teacher | None = None
        self._asked_for = wanted
        self._planned = self._rounds[-1].planned_points if self._rounds else None
        self.wanted = wanted or self._planned or ECOLOGY.audit.teaching_points
        self.change = ""
        """What the answers changed, in words, once the masks have learned from them."""
        self.examples: list[bytes] = []
        """The most changed frames as JPEG, each before and then after."""

    @property
    def _rounds(self) -> list[Round]:
        classes = self._survey.store.attributes.classes
        return [round_ for round_ in self._survey.rounds("teaching") if round_.tells_apart(classes)]

    @property
    def _answers(self) -> list[LabelledPoint]:
        return teaching_answers(self._rounds, self._survey.store.attributes.classes)

    @property
    def questions(self) -> list[Question]:
        """Lists the points that have been offered."""
        return [Question(self._survey, round_, i) for round_ in self._rounds for i in range(len(round_.points))]

    @property
    def _was_cut_short(self) -> bool:
        return bool(self._rounds) and not self._rounds[-1].finished

    @property
    def is_due(self) -> bool:
        """Tells whether the audit opens with teaching: if it is new, stopped there, or is given a new number."""
        if self._asked_for is not None and self._asked_for != self._planned:
            return self._asked_for > sum(question.point.done for question in self.questions)
        return self._was_cut_short or not (self._rounds or self._survey.has_judging_answers)

    @property
    def is_unlearned(self) -> bool:
        """Tells whether there are answers that the masks lack, as after a kill or a new run."""
        return bool(self._answers) and set(self._answers) != set(self._survey.store.attributes.answers)

    @property
    def frames(self) -> list[int]:
        """Lists the frames that points can fall on."""
        from streamvos.pipeline.teaching import choose_frames

        return choose_frames(self._survey.store)

    def begin(self, progress: Progress) -> None:
        """Loads the model and offers a point."""
        from streamvos.pipeline.teaching import Teacher

        self._teacher = Teacher(self._survey.store, self._device, progress)
        if not self._was_cut_short:
            self._survey.add(Round.begin("teaching", self._survey.store))
        self._rounds[-1].planned_points = self.wanted
        self.offer_next()
        self._survey.save()

    def offer_next(self) -> None:
        """Adds a point, if all are answered and more are wanted."""
        points = [question.point for question in self.questions]
        if not self._teacher or len(points) >= self.wanted or not all(point.done for point in points):
            return
        skipped = [FramePoint(*point.place) for point in points if point.skipped]
        offered = self._teacher.next_points(self._answers, 1, skipped)
        self._rounds[-1].points += [AuditPoint(frame=point.frame, x=point.x, y=point.y) for point in offered]
        if not offered:
            self.wanted = len(points)

    def end(self) -> None:
        """Records that the round is over, and drops a point that was left unanswered."""
        self._teacher = None
        for round_ in self._rounds:
            round_.points = [point for point in round_.points if point.done]
            round_.finished = True
        self._survey.save()

    def learn(self, progress: Progress) -> None:
        """Redoes the masks from the answers, and draws what changed."""
        from streamvos.pipeline.teaching import teach

        change = teach(self._survey.folder.path, self._answers, self._device, progress)
        self._survey.reopen()
        recording = self._survey.recording
        self.change = change.describe()
        self.examples = []
        for example in change.examples:
            rgb = true_shape(recording, recording.picture(example.frame), _EXAMPLE_PIXELS)
            self.examples += [encode_jpeg(overlay(rgb, labels)) for labels in (example.before, example.after)]
