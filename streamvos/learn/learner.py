"""What the training methods, fine-tuning and the random forest, have in common."""

from collections.abc import Sequence
from typing import Protocol

from streamvos.formats.datasets.dataset import ImageGroup
from streamvos.models.model import Model

NO_LABELS_MESSAGE = "None of the training pictures has a label. Check the masks or points."


class Learner(Protocol):
    """A training method, set up for one data set."""

    def fit(self, groups: Sequence[ImageGroup]) -> Model:
        """Trains a new model on some of the data set's groups. A later call has all the groups of an earlier one."""
        ...
