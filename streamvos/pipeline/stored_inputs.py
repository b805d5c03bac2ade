"""Opens again what a store's masks were made from, so that they can be redone with nothing but the results folder."""

from contextlib import suppress
from pathlib import Path

from streamvos.config.run_options import BUILT_IN_MODELS, RunOptions
from streamvos.config.settings import Settings
from streamvos.core.digests import files_digest, text_digest
from streamvos.core.errors import InputError
from streamvos.core.paths import candidate_locations
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.points.recording_points import RecordingPoints
from streamvos.pipeline.inputs import RunInputs, masks_digest, model_digest, open_masks
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording

_RUN_AGAIN = "run the video again with --overwrite"


def _find_model(store: MaskStore) -> str:
    """Finds the model by its digest: as a built-in or a hub's name, or a file that may have moved with the results."""
    attributes = store.attributes
    option = attributes.model.option
    digest = attributes.inputs.get("model")
    for name in filter(None, (*BUILT_IN_MODELS, option)):
        if text_digest(name) == digest:
            return name
    if option is None:
        raise InputError(f"{store.path.parent}: does not say where its model lies. To teach it, {_RUN_AGAIN}.")
    for path in candidate_locations(Path(option), store.path.parent):
        if model_digest(str(path)) == digest:
            return str(path)
    raise InputError(f"{option}: is gone or has changed since these results were made. Restore it, or {_RUN_AGAIN}.")


def _find_masks(store: MaskStore, recording: Recording) -> UserMasks:
    stored = store.attributes.model.user_masks
    if stored is None:
        return open_masks(None, recording)
    for path in candidate_locations(stored, store.path.parent):
        with suppress(InputError):
            masks = open_masks(path, recording)
            if masks_digest(masks) == store.attributes.inputs.get("masks"):
                return masks
    raise InputError(f"{stored}: is gone or has changed since these results were made. Restore it, or {_RUN_AGAIN}.")


def stored_inputs(store: MaskStore, device: str) -> RunInputs:
    """Gives all that the masks depend on, but for the answers. Raises InputError if any of it is lost."""
    attributes = store.attributes
    model = attributes.model
    if attributes.ignored is None and attributes.inputs.get("mask to ignore") not in (None, files_digest([])):
        raise InputError(f"{store.path.parent}: did not keep its mask to ignore. To teach it, {_RUN_AGAIN}.")
    recording = reopen_source(store)
    masks = _find_masks(store, recording)
    return RunInputs(
        recording=recording,
        options=RunOptions.of(model=_find_model(store), device=device, mask_is=model.mask_is or "complete"),
        settings=Settings.model_validate(attributes.settings),
        masks=masks,
        ignored=attributes.ignored,
        checking_s=0,
        points=RecordingPoints(
            tuple(attributes.classes), attributes.points, model.points_name_classes, model.codes, []
        ),
        known_separate=attributes.source.separate_photos,
    )
