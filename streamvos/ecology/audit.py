"""audit.json: points of a survey, a person's labels on them, and what the person was asked.

Answers come in rounds. A round is never removed: one that does not fit the present results waits until it does again.
"""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, RootModel, model_validator

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import CORAL, NOT_SEABED, MaskClass, coral_ids
from streamvos.core.digests import text_digest
from streamvos.core.json_records import read_record, write_record
from streamvos.core.points import LabelledPoint
from streamvos.ecology.cover import per_frame_cover_pct
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

_TUNING = ECOLOGY.audit
MIN_POINTS = _TUNING.min_points

RoundKind = Literal["teaching", "random", "imported"]
"""Points that were chosen to teach the model, drawn at random to judge it, or counted in another tool."""


class AuditPoint(BaseModel):
    """A pixel of a frame, and the person's label once there is one."""

    frame: NonNegativeInt
    x: NonNegativeInt
    y: NonNegativeInt
    weight: PositiveFloat = 1
    """The inverse of the density with which it was drawn, relative to an even spread."""
    label: NonNegativeInt | None = None
    """The id of one of its round's classes, 0 for other seabed, or NOT_SEABED."""
    skipped: bool = False
    """The person could not tell. Only a teaching point may be skipped."""

    @property
    def place(self) -> tuple[int, int, int]:
        """Gives the frame, x and y."""
        return self.frame, self.x, self.y

    @property
    def done(self) -> bool:
        """Tells whether the person has dealt with it."""
        return self.label is not None or self.skipped


class CoralMeaning(BaseModel):
    """What counted as coral: in words and, since labels can mark anything, by the labels that showed it."""

    words: str
    masks_digest: str | None
    masks_cover_pct: dict[int, float]
    """The cover of each labelled frame."""
    points_are_coral: dict[str, bool] = {}
    """For each point of `--points`, by its frame, x and y."""

    @classmethod
    def of(cls, store: MaskStore) -> Self:
        """Describes what coral means in these results."""
        attributes = store.attributes
        covers_pct = per_frame_cover_pct(store.series, attributes.classes)
        rows = np.flatnonzero(store.series.labelled & np.isfinite(covers_pct))
        ids = coral_ids(attributes.classes)
        return cls(
            words=attributes.model.coral_means,
            masks_digest=attributes.inputs.get("masks"),
            masks_cover_pct=dict(zip(store.frames[rows].tolist(), covers_pct[rows].round(1).tolist(), strict=True)),
            points_are_coral={f"{p.frame} {p.x} {p.y}": p.label in ids for p in attributes.points},
        )

    def _points_agree(self, later: CoralMeaning) -> bool:
        """Compares the points that both have, since `--ignore` and the thinning of a large count leave some out."""
        if not self.points_are_coral:
            return True
        shared = self.points_are_coral.keys() & later.points_are_coral.keys()
        before, after = ({place for place in shared if each.points_are_coral[place]} for each in (self, later))
        return bool(shared) and len(before ^ after) <= _TUNING.points_change_share * len(before)

    def holds_in(self, later: CoralMeaning) -> bool:
        """Tells whether later results mean the same. Labels may be added or touched up, but not replaced."""
        if self.words != later.words or not self._points_agree(later):
            return False
        if self.masks_digest and self.masks_digest == later.masks_digest:
            return True
        before = np.array(list(self.masks_cover_pct.values()))
        after = np.array([later.masks_cover_pct.get(frame, np.nan) for frame in self.masks_cover_pct])
        return bool(np.allclose(after, before, rtol=_TUNING.mask_change_share, atol=_TUNING.mask_change_pct))


class Round(BaseModel):
    """Points that were placed in one way, and asked about in one way."""

    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    kind: RoundKind
    survey: str
    """The `survey_digest` of the frames that the points are on."""
    recording: str | None = None
    """The recording's own digest, if the store had one. It also tells photos that have changed their order."""
    meanings: list[CoralMeaning]
    """What the person was told, and any that they declared the same since. Empty if format 1 left it unsaid."""
    classes: tuple[MaskClass, ...]
    """What the person chose from, besides other seabed and not seabed."""
    by_area: bool = False
    """The points were spread over the 3D model's planar area, and not over the frames."""
    belt_width_m: float | None = None
    """The strip of that area to which they were limited."""
    planned_points: int | None = None
    """Of a teaching round: how many the survey was to have in all, since they are chosen one by one."""
    finished: bool = False
    """The person ended the round, whether or not it has points left."""
    points: list[AuditPoint] = []

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        for point in self.points:
            if point.label is not None and point.label not in self.labels:
                raise ValueError(f"the label {point.label} is none of its round's classes")
        return self

    @classmethod
    def begin(cls, kind: RoundKind, store: MaskStore, classes: Sequence[MaskClass] | None = None) -> Self:
        """Makes a round with no points. Its classes are the store's, unless others are given."""
        classes = tuple(classes or store.attributes.classes)
        round_ = cls(kind=kind, survey=survey_digest(store), meanings=[], classes=classes)
        round_.tie_to(store)
        return round_

    def tie_to(self, store: MaskStore) -> None:
        """Records that its answers are of this store's recording, and mean by coral what the store does."""
        self.recording = store.attributes.inputs.get("video")
        self.meanings.append(CoralMeaning.of(store))

    @property
    def labels(self) -> set[int]:
        """Gives the labels that its points may have."""
        return {0, NOT_SEABED, *(mask_class.id for mask_class in self.classes)}

    @property
    def labelled_points(self) -> list[LabelledPoint]:
        """Lists the points that have an answer."""
        return [LabelledPoint(*point.place, point.label) for point in self.points if point.label is not None]

    def names(self, classes: Sequence[MaskClass]) -> bool:
        """Tells whether the person chose from these very classes."""
        return {c.name for c in self.classes} == {c.name for c in classes}

    def tells_apart(self, classes: Sequence[MaskClass]) -> bool:
        """Tells whether each of its answers is exactly one of these classes, other seabed or not seabed."""
        return self.names(classes) or len(classes) == 1

    def translation(self, classes: Sequence[MaskClass]) -> dict[int, int]:
        """Maps its labels to these classes: by name if it `names` them, and otherwise only as coral or not."""
        if self.names(classes):
            ids = {c.name: c.id for c in classes}
            translated = {c.id: ids[c.name] for c in self.classes}
        else:
            translated = {c.id: coral_ids(classes)[0] if c.coral else 0 for c in self.classes}
        return {0: 0, NOT_SEABED: NOT_SEABED} | translated

    def means_the_same(self, store: MaskStore) -> bool:
        """Tells whether its answers say what is coral in these results.

        Answers that name one of several classes hold whichever of those count as coral.
        """
        if not self.meanings or (len(self.classes) > 1 and self.names(store.attributes.classes)):
            return True
        present = CoralMeaning.of(store)
        return any(meaning.holds_in(present) for meaning in self.meanings)


class AuditFile(BaseModel):
    """Every round that a results folder has had."""

    format_version: Literal[2] = 2
    rounds: list[Round] = []

    @classmethod
    def read(cls, path: Path) -> AuditFile:
        """Reads a file of any released format. Where there is none, there are no rounds."""
        stored = read_record(_AnyFormat, path, "Restore it, upgrade streamvos, or move it away.")
        if stored is None:
            return cls()
        return stored.root if isinstance(stored.root, AuditFile) else stored.root.upgraded()

    def on_frames_of(self, store: MaskStore) -> list[Round]:
        """Selects the rounds whose points lie on this store's frames."""
        survey = survey_digest(store)
        recordings = (None, store.attributes.inputs.get("video"))
        return [round_ for round_ in self.rounds if round_.survey == survey and round_.recording in recordings]

    def fitting(self, store: MaskStore) -> list[Round]:
        """Selects the rounds on this store's frames that mean the same by coral."""
        return [round_ for round_ in self.on_frames_of(store) if round_.means_the_same(store)]


_FORMAT_1_LABELS = {"coral": CORAL[0].id, "other seabed": 0, "not seabed": NOT_SEABED, None: None}


class _Format1Point(BaseModel):
    frame: NonNegativeInt
    x: NonNegativeInt
    y: NonNegativeInt
    answer: Literal["coral", "other seabed", "not seabed"] | None = None


class _Format1File(BaseModel):
    """One round of random points, spread evenly over the frames by their weights."""

    format_version: Literal[1]
    survey: str
    points: list[_Format1Point] = []

    def upgraded(self) -> AuditFile:
        points = [AuditPoint(frame=p.frame, x=p.x, y=p.y, label=_FORMAT_1_LABELS[p.answer]) for p in self.points]
        round_id = text_digest(str([point.place for point in points]))
        only = Round(id=round_id, kind="random", survey=self.survey, meanings=[], classes=CORAL, points=points)
        return AuditFile(rounds=[only])


class _AnyFormat(RootModel[Annotated[AuditFile | _Format1File, Field(discriminator="format_version")]]):
    pass


def survey_digest(store: MaskStore) -> str:
    """Computes a digest that tells these frames from those of another video or trim."""
    source = store.attributes.source
    return text_digest(f"{source.sizes_bytes} {store.size} {len(store.frames)} {source.trim.model_dump_json()}")


def upgrade_audit(folder: ResultsFolder) -> AuditFile:
    """Reads a folder's audit, and saves in it what coral means there if format 1 left that unsaid.

    This has to happen before a new run replaces the results that the person audited.
    """
    file = AuditFile.read(folder.audit)
    if all(round_.meanings for round_ in file.rounds) or not folder.has_store:
        return file
    store = MaskStore.open(folder.store)
    unsaid = [round_ for round_ in file.on_frames_of(store) if not round_.meanings]
    for round_ in unsaid:
        round_.tie_to(store)
    if unsaid:
        write_record(file, folder.audit)
    return file


def answered_rounds(store: MaskStore) -> list[Round]:
    """Reads the rounds that have answers, and that fit these results."""
    file = AuditFile.read(ResultsFolder(store.path.parent).audit)
    return [round_ for round_ in file.fitting(store) if round_.labelled_points]


def teaching_answers(rounds: Sequence[Round], classes: Sequence[MaskClass]) -> list[LabelledPoint]:
    """Lists the answers of the teaching rounds, in these classes. One that cannot tell them apart has none."""
    answers = []
    for round_ in rounds:
        if round_.kind == "teaching" and round_.tells_apart(classes):
            translation = round_.translation(classes)
            answers += [LabelledPoint(p.frame, p.x, p.y, translation[p.label]) for p in round_.labelled_points]
    return answers
