"""Decides which of a person's answers may judge a survey's masks, and how much each weighs."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.ecology.audit import AuditPoint, Round
from streamvos.ecology.audit_estimate import UNCLUSTERED, Tally
from streamvos.ecology.audit_population import Population, places_of
from streamvos.ecology.counted_area import CountedArea
from streamvos.store.reader import MaskStore

_TUNING = ECOLOGY.audit


def _stretch_shares(store: MaskStore, frames: Array) -> Array:
    """Computes the share of the survey that lies nearest to each of these sorted frames."""
    weights = store.odometry.frame_weights / store.odometry.frame_weights.sum()
    middles = (np.cumsum(weights) - weights / 2)[store.odometry.rows(frames)]
    return np.diff(np.r_[0, (middles[1:] + middles[:-1]) / 2, 1])


def _own_share(store: MaskStore, frames: Array) -> float:
    """Computes the share of the survey's weight that these frames have themselves."""
    weights = store.odometry.frame_weights
    return float(weights[store.odometry.rows(np.unique(frames))].sum() / weights.sum())


def _is_spread(store: MaskStore, points: Sequence[AuditPoint]) -> bool:
    """Tells whether counted frames lie all along the survey, so that they can stand for it."""
    frames = np.unique(np.array([point.frame for point in points], int))
    if _own_share(store, frames) > _TUNING.whole_survey_share:
        return True
    return len(frames) > 0 and _stretch_shares(store, frames).max() <= _TUNING.max_stretch_share


def _count_weights(store: MaskStore, points: Sequence[AuditPoint]) -> Array:
    """Shares each counted frame's stretch of the survey among its points. The weights have a mean of 1."""
    frames, on_frame, counts = np.unique([point.frame for point in points], return_inverse=True, return_counts=True)
    return np.asarray((_stretch_shares(store, frames) / counts)[on_frame] * len(points))


def _untaught(round_: Round, points: Sequence[AuditPoint], store: MaskStore) -> list[AuditPoint]:
    """Leaves out single points that the masks learned from. A count that taught them stays: see `_taught_the_masks`."""
    taught = store.attributes.answers if round_.kind == "imported" else store.attributes.taught_points
    places = {(point.frame, point.x, point.y) for point in taught}
    return [point for point in points if point.place not in places]


def _taught_the_masks(counted_frames: Array, store: MaskStore) -> bool:
    """Tells whether `--points` lay on counted frames. The count is then still a sample of the reef, but no test."""
    return bool(np.isin([point.frame for point in store.attributes.points], counted_frames).any())


def _was_learned(round_: Round, store: MaskStore) -> bool:
    return round_.id in store.attributes.model.audit_rounds


def may_judge(round_: Round, population: Population) -> bool:
    """Tells whether a round's points are random, span the population, and are new to the model."""
    return round_.kind != "teaching" and population.is_spanned_by(round_) and not _was_learned(round_, population.store)


def judging_points(round_: Round, population: Population) -> list[AuditPoint]:
    """Selects the answers of a round that are a fair sample of the population.

    Random points count only up to the first that has no answer, since the ones that are missing need not be random.
    """
    store = population.store
    if not may_judge(round_, population):
        return []
    answered = list(takewhile(lambda point: point.label is not None, population.not_ignored(round_.points)))
    points = _untaught(round_, answered, store)
    return points if round_.kind == "random" or _is_spread(store, points) else []


def left_out_warnings(rounds: Sequence[Round], population: Population) -> Iterator[str]:
    """Says which answers of these rounds cannot judge the population's masks, and why."""
    for round_ in rounds:
        answers = len(round_.labelled_points)
        if round_.kind == "teaching" or not answers:
            continue
        shown = [point for point in population.not_ignored(round_.points) if point.label is not None]
        untaught = _untaught(round_, shown, population.store)
        judging = judging_points(round_, population)
        if _was_learned(round_, population.store):
            yield f"The model was trained on {answers} of the answers, so they cannot judge it. Audit again."
            continue
        if not population.is_spanned_by(round_):
            area = f"a belt {round_.belt_width_m:g} m wide" if round_.belt_width_m else "the area of a 3D model"
            yield f"{answers} answers stand only for {area}, which is not the headline's basis, so they are not used."
            continue
        if len(shown) < answers:
            yield f"{answers - len(shown)} answers lie where --ignore hides the picture, so they are not used."
        if len(untaught) < len(shown):
            yield f"{len(shown) - len(untaught)} answers lie where points taught the masks, so they cannot judge them."
        if len(judging) < len(untaught) and round_.kind == "imported":
            yield (
                f"{len(untaught)} counted points lie on only a part of the survey, so they cannot correct its cover. "
                "Count frames all along it, or let these teach the model with `streamvos run --points`."
            )
        elif len(judging) < len(untaught):
            yield f"{len(untaught) - len(judging)} answers wait for points that are no longer ignored. Audit again."


def counted_area(rounds: Sequence[Round], population: Population) -> CountedArea | None:
    """Finds the part of the pictures to which a point count limits the audit. None if it is all of them."""
    if population.by_area:
        return None
    counts = [round_ for round_ in rounds if round_.kind == "imported" and judging_points(round_, population)]
    return CountedArea.of(places_of([point for round_ in counts for point in round_.points]), population.store.size)


def tally_answers(rounds: Sequence[Round], population: Population) -> Tally:
    """Sets the answers that may judge the population's masks beside those masks."""
    store = population.store
    points: list[AuditPoint] = []
    answers: list[int] = []
    weights: list[float] = []
    named: list[bool] = []
    clusters: list[int] = []
    for round_ in rounds:
        judging = judging_points(round_, population)
        if not judging:
            continue
        is_count = round_.kind == "imported"
        own_weights = _count_weights(store, judging) if is_count else np.array([point.weight for point in judging])
        translation = round_.translation(population.classes)
        points += judging
        answers += [translation[point.label] for point in judging if point.label is not None]
        weights += (own_weights * population.basis_weights(round_, judging)).tolist()
        named += [round_.names(population.classes)] * len(judging)
        clusters += [point.frame if is_count else UNCLUSTERED for point in judging]
    counted_frames = np.setdiff1d(np.array(clusters, int), UNCLUSTERED)
    area = counted_area(rounds, population)
    return Tally(
        classes=population.classes,
        shares=population.shares(area),
        strata=population.strata_of(points),
        answers=np.minimum(np.array(answers, int), len(population.classes) + 1),
        weights=np.array(weights) * (area.holds(places_of(points)) if area else 1),
        named=np.array(named, bool),
        clusters=np.array(clusters, int),
        clustered_share=_own_share(store, counted_frames),
        judges_masks=not _taught_the_masks(counted_frames, store),
    )
