"""Which changes make a batch redo one transect unasked: those to what is that transect's own."""

from collections.abc import Collection

from streamvos.config.survey import Survey
from streamvos.pipeline.inputs import RunInputs
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.batch.completeness import why_incomplete

_CHANGE_OF_OPTION = {
    **dict.fromkeys(("start", "end", "skip"), "trim"),
    "mask_is": "--mask-is",
    "ignore": "mask to ignore",
    "nav": "navigation",
}
"""By their names in `RunInputs.differences`."""


def _own_changes(inputs: RunInputs, store: MaskStore, own_options: Collection[str]) -> set[str]:
    """Names the changes that the transect's row, labels or video can account for."""
    changes = {change for option, change in _CHANGE_OF_OPTION.items() if option in own_options}
    if inputs.masks.files:
        changes |= {"masks", "--mask-is"}
    if inputs.options.points:
        changes.add("points")
    scale_options = set(own_options) & set(Survey.model_fields) - {"nav"}
    if any(getattr(inputs.options, name) != getattr(store.attributes.survey, name) for name in scale_options):
        changes.add("scale options")
    if store.attributes.complete and why_incomplete(store.attributes.source, store.series, "end" in own_options):
        changes.add("video")
    return changes


def changes_to_redo(inputs: RunInputs, folder: ResultsFolder, own_options: Collection[str]) -> list[str]:
    """Names what has changed since a transect's results were made, if all of that is its own.

    Anything else may be a slip, such as an option left off the command or labels that are gone, and replaces nothing.
    """
    if not folder.has_store:
        return []
    store = MaskStore.open(folder.store)
    if "video" not in store.attributes.inputs:
        return []
    changes = inputs.differences(store.attributes)
    return changes if changes and set(changes) <= _own_changes(inputs, store, own_options) else []
