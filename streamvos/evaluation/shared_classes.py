"""The classes in which a prediction and its truth can be compared."""

import logging
from pathlib import Path

from streamvos.core.classes import coral_ids
from streamvos.core.errors import InputError
from streamvos.formats.class_list import ClassList
from streamvos.formats.label_classes import LabelSource, fit_to_classes

log = logging.getLogger("streamvos")


def classified_classes(folder: Path) -> ClassList:
    """Reads the class list that `classify` wrote."""
    class_list = ClassList.find_in(folder)
    if class_list is None:
        raise InputError(f"{folder}: is not finished. Run `streamvos classify` again, with --overwrite.")
    return class_list


def shared_classes(predicted: ClassList, true_labels: LabelSource) -> tuple[ClassList, ClassList]:
    """Gives each side a list: of the prediction's classes or, if they do not name the truth's coral, of coral alone."""
    true_list, vague = fit_to_classes(true_labels, predicted.classes)
    if not any(true_list.id_of(label) in coral_ids(true_list.classes) for label in vague):
        return predicted, true_list
    log.info("The two sides have different classes of coral, so only live coral as a whole is scored.")
    return predicted.coral_alone(), true_list.coral_alone()
