"""Stops a run whose masks contradict the model, and shows the user why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.core.classes import coral_ids
from streamvos.core.errors import InputError, describe_error
from streamvos.core.images import size_within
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
        "It seems to belong to another frame: {off_seabed:.0%} of what it marks is on water, or otherwise not seabed. "
        "Put it in a folder, named by its frame's number"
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
_CHOICE = (
    "Correct the mask, or say what it means: `--mask-is complete` if the model is wrong and should learn from it, or "
    "`--mask-is partial` if what is unmarked is unknown."
)


@dataclass(frozen=True)
class Disagreement:
    """A mask that contradicts the model."""

    file: Path
    frame: int
    comparison: MaskComparison
    cause: str


class ContradictedMaskError(InputError):
    """The user must say what a mask means."""

    def __init__(self, disagreements: Sequence[Disagreement], picture_note: str = "") -> None:
        """The message describes the first of the disagreements, and lists the frames of the others."""
        self.disagreements = disagreements
        first, *others = disagreements
        sentences = [f"{first.file}: the mask of frame {first.frame} contradicts the model. {first.cause}."]
        if others:
            sentences.append(f"Other frames whose masks do: {', '.join(str(other.frame) for other in others)}.")
        super().__init__(" ".join(filter(None, [*sentences, picture_note, _CHOICE])))

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        """Crosses between processes as its message alone."""
        return InputError, (str(self),)


def check_masks(inputs: RunInputs, propagator: Propagator, support_frames: Iterable[int]) -> None:
    """Raises ContradictedMaskError if a support frame's mask contradicts the model, and nobody said what it means."""
    both_know_coral = coral_ids(propagator.classes) and coral_ids(propagator.model.card.classes)
    if inputs.options.mask_is or not both_know_coral:
        return
    disagreements = []
    for frame in support_frames:
        if inputs.drawn_in_editor(frame):
            continue
        labels = inputs.labels(frame)
        assert labels is not None
        comparison = propagator.compare_support(frame, labels)
        agreement = Agreement.measure(comparison)
        if contradiction := agreement.contradiction:
            cause = _CAUSES[contradiction].format_map(vars(agreement))
            disagreements.append(Disagreement(source_path(inputs.masks.sources[frame]), frame, comparison, cause))
    if disagreements:
        raise ContradictedMaskError(disagreements)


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
