"""The points that the audit page asks about, and the answers that it offers."""

from dataclasses import dataclass
from typing import Any

from streamvos.core.classes import NOT_SEABED
from streamvos.ecology.audit import AuditPoint, Round
from streamvos.labelling.audit_survey import AuditedSurvey

_CLASS_KEYS = "123456789abcdeghijklnopqrtuvwy"
"""Without those that the page has other uses for."""


def choices(round_: Round) -> list[dict[str, Any]]:
    """Lists a round's answers, each with its label, its words and its key."""
    if len(round_.classes) == 1:
        offered = [(round_.classes[0].id, "Live coral", "1"), (0, "Other seabed", "2"), (NOT_SEABED, "Not seabed", "3")]
    else:
        keys = iter(_CLASS_KEYS)
        offered = [(mask_class.id, mask_class.name, next(keys, "")) for mask_class in round_.classes]
        offered += [(0, "Other seabed", "0"), (NOT_SEABED, "Not seabed", "x")]
    return [{"label": label, "name": name, "key": key} for label, name, key in offered]


@dataclass(frozen=True)
class Question:
    """One point of one round."""

    survey: AuditedSurvey
    round: Round
    index: int

    @property
    def id(self) -> str:
        """Names the point for good, so that a page left open from an earlier command cannot answer for another."""
        return f"{self.round.id}-{self.index}"

    @property
    def point(self) -> AuditPoint:
        """Gives the point."""
        return self.round.points[self.index]

    def describe(self) -> dict[str, Any]:
        """Describes the point for the page. Nothing in it tells the model's answer."""
        width, height = self.survey.store.size
        point = self.point
        return {
            "id": self.id,
            "round": self.round.id,
            "x": (point.x + 0.5) / width,
            "y": (point.y + 0.5) / height,
            "label": point.label,
            "skipped": point.skipped,
        }


def random_questions(surveys: list[AuditedSurvey]) -> list[Question]:
    """Lists the random points, taking the surveys in turn, so that stopping early leaves them evenly spread."""
    numbered: list[tuple[int, Question]] = []
    for survey in surveys:
        questions = (Question(survey, round_, i) for round_ in survey.random_rounds for i in range(len(round_.points)))
        numbered += enumerate(question for question in questions if survey.population.not_ignored([question.point]))
    return [question for _, question in sorted(numbered, key=lambda pair: pair[0])]
