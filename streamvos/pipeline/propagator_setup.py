"""Sets up the propagator for a run or a dive, and says in the store what it was given."""

from typing import TYPE_CHECKING

from streamvos.config.run_options import RunOptions
from streamvos.config.settings import Settings
from streamvos.core.classes import describe_coral
from streamvos.core.types import Array
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.points.recording_points import RecordingPoints
from streamvos.pipeline.teaching_points import NO_POINTS
from streamvos.store.provenance import Provenance, StageProvenance
from streamvos.store.schema import ModelDescription, Source, StoreAttributes

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator
    from streamvos.segmentation.token_cache import TokenCache


def load_propagator(
    options: RunOptions,
    settings: Settings,
    masks: UserMasks,
    ignored: Array | None,
    points: RecordingPoints = NO_POINTS,
    token_cache: TokenCache | None = None,
) -> Propagator:
    """Loads the model into a propagator whose classes are the user's, or else the model's. The caller closes it."""
    from streamvos.models.model import Model
    from streamvos.segmentation.propagator import Propagator

    model = Model.load(options.model)
    classes = points.classes if points.points else model.card.classes
    if masks or masks.has_class_names:
        classes = masks.classes
    return Propagator(model, settings.segment, options.device, classes, ignored, token_cache)


def _coral_means(masks: UserMasks, points: RecordingPoints, propagator: Propagator) -> str:
    card = propagator.model.card
    if not any(mask_class.coral for mask_class in propagator.classes):
        return describe_coral(propagator.classes)
    if points.points and not masks:
        return (
            describe_coral(propagator.classes)
            if len(points.classes) > 1 and points.names_classes
            else "whatever the user's points label as coral"
        )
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
    points: RecordingPoints = NO_POINTS,
) -> StoreAttributes:
    """Makes the attributes of a new store."""
    card = propagator.model.card
    model = ModelDescription(
        name=card.name,
        method=card.method,
        coral_means=_coral_means(masks, points, propagator),
        credit=card.credit,
        option=options.model,
        audit_rounds=card.audit_rounds,
        user_points=options.points,
        codes=points.codes,
        points_name_classes=points.names_classes,
        user_masks=masks.path,
        mask_count=len(masks),
        mask_is=options.mask_is if masks else None,
    )
    return StoreAttributes(
        streamvos_version=provenance.release,
        classes=list(propagator.classes),
        settings=settings.model_dump(mode="json"),
        survey=options.survey,
        model=model,
        source=source,
        points=points.points,
        provenance=Provenance(masks=provenance),
    ).with_ignored(propagator.ignored)
