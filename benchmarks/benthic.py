"""The benthic model's recipe beside the 2019 random forest, on folds of Coralscapes: python benthic.py [FOLD...]

Each fold starts from the coral model of the same fold, so no frame that is scored was ever trained on.
"""

import sys
from dataclasses import replace
from unittest.mock import patch

from common import DATA, WORK, show
from left_out import model_without

from streamvos.core.progress import no_progress
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.datasets.reader import read_dataset
from streamvos.learn.benthic import as_names_only, new_fine_tuning
from streamvos.learn.coral import FOLDS
from streamvos.learn.random_forest import RandomForest
from streamvos.learn.validation import score_pictures
from streamvos.models.weight_files import BACKBONES


def as_built_in(coral):
    """Makes a context in which other models borrow from this fold's coral model, and not from the shipped one."""
    path = WORK / "fold-coral.safetensors"
    coral.save(path)
    backbone = BACKBONES[coral.card.backbone]
    return patch.dict(BACKBONES, {backbone.name: replace(backbone, coral_model=path)})


def main(folds):
    dataset = read_dataset(DATA / "coralscapes")
    starts = {fold: model_without(fold) for fold in folds}
    tuning = new_fine_tuning(dataset, starts[folds[0]])
    tallies = {name: PhotoScores(dataset.classes) for name in ("benthic", "forest")}
    for fold, start in starts.items():
        apart = dataset.groups[fold::FOLDS]
        rest = [group for group in dataset.groups if group not in apart]
        benthic = as_names_only(tuning.fit(rest, start.network))
        forest = RandomForest(dataset, "forest", no_progress).fit(rest)
        with as_built_in(start):
            for model, tally in zip((benthic, forest), tallies.values(), strict=True):
                score_pictures(model, dataset, apart, "auto", no_progress, tally)
    ours, forest = (tally.summary() for tally in tallies.values())
    for name, scores in (("benthic", ours), ("forest", forest)):
        for class_name, row in scores["classes"].items():
            for key, value in row.items():
                show(f"{name}, {class_name}: {key}", value)
        for key, target in (("mIoU", 0.45), ("mAP_boxes", 0.25), ("mAP_polygons", None), ("coral_IoU", None)):
            show(f"{name}: {key}", scores[key], ">=" if target and name == "benthic" else None, target)
        show(f"{name}: cover error, points", scores["cover_error_pct"])
    show("Times the forest's mIoU", ours["mIoU"] / forest["mIoU"], ">=", 2)


if __name__ == "__main__":
    main([int(fold) for fold in sys.argv[1:]] or range(FOLDS))
