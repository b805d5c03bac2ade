"""Stops a run whose masks contradict the model, and shows the user why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamvos.config.mask_meaning import MaskMeaning
from streamvos.core.classes import UNLABELLED, coral_ids
from streamvos.core.errors import InputError, describe_error
from streamvos.core.images import resize_labels, size_of, size_within
from streamvos.core.types import Array
from streamvos.formats.masks.mask_set import source_path
from streamvos.pipeline.inputs import RunInputs
from streamvos.segmentation.mask_check import Agreement, Contradiction, MaskComparison
from streamvos.store.file_groups import MASK_DISAGREEMENT
from streamvos.store.results_folder import ResultsFolder

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator

_PICTURE_PIXELS = 960 * 540
_CAUSES = {
    Contradiction.INVERTED: "It seems to be inverted: coral must be white or coloured, on black",
    Contradiction.OFF_SEABED: (
        "It seems to belong to another frame: {off_seabed:.0%} of what it marks is on water, or otherwise not seabed"
    ),
    Contradiction.EMPTY: "It marks no coral, where the model sees coral on {model_area:.0%} of the picture",
    Contradiction.FEW_COLONIES: (
        "It seems to mark only some of the colonies: {coral_unmarked:.0%} of the model's surest coral is unmarked"
    ),
    Contradiction.ALL_MARKED: (
        "It seems to mark more than coral: {bare_marked:.0%} of the seabed that the model is surest is bare"
    ),
    Contradiction.OTHER_FRAME: (
        "It seems to belong to another frame, or to mark something other than coral: its outlines do not follow "
        "the colonies that the model sees"
    ),
}
"""Filled in from the fields of `Agreement`."""
_CHECK_FRAME = "Check which frame it belongs to: in a folder, a mask is named by its frame's number."
_REMEDIES = {
    Contradiction.INVERTED: "Invert it and run again.",
    Contradiction.OFF_SEABED: _CHECK_FRAME,
    Contradiction.OTHER_FRAME: _CHECK_FRAME,
}
_CHOICE = (
    "If the mask is right, say what it means: `--mask-is complete` if the model is wrong and should learn from it, or "
    "`--mask-is partial` if what is unmarked is unknown."
)
_EXPLAINED_BY_PARTIAL = (Contradiction.EMPTY, Contradiction.FEW_COLONIES)


@dataclass(frozen=True)
class Disagreement:
    """A mask that contradicts the model."""

    file: Path
    frame: int
    comparison: MaskComparison
    kind: Contradiction
    cause: str


def _other_frames(others: Sequence[Disagreement]) -> str:
    return f"Other frames whose masks do: {', '.join(str(other.frame) for other in others)}." if others else ""


class ContradictedMaskError(InputError):
    """The user must say what a mask means."""

    def __init__(self, disagreements: Sequence[Disagreement], picture_note: str = "") -> None:
        """The message describes the first of the disagreements, and lists the frames of the others."""
        self.disagreements = disagreements
        first, *others = disagreements
        finding = f"{first.file}: the mask of frame {first.frame} contradicts the model. {first.cause}."
        remedy = _REMEDIES.get(first.kind, "Correct it and run again.")
        super().__init__(" ".join(filter(None, [finding, _other_frames(others), picture_note, remedy, _CHOICE])))

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        """Crosses between processes as its message alone."""
        return InputError, (str(self),)


def can_contradict(propagator: Propagator) -> bool:
    """Says whether both the user's classes and the model's have coral, which is all that is compared."""
    return bool(coral_ids(propagator.classes) and coral_ids(propagator.model.card.classes))


def labels_as_drawn(labels: Array, ignored: Array | None) -> Array:
    """Makes what is to be ignored unlabelled, and leaves the rest of a mask as it is."""
    return (
        labels if ignored is None else np.where(resize_labels(ignored, size_of(labels)), np.uint8(UNLABELLED), labels)
    )


def find_disagreement(file: Path, frame: int, comparison: MaskComparison) -> Disagreement | None:
    """Finds the likely cause, if a mask contradicts the model."""
    agreement = Agreement.measure(comparison)
    kind = agreement.contradiction
    return Disagreement(file, frame, comparison, kind, _CAUSES[kind].format_map(vars(agreement))) if kind else None


def describe_overruled(disagreements: Iterable[Disagreement], mask_is: MaskMeaning) -> list[str]:
    """Words a warning of the contradictions that the user's answer does not explain. Empty if there are none."""
    explained = _EXPLAINED_BY_PARTIAL if mask_is == "partial" else ()
    unexplained = [disagreement for disagreement in disagreements if disagreement.kind not in explained]
    if not unexplained:
        return []
    first, *others = unexplained
    return [
        f"The mask of frame {first.frame} contradicts the model, and was used because it was declared {mask_is}. "
        f"{first.cause}. If so, the figures are wrong. {_other_frames(others)}".strip()
    ]


def check_masks(inputs: RunInputs, propagator: Propagator, support_frames: Iterable[int]) -> list[str]:
    """Raises ContradictedMaskError if a support frame's mask contradicts the model, and nobody said what it means.

    If someone did, it returns what the results must warn of.
    """
    if not can_contradict(propagator):
        return []
    disagreements = []
    for frame in support_frames:
        if frame not in inputs.masks or inputs.drawn_in_editor(frame):
            continue
        comparison = propagator.compare_support(frame, labels_as_drawn(inputs.masks[frame], inputs.ignored))
        if disagreement := find_disagreement(source_path(inputs.masks.sources[frame]), frame, comparison):
            disagreements.append(disagreement)
    if inputs.options.mask_is:
        return describe_overruled(disagreements, inputs.options.mask_is)
    if disagreements:
        raise ContradictedMaskError(disagreements)
    return []


def show_disagreement(disagreement: Disagreement, inputs: RunInputs, folder: ResultsFolder) -> str:
    """Writes the picture of a disagreement, and gives a sentence that says where it is, or why there is none."""
    from streamvos.report.embedding import save_figure
    from streamvos.report.mask_disagreement import disagreement_figure

    picture = inputs.recording.picture(disagreement.frame)
    rgb = picture.rgb(size_within(inputs.recording.square_size, _PICTURE_PIXELS))
    figure = disagreement_figure(rgb, disagreement.comparison, f"The mask of frame {disagreement.frame}")
    (name,) = MASK_DISAGREEMENT.patterns
    try:
        with folder.replacing(MASK_DISAGREEMENT, overwrite=True, inputs=inputs.files) as staging:
            save_figure(figure, staging / name)
    except (InputError, OSError) as error:
        return f"There is no picture of it ({describe_error(error)})"
    return f"See {folder.path / name}."
