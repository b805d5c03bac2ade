"""Sets up the propagator for a run or a dive, and says in the store what it was given."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from streamvos.config.run_options import RunOptions
from streamvos.config.settings import Settings
from streamvos.core.classes import describe_coral
from streamvos.core.types import Array
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.models.card import METHODS
from streamvos.store.schema import ModelDescription, Source, StoreAttributes

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator


def load_propagator(options: RunOptions, settings: Settings, masks: UserMasks, ignored: Array | None) -> "Propagator":
    from streamvos.models.model import Model
    from streamvos.segmentation.propagator import Propagator

    model = Model.load(options.model)
    classes = masks.classes if masks or masks.named else model.card.classes
    return Propagator(model, settings.segment, options.device, classes, ignored)


def _coral_means(masks: UserMasks, propagator: "Propagator") -> str:
    card = propagator.model.card
    if not any(c.coral for c in propagator.classes):
        return describe_coral(propagator.classes)
    if masks.named and masks.classes == card.classes:
        return card.coral_means + (", as corrected by the user's masks" if masks else "")
    if masks.named and len(masks.classes) > 1:
        return describe_coral(masks.classes)
    return "whatever the user's masks mark, in any class" if masks.mark_anything else card.coral_means


def describe_run(
    options: RunOptions, settings: Settings, masks: UserMasks, propagator: "Propagator", source: Source
) -> StoreAttributes:
    card = propagator.model.card
    means = _coral_means(masks, propagator)
    return StoreAttributes(
        streamvos_version=version("streamvos"),
        classes=list(propagator.classes),
        settings=settings.model_dump(mode="json"),
        survey=options.survey,
        model=ModelDescription(
            name=card.name, coral_means=means, credit=card.credit, user_masks=masks.path, method=METHODS[card.kind]
        ),
        source=source,
    )
