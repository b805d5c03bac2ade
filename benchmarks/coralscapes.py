"""The built-in model's recipe, cross-validated on Coralscapes: python coralscapes.py [FOLD...]"""

import sys

import numpy as np
from common import DATA, show
from left_out import model_without
from stills import covers_pct, iou, new_recogniser, show_interval, tally
from token_cache import cache_tokens

from streamvos.core.classes import UNLABELLED
from streamvos.core.images import ArrayPicture
from streamvos.learn.built_in_data import LABEL_GROUPS, read_coralscapes
from streamvos.learn.coral import FOLDS


def report(title, tallies, min_iou=None):
    """Shows the pooled IoU and each frame's cover error."""
    found_pct, true_pct = covers_pct(tallies)
    errors = found_pct - true_pct
    show(f"{title}: coral IoU", iou(tallies), min_iou and ">=", min_iou)
    show(f"{title}: cover error, points", np.abs(errors).mean())
    show(f"{title}: signed error under 10% cover, points", errors[true_pct < 10].mean())


def main(folds):
    models = {fold: model_without(fold) for fold in folds}
    cache_tokens()
    photos = read_coralscapes(DATA / "coralscapes")
    alone, right_alone, right_taught = [], [], []
    for fold, model in models.items():
        for photo in photos[fold::FOLDS]:
            recogniser = new_recogniser(model)
            (encoded,) = recogniser.encode([ArrayPicture(photo.rgb)])
            is_coral = np.isin(photo.labels, LABEL_GROUPS.coral)
            truth = np.where(photo.labels == UNLABELLED, UNLABELLED, is_coral).astype(np.uint8)
            across = np.linspace(0, 1, truth.shape[1])
            right_third = np.where(across > 2 / 3, truth, np.uint8(UNLABELLED))
            alone.append(tally(recogniser, encoded, truth))
            right_alone.append(tally(recogniser, encoded, right_third))
            recogniser.add_support(encoded, np.where(across < 0.5, truth, np.uint8(UNLABELLED)))
            right_taught.append(tally(recogniser, encoded, right_third))
    report("No mask", alone, min_iou=0.74)
    show_interval("No mask", alone)
    report("Right third, no mask", right_alone)
    report("Right third, left half labelled", right_taught)


if __name__ == "__main__":
    main([int(fold) for fold in sys.argv[1:]] or range(FOLDS))
