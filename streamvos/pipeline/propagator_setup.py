"""Sets up the propagator for a run or a dive, and says in the store what it was given."""

from typing import TYPE_CHECKING

from streamvos.config.run_options import RunOptions
from streamvos.config.settings import Settings
from streamvos.core.classes import describe_coral
from streamvos.core.types import Array
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.store.provenance import Provenance, StageProvenance
from streamvos.store.schema import ModelDescription, Source, StoreAttributes

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator


def load_propagator(options: RunOptions, settings: Settings, masks: UserMasks, ignored: Array | None) -> Propagator:
    """Loads the model into a propagator whose classes are the user's, or else the model's. The caller closes it."""
    from streamvos.models.model import Model
    from streamvos.segmentation.propagator import Propagator

    model = Model.load(options.model)
    classes = masks.classes if masks or masks.has_class_names else model.card.classes
    return Propagator(model, settings.segment, options.device, classes, ignored)


def _coral_means(masks: UserMasks, propagator: Propagator) -> str:
    card = propagator.model.card
    if not any(mask_class.coral for mask_class in propagator.classes):
        return describe_coral(propagator.classes)
    if masks.has_class_names and masks.classes == card.classes:
        return f"{card.coral_means}, as corrected by the user's masks" if masks else card.coral_means
    if masks.has_class_names and len(masks.classes) > 1:
        return describe_coral(masks.classes)
    return "whatever the user's masks mark, in any class" if masks.marks_anything else card.coral_means


def describe_run(
    options: RunOptions,
    settings: Settings,
    masks: UserMasks,
    propagator: Propagator,
    source: Source,
    provenance: StageProvenance,
) -> StoreAttributes:
    """Makes the attributes of a new store."""
    card = propagator.model.card
    model = ModelDescription(
        name=card.name,
        method=card.method,
        coral_means=_coral_means(masks, propagator),
        credit=card.credit,
        option=options.model,
        audit_rounds=card.audit_rounds,
        user_masks=masks.path,
        mask_is=options.mask_is if masks else None,
    )
    return StoreAttributes(
        streamvos_version=provenance.release,
        classes=list(propagator.classes),
        settings=settings.model_dump(mode="json"),
        survey=options.survey,
        model=model,
        source=source,
        provenance=Provenance(masks=provenance),
    ).with_ignored(propagator.ignored)
