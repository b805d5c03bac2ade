"""Scores the recogniser on single pictures, as `classify` draws them, with or without labelled ones to learn from."""

from dataclasses import dataclass

import numpy as np
from common import show

from streamvos.config.settings import load_settings
from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import choose_device
from streamvos.core.images import size_of
from streamvos.models.encoder import Encoder
from streamvos.segmentation.photos import predict_photo
from streamvos.segmentation.recogniser import Recogniser
from streamvos.store.cover_interval import limits_pct


def new_recogniser(model, preset="default"):
    """Makes a recogniser that has learned from no mask."""
    return Recogniser(model, Encoder(choose_device(), model.card.backbone), load_settings(preset).segment)


@dataclass(frozen=True)
class Tally:
    """One picture's result. The first five count the pixels or points that have a truth."""

    shared: int
    either: int
    found: int
    true: int
    known: int
    reading_pct: float
    """Of the seabed, as the product gives it."""
    seabed_share: float
    doubt: tuple[float, float]
    true_of_seabed: int
    known_of_seabed: int


def tally(recogniser, encoded, truth):
    """Compares a picture's mask with its `truth`, which holds 1 for coral, 0 for the rest, and UNLABELLED."""
    frame_mask = predict_photo(recogniser, encoded, size_of(truth)).frame_mask
    mask, seabed = frame_mask.draw()
    known = truth != UNLABELLED
    found = mask[known] > 0
    true = truth[known] == 1
    return Tally(
        shared=np.sum(found & true),
        either=np.sum(found | true),
        found=found.sum(),
        true=true.sum(),
        known=known.sum(),
        reading_pct=100 * np.count_nonzero(mask) / max(seabed.sum(), 1),
        seabed_share=seabed.mean(),
        doubt=frame_mask.doubt,
        true_of_seabed=true[seabed[known]].sum(),
        known_of_seabed=seabed[known].sum(),
    )


def iou(tallies):
    """Pools the coral IoU."""
    return sum(each.shared for each in tallies) / max(sum(each.either for each in tallies), 1)


def covers_pct(tallies):
    """Gives each picture's found cover and true cover."""
    return 100 * np.array([(each.found / each.known, each.true / each.known) for each in tallies if each.known]).T


def show_interval(title, tallies):
    """Shows the pictures' pooled interval, and whether it holds the true cover of what was taken for seabed."""
    weights = [each.seabed_share for each in tallies]
    reading_pct = np.average([each.reading_pct for each in tallies], weights=weights)
    low, high = limits_pct(reading_pct, np.average([each.doubt for each in tallies], axis=0, weights=weights))
    true_pct = np.average([100 * t.true_of_seabed / max(t.known_of_seabed, 1) for t in tallies], weights=weights)
    figures = f"{reading_pct:.1f} in {low:.1f} to {high:.1f}"
    show(f"{title}: {figures} holds {true_pct:.1f}", low <= true_pct <= high, ">=", 1)
